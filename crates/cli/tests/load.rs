//! Load tests of `serve` on loopback. They need a release build, whose path `cargo xtask test` puts
//! in `KEYSHARE_BINARY`.

#![cfg(target_os = "linux")]

mod support;

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use support::client::{BlockingClient, HTTP_2_PREFACE, config, tcp};
use support::server::metric;
use support::{Folder, Running, keyshare, stdout_of, wait_until};

/// One MiB, expressed in KiB, the unit in which the server's peak memory is read.
const MIB: u64 = 1024;

fn server(folder: &Folder) -> (Running, u16) {
    let files = "--cert a/chain.pem --key a/key.pem";
    let timeouts = "--idle-timeout 600s --handshake-timeout 600s";
    Running::listening(
        folder.command(keyshare(), &format!("serve --listen 127.0.0.1:0 {files} {timeouts}")),
    )
}

/// Raises the file descriptor limit, and returns a client configuration that never resumes a
/// session.
fn load_config(folder: &Folder, alpn: &str) -> Arc<rustls::ClientConfig> {
    let allowed = rlimit::increase_nofile_limit(12_000).unwrap();
    assert!(allowed >= 12_000, "these tests need `ulimit -Hn` of 12000");
    let mut config = config(&folder.read("a/ca.pem"), alpn);
    config.resumption = rustls::client::Resumption::disabled();
    Arc::new(config)
}

#[test]
#[ignore = "needs a release build"]
fn ten_thousand_connections_fit_in_400_mib() {
    // This HEADERS frame asks for https://a/healthz on stream 1.
    const HTTP_2_REQUEST: &[u8] = b"\0\0\x0f\x01\x05\0\0\0\x01\x82\x87\x04\x08/healthz\x01\x01a";
    let folder = Folder::with_chain("ed25519");
    for alpn in ["http/1.1", "h2"] {
        let ((server, port), config) = (server(&folder), load_config(&folder, alpn));
        let served = |_| {
            let mut client = BlockingClient::connected(&config, port);
            if alpn == "h2" {
                client.send([HTTP_2_PREFACE, HTTP_2_REQUEST].concat());
                client.read_past(b"ok\n");
            } else {
                client.get("/healthz");
            }
            client
        };
        let _held: Vec<Vec<_>> = std::thread::scope(|scope| {
            let halves = [(); 2].map(|()| scope.spawn(|| (0..5000).map(served).collect()));
            halves.map(|half| half.join().unwrap()).into()
        });
        let metrics =
            BlockingClient::connected(&load_config(&folder, "http/1.1"), port).get("/metrics");
        assert_eq!(metric(&metrics, "open_connections"), Some(10_001));
        println!("10,000 connections of {alpn}: {} MiB", server.peak_kib().unwrap() / MIB);
        assert!(server.peak_kib().unwrap() < 400 * MIB);
    }
}

#[test]
#[ignore = "needs a release build"]
fn good_client_is_answered_while_a_thousand_stall_in_mid_handshake() {
    let folder = Folder::with_chain("ed25519");
    let ((_server, port), config) = (server(&folder), load_config(&folder, "http/1.1"));
    let mut stalled = (Vec::new(), Vec::new());
    for _ in 0..500 {
        let (mut after_hello, mut within_hello) =
            (BlockingClient::before_handshake(&config, port), tcp(port));
        after_hello.send_hello();
        within_hello.write_all(&[22, 3, 1, 5, 0, 1]).unwrap();
        stalled.0.push(after_hello);
        stalled.1.push(within_hello);
    }
    let start = Instant::now();
    let mut good = BlockingClient::connected(&config, port);
    good.get("/healthz");
    println!("answered in {:?} beside 1,000 stalled handshakes", start.elapsed());
    // No stalled connection was dropped or timed out to make room for the good client.
    wait_until("all are open", || metric(&good.get("/metrics"), "open_connections") == Some(1001));
}

#[test]
#[ignore = "needs a release build"]
fn memory_stays_flat_over_many_handshakes_and_a_gibibyte() {
    let handshakes = std::env::var("KEYSHARE_HANDSHAKES").map_or(30_000, |n| n.parse().unwrap());
    let folder = Folder::with_chain("ed25519");
    let (server, port) = server(&folder);
    let get = |path_and_options: &str| {
        let arguments = format!("get --json --ca a/ca.pem 127.0.0.1:{port}{path_and_options}");
        stdout_of(folder.command(keyshare(), &arguments).output().unwrap())
    };
    // The warm-up fills the server's session ticket cache.
    get("/healthz --repeat 5000 --concurrency 8");
    let warm = server.peak_kib().unwrap();
    get(&format!("/healthz --repeat {handshakes} --concurrency 8"));
    let after_handshakes = server.peak_kib().unwrap();
    assert!(get("/bytes/1073741824").contains(r#""body_bytes":1073741824"#));
    println!(
        "{warm} KiB, {after_handshakes} after {handshakes} handshakes, {} after 1 GiB",
        server.peak_kib().unwrap()
    );

    let metrics =
        BlockingClient::connected(&load_config(&folder, "http/1.1"), port).get("/metrics");
    let full = metric(&metrics, r#"handshakes_total{group="X25519MLKEM768",kind="full"}"#);
    assert_eq!(full, Some(handshakes + 5002));
    assert!(
        after_handshakes < warm + 2 * MIB
            && server.peak_kib().unwrap() < after_handshakes + 2 * MIB
    );
}

#[test]
#[ignore = "needs a release build"]
fn ten_thousand_handshakes_complete_and_sigterm_stops_it_with_the_log_unread() {
    let folder = Folder::with_chain("ed25519");
    let serve = "serve --listen 127.0.0.1:0 --cert a/chain.pem --key a/key.pem";
    let mut command = folder.command(keyshare(), serve);
    command.stderr(std::process::Stdio::piped());
    let (mut server, port) = Running::announcing(command);
    let got = folder.get(port, "/healthz --repeat 10000 --concurrency 8");
    assert_eq!([&got["statuses"]["200"], &got["failures"]], [10_000, 0]);
    folder.get(port, "/metrics --output metrics");
    assert!(metric(&folder.read("metrics"), "log_lines_dropped_total") > Some(0));
    server.terminate();
    assert_eq!(server.exit_status(), Some(0));
}
