//! Tests of how `serve` reloads its certificates on SIGHUP.

#![cfg(unix)]

mod support;

use support::client::{BlockingClient, client_config, connect_http_1};
use support::server::{logged, logged_server, metric};
use support::{Folder, Running, keyshare, wait_until};

const TRANSPORTS: [&str; 2] = ["", "--http3"];

fn copy(folder: &Folder, from: &str, to: &str) {
    folder.write(to, folder.read(from));
}

fn install(folder: &Folder, chain_folder: &str) {
    for file in ["chain.pem", "key.pem"] {
        copy(folder, &format!("{chain_folder}/{file}"), &format!("a/{file}"));
    }
}

/// Sends SIGHUP to the server, and waits for a new occurrence of the text `outcome` in its log.
fn reload(folder: &Folder, server: &Running, outcome: &str) {
    let count = || folder.read("log").matches(outcome).count();
    let before = count();
    server.hang_up();
    wait_until(outcome, || count() > before);
}

fn is_served(folder: &Folder, port: u16, options: &str) -> bool {
    let get = format!("get localhost:{port}/healthz {options}");
    folder.command(keyshare(), &get).output().unwrap().status.success()
}

#[test]
fn new_clients_get_the_new_certificate_and_open_connections_go_on() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b --algorithm ecdsa-p256");
    let (server, port) = logged_server(&folder, "--http3");
    let mut open = connect_http_1(&folder, port);
    install(&folder, "b");
    reload(&folder, &server, "reloaded the certificates");
    for transport in TRANSPORTS {
        assert!(is_served(&folder, port, &format!("--ca b/ca.pem {transport}")));
        assert!(!is_served(&folder, port, &format!("--ca a/ca.pem {transport}")));
    }
    assert_eq!(metric(&open.get("/metrics"), "reloads_total"), Some(1));
}

#[test]
fn bad_files_leave_the_old_certificate_and_a_reason() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b");
    let (server, port) = logged_server(&folder, "--http3");
    copy(&folder, "b/chain.pem", "a/chain.pem");
    reload(&folder, &server, "the key does not match");
    folder.write("a/chain.pem", "");
    reload(&folder, &server, "old certificates stay");
    std::fs::remove_file(folder.path("a/chain.pem")).unwrap();
    reload(&folder, &server, "old certificates stay");
    for transport in TRANSPORTS {
        folder.get(port, &format!("/metrics --output metrics {transport}"));
        assert_eq!(metric(&folder.read("metrics"), "reload_failures_total"), Some(3));
    }
    install(&folder, "b");
    reload(&folder, &server, "reloaded the certificates");
    assert!(is_served(&folder, port, "--ca b/ca.pem"));
}

#[test]
fn client_ca_is_reloaded() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out old --client");
    folder.succeeds("cert --out new --client");
    copy(&folder, "old/ca.pem", "clients.pem");
    let (server, port) = logged_server(&folder, "--http3 --client-ca clients.pem");
    copy(&folder, "new/ca.pem", "clients.pem");
    reload(&folder, &server, "reloaded the certificates");
    for transport in TRANSPORTS {
        for (name, is_trusted) in [("new", true), ("old", false)] {
            let files = format!("--ca a/ca.pem --cert {name}/chain.pem --key {name}/key.pem");
            assert_eq!(is_served(&folder, port, &format!("{files} {transport}")), is_trusted);
        }
    }
}

#[test]
fn ticket_from_before_a_reload_does_not_resume() {
    let folder = Folder::with_chain("ed25519");
    let (server, port) = logged_server(&folder, "");
    let client = client_config(&folder, "http/1.1");
    let resumes =
        || BlockingClient::connected(&client, port).get("/connection.json").contains("resumed");
    assert_eq!([resumes(), resumes()], [false, true]);
    reload(&folder, &server, "reloaded the certificates");
    assert_eq!([resumes(), resumes()], [false, true]);
}

#[test]
fn no_request_fails_through_reloads_under_load() {
    let folder = Folder::with_chain("ed25519");
    folder.succeeds("cert --out b");
    folder.succeeds("cert --out c --algorithm ecdsa-p256");
    folder.write(
        "a/ca.pem",
        ["a", "b", "c"].map(|name| folder.read(&format!("{name}/ca.pem"))).concat(),
    );
    let (server, port) = logged_server(&folder, "--http3");
    std::thread::scope(|scope| {
        let loads = TRANSPORTS.map(|transport| {
            let (folder, load) =
                (&folder, format!("/bytes/20000 --repeat 300 --concurrency 8 {transport}"));
            scope.spawn(move || folder.get(port, &load))
        });
        for chain in ["b", "c"].into_iter().cycle() {
            install(&folder, chain);
            reload(&folder, &server, "reloaded the certificates");
            if loads.iter().all(|load| load.is_finished()) {
                break;
            }
        }
        for got in loads.map(|load| load.join().unwrap()) {
            assert_eq!([&got["statuses"]["200"], &got["failures"]], [300, 0]);
        }
    });
    let log = folder.read("log");
    let under_load = &log[log.find(" handshake ").unwrap()..log.rfind(" handshake ").unwrap()];
    assert!(under_load.contains("reloaded the certificates"));
}

#[test]
fn temporary_certificate_outlives_a_hangup() {
    let folder = Folder::new();
    folder.succeeds("cert --out known --client");
    for (options, outcome) in [
        ("", "nothing to reload"),
        ("--client-ca known/ca.pem --client-auth optional", "reloaded the certificates"),
    ] {
        let mut serve =
            folder.command(keyshare(), &format!("serve --listen 127.0.0.1:0 {options}"));
        serve.env("TMPDIR", folder.path(""));
        let (server, port) = logged(&folder, serve);
        wait_until("it has printed its usage hint", || folder.read("log").contains("browser"));
        reload(&folder, &server, outcome);
        let log = folder.read("log");
        let root = log.split_whitespace().find(|word| word.contains("keyshare-ca-")).unwrap();
        assert!(is_served(&folder, port, &format!("--ca {root}")));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn hangup_on_a_terminal_stops_the_server() {
    let folder = Folder::with_chain("ed25519");
    let terminal = std::fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    let mut serve = folder.command(keyshare(), "serve --listen 127.0.0.1:0");
    serve.stderr(terminal);
    let (mut server, _) = Running::announcing(serve);
    server.hang_up();
    assert_eq!(server.exit_status(), Some(0));
}
