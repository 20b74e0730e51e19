//! `lab run` and `demo`. The ignored tests need a host that allows namespaces, and
//! `cargo xtask test` runs them on one.

#![cfg(target_os = "linux")]

mod support;

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use support::{Folder, KEYSHARE, Running, stdout_of, wait_until};

const SLOW_LINK: &str = include_str!("../../../experiments/slow-link.toml");
const LOSSY: &str = r#"
samples = 12
network = { bandwidth = "10mbit", rtt = "40ms", loss = "3%" }
transfer = { response = "50KiB" }
tls = [{ name = "hybrid", group = "X25519MLKEM768" }]
"#;

fn with_scenario(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("s.toml", text);
    folder
}

fn summary(folder: &Folder, out: &str) -> Vec<HashMap<String, String>> {
    let reader = csv::Reader::from_path(folder.path(out).join("summary.csv")).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

fn samples(folder: &Folder) -> Vec<Value> {
    folder
        .read("out/samples.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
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
    folder.fails("lab run s.toml --out out --engine netem", 1, "only the userspace engine");
    assert!(!folder.path("out").exists());
}

#[test]
#[ignore = "needs namespaces"]
fn what_cannot_be_honoured_fails_before_any_result_is_written() {
    for (from, to, cause) in [
        ("2.5KB", "1KB", "[[tls]] \"classical\": this rsa-2048 chain has"),
        (
            "initcwnd = 20",
            "congestion = 'nonesuch'",
            "no TCP congestion control named \"nonesuch\"",
        ),
    ] {
        let folder = with_scenario(&SLOW_LINK.replace(from, to));
        folder.fails("lab run s.toml --out out", 1, cause);
        assert!(!folder.path("out").exists());
    }
}

/// The time here is the link's, not the CPU's, so a slow host hardly moves it.
#[test]
#[ignore = "needs namespaces"]
fn slow_link_is_within_two_percent_of_the_published_time() {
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
}

#[test]
#[ignore = "needs namespaces"]
fn results_hold_every_sample_and_are_never_overwritten() {
    let folder = with_scenario(LOSSY);
    folder.succeeds("lab run s.toml --out out --engine userspace");

    let samples = samples(&folder);
    let mut rounds: Vec<_> =
        samples.iter().map(|sample| sample["round"].as_u64().unwrap()).collect();
    rounds.sort();
    assert_eq!(rounds, Vec::from_iter(0..12));
    assert!(samples.iter().all(|sample| sample["group"] == "X25519MLKEM768" && sample["handshake_kind"] == "full"));
    assert!(samples.iter().any(|sample| sample["link"]["lost"] != 0));

    let mut times: Vec<_> =
        samples.iter().map(|sample| sample["ttlb_ms"].as_f64().unwrap()).collect();
    times.sort_by(f64::total_cmp);
    assert_eq!(summary(&folder, "out")[0]["ttlb_p75_ms"].parse(), Ok(times[8]));

    let run: Value = serde_json::from_str(&folder.read("out/run.json")).unwrap();
    assert_eq!(run["format"], 1);
    assert_eq!(run["scenario"]["networks"][0]["initcwnd"], 10);
    assert!(run["calibration"][0]["rtt_ms"].as_f64().unwrap() >= 40.0);
    assert!(folder.read("out/report.html").contains("10 Mbit/s, 40 ms, 3% loss"));

    let before = folder.read("out/samples.jsonl");
    folder.fails("lab run s.toml --out out", 1, "results of another run");
    assert_eq!(folder.read("out/samples.jsonl"), before);
}

#[test]
#[ignore = "needs namespaces"]
fn path_beyond_the_host_is_flagged_and_a_modest_one_is_not() {
    let flagged = |network: &str| {
        let scenario = LOSSY.replace(r#"bandwidth = "10mbit", rtt = "40ms", loss = "3%""#, network);
        with_scenario(&scenario)
            .succeeds("lab run s.toml --out out --samples 5")
            .contains("Warning: ")
    };
    assert!(flagged(r#"bandwidth = "10gbit", rtt = "10us""#));
    assert!(!flagged(r#"bandwidth = "1mbit", rtt = "200ms""#));
}

/// Runs `keyshare` without root, from a copy that any user can reach.
fn unprivileged(folder: &Folder, arguments: &str) -> Command {
    const NOBODY: u32 = 65534;
    fs::set_permissions(folder.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    fs::copy(KEYSHARE, folder.path("keyshare")).unwrap();
    let mut command = folder.command(folder.path("keyshare"), arguments);
    if folder.path("keyshare").metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[test]
#[ignore = "needs namespaces"]
fn demo_runs_without_root_and_finds_the_extra_round_trip() {
    let folder = Folder::new();
    let printed = stdout_of(unprivileged(&folder, "demo").env("PATH", "").output().unwrap());
    for expected in
        ["X25519MLKEM768", "1,216 bytes from the client", "backend ", "Compared with classical"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    let rows = summary(&folder, "keyshare-demo");
    assert_eq!(rows.len(), 12);
    assert!(rows.iter().all(|row| row["failures"] == "0"));
    let slow_round_trips =
        [6, 7, 8].map(|row| rows[row]["handshake_p50_ms"].parse::<f64>().unwrap() as u32 / 200);
    assert_eq!(slow_round_trips, [2, 2, 3]);
}

#[test]
#[ignore = "needs namespaces"]
fn demo_without_namespaces_shows_the_handshake_and_a_command_that_works() {
    // A process that is unmapped in its user namespace has no privilege and cannot make another.
    let folder = Folder::new();
    let printed =
        stdout_of(folder.command("unshare", "--user").args([KEYSHARE, "demo"]).output().unwrap());
    for expected in
        ["X25519MLKEM768", "The lab did not run: this host does not let", "sudo ", "keyshare demo`"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(!folder.path("keyshare-demo").exists());
}

/// The network namespace of every process on the host that we may look at.
fn namespaces_in_use() -> Vec<(u32, PathBuf)> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let numbered = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbered
        .filter_map(|pid| Some((pid, fs::read_link(format!("/proc/{pid}/ns/net")).ok()?)))
        .collect()
}

fn parent_of(pid: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

#[test]
#[ignore = "needs namespaces"]
fn killed_run_leaves_no_process_or_namespace_and_keeps_its_samples() {
    for signal in ["INT", "KILL"] {
        let folder = with_scenario(LOSSY);
        // A shell that started these tests in the background has set SIGINT to be ignored.
        let mut command = folder.command("env", "--default-signal=INT");
        command.arg(KEYSHARE).args("lab run s.toml --out out --samples 2000".split(' '));
        let mut run = Running(command.stderr(Stdio::null()).spawn().unwrap());
        wait_until("a sample is saved", || {
            folder.path("out/samples.jsonl").metadata().is_ok_and(|file| file.len() > 0)
        });

        let mut workers = namespaces_in_use();
        workers.retain(|(pid, _)| parent_of(*pid) == Some(run.0.id()));
        assert!(workers.len() >= 2);

        // To the lab alone, so that the workers get no help from the terminal.
        let kill = format!("kill -s {signal} {}", run.0.id());
        stdout_of(Command::new("sh").args(["-c", &kill]).output().unwrap());
        wait_until("the lab ends", || run.0.try_wait().unwrap().is_some());
        wait_until("the workers end", || {
            namespaces_in_use().iter().all(|worker| !workers.contains(worker))
        });
        assert!(!samples(&folder).is_empty());
    }
}
