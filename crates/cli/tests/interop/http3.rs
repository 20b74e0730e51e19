//! HTTP/3 interop tests against quic-go, as a client and as a server. `KEYSHARE_QUIC_PEER` is the
//! path of the program built from `peers/quic-go`.

use std::process::Command;

use serde_json::Value;

use crate::ours::{self, BODY_BYTES};
use crate::process::{fetched, json, program};
use crate::support::{Folder, Running};
use crate::table::{CLASSICAL_CHAINS, ConnectionReport, Table, refused};

const HYBRID: &str = "X25519MLKEM768";

#[test]
#[ignore = "needs Go"]
fn both_ends_report_each_group_in_both_directions() {
    let mut table = Table::new("quic-go", &[HYBRID, "X25519"]);
    for chain in CLASSICAL_CHAINS {
        let folder = Folder::with_chain(chain);
        let (_ours, port) = folder.serve("--http3");
        table
            .row("client", chain, |group| their_client(&folder, port, &format!("--group {group}")));
        let (_theirs, port) = their_server(&folder, "");
        table.row("server", chain, |group| our_client(&folder, port, &format!("--groups {group}")));
    }
    table.finish(12);
}

#[test]
#[ignore = "needs Go"]
fn defaults_get_the_hybrid_with_a_chain_past_the_amplification_limit() {
    let folder = Folder::new();
    folder.succeeds("cert --out a --algorithm ecdsa-p256 --chain-size 16KB");
    let (_ours, port) = folder.serve("--http3");
    assert_eq!(their_client(&folder, port, "").unwrap()["group"], HYBRID);
    for options in ["", "--retry"] {
        let (_theirs, port) = their_server(&folder, options);
        let seen = our_client(&folder, port, "").unwrap();
        assert_eq!([&seen["group"], &seen["handshake_kind"]], [HYBRID, "full"]);
    }
}

#[test]
#[ignore = "needs Go"]
fn wrong_ca_or_no_common_group_is_refused_in_both_directions() {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    let (_ours, port) = folder.serve(&format!("--http3 --groups {HYBRID}"));
    refused(their_client(&stranger, port, ""), "unknown authority");
    refused(their_client(&folder, port, "--group X25519"), "handshake failure");
    let (_theirs, port) = their_server(&folder, &format!("--group {HYBRID}"));
    refused(our_client(&stranger, port, ""), "trusted CA");
    refused(our_client(&folder, port, "--groups X25519"), "group");
}

#[test]
#[ignore = "needs Go"]
fn long_headers_and_a_truncated_body_are_refused() {
    let folder = Folder::with_chain("ed25519");
    let (_ours, port) = folder.serve("--http3");
    assert_eq!(their_client(&folder, port, "--padding 32000").unwrap()["status"], 200);
    refused(their_client(&folder, port, "--padding 33000"), r#""status":431"#);
    refused(their_client(&folder, port, "--padding 1000000"), "H3_EXCESSIVE_LOAD");
    let (_theirs, port) = their_server(&folder, "");
    refused(ours::client(&folder, port, "/truncated", "--http3"), "not the stated 100");
}

fn their_client(folder: &Folder, port: u16, options: &str) -> ConnectionReport {
    let url = format!("https://127.0.0.1:{port}/bytes/{BODY_BYTES}");
    let seen = fetched(&mut peer(folder, &format!("client --ca a/ca.pem {options} {url}")))?;
    agreed(&seen["server"].clone(), ours::whole(seen)?)
}

fn our_client(folder: &Folder, port: u16, options: &str) -> ConnectionReport {
    let scratch = Folder::new();
    let options = format!("--http3 --output {} {options}", scratch.path("view").display());
    let seen = ours::download(folder, port, &options)?;
    agreed(&json(&scratch.read("view"))?, seen)
}

/// Returns the client's report if the server reports HTTP/3 and the same group as the client.
fn agreed(server: &Value, client: Value) -> ConnectionReport {
    let is_http_3 = server["protocol"].as_str().is_some_and(|name| name.starts_with("HTTP/3"));
    if is_http_3 && server["group"] == client["group"] {
        Ok(client)
    } else {
        Err(format!("the client saw {client}, and the server {server}"))
    }
}

fn their_server(folder: &Folder, options: &str) -> (Running, u16) {
    let files = "--cert a/chain.pem --key a/key.pem";
    Running::listening(peer(folder, &format!("server --listen 127.0.0.1:0 {files} {options}")))
}

fn peer(folder: &Folder, arguments: &str) -> Command {
    folder.command(program("KEYSHARE_QUIC_PEER"), arguments)
}
