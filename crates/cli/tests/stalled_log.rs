//! Tests that `serve` keeps working when nobody reads its log or its other output, and that a
//! signal still stops the other commands when nobody reads theirs.

#![cfg(unix)]

mod support;

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use keyshare_lateness::again_if_late;
use serde_json::Value;
use support::client::{BlockingClient, connect_http_1};
use support::server::{logged_server, metric};
use support::{Folder, Running, keyshare, wait_until};

fn serve(folder: &Folder, options: &str) -> Command {
    let arguments = format!("serve --cert a/chain.pem --key a/key.pem {options}");
    folder.command(keyshare(), &arguments)
}

fn with_piped_log(folder: &Folder, options: &str) -> (Running, u16) {
    let mut command = serve(folder, &format!("--listen 127.0.0.1:0 {options}"));
    command.stderr(Stdio::piped());
    Running::announcing(command)
}

/// Returns a socket whose buffer is full, so that any write blocks, and the socket's peer, which
/// must be kept open.
fn full_stream() -> (OwnedFd, UnixStream) {
    let (mut near, far) = UnixStream::pair().unwrap();
    near.set_nonblocking(true).unwrap();
    while near.write(b"\n").is_ok() {}
    near.set_nonblocking(false).unwrap();
    (near.into(), far)
}

/// Starts `keyshare` with a standard output and a standard error that block every write. Also
/// returns their peer, which must be kept open.
fn with_full_outputs(folder: &Folder, arguments: &str) -> (Running, UnixStream) {
    let (full, far) = full_stream();
    let mut command = folder.command(keyshare(), arguments);
    command.stdout(full.try_clone().unwrap()).stderr(full);
    (Running(command.spawn().unwrap()), far)
}

fn run_handshakes(folder: &Folder, port: u16, count: u64) {
    let got = folder.get(port, &format!("/healthz --repeat {count} --concurrency 8"));
    assert_eq!([&got["statuses"]["200"], &got["failures"]], [count, 0]);
}

/// Makes `count` requests with very long paths. At the debug level, each adds 10 KB to the log.
fn ask_long_paths(client: &mut BlockingClient, count: u64) {
    for _ in 0..count {
        assert_eq!(client.get(&format!("/bytes/{}", "0".repeat(10_000))), "");
    }
}

#[test]
fn handshakes_complete_and_sigterm_stops_it_with_the_log_unread() {
    let folder = Folder::with_chain("ed25519");
    let (mut server, port) = with_piped_log(&folder, "--log-level debug");
    ask_long_paths(&mut connect_http_1(&folder, port), 300);
    run_handshakes(&folder, port, 200);
    assert!(
        metric(&connect_http_1(&folder, port).get("/metrics"), "log_lines_dropped_total")
            > Some(400)
    );
    server.terminate();
    assert_eq!(server.exit_status(), Some(0));
}

#[test]
fn log_that_flows_again_accounts_for_every_line() {
    again_if_late(300, || {
        let folder = Folder::with_chain("ed25519");
        let (mut server, port) = with_piped_log(&folder, "--log-level debug --log-format json");
        let mut client = connect_http_1(&folder, port);
        ask_long_paths(&mut client, 300);
        let counted = metric(&client.get("/metrics"), "log_lines_dropped_total").unwrap();

        let mut events = BufReader::new(server.0.stderr.take().unwrap())
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut requests = 0;
        let report = events.find(|event| {
            requests += u64::from(event["message"] == "request");
            event["lines"].is_u64()
        });
        // The request for the metrics is logged after the counter is read, which drops one more
        // line.
        assert_eq!(report.unwrap()["lines"], counted + 1);
        assert_eq!(requests + counted, 300);
        server.terminate();
        assert!(events.any(|event| event["message"] == "stopping"));
    });
}

