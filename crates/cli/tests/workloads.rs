//! Tests of the lab with QUIC, uploads, series of requests, page loads and bandwidth traces. The
//! ignored tests need network namespaces, and `cargo xtask test` runs them where the host allows.

#![cfg(target_os = "linux")]

mod support;

use std::fs::File;

use keyshare_lab::Scenario;
use keyshare_lateness::again_if_late;
use serde_json::json;
use support::lab::{
    assert_quic_waits_where_tcp_does_not, handshake_waits, number, run_record, samples, summary,
    timelines, with_scenario,
};
use support::{Folder, keyshare};

const RUN: &str = "lab run s.toml --out out --engine userspace";
const HAR: &str = include_str!("../../../experiments/three-origins.har");
const WITH_FILES: &str = "network = { trace = 'a.trace', rtt = '50ms' }\ntransfer.page = 'a.har'\n\
    tls = { name = 'a', group = 'X25519' }";

/// Returns the time in `column` for each row of `summary.csv`, in whole round trips of 100 ms.
fn round_trips(folder: &Folder, column: &str) -> Vec<u32> {
    summary(folder, "out").iter().map(|row| number(row, column) as u32 / 100).collect()
}

#[test]
fn har_and_trace_mean_the_same_however_an_editor_saved_them() {
    let record = |save: fn(&str) -> Vec<u8>| {
        let folder = with_scenario(WITH_FILES);
        folder.write("a.har", save(HAR));
        folder.write("a.trace", save("1\n3\n3\n8\n"));
        json!(Scenario::from_file(&folder.path("s.toml")).unwrap().record())
    };
    let clean = record(|text| text.into());
    assert_eq!(clean["pages"][0]["requests"].as_array().unwrap().len(), 9);
    assert_eq!(clean["networks"][0]["bandwidth_bps"], 4 * 1504 * 8 * 1000 / 8);
    assert_eq!(record(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()), clean);
    let utf_16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(record(utf_16), clean);
}

#[test]
fn har_or_trace_that_cannot_be_used_is_refused_with_its_line_and_cause() {
    let folder = with_scenario(WITH_FILES);
    folder.write("a.trace", "1\n3\n2\n");
    folder.fails(RUN, 1, "s.toml:1: trace cannot be used");
    folder.write("a.trace", "1\n");
    folder.fails(RUN, 1, "s.toml:2: page cannot be used: cannot read");
    // The file is sparse, so it takes no disk space, and only a reader that ignored the limit would
    // be slow.
    File::create(folder.path("a.har")).unwrap().set_len(1 << 40).unwrap();
    folder.fails(RUN, 1, "a.har is over the limit of 128 MiB");
    assert!(!folder.path("out").exists());
}

#[test]
#[ignore = "needs namespaces and tshark"]
fn quic_waits_for_the_amplification_limit_where_tcp_has_room() {
    again_if_late(20, || assert_quic_waits_where_tcp_does_not("userspace"));
}

#[test]
#[ignore = "needs namespaces"]
fn token_padding_and_retry_lift_the_amplification_limit_and_leave_the_window() {
    again_if_late(20, || {
        let variant = |name: &str, size: &str, setting: &str| {
            format!(
                "[[tls]]\nname = '{name}'\ngroup = 'X25519MLKEM768'\nchain.size = '{size}'\n{setting}\n"
            )
        };
        let variants = [
            variant("plain", "8KB", ""),
            variant("token", "8KB", "address_validation = 'token'"),
            variant("padded", "8KB", "client_hello_bytes = 3000"),
            variant("retry", "8KB", "address_validation = 'retry'"),
            variant("resumed", "8KB", "resumption = true"),
            variant("large", "12KB", "address_validation = 'token'"),
        ];
        let folder = with_scenario(&format!(
            "samples = 3\nnetwork = {{ bandwidth = '100mbit', rtt = '100ms', initcwnd = 10, ip = 'v6' }}\n\
             transfer.protocol = 'http3'\n{}",
            variants.concat()
        ));
        // With one lane, each sample after the first follows a connection that could have left an
        // address validation token behind.
        folder.succeeds(&format!("{RUN} --lanes 1"));
        assert_eq!(round_trips(&folder, "handshake_p50_ms"), [2, 1, 1, 2, 1, 2]);
        let waits =
            Vec::from_iter(handshake_waits(&folder, "out").iter().map(|limits| limits.concat()));
        assert_eq!(waits, ["amplification", "", "", "", "", "congestion_window"]);
        assert!(
            samples(&folder, "out").iter().all(|one| one["quic_initial_window_bytes"] == 12_000)
        );
    });
}

#[test]
#[ignore = "needs namespaces"]
fn each_request_of_a_series_takes_a_round_trip_and_carries_its_upload() {
    again_if_late(10, || {
        let folder = with_scenario(
            "samples = 3\nnetwork = { bandwidth = '100mbit', rtt = '100ms' }\n\
             transfer = { protocol = ['http1', 'http2', 'http3'], request = '2KiB', requests = [1, 4] }\n\
             tls = { name = 'a', group = { client_bytes = 800, server_bytes = 768 } }",
        );
        assert!(folder.succeeds(RUN).contains("padding"));
        assert_eq!(round_trips(&folder, "ttfb_p50_ms"), [3, 3, 3, 3, 2, 2]);
        assert_eq!(round_trips(&folder, "ttlb_p50_ms"), [3, 6, 3, 6, 2, 5]);
        for sample in samples(&folder, "out") {
            let count = |field: &str| sample[field].as_u64().unwrap();
            assert!(count("bytes_sent") - count("handshake_bytes_sent") > 2048 * count("requests"));
        }
        let has_no_wait = |timeline: &serde_json::Value| timeline["waits"] == json!([]);
        assert!(timelines(&folder, "out").iter().all(has_no_wait), "a pause is no wait");
    });
}

