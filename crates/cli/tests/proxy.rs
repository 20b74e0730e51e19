//! Tests of `probe`, `get` and `cost` through an HTTP proxy.

mod peers;
mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use peers::{Mock, listen, status_and_output};
use support::{Folder, keyshare};

/// The proxy credentials `me:s3cret` in Base64, as HTTP Basic authentication sends them.
const TOKEN: &str = "bWU6czNjcmV0";

/// A mock HTTP proxy that requires a password, and the mock server for `far.invalid` to which the
/// proxy connects every tunnel.
struct Fixture {
    folder: Folder,
    server_port: u16,
    proxy: String,
    tunnels: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    fn new() -> Self {
        let folder = Folder::with_chain("ed25519 --name far.invalid --name localhost");
        let (server_port, tunnels) = (Mock::of(&folder).start(), Arc::new(Mutex::new(Vec::new())));
        let log = Arc::clone(&tunnels);
        let port = listen(move |mut client| {
            let head = Vec::from_iter(
                BufReader::new(&client)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty()),
            );
            log.lock().unwrap().extend(head.first().cloned());
            if !head.contains(&format!("Proxy-Authorization: Basic {TOKEN}")) {
                return drop(client.write_all(b"HTTP/1.1 407 Who?\r\n\r\n"));
            }
            let mut server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
            client.write_all(b"HTTP/1.0 200 Connection established\r\nVia: mock\r\n\r\n").unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || {
                std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
            });
            drop(
                std::io::copy(&mut server, &mut client)
                    .and_then(|_| client.shutdown(Shutdown::Both)),
            );
        });
        Self { folder, server_port, proxy: format!("127.0.0.1:{port}"), tunnels }
    }

    /// Runs `keyshare`, and asserts that it prints no password. Returns the exit status, both
    /// output streams joined, and the first CONNECT line that the proxy received.
    fn run(&self, arguments: &str, environment: &[(&str, &str)]) -> (i32, String, Option<String>) {
        let mut command = self.folder.command(keyshare(), arguments);
        for name in ["https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"] {
            command.env_remove(name);
        }
        let (status, output, error) =
            status_and_output(command.envs(environment.iter().copied()).output().unwrap());
        let printed = output + &error;
        assert!(!printed.contains("s3cret") && !printed.contains(TOKEN), "{printed}");
        (status, printed, self.tunnels.lock().unwrap().drain(..).next())
    }
}

#[test]
fn proxy_of_the_environment_is_used_and_named_without_its_password() {
    let fixture = Fixture::new();
    let url = format!("http://me:s3cret@{}", fixture.proxy);
    fixture.folder.write("list.txt", "far.invalid\npostgres://me:s3cret/x@far.invalid");
    for arguments in [
        "probe far.invalid --require-hybrid --timeout 180",
        "probe https://me:s3cret@far.invalid --json --timeout 180",
        "probe --targets list.txt --out out --timeout 180",
        "get far.invalid --ca a/ca.pem",
        "get far.invalid --ca a/ca.pem --repeat 2 --json",
        "cost --sizes-only --chain https://far.invalid",
    ] {
        let (status, printed, tunnel) = fixture.run(arguments, &[("HTTPS_PROXY", &url)]);
        assert_eq!(
            (status, tunnel.as_deref()),
            (0, Some("CONNECT far.invalid:443 HTTP/1.1")),
            "{printed}"
        );
        assert!(printed.contains(&format!("http://{}", fixture.proxy)), "{printed}");
    }
    for saved in ["out/report.html", "out/endpoints.csv"].map(|name| fixture.folder.read(name)) {
        assert!(saved.contains(&fixture.proxy) && !saved.contains("s3cret"));
    }
}

#[test]
fn loopback_resolve_and_no_proxy_bypass_only_the_proxy_of_the_environment() {
    let fixture = Fixture::new();
    let (url, port) = (format!("me:s3cret@{}", fixture.proxy), fixture.server_port);
    let resolved = format!("far.invalid:{port} --resolve far.invalid:{port}:127.0.0.1");
    for target in [format!("localhost:{port}"), format!("127.0.0.1:{port}"), resolved] {
        let probe = format!("probe {target} --timeout 180");
        let (status, printed, tunnel) = fixture.run(&probe, &[("https_proxy", &url)]);
        assert!(status == 0 && tunnel.is_none() && !printed.contains("Proxy"), "{printed}");
        assert!(fixture.run(&format!("{probe} --proxy {url}"), &[]).2.is_some());
    }
    // 0.0.0.0 does not count as loopback, so the proxy applies, yet a direct connection to it never
    // leaves this machine.
    let tunnel = |options: &str, no_proxy| {
        fixture
            .run(
                &format!("probe 0.0.0.0:1 {options}"),
                &[("HTTPS_PROXY", &url), ("NO_PROXY", no_proxy)],
            )
            .2
    };
    assert!(tunnel("", "a.test").is_some());
    assert_eq!([tunnel("", "a.test, 0.0.0.0/8"), tunnel("--proxy=", "")], [None, None]);
}

#[test]
fn trouble_with_a_proxy_is_named_and_never_passes() {
    let fixture = Fixture::new();
    for (url, cause) in [
        (format!("http://other:s3cret@{}", fixture.proxy), "HTTP 407"),
        ("http://me:s3cret@127.0.0.1:1".into(), "cannot reach the proxy"),
        ("socks5://me:s3cret@127.0.0.1:1".into(), "only HTTP proxies"),
    ] {
        for command in ["probe", "get"] {
            let (status, printed, _) =
                fixture.run(&format!("{command} far.invalid"), &[("HTTPS_PROXY", &url)]);
            assert!(status == 1 && printed.contains(cause), "{printed}");
        }
    }
    fixture.folder.fails("probe localhost:1 --quic --proxy 127.0.0.1:1", 1, "cannot carry QUIC");
}

#[test]
fn wrong_usage_never_repeats_a_password() {
    let fixture = Fixture::new();
    for arguments in [
        "get https://me:s3cret@localhost:1",
        "probe ftp://me:s3cret@localhost:1",
        "probe mysql://localhost:1/db?password=s3cret",
        "probe localhost:1 --proxy=socks5://me:s3cret@localhost:1",
        "probe localhost:1 https://me:x@s3cret@localhost:1",
    ] {
        assert_eq!(fixture.run(arguments, &[]).0, 2);
    }
    assert_eq!(fixture.run("probe localhost:1 --resolve me:s3cret@a:1:127.0.0.1", &[]).0, 2);
    assert_eq!(fixture.run("probe --targets postgres://me:s3cret@localhost:1", &[]).0, 1);
}
