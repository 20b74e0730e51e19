//! Helpers that run lab scenarios and read their results folders.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{Folder, Running, keyshare, stdout_of, wait_until};

pub(crate) const SLOW_LINK: &str = include_str!("../../../../experiments/slow-link.toml");

pub(crate) fn with_scenario(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("s.toml", text);
    folder
}

pub(crate) fn summary(folder: &Folder, out: &str) -> Vec<HashMap<String, String>> {
    let reader = csv::Reader::from_path(folder.path(out).join("summary.csv")).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

pub(crate) fn samples(folder: &Folder, out: &str) -> Vec<Value> {
    folder
        .read(&format!("{out}/samples.jsonl"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub(crate) fn run_record(folder: &Folder, out: &str) -> Value {
    serde_json::from_str(&folder.read(&format!("{out}/run.json"))).unwrap()
}

pub(crate) fn number(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Starts `keyshare` with `arguments`, which must be a `lab run` that writes to the folder `out`.
/// Returns once the run has saved the times of at least two more connections.
pub(crate) fn start_run(folder: &Folder, arguments: &str) -> Running {
    let lines = || {
        fs::read_to_string(folder.path("out/samples.jsonl")).map_or(0, |text| text.lines().count())
    };
    let before = lines();
    // SIGINT is reset to its default, because a shell that starts the tests in the background sets
    // it to be ignored.
    let mut command = folder.command("env", "--default-signal=INT");
    command.arg(keyshare()).args(arguments.split(' ')).stdout(Stdio::null()).stderr(Stdio::null());
    let run = Running(command.spawn().unwrap());
    wait_until("samples are saved", || lines() > before + 1);
    run
}

fn field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}

pub(crate) fn children(run: &Running) -> Vec<u32> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let processes = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    processes.filter(|&pid| field(pid, "PPid:") == Some(run.0.id().to_string())).collect()
}

/// Sends `signal` to the lab process only, not to its process group as a terminal would. Waits
/// until the lab and its child processes have exited, and returns the number of children.
pub(crate) fn stop(mut run: Running, signal: &str) -> usize {
    let children = children(&run);
    let kill = format!("kill -s {signal} {}", run.0.id());
    stdout_of(Command::new("sh").args(["-c", &kill]).output().unwrap());
    wait_until("the lab ends", || run.0.try_wait().unwrap().is_some());
    let is_gone = |&pid: &u32| field(pid, "State:").is_none_or(|state| state.starts_with('Z'));
    wait_until("its children end", || children.iter().all(is_gone));
    children.len()
}

pub(crate) fn timelines(folder: &Folder, out: &str) -> Vec<Value> {
    serde_json::from_str(&folder.read(&format!("{out}/timelines.json"))).unwrap()
}

/// Returns, for each captured connection in the results folder `out`, the limits that stalled its
/// handshake, such as `amplification`.
pub(crate) fn handshake_waits(folder: &Folder, out: &str) -> Vec<Vec<String>> {
    let limits = |timeline: &Value| {
        let waits = timeline["waits"].as_array().unwrap().iter();
        let in_handshake = waits.filter(|wait| wait["in_handshake"] == true);
        in_handshake.map(|wait| wait["limit"].as_str().unwrap().to_owned()).collect()
    };
    timelines(folder, out).iter().map(limits).collect()
}

/// Runs `experiments/quic.toml` on the network emulator that `engine` names. Asserts that its four
/// certificate chains take equally many round trips over TCP, while over QUIC the two largest wait
/// for the amplification limit.
pub(crate) fn assert_quic_waits_where_tcp_does_not(engine: &str) {
    let folder = with_scenario(include_str!("../../../../experiments/quic.toml"));
    folder.succeeds(&format!("lab run s.toml --out out --engine {engine} --samples 3 --capture"));
    let round_trips = summary(&folder, "out")
        .into_iter()
        .map(|row| number(&row, "handshake_p50_ms") as u32 / 100);
    assert_eq!(Vec::from_iter(round_trips), [2, 2, 2, 2, 1, 1, 2, 2]);
    let waits =
        Vec::from_iter(handshake_waits(&folder, "out").iter().map(|limits| limits.concat()));
    assert_eq!(waits, ["", "", "", "", "", "", "amplification", "amplification"]);

    let decrypted = |options: &str| {
        let name = "out/captures/path-1-http3-response-2048-variant-4";
        let arguments = format!("-r {name}.pcap -Y http3 {}", options.replace("NAME", name));
        let tshark = std::env::var_os("KEYSHARE_TSHARK").expect("KEYSHARE_TSHARK names tshark");
        stdout_of(folder.command(tshark, &arguments).output().unwrap()).contains("HEADERS")
    };
    assert!(decrypted("-o tls.keylog_file:NAME.keys"));
    assert!(!decrypted(""), "the control");
}