#[test]
#[ignore = "needs namespaces"]
fn page_resumes_with_every_origin_over_every_protocol() {
    let folder = with_scenario(
        "samples = 2\nnetwork = { preset = 'cable' }\n\
         transfer = { protocol = ['http1', 'http2', 'http3'], page = 'a.har' }\n\
         tls = { name = 'a', group = 'X25519MLKEM768', resumption = true, chain.algorithm = 'ml-dsa-87' }",
    );
    folder.write("a.har", HAR);
    folder.succeeds(&format!("{RUN} --lanes 1"));
    for sample in samples(&folder, "out") {
        let overhead = sample["bytes_received"].as_u64().unwrap() - 311_000;
        assert!(sample["response_bytes"] == 311_000 && overhead < 40_000, "{sample}");
    }
}

#[test]
#[ignore = "needs namespaces"]
fn connections_that_met_a_timeout_are_counted_over_both_transports() {
    again_if_late(100, || {
        let folder = with_scenario(
            "samples = 24\nnetwork = { bandwidth = '10mbit', rtt = '40ms', loss = ['0%', '12%'] }\n\
             transfer.protocol = ['http1', 'http3']\ntls = { name = 'a', group = 'X25519' }",
        );
        folder.succeeds(RUN);
        for sample in samples(&folder, "out") {
            let waited_a_second = sample["handshake_ms"].as_f64().unwrap() > 950.0;
            assert!(!waited_a_second || sample["timeouts"] != 0, "{sample}");
        }
        let any =
            summary(&folder, "out").into_iter().map(|row| number(&row, "timeout_percent") > 0.0);
        assert_eq!(Vec::from_iter(any), [false, false, true, true]);
    });
}

#[test]
#[ignore = "needs namespaces"]
fn trace_delivers_in_its_own_bursts_and_chooses_the_userspace_engine() {
    // Both traces have a mean of 12 Mbit/s, and the second is silent for 450 ms of each 500.
    let bursts = String::from_iter((0..500).map(|packet| format!("{}\n", 451 + packet / 10)));
    let folder = with_scenario(
        "samples = 9\nnetwork = { trace = ['steady', 'bursts'], rtt = '20ms' }\n\
         tls = { name = 'a', group = 'X25519' }",
    );
    folder.write("steady", "1\n");
    folder.write("bursts", bursts);
    folder.succeeds("lab run s.toml --out out");
    let slowest =
        Vec::from_iter(summary(&folder, "out").iter().map(|row| number(row, "ttlb_p75_ms")));
    assert!(slowest[0] < 150.0 && slowest[1] > 200.0, "{slowest:?}");
    assert_eq!(run_record(&folder, "out")["engine"], "userspace");

    folder.write("steady", "2\n");
    folder.fails(RUN, 1, "its [network] differs");
}

#[test]
#[ignore = "needs namespaces"]
fn capture_that_is_cut_short_says_so() {
    let says_so = |response: &str| {
        let folder = with_scenario(&format!(
            "samples = 1\nnetwork = {{ bandwidth = '100mbit', rtt = '2ms' }}\n\
             transfer.response = '{response}'\ntls = {{ name = 'a', group = 'X25519' }}"
        ));
        let printed = folder.succeeds(&format!("{RUN} --capture"));
        let is_marked = timelines(&folder, "out")[0]["capture_is_cut_short"] == true;
        [is_marked, printed.contains("cut short")]
    };
    assert_eq!([says_so("16MiB"), says_so("1KiB")], [[true; 2], [false; 2]]);
}

#[test]
#[ignore = "needs namespaces"]
fn run_fits_its_lanes_into_a_limited_address_space() {
    let folder = with_scenario(
        "samples = 64\nnetwork = { bandwidth = '1mbit', rtt = '200ms' }\n\
         transfer.protocol = ['http1', 'http3']\ntls = { name = 'a', group = 'X25519' }",
    );
    let mut limited = folder.command("sh", "-c");
    limited.args([r#"ulimit -v 1000000 && exec "$0" "$@""#, keyshare()]).args(RUN.split(' '));
    support::stdout_of(limited.output().unwrap());
    assert_eq!(samples(&folder, "out").len(), 128);
}

/// A regression test for Keyshare's workaround for a stall in quinn. Without it, about one in
/// twenty QUIC connections with a large client chain and heavy loss never finishes.
#[test]
#[ignore = "needs namespaces"]
fn client_chain_that_outgrows_the_window_arrives_under_heavy_loss() {
    let folder = with_scenario(
        "samples = 120\ntimeout = '90s'\n\
         network = { bandwidth = '50mbit', rtt = '10ms', loss = '8%', initcwnd = 4 }\n\
         transfer = { protocol = 'http3', request = '30KiB', response = '1KiB' }\n\
         [[tls]]\nname = 'a'\ngroup = 'X25519MLKEM768'\n\
         chain.algorithm = 'ml-dsa-44'\nclient_chain.algorithm = 'ml-dsa-65'",
    );
    folder.succeeds(RUN);
    let errors =
        Vec::from_iter(samples(&folder, "out").into_iter().map(|one| one["error"].clone()));
    assert_eq!(errors, vec![json!(null); 120]);
}
