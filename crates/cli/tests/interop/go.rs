//! Interop tests against Go's `crypto/tls`, as a client and as a server. `KEYSHARE_GO_PEER` is the
//! path of the program built from `peers/go`.

use std::process::Command;

use crate::ours::{self, BODY_BYTES, Temporary};
use crate::process::{fetched, program};
use crate::support::{Folder, Running};
use crate::table::{CLASSICAL_CHAINS, ConnectionReport, Table, refused};

const GROUPS: &[&str] = &[
    "X25519MLKEM768",
    "SecP256r1MLKEM768",
    "SecP384r1MLKEM1024",
    "X25519",
    "secp256r1",
    "secp384r1",
];

#[test]
#[ignore = "needs Go"]
fn every_group_and_chain_works_in_both_directions() {
    let mut table = Table::new("Go", GROUPS);
    for chain in CLASSICAL_CHAINS {
        let folder = Folder::with_chain(chain);
        let (_ours, port) = ours::server(&folder);
        table.row("client", chain, |group| their_client(&folder, port, group));
        let (_theirs, port) = their_server(&folder, &GROUPS.join(","));
        table.row("server", chain, |group| {
            ours::download(&folder, port, &format!("--groups {group}"))
        });
    }
    table.finish(36);
}

#[test]
#[ignore = "needs Go"]
fn defaults_accept_the_temporary_ca_and_get_the_hybrid() {
    let folder = Folder::new();
    let server = Temporary::start(&folder);
    let seen = fetched(peer(&folder, "client --ca").args([server.ca(), &server.url]));
    assert_eq!(seen.unwrap()["group"], "X25519MLKEM768");
}

#[test]
#[ignore = "needs Go"]
fn wrong_ca_or_no_common_group_is_refused_in_both_directions() {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    let (_ours, port) = folder.serve("--groups X25519MLKEM768");
    refused(their_client(&stranger, port, "X25519MLKEM768"), "unknown authority");
    refused(their_client(&folder, port, "X25519"), "handshake failure");
    let (_theirs, port) = their_server(&folder, "X25519MLKEM768");
    refused(ours::download(&stranger, port, ""), "certificate");
    refused(ours::download(&folder, port, "--groups X25519"), "group");
}

fn their_client(folder: &Folder, port: u16, group: &str) -> ConnectionReport {
    let url = format!("https://localhost:{port}/bytes/{BODY_BYTES}");
    fetched(&mut peer(folder, &format!("client --ca a/ca.pem --groups {group} {url}")))
        .and_then(ours::whole)
}

fn their_server(folder: &Folder, groups: &str) -> (Running, u16) {
    let files = "--cert a/chain.pem --key a/key.pem";
    Running::listening(peer(
        folder,
        &format!("server --listen 127.0.0.1:0 {files} --groups {groups}"),
    ))
}

fn peer(folder: &Folder, arguments: &str) -> Command {
    folder.command(program("KEYSHARE_GO_PEER"), arguments)
}