#[test]
fn lines_that_wait_at_the_exit_are_written() {
    again_if_late(300, || {
        let folder = Folder::with_chain("ed25519");
        let (mut server, port) = with_piped_log(&folder, "--log-level debug");
        ask_long_paths(&mut connect_http_1(&folder, port), 40);
        server.terminate();
        wait_until("it stops listening", || TcpStream::connect(("127.0.0.1", port)).is_err());
        std::thread::sleep(std::time::Duration::from_millis(200));
        let log = io::read_to_string(server.0.stderr.take().unwrap()).unwrap();
        assert_eq!(log.matches(" request ").count(), 40);
        assert!(log.contains("stopping"));
        assert_eq!(server.exit_status(), Some(0));
    });
}

#[test]
fn server_starts_and_stops_with_both_outputs_full_from_the_start() {
    let folder = Folder::with_chain("ed25519");
    let (full, _far) = full_stream();
    // The server cannot print its port, so the test picks a free port, and tries again if another
    // process takes that port first.
    let start = || {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = serve(&folder, &format!("--listen 127.0.0.1:{port} --log-level debug"));
        command.stdout(full.try_clone().unwrap()).stderr(full.try_clone().unwrap());
        let mut server = Running(command.spawn().unwrap());
        let get = format!("get --ca a/ca.pem --timeout 10s localhost:{port}/healthz");
        let mut has_failed = false;
        wait_until("it serves or fails", || {
            has_failed = server.0.try_wait().unwrap().is_some();
            has_failed || folder.command(keyshare(), &get).output().unwrap().status.success()
        });
        (!has_failed).then_some(server)
    };
    let mut server = (0..5).find_map(|_| start()).unwrap();
    server.terminate();
    assert_eq!(server.exit_status(), Some(0));
}

#[test]
fn error_that_nobody_reads_does_not_hold_up_the_exit() {
    let (folder, (full, _far)) = (Folder::new(), full_stream());
    let mut without_files = Running(serve(&folder, "").stderr(full).spawn().unwrap());
    assert_eq!(without_files.exit_status(), Some(1));
}

#[test]
fn key_log_that_nobody_reads_does_not_stall_the_server() {
    let folder = Folder::with_chain("ed25519");
    let mut command = serve(&folder, "--listen 127.0.0.1:0");
    command.env("SSLKEYLOGFILE", "/dev/stdout");
    let (mut server, port) = Running::listening(command);
    run_handshakes(&folder, port, 1200);
    let text = connect_http_1(&folder, port).get("/metrics");
    assert!(metric(&text, "key_log_lines_dropped_total") > Some(0), "{text}");
    server.terminate();
    assert_eq!(server.exit_status(), Some(0));
    assert!(io::read_to_string(server.0.stdout.take().unwrap()).unwrap().contains("_SECRET "));
}

#[test]
fn sigterm_stops_a_client_whose_report_nobody_reads_and_leaves_its_files() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("");
    folder.write("list", format!("127.0.0.1:{port}"));
    for (arguments, last_file) in [
        ("probe --targets list --ca a/ca.pem --out out".to_owned(), "out/report.html"),
        (format!("get --ca a/ca.pem --output body localhost:{port}/bytes/10"), "body"),
    ] {
        let (mut client, _far) = with_full_outputs(&folder, &arguments);
        wait_until("the files are saved", || folder.path(last_file).exists());
        client.terminate();
        assert_eq!(client.exit_status(), Some(1), "{arguments}");
        assert!(folder.path(last_file).metadata().unwrap().len() > 0);
    }
}

#[test]
fn sigterm_stops_repeated_requests_whose_report_nobody_reads() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = logged_server(&folder, "--log-level debug");
    let arguments = format!("get --ca a/ca.pem --repeat 1 localhost:{port}/bytes/10");
    let (mut client, _far) = with_full_outputs(&folder, &arguments);
    wait_until("the request arrives", || folder.read("log").contains(" request "));
    // The first signal may only end the request, so more are sent.
    wait_until("the client exits", || {
        client.terminate();
        client.0.try_wait().unwrap().is_some()
    });
    assert_eq!(client.exit_status(), Some(1));
}
