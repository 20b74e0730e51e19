//! Tests of `serve --http3` and `get --http3` against each other.

mod support;

use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use keyshare_endpoint::{Client, Connection, Protocol, Roots, Target, TlsOptions};
use keyshare_lateness::again_if_late;
use serde_json::Value;
use support::client::{BlockingClient, client_config};
use support::server::{logged, logged_server, metric};
use support::{Folder, keyshare, stdout_of, wait_until};
use tokio::runtime::Runtime;

fn body(folder: &Folder, port: u16, path_and_options: &str) -> String {
    folder.get(port, &format!("{path_and_options} --output body"));
    folder.read("body")
}

fn url(port: u16, path: &str) -> Target {
    format!("127.0.0.1:{port}{path}").parse().unwrap()
}

async fn connect(folder: &Folder, port: u16) -> miette::Result<Connection> {
    let roots = Roots::from_pem(&folder.read("a/ca.pem")).ok();
    let client = Client::new(&TlsOptions::default(), roots, Duration::from_secs(180)).unwrap();
    client.with_protocol(Protocol::Http3).connect(&url(port, "/")).await
}

#[test]
fn routes_log_and_metrics_describe_a_quic_connection() {
    let folder = Folder::with_chain("ml-dsa-44");
    let (_server, port) = logged_server(&folder, "--http3");
    let got = folder.get(port, "/connection.json --http3 --output view");
    let view: Value = serde_json::from_str(&folder.read("view")).unwrap();
    assert_eq!([&got["protocol"], &view["protocol"]], ["http3", "HTTP/3"]);
    assert_eq!([&got["group"], &view["group"]], ["X25519MLKEM768"; 2]);
    assert_eq!(got["tls_flights"], view["flight_bytes"]);
    assert_eq!(got["client_share_bytes"], 1216);

    let page = body(&folder, port, "/ --http3");
    assert!(page.contains("is post-quantum") && page.contains("HTTP/3, over QUIC"), "{page}");
    let page = body(&folder, port, "/ --http3 --groups X25519");
    assert!(page.contains("offered no post-quantum group"), "{page}");
    assert_eq!(folder.get(port, "/bytes/3000000 --http3")["body_bytes"], 3_000_000);
    assert_eq!(folder.get(port, "/nothing --http3")["status"], 404);
    assert_eq!(folder.get(port, "/healthz")["protocol"], "http1");

    let text = body(&folder, port, "/metrics --http3");
    assert_eq!(metric(&text, r#"connections_total{protocol="http3"}"#), Some(6));
    assert_eq!(metric(&text, r#"handshakes_total{group="X25519",kind="full"}"#), Some(1));
    assert_eq!(folder.read("log").matches("protocol=HTTP/3").count(), 6);
    wait_until("each client's goodbye has arrived", || {
        metric(&body(&folder, port, "/metrics"), "open_connections") == Some(1)
    });
    assert!(!folder.read("log").contains("failed"));
}

#[test]
fn summary_has_no_row_for_tcp() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("--http3");
    let summary = folder.succeeds(&format!("get localhost:{port} --ca a/ca.pem --http3"));
    assert!(summary.contains("QUIC handshake") && !summary.contains("TCP"), "{summary}");
}

#[test]
fn alt_svc_names_the_port_only_with_http_3() {
    let folder = Folder::with_chain("ed25519");
    let config = client_config(&folder, "http/1.1");
    for option in ["--http3", ""] {
        let (_server, port) = folder.serve(option);
        let mut client = BlockingClient::connected(&config, port);
        client.send_get("/healthz");
        let advertised = client.read_head().head.contains(&format!("alt-svc: h3=\":{port}\""));
        assert_eq!(advertised, !option.is_empty());
    }
}

#[test]
fn line_that_serve_prints_works_under_the_temporary_ca() {
    let folder = Folder::new();
    let mut serve = folder.command(keyshare(), "serve --listen 127.0.0.1:0 --http3");
    serve.env("TMPDIR", folder.path(""));
    let _server = logged(&folder, serve);
    wait_until("it has printed its usage hint", || folder.read("log").contains("browser"));
    let line = folder.read("log").lines().find(|line| line.contains(" get ")).map(shlex::split);
    let output = folder.command(keyshare(), "").args(&line.unwrap().unwrap()[1..]).output();
    assert!(stdout_of(output.unwrap()).contains("HTTP/3 over QUIC"));
}

#[test]
fn repeat_makes_a_full_handshake_each_time_even_at_the_limit_of_connections() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("--http3 --max-connections 3");
    let got = folder.get(port, "/healthz --http3 --repeat 40 --concurrency 8");
    assert_eq!([&got["statuses"]["200"], &got["failures"]], [40, 0]);
    let series = r#"handshakes_total{group="X25519MLKEM768",kind="full"}"#;
    assert_eq!(metric(&body(&folder, port, "/metrics"), series), Some(41));
}

#[test]
fn failed_handshakes_are_explained_at_both_ends() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out stranger --algorithm ecdsa-p256");
    folder.succeeds("cert --out known --client");
    let options = "--http3 --groups X25519MLKEM768 --client-ca known/ca.pem";
    let (_server, port) = logged_server(&folder, options);
    let by_name = format!("other.test:{port} --resolve other.test:{port}:127.0.0.1");
    let local = format!("localhost:{port}");
    for (target, options, cause) in [
        (&local, "--ca stranger/ca.pem", "does not verify against the trusted CA"),
        (&by_name, "--ca a/ca.pem", "not valid for name"),
        (&local, "--ca a/ca.pem --groups X25519", "common key exchange group"),
        (&local, "--ca a/ca.pem", "requires a client certificate"),
    ] {
        folder.fails(&format!("get --http3 {target} {options}"), 1, cause);
    }
    let known = "--http3 --cert known/chain.pem --key known/key.pem";
    assert!(body(&folder, port, &format!("/connection.json {known}")).contains(r#"cate":true"#));
    wait_until("each failure is counted under its cause", || {
        let text = body(&folder, port, &format!("/metrics {known}"));
        let failures =
            |cause| metric(&text, &format!("handshake_failures_total{{cause={cause:?}}}"));
        ["certificate_refused", "no_common_group", "client_certificate"].map(failures)
            == [2, 1, 1].map(Some)
    });
}

#[test]
fn silent_port_is_explained_with_a_word_about_udp() {
    let folder = Folder::with_chain("ed25519");
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    folder.fails(&format!("get --http3 {address} --ca a/ca.pem --timeout 500ms"), 1, "drops UDP");
}

#[cfg(target_os = "linux")]
#[test]
fn port_that_turns_datagrams_away_fails_without_waiting_for_the_timeout() {
    let folder = Folder::with_chain("ed25519");
    // A socket that is connected to itself holds its port, which is closed to everyone else.
    let closed = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = closed.local_addr().unwrap();
    closed.connect(address).unwrap();
    folder.fails(&format!("get --http3 {address} --ca a/ca.pem"), 1, "nothing answers over UDP");
}

#[cfg(target_os = "linux")]
#[test]
fn next_address_is_tried_when_the_first_is_silent() {
    let folder = Folder::with_chain("ed25519");
    let (_server, port) = folder.serve("--http3");
    let silent = UdpSocket::bind(("127.0.0.2", port)).unwrap();
    let options = format!("--http3 --resolve localhost:{port}:127.0.0.2,127.0.0.1 --timeout 60");
    assert_eq!(folder.get(port, &format!("/healthz {options}"))["status"], 200);
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.recv(&mut [0; 2000]).unwrap(), 1200);
}

#[test]
fn taken_udp_port_is_named() {
    let folder = Folder::with_chain("ed25519");
    // The port must be free for TCP too, so a TCP bind chooses it.
    let (_taken, address) = std::iter::repeat_with(|| {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        io::Result::Ok((UdpSocket::bind(address)?, address))
    })
    .take(100)
    .find_map(Result::ok)
    .unwrap();
    let files = "--cert a/chain.pem --key a/key.pem";
    folder.fails(&format!("serve --http3 --listen {address} {files}"), 1, "over UDP");
}

#[test]
fn stalled_handshake_gives_up_its_place() {
    again_if_late(100, || {
        let folder = Folder::with_chain("ed25519");
        let (_server, port) = folder.serve("--http3 --max-connections 1 --handshake-timeout 2s");
        let [tap, stalled] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        // A real client's first datagram is forwarded to the server, and nothing after it.
        let get = format!("get --http3 {} --ca a/ca.pem", tap.local_addr().unwrap());
        let _client = support::Running(folder.command(keyshare(), &get).spawn().unwrap());
        let mut datagram = [0; 2000];
        let length = tap.recv(&mut datagram).unwrap();
        stalled.send_to(&datagram[..length], ("127.0.0.1", port)).unwrap();
        stalled.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
        stalled.recv(&mut datagram).unwrap();

        let text = body(&folder, port, "/metrics --http3");
        assert_eq!(metric(&text, r#"handshake_failures_total{cause="timeout"}"#), Some(1));
        assert_eq!(metric(&text, "open_connections"), Some(1));
    });
}

#[test]
fn idle_connection_is_closed_and_its_client_is_told() {
    let (folder, runtime) = (Folder::with_chain("ed25519"), Runtime::new().unwrap());
    again_if_late(100, || {
        let (_server, port) = folder.serve("--http3 --idle-timeout 1s");
        let idle = runtime.block_on(connect(&folder, port)).unwrap();
        runtime.block_on(idle.request(&url(port, "/healthz"), 0)).unwrap();
        wait_until("only the one that asks is open", || {
            metric(&body(&folder, port, "/metrics"), "open_connections") == Some(1)
        });
        let error = runtime.block_on(idle.request(&url(port, "/healthz"), 0)).unwrap_err();
        assert!(error.to_string().contains("closed the connection"), "{error}");
    });
}

/// A sink for a response body that sends SIGTERM to the server when the first bytes arrive.
#[cfg(unix)]
struct Stopper<'a>(Option<&'a support::Running>);

#[cfg(unix)]
impl io::Write for Stopper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.take().inspect(|server| server.terminate());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(unix)]
#[test]
fn stopping_finishes_a_download_and_refuses_new_clients() {
    let (folder, runtime) = (Folder::with_chain("ed25519"), Runtime::new().unwrap());
    again_if_late(100, || {
        let (mut server, port) = logged_server(&folder, "--http3 --shutdown-timeout 180s");
        let mut connection = runtime.block_on(connect(&folder, port)).unwrap();
        let (target, mut stopper) = (url(port, "/bytes/40000000"), Stopper(Some(&server)));
        let latecomer = async {
            while !folder.read("log").contains("stopping") {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            connect(&folder, port).await.err().unwrap()
        };
        let (transfer, refusal) = runtime
            .block_on(async { tokio::join!(connection.get(&target, &mut stopper), latecomer) });
        assert_eq!(transfer.unwrap().body_bytes, 40_000_000);
        assert!(format!("{refusal:#}").contains("refused the connection"), "{refusal:#}");
        assert_eq!(server.exit_status(), Some(0));
        assert!(!folder.read("log").contains("cut off"));
    });
}

#[cfg(unix)]
#[test]
fn download_that_outlasts_the_shutdown_timeout_is_told_of_its_end() {
    let (folder, runtime) = (Folder::with_chain("ed25519"), Runtime::new().unwrap());
    again_if_late(50, || {
        let (mut server, port) = logged_server(&folder, "--http3 --shutdown-timeout 100ms");
        let mut connection = runtime.block_on(connect(&folder, port)).unwrap();
        let (target, mut stopper) = (url(port, "/bytes/1000000000"), Stopper(Some(&server)));
        let error = runtime.block_on(connection.get(&target, &mut stopper)).unwrap_err();
        assert!(error.to_string().contains("closed the connection"), "{error}");
        assert_eq!(server.exit_status(), Some(0));
        assert!(folder.read("log").contains("cut off"));
    });
}
