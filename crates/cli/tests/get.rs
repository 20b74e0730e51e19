//! Tests of the options of `keyshare get`.

mod peers;
mod support;

use std::io::Read;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use keyshare_lateness::again_if_late;
use peers::{Mock, listen, run, status_and_output, stay_silent};
use serde_json::{Value, json};
use support::{Folder, keyshare};

#[test]
#[cfg(target_os = "linux")]
fn system_roots_are_trusted_by_default() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b");
    let (_server, port) = folder.serve("");
    let status = |roots: &str| {
        let mut get = folder.command(keyshare(), &format!("get localhost:{port}"));
        status_and_output(
            get.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR").output().unwrap(),
        )
        .0
    };
    assert_eq!(["a/ca.pem", "b/ca.pem", "absent"].map(status), [0, 1, 1]);
}

#[test]
fn resolve_changes_the_address_and_not_the_name() {
    let folder = Folder::with_chain("ed25519 --name site.test");
    let (_server, port) = folder.serve("");
    let get = |host: &str| {
        format!("get {host}:{port} --ca a/ca.pem --resolve {host}:{port}:[::1],127.0.0.1")
    };
    assert!(folder.succeeds(&get("site.test")).contains("HTTP 200"));
    folder.fails(&get("other.test"), 1, "not valid for name \"other.test\"");
    folder.fails("get localhost:1 --resolve localhost:1", 2, "HOST:PORT:ADDRESS");
    folder.fails(
        "get localhost:1 --ca a/ca.pem --resolve localhost:2:::1",
        1,
        "no --resolve applies",
    );
}

#[test]
fn timeout_ends_a_request_that_gets_no_answer() {
    again_if_late(10, || {
        let (folder, port) = (Folder::with_chain("ed25519"), listen(stay_silent));
        let get = format!("get 127.0.0.1:{port} --ca a/ca.pem --timeout");
        for time in ["50ms", "0.05", "50ms --repeat 2"] {
            folder.fails(&format!("{get} {time}"), 1, "no whole answer in 0.05 s");
        }
        folder.fails(&format!("{get} 0"), 2, "out of range");
    });
}

#[test]
fn body_goes_to_standard_output_and_the_summary_aside() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let get =
        |bytes: u32| format!("get localhost:{port}/bytes/{bytes} --ca a/ca.pem --output - --json");
    let (status, body, summary) = run(&folder, &get(70_000));
    assert_eq!((status, body.len()), (0, 70_000));
    assert_eq!(serde_json::from_str::<Value>(&summary).unwrap()["body_bytes"], 70_000);

    let mut child =
        folder.command(keyshare(), &get(1 << 30)).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    assert!(child.wait().unwrap().success(), "a reader that has had enough is no error");
}

#[test]
#[cfg(unix)]
fn signal_stops_a_body_that_nobody_reads() {
    use std::os::unix::process::ExitStatusExt;

    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let get = format!("get localhost:{port}/bytes/1073741824 --ca a/ca.pem --output -");
    let mut get =
        support::Running(folder.command(keyshare(), &get).stdout(Stdio::piped()).spawn().unwrap());
    get.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    get.terminate();
    support::wait_until("it stops", || get.0.try_wait().unwrap().is_some());
    assert_eq!(get.0.wait().unwrap().signal(), Some(15));
}

#[test]
fn key_log_gets_the_secrets_and_the_terminal_does_not() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    let mut get = folder.command(keyshare(), &format!("get localhost:{port} --ca a/ca.pem"));
    let (_, summary, notes) = status_and_output(get.env("SSLKEYLOGFILE", "keys").output().unwrap());
    let log = folder.read("keys");
    let line = log.lines().find(|line| line.starts_with("CLIENT_TRAFFIC_SECRET_0 ")).unwrap();
    assert!(!(summary + &notes).contains(line.rsplit(' ').next().unwrap()));
}

#[test]
fn repeat_makes_a_full_handshake_for_each_request_and_keeps_no_port() {
    let folder = Folder::with_chain("ed25519");
    let mock = Mock::of(&folder);
    let (requests, port) = (mock.requests.clone(), mock.start());
    let got = folder.get(port, "/ --repeat 25 --concurrency 4");
    assert_eq!(requests.load(Ordering::SeqCst), 25);
    let keys =
        ["requests", "failures", "statuses", "group", "handshake_kind", "status", "body_bytes"];
    assert_eq!(
        json!(keys.map(|key| &got[key])),
        json!([25, 0, {"200": 25}, "X25519MLKEM768", "full", 200, 2])
    );
    assert!(
        got["cipher_suite"].is_string() && got["handshake_ms"].is_f64() && got["ttlb_ms"].is_f64()
    );
    for spread in [&got["handshake_percentiles_ms"], &got["ttlb_percentiles_ms"]] {
        assert!(
            ["min", "p50", "p90", "p99", "max"]
                .map(|key| spread[key].as_f64().unwrap())
                .is_sorted()
        );
    }
    #[cfg(target_os = "linux")]
    {
        // This counts sockets to the server's port in TIME_WAIT (state 06). An earlier user of the
        // port may have left a few.
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        assert!(sockets.matches(&format!(":{port:04X} 06 ")).count() < 12);
    }
}

#[test]
fn repeat_counts_failures_by_cause_and_exits_with_1() {
    let folder = Folder::with_chain("ed25519");
    let (serve, seen) = (Mock::of(&folder).handler(), AtomicUsize::new(0));
    let port = listen(move |stream| {
        if seen.fetch_add(1, Ordering::SeqCst) % 3 != 0 {
            serve(stream);
        }
    });
    let get = format!("get 127.0.0.1:{port} --ca a/ca.pem --repeat");
    let (status, table, error) = run(&folder, &format!("{get} 9"));
    assert_eq!(status, 1);
    assert!(table.contains("HTTP 200 (6)") && table.contains("mid-handshake"), "{table}");
    assert!(error.contains("3 of 9 requests failed"), "{error}");
    for wrong in ["0", "10000001", "2 --concurrency 0", "2 --output body"] {
        assert_eq!(run(&folder, &format!("{get} {wrong}")).0, 2, "{wrong}");
    }
}
