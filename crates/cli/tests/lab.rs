//! Tests of `lab run` and `demo`. The ignored tests need a host that allows network namespaces, and
//! `cargo xtask test` runs them where the host does.

#![cfg(target_os = "linux")]

mod support;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use keyshare_lateness::again_if_late;
use support::lab::{
    SLOW_LINK, number, run_record, samples, start_run, stop, summary, with_scenario,
};
use support::{Folder, keyshare, stdout_of};

const LOSSY: &str = r#"
samples = 12
network = { bandwidth = "10mbit", rtt = "40ms", loss = "3%" }
transfer = { response = "50KiB" }
tls = [{ name = "hybrid", group = "X25519MLKEM768" }]
"#;

fn rounds(folder: &Folder, out: &str) -> Vec<u64> {
    let mut rounds =
        Vec::from_iter(samples(folder, out).iter().map(|sample| sample["round"].as_u64().unwrap()));
    rounds.sort();
    rounds
}

#[test]
fn bad_scenario_fails_before_anything_is_written() {
    let folder = with_scenario(&format!(
        "\u{feff}{}",
        SLOW_LINK.replace("200ms", "200").replace('\n', "\r\n")
    ));
    folder.fails(
        "lab run s.toml --out out",
        1,
        "s.toml:9: rtt \"200\" has no unit\n  help: write \"200ms\"",
    );
    folder.fails("lab run absent.toml --out out", 1, "cannot read absent.toml");
    folder.fails("lab run s.toml --out out --shard 0/2", 2, "K from 1 to N");
    assert!(!folder.path("out").exists());
}

#[test]
#[ignore = "needs namespaces"]
fn what_cannot_be_honoured_fails_before_any_result_is_written() {
    for (from, to, cause) in [
        ("initcwnd = 20", "drop = 'gso-bundle'", "cannot drop GSO bundles"),
        ("2.5KB", "1KB", "[[tls]] \"classical\": this rsa-2048 chain has"),
        (
            "initcwnd = 20",
            "congestion = 'nonesuch'",
            "no TCP congestion control named \"nonesuch\"",
        ),
    ] {
        let folder = with_scenario(&SLOW_LINK.replace(from, to));
        folder.fails("lab run s.toml --out out --engine userspace", 1, cause);
        assert!(!folder.path("out").exists());
    }
}

/// Checks that the lab reproduces the 2,364 ms that Kampanakis and Childs-Klein published for a 200
/// KiB download at 1 Mbit/s. The emulated link accounts for nearly all of that time, so a slow host
/// hardly affects the result.
#[test]
#[ignore = "needs namespaces"]
fn slow_link_is_within_two_percent_of_the_published_time() {
    again_if_late(5, || {
        let classical_download_is_as_published = |scenario: &str| {
            let folder = with_scenario(scenario);
            folder.succeeds("lab run s.toml --out out --samples 5");
            let row = &summary(&folder, "out")[2];
            assert_eq!(
                [&row["tls"], &row["response_bytes"], &row["failures"]],
                ["classical", "204800", "0"]
            );
            println!("median: {} ms", row["ttlb_p50_ms"]);
            (row["ttlb_p50_ms"].parse::<f64>().unwrap() / 2364.0 - 1.0).abs() < 0.02
        };
        assert!(classical_download_is_as_published(SLOW_LINK));
        assert!(
            !classical_download_is_as_published(&SLOW_LINK.replace("1mbit", "1.05mbit")),
            "the control"
        );
    });
}

