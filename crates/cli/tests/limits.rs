//! Tests of the limits and timeouts of `serve`, and of its graceful shutdown.

#![cfg(unix)]

mod support;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use keyshare_lateness::again_if_late;
use support::client::{BlockingClient, HTTP_2_PREFACE, client_config, connect_http_1, tcp};
use support::server::{logged, logged_server, metric};
use support::{Folder, keyshare, wait_until};

/// A response size, in bytes, that is larger than the socket buffers of both ends together.
const LARGE: u64 = 40_000_000;
const HTTP_2_PING: &[u8] = b"\0\0\x08\x06\0\0\0\0\0anything";

#[test]
fn headers_and_bodies_are_bounded() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("--max-bytes 1KB");
    for (path, padding, status) in [("1000", 32_000, 200), ("1001", 0, 400), ("1", 33_000, 431)] {
        let mut client = connect_http_1(&folder, port);
        let padding = "a".repeat(padding);
        client.send(format!("GET /bytes/{path} HTTP/1.1\r\nHost: a\r\nPadding: {padding}\r\n\r\n"));
        assert_eq!(client.read_head().status, status);
    }
    folder.fails("serve --max-bytes 2GiB", 2, "too large");
    folder.fails("serve --idle-timeout 5", 2, "no unit");
    folder.fails("serve --handshake-timeout 0s", 2, "out of range");
}

#[test]
fn stalled_handshake_gives_up_its_place_to_the_client_that_waits() {
    again_if_late(100, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = folder.serve("--max-connections 1 --handshake-timeout 2s");
        let mut stalled = tcp(port);
        stalled.write_all(&[22, 3, 1]).unwrap();
        let text = connect_http_1(&folder, port).get("/metrics");
        assert_eq!(metric(&text, r#"handshake_failures_total{cause="timeout"}"#), Some(1));
        assert_eq!(metric(&text, "open_connections"), Some(1));
        assert_eq!(stalled.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn connection_that_gets_nowhere_is_closed() {
    again_if_late(100, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = folder.serve("--idle-timeout 1s");
        let [http_1, http_2] = ["http/1.1", "h2"].map(|alpn| client_config(&folder, alpn));
        let mut clients = [&http_1, &http_1, &http_1, &http_2, &http_2, &http_2]
            .map(|config| BlockingClient::connected(config, port));
        let [_silent, not_reading, trickling, _silent_2, greeting, pinging] = &mut clients;
        not_reading.send_get(&format!("/bytes/{LARGE}"));
        trickling.send("GET /");
        greeting.send(HTTP_2_PREFACE);
        pinging.send(HTTP_2_PREFACE);

        wait_until("only the one that asks is open", || {
            drop(trickling.0.get_mut().write_all(b"a"));
            drop(pinging.0.get_mut().write_all(HTTP_2_PING));
            metric(&BlockingClient::connected(&http_1, port).get("/metrics"), "open_connections")
                == Some(1)
        });
        assert!(not_reading.drain() < LARGE);
    });
}

#[test]
fn server_outlives_running_out_of_descriptors() {
    let folder = Folder::with_chain("ed25519");
    let mut command = folder.command("sh", "-c");
    command.args([r#"ulimit -n 40 && exec "$0" "$@""#, keyshare()]);
    command.args("serve --listen 127.0.0.1:0 --cert a/chain.pem --key a/key.pem".split(' '));
    let (_server, port) = logged(&folder, command);
    let mut early = connect_http_1(&folder, port);

    let crowd: Vec<_> = (0..80).map(|_| tcp(port)).collect();
    wait_until("accepts fail", || metric(&early.get("/metrics"), "accept_errors_total") > Some(3));
    assert_eq!(folder.read("log").matches("cannot accept").count(), 1);
    drop(crowd);
    assert_eq!(folder.get(port, "/healthz")["status"], 200);
}

#[test]
fn stopping_answers_every_request_in_flight() {
    again_if_late(100, || {
        let folder = Folder::with_chain("ed25519");
        let (mut server, port) = logged_server(&folder, "");
        let config = client_config(&folder, "http/1.1");
        let [mut idle, mut downloading, mut first, mut second] =
            [(); 4].map(|()| BlockingClient::connected(&config, port));
        downloading.send_get(&format!("/bytes/{LARGE}"));
        assert_eq!(downloading.read_head().status, 200);
        second.get("/healthz");
        for halfway in [&mut first, &mut second] {
            halfway.send("GET /bytes/5 HTTP/1.1\r\n");
        }
        let [connecting, mut greeting] =
            [(); 2].map(|()| BlockingClient::before_handshake(&config, port));
        greeting.send_hello();

        server.terminate();
        wait_until("it stops listening", || folder.read("log").contains("stopping"));
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
        // The server closes the idle connection while the other requests are still in progress.
        assert_eq!(idle.drain(), 0);
        for mut halfway in [first, second] {
            halfway.send("Host: localhost\r\n\r\n");
            assert!(halfway.read_head().head.contains("connection: close"));
            assert_eq!(halfway.drain(), 5);
        }
        for mut late in [connecting, greeting] {
            assert_eq!(late.get("/healthz"), "ok\n");
        }
        assert_eq!(downloading.drain(), LARGE);
        assert_eq!(server.exit_status(), Some(0));
        assert!(!folder.read("log").contains("cut off"));
    });
}

#[tokio::test]
async fn stopping_finishes_the_streams_of_http_2() {
    use http_body_util::{BodyExt, Empty};

    let folder = Folder::with_chain("ed25519");
    let (mut server, port) = logged_server(&folder, "");
    let mut sender = support::client::http_2(&folder.read("a/ca.pem"), port).await;
    let mut bodies = Vec::new();
    for _ in 0..3 {
        let request = hyper::Request::get("https://localhost/bytes/8000000").body(Empty::new());
        bodies.push(sender.send_request(request.unwrap()).await.unwrap().into_body());
    }
    server.terminate();
    wait_until("it stops listening", || folder.read("log").contains("stopping"));
    let readers: Vec<_> = bodies.into_iter().map(|body| tokio::spawn(body.collect())).collect();
    for reader in readers {
        assert_eq!(reader.await.unwrap().unwrap().to_bytes().len(), 8_000_000);
    }
    let status = tokio::task::spawn_blocking(move || server.exit_status());
    assert_eq!(status.await.unwrap(), Some(0));
}

#[test]
fn stopping_is_bounded_by_its_timeout_or_a_second_signal() {
    let folder = Folder::with_chain("ed25519");
    for (options, status) in [("--shutdown-timeout 100ms", 0), ("--shutdown-timeout 3600s", 1)] {
        let (mut server, port) = logged_server(&folder, &format!("--idle-timeout 3600s {options}"));
        let mut not_reading = connect_http_1(&folder, port);
        not_reading.send_get(&format!("/bytes/{LARGE}"));
        not_reading.read_head();
        server.terminate();
        wait_until("it stops listening", || folder.read("log").contains("stopping"));
        if status == 1 {
            std::thread::sleep(Duration::from_millis(100));
            assert!(server.0.try_wait().unwrap().is_none());
            server.terminate();
        }
        assert_eq!(server.exit_status(), Some(status));
        assert!(folder.read("log").contains(["cut off", "stopped at once"][status as usize]));
    }
}
