//! Tests of `lab run --engine vm`, which emulates the network inside a QEMU virtual machine.
//! `cargo xtask test` runs them where QEMU and a kernel for it to boot are available.

#![cfg(target_os = "linux")]

mod support;

use keyshare_lateness::again_if_late;
use support::lab::{
    SLOW_LINK, assert_quic_waits_where_tcp_does_not, children, number, run_record, samples,
    start_run, stop, summary, with_scenario,
};

const ROUGH: &str = r#"
samples = 8
transfer = { response = "20KiB" }

[network]
bandwidth = "10mbit"
rtt = "40ms"
jitter = "10ms"
loss = "5%"
drop = "gso-bundle"
congestion = "bbr"

[[tls]]
name = "hybrid"
group = "X25519MLKEM768"
chain = { algorithm = "ml-dsa-44" }
"#;

#[test]
#[ignore = "needs QEMU"]
fn samples_follow_from_the_seed_whatever_the_load_shards_or_kills() {
    again_if_late(50, || {
        let folder = with_scenario(ROUGH);
        let lines = |out: &str| folder.read(&format!("{out}/samples.jsonl"));

        let run = "lab run s.toml --engine vm --out out --lanes 1";
        assert_eq!(stop(start_run(&folder, run), "KILL"), 1, "QEMU was running, and has gone");
        assert!(lines("out").lines().count() < 8);
        folder.succeeds(run);
        assert!(samples(&folder, "out").iter().any(|sample| sample["retransmissions"] != 0));

        // The three runs go in parallel, so that each of them sees a busy host.
        folder.write("reseeded.toml", format!("name = 's'\nseed = 2{ROUGH}"));
        std::thread::scope(|scope| {
            for rest in [
                "s.toml --out 1 --shard 1/2",
                "s.toml --out 2 --shard 2/2",
                "reseeded.toml --out other --shard 1/2",
            ] {
                let folder = &folder;
                scope.spawn(move || folder.succeeds(&format!("lab run --engine vm {rest}")));
            }
        });
        folder.succeeds("lab report 1 2 --out merged");
        assert_eq!(lines("merged"), lines("out"));
        assert_ne!(lines("other"), lines("1"), "the control");
    });
}

/// Checks that the times measured in the virtual machine do not depend on when QEMU's main thread
/// wakes. A busy host changes the wake-up times only occasionally, so the test forces extra
/// wake-ups with a stream of signals.
#[test]
#[ignore = "needs QEMU"]
fn guest_clock_does_not_depend_on_when_qemu_wakes() {
    again_if_late(50, || {
        let folder = with_scenario(SLOW_LINK);
        let run = |out| format!("lab run s.toml --engine vm --samples 12 --shard 1/2 --out {out}");
        folder.succeeds(&run("calm"));

        let mut disturbed = start_run(&folder, &run("out"));
        let wake = format!(
            "while kill -s IO {}; do sleep 0.0002; done 2>/dev/null",
            children(&disturbed)[0]
        );
        let _waker = support::Running(folder.command("sh", "-c").arg(wake).spawn().unwrap());
        assert!(disturbed.0.wait().unwrap().success());
        assert_eq!(folder.read("out/samples.jsonl"), folder.read("calm/samples.jsonl"));
    });
}

#[test]
#[ignore = "needs QEMU"]
fn real_netem_gives_the_published_times() {
    let folder = with_scenario(SLOW_LINK);
    folder.succeeds("lab run s.toml --engine vm --out out --samples 2");
    let rows = summary(&folder, "out");
    let increase = |row: usize| number(&rows[row], "ttlb_p50_increase_percent");
    assert!((number(&rows[2], "ttlb_p50_ms") / 2364.0 - 1.0).abs() < 0.02, "{:?}", rows[2]);
    assert!((increase(1) - 33.0).abs() < 5.0 && (increase(3) - 6.0).abs() < 1.5, "{rows:?}");
    let rtt = run_record(&folder, "out")["calibration"][0]["rtt_ms"].as_f64().unwrap();
    assert!((200.0..200.5).contains(&rtt), "{rtt}");
}

#[test]
#[ignore = "needs QEMU and tshark"]
fn quic_waits_for_the_amplification_limit_in_a_guest_too() {
    assert_quic_waits_where_tcp_does_not("vm");
}

#[test]
#[ignore = "needs QEMU"]
fn quic_under_loss_repeats_to_the_byte() {
    let over_quic = ROUGH.replace("response =", "protocol = 'http3', response =");
    let folder = with_scenario(&over_quic.replace("gso-bundle", "packet").replace("bbr", "cubic"));
    std::thread::scope(|scope| {
        for out in ["one", "other"] {
            let folder = &folder;
            scope
                .spawn(move || folder.succeeds(&format!("lab run s.toml --engine vm --out {out}")));
        }
    });
    assert!(samples(&folder, "one").iter().any(|sample| sample["retransmissions"] != 0));
    assert_eq!(folder.read("one/samples.jsonl"), folder.read("other/samples.jsonl"));
}

#[test]
#[ignore = "needs QEMU"]
fn setting_that_the_guest_lacks_fails_before_any_result_is_written() {
    let folder = with_scenario(&ROUGH.replace("bbr", "nonesuch"));
    folder.fails(
        "lab run s.toml --engine vm --out out",
        1,
        "no TCP congestion control named \"nonesuch\"",
    );
    folder.write("a.trace", "1");
    folder.write("s.toml", ROUGH.replace(r#"bandwidth = "10mbit""#, "trace = 'a.trace'"));
    folder.fails("lab run s.toml --engine vm --out out", 1, "--engine userspace");
    folder.fails("lab guest", 1, "this is not a guest");
    assert!(!folder.path("out").exists());
}