#[test]
#[ignore = "needs namespaces"]
fn results_hold_every_sample_and_are_never_overwritten() {
    let folder = with_scenario(LOSSY);
    folder.succeeds("lab run s.toml --out out --engine userspace");

    let samples = samples(&folder, "out");
    assert_eq!(rounds(&folder, "out"), Vec::from_iter(0..12));
    assert!(samples.iter().all(|sample| sample["group"] == "X25519MLKEM768" && sample["handshake_kind"] == "full"));
    assert!(samples.iter().any(|sample| sample["link"]["lost"] != 0));
    assert!(samples.iter().any(|sample| sample["retransmissions"] != 0));

    let mut times: Vec<_> =
        samples.iter().map(|sample| sample["ttlb_ms"].as_f64().unwrap()).collect();
    times.sort_by(f64::total_cmp);
    assert_eq!(summary(&folder, "out")[0]["ttlb_p75_ms"].parse(), Ok(times[8]));

    let run = run_record(&folder, "out");
    assert_eq!(run["format"], 1);
    assert_eq!(run["scenario"]["networks"][0]["initcwnd"], 10);
    assert!(run["calibration"][0]["rtt_ms"].as_f64().unwrap() >= 39.9);
    assert!((1.5..4.5).contains(&run["calibration"][0]["loss_percent"].as_f64().unwrap()));
    assert!(folder.read("out/report.html").contains("10 Mbit/s, 40 ms, 3% loss"));

    // Without this file, the run looks as if it had been stopped after its last sample.
    fs::remove_file(folder.path("out/timelines.json")).unwrap();
    let before = folder.read("out/samples.jsonl");
    folder.succeeds("lab run s.toml --out out --engine userspace");
    assert!(folder.read("out/report.html").contains("<figure"));
    folder.fails(
        "lab run s.toml --out out --engine userspace --samples 11",
        1,
        "another run: its number of samples differs",
    );
    folder.fails(
        "lab run s.toml --out out --engine userspace --shard 1/2",
        1,
        "another run: it had no --shard",
    );
    folder.write("s.toml", LOSSY.replace("3%", "4%"));
    folder.fails(
        "lab run s.toml --out out --engine userspace",
        1,
        "another run: its [network] differs",
    );
    assert_eq!(folder.read("out/samples.jsonl"), before);
}

#[test]
#[ignore = "needs namespaces"]
fn path_beyond_the_host_is_flagged_and_a_modest_one_is_not() {
    again_if_late(5, || {
        let flagged = |network: &str| {
            let scenario =
                LOSSY.replace(r#"bandwidth = "10mbit", rtt = "40ms", loss = "3%""#, network);
            with_scenario(&scenario)
                .succeeds("lab run s.toml --out out --samples 5 --engine userspace")
                .contains("did not keep to")
        };
        assert!(flagged(r#"bandwidth = "10gbit", rtt = "10us""#));
        assert!(!flagged(r#"bandwidth = "1mbit", rtt = "200ms""#));
    });
}

/// Builds a command that runs a world-readable copy of `keyshare`, as `nobody` if the test is root.
fn unprivileged(folder: &Folder, arguments: &str) -> Command {
    const NOBODY: u32 = 65534;
    fs::set_permissions(folder.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    fs::copy(keyshare(), folder.path("keyshare")).unwrap();
    let mut command = folder.command(folder.path("keyshare"), arguments);
    if folder.path("keyshare").metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[test]
#[ignore = "needs user namespaces"]
fn without_privilege_demo_runs_and_finds_the_extra_round_trip() {
    again_if_late(20, || {
        let folder = Folder::new();
        let printed = stdout_of(unprivileged(&folder, "demo").env("PATH", "").output().unwrap());
        for expected in
            ["X25519MLKEM768", "1,216 bytes from the client", "backend ", "compared with classical"]
        {
            assert!(printed.contains(expected), "{printed}");
        }
        let rows = summary(&folder, "keyshare-demo");
        assert_eq!(rows.len(), 12);
        assert!(rows.iter().all(|row| row["failures"] == "0"));
        let slow_round_trips =
            [6, 7, 8].map(|row| rows[row]["handshake_p50_ms"].parse::<f64>().unwrap() as u32 / 200);
        assert_eq!(slow_round_trips, [2, 2, 3]);
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn without_privilege_or_namespaces_demo_shows_the_handshake_and_a_command_that_works() {
    // A process whose user ID is not mapped in its user namespace has no privilege, and cannot
    // create another namespace.
    let folder = Folder::new();
    let printed =
        stdout_of(folder.command("unshare", "--user").args([keyshare(), "demo"]).output().unwrap());
    for expected in
        ["X25519MLKEM768", "The lab did not run: this host does not let", "sudo ", "keyshare demo`"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(!folder.path("keyshare-demo").exists());
}

#[test]
#[ignore = "needs namespaces"]
fn killed_run_resumes_with_nothing_lost_or_doubled() {
    again_if_late(200, || {
        const RUN: &str = "lab run s.toml --out out --samples 60 --lanes 4";
        let folder = with_scenario(LOSSY);
        let run = start_run(&folder, RUN);
        folder.fails(RUN, 1, "another run is writing to out");
        assert!(folder.succeeds("lab report out").contains("of 60 samples are here"));
        stop(run, "INT");
        stop(start_run(&folder, RUN), "KILL");

        let kept = folder.read("out/samples.jsonl");
        assert!(kept.lines().count() < 60);
        folder.write("out/samples.jsonl", kept.clone() + r#"{"tls":"hybrid","bandw"#);
        assert!(!folder.succeeds(RUN).contains("samples are here"));
        assert!(folder.read("out/samples.jsonl").starts_with(&kept));
        assert_eq!(rounds(&folder, "out"), Vec::from_iter(0..60));
        assert_eq!(run_record(&folder, "out")["other_setups"].as_array().unwrap().len(), 2);
    });
}

#[test]
#[ignore = "needs namespaces"]
fn capture_that_was_stopped_is_made_by_the_next_run() {
    const RUN: &str = "lab run s.toml --out out --samples 1 --engine userspace";
    let folder = with_scenario(&LOSSY.replace("3%", "0%"));
    folder.succeeds(RUN);

    // A limit on the size of files stops the run in the middle of its first pcap file.
    let with_capture = format!("{RUN} --capture");
    let mut limited = folder.command("sh", "-c");
    limited.args([r#"ulimit -c 0 && ulimit -f 8 && exec "$0" "$@""#, keyshare()]);
    assert!(!limited.args(with_capture.split(' ')).output().unwrap().status.success());
    let keys = folder.path("out/captures/path-1-response-51200-variant-1.keys");
    assert!(folder.path("out/captures").exists() && !keys.exists());

    folder.succeeds(&with_capture);
    assert_eq!(keys.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
#[ignore = "needs namespaces"]
fn run_of_format_1_resumes_from_its_stored_scenario() {
    let folder = with_scenario(include_str!("format-1/scenario.toml"));
    let (kept, _) = include_str!("format-1/samples.jsonl").trim_end().rsplit_once('\n').unwrap();
    fs::create_dir(folder.path("out")).unwrap();
    folder.write("out/run.json", include_str!("format-1/run.json"));
    folder.write("out/samples.jsonl", kept);
    folder.succeeds("lab run s.toml --out out --engine userspace");
    assert!(folder.read("out/samples.jsonl").starts_with(kept));
    let rows = summary(&folder, "out");
    assert_eq!(rows.len(), 4);
    assert!(rows.iter().all(|row| row["samples"] == "3" && row["failures"] == "0"));
}

#[test]
#[ignore = "needs namespaces"]
fn resumed_run_writes_no_sample_through_a_link() {
    const RUN: &str = "lab run s.toml --out out --engine userspace";
    let folder = with_scenario(include_str!("format-1/scenario.toml"));
    fs::create_dir(folder.path("out")).unwrap();
    folder.write("out/run.json", include_str!("format-1/run.json"));
    std::os::unix::fs::symlink("../mine", folder.path("out/samples.jsonl")).unwrap();
    folder.fails(RUN, 1, "out/samples.jsonl is a link");
    assert!(!folder.path("mine").exists());

    folder.write("mine", "\n");
    folder.fails(RUN, 1, "out/samples.jsonl is a link");
    assert_eq!(folder.read("mine"), "\n");
}

#[test]
#[ignore = "needs namespaces"]
fn larger_number_of_samples_extends_a_run_and_its_shards() {
    let folder = with_scenario(&LOSSY.replace(r#""3%""#, r#"["0%", "1%"]"#));
    let both_paths = |count: u64| Vec::from_iter((0..count).flat_map(|round| [round; 2]));
    folder.succeeds("lab run s.toml --out out --samples 3 --capture");
    let keys = || folder.read("out/captures/path-1-response-51200-variant-1.keys");
    let first_keys = keys();
    let before = folder.read("out/samples.jsonl");
    assert!(!folder.succeeds("lab run s.toml --out out --samples 5").contains("samples are here"));
    assert!(folder.read("out/samples.jsonl").starts_with(&before));
    assert_eq!(rounds(&folder, "out"), both_paths(5));
    assert_ne!(keys(), first_keys, "the captures follow the new medians");
    assert_eq!(run_record(&folder, "out")["scenario"]["samples"], 5);

    for count in [3, 4] {
        for part in 1..=2 {
            folder.succeeds(&format!(
                "lab run s.toml --out {part} --samples {count} --shard {part}/2"
            ));
        }
        folder.succeeds("lab report 1 2 --out all");
        assert_eq!(rounds(&folder, "all"), both_paths(count));
    }
    folder.succeeds("lab run s.toml --out at-once --samples 4 --shard 2/2");
    folder.fails("lab report 1 at-once", 1, "were extended in different steps");
}

#[test]
#[ignore = "needs namespaces"]
fn shards_merge_into_the_whole_run() {
    let folder = with_scenario(LOSSY);
    for part in 1..=3 {
        let printed =
            folder.succeeds(&format!("lab run s.toml --out {part} --samples 2 --shard {part}/3"));
        assert!(printed.contains(&format!("shard {part}/3")));
        assert_eq!(printed.contains("too small"), part == 3);
    }
    assert!(folder.succeeds("lab report 2 3").contains("Only 1 of 2 samples"));
    folder.succeeds("lab report 3 2 1 --out all");
    assert_eq!(rounds(&folder, "all"), [0, 1]);
    folder.fails("lab run s.toml --out all --samples 2", 1, "a merge of other folders");
}

#[test]
#[ignore = "needs namespaces"]
fn timeouts_stay_in_the_data_as_infinite_times() {
    again_if_late(100, || {
        // The handshake takes 0.4 s on the first path, and exceeds the timeout on the second.
        let folder = with_scenario(
            "samples = 3\ntimeout = '1s'\nnetwork = { bandwidth = '1mbit', rtt = ['200ms', '600ms'] }\n\
             transfer = { response = '200KiB' }\ntls = [{ name = 'a', group = 'X25519' }]",
        );
        assert!(
            folder
                .succeeds("lab run s.toml --out out --lanes 2")
                .contains("6 of the samples failed")
        );
        assert!(
            samples(&folder, "out").iter().all(|sample| sample["error"] == "timed out after 1 s")
        );
        let rows = summary(&folder, "out");
        let finite = |row: usize| {
            ["handshake_p50_ms", "ttlb_p50_ms"].map(|column| number(&rows[row], column).is_finite())
        };
        assert_eq!([finite(0), finite(1)], [[true, false], [false, false]]);
    });
}

#[test]
#[ignore = "needs namespaces"]
fn slow_uplink_short_queue_and_provider_reach_the_samples() {
    let folder = with_scenario(
        "samples = 1\ntransfer = { response = '100KiB' }\n\
         network = { bandwidth = '2mbit', uplink = ['2mbit', '100kbit'], rtt = '40ms', queue = [4, 1000] }\n\
         tls = [{ name = 'a', group = 'X25519MLKEM768', provider = 'aws-lc' }]",
    );
    assert!(folder.succeeds("lab run s.toml --out out").contains("on aws-lc"));
    let rows = summary(&folder, "out");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| number(row, "queue_drops") > 0.0)),
        [true, false, true, false]
    );
    // A ClientHello of 1.4 KB takes over 110 ms at 100 kbit/s.
    assert!(number(&rows[3], "handshake_p50_ms") > 190.0);
    assert!(rows.iter().all(|row| row["lost"] == "0" && row["failures"] == "0"));
}

#[test]
#[ignore = "needs namespaces"]
fn doctor_names_what_is_missing_and_a_run_refuses_for_the_same_reason() {
    let folder = with_scenario(LOSSY);
    let without_a_kernel = |arguments| {
        folder.command(keyshare(), arguments).env("KEYSHARE_KERNEL", "absent").output().unwrap()
    };
    let printed = stdout_of(without_a_kernel("lab doctor"));
    assert!(
        printed.contains("userspace  ready") && printed.contains("vm         not ready"),
        "{printed}"
    );
    let refusal =
        String::from_utf8(without_a_kernel("lab run s.toml --out out --engine vm").stderr).unwrap();
    assert!(
        printed.contains(refusal.strip_prefix("error: ").unwrap()) && refusal.contains("help: "),
        "{refusal}"
    );
    assert!(!folder.path("out").exists());
}
