//! Interop tests against OpenSSL's `s_client` and `s_server`. `KEYSHARE_OPENSSL` is the path of
//! OpenSSL 3.5 or newer for the module `post_quantum`, and of OpenSSL 3.0 for `classical`.

use std::fs::File;
use std::process::Command;

use crate::ours;
use crate::process::{json, output, program};
use crate::support::{Folder, Running};
use crate::table::{ALL_CHAINS, ALL_GROUPS, CLASSICAL_CHAINS, ConnectionReport, Table, refused};

mod post_quantum {
    use super::*;

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn every_group_and_chain_works_in_both_directions() {
        table("OpenSSL 3.5 or newer", ALL_GROUPS, ALL_CHAINS).finish(96);
    }

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn hybrid_needs_no_retry_in_either_direction() {
        for chain in ["ed25519", "ed25519 --chain-size 8KB", "ml-dsa-65"] {
            let seen = both_directions(chain, "-groups X25519MLKEM768");
            assert_eq!(seen, [["X25519MLKEM768", "full"]; 2]);
        }
    }

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn client_that_sends_only_an_x25519_share_is_retried_to_the_hybrid() {
        let folder = Folder::with_chain("ed25519");
        let (_ours, port) = folder.serve("");
        let seen = their_client(&folder, port, "-groups *X25519:X25519MLKEM768");
        assert_eq!(group_and_kind(seen), ["X25519MLKEM768", "hello-retry"]);
    }

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn wrong_ca_or_no_common_group_is_refused_in_both_directions() {
        controls("X25519MLKEM768", "X25519");
    }

    #[test]
    #[ignore = "needs OpenSSL 3.5 or newer"]
    fn leaf_from_req_x509_is_trusted_as_its_own_ca() {
        let folder = Folder::with_chain("ecdsa-p256");
        let request = "req -x509 -key a/key.pem -subj /CN=localhost -out own.pem \
                       -addext basicConstraints=critical,CA:TRUE";
        output(&mut openssl(&folder, request)).unwrap();
        let serve = "s_server -accept 127.0.0.1:0 -www -cert own.pem -key a/key.pem";
        let (_theirs, port) = Running::listening(openssl(&folder, serve));
        folder.succeeds(&format!("get localhost:{port} --ca own.pem"));
        folder.fails(&format!("get localhost:{port} --ca a/ca.pem"), 1, "it is self-signed");
    }
}

mod classical {
    use super::*;

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn every_group_and_chain_works_in_both_directions() {
        table("OpenSSL 3.0", &["X25519", "secp256r1", "secp384r1"], CLASSICAL_CHAINS).finish(18);
    }

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn defaults_fall_back_to_x25519_with_no_retry_in_both_directions() {
        for chain in CLASSICAL_CHAINS {
            assert_eq!(both_directions(chain, ""), [["X25519", "full"]; 2]);
        }
    }

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn server_with_nothing_in_common_is_explained() {
        let folder = Folder::with_chain("ed25519");
        for (server, client, cause) in
            [("", "--groups X25519MLKEM768", "group"), ("-tls1_2", "", "TLS 1.3")]
        {
            let (_server, port) = their_server(&folder, server);
            folder.fails(&format!("get localhost:{port} --ca a/ca.pem {client}"), 1, cause);
        }
    }

    #[test]
    #[ignore = "needs OpenSSL 3.0"]
    fn wrong_ca_or_no_common_group_is_refused_in_both_directions() {
        controls("X25519", "secp384r1");
    }
}

fn table(peer: &'static str, groups: &'static [&'static str], chains: &[&str]) -> Table {
    let mut table = Table::new(peer, groups);
    for chain in chains {
        let folder = Folder::with_chain(chain);
        let (_ours, port) = ours::server(&folder);
        table
            .row("client", chain, |group| their_client(&folder, port, &format!("-groups {group}")));
        let (_theirs, port) = their_server(&folder, &format!("-groups {}", groups.join(":")));
        table.row("server", chain, |group| {
            ours::client(&folder, port, "/", &format!("--groups {group}"))
        });
    }
    table
}

/// Checks that a wrong CA fails in both roles, as does a client with only the group `other` against
/// a server with only `group`.
fn controls(group: &str, other: &str) {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    let (_ours, port) = folder.serve(&format!("--groups {group}"));
    refused(their_client(&stranger, port, ""), "certificate verify failed");
    refused(their_client(&folder, port, &format!("-groups {other}")), "handshake failure");
    let (_theirs, port) = their_server(&folder, &format!("-groups {group}"));
    refused(ours::client(&stranger, port, "/", ""), "certificate");
    refused(ours::client(&folder, port, "/", &format!("--groups {other}")), "group");
}

/// Connects OpenSSL with `options` to Keyshare with its defaults, first with Keyshare as the server
/// and then as the client. Returns each connection's group and kind of handshake, such as
/// `hello-retry`.
fn both_directions(chain: &str, options: &str) -> [[String; 2]; 2] {
    let folder = Folder::with_chain(chain);
    let ((_ours, our_port), (_theirs, port)) = (folder.serve(""), their_server(&folder, options));
    [their_client(&folder, our_port, options), ours::client(&folder, port, "/", "")]
        .map(group_and_kind)
}

fn group_and_kind(seen: ConnectionReport) -> [String; 2] {
    let seen = seen.unwrap();
    ["group", "handshake_kind"].map(|key| seen[key].as_str().unwrap().to_owned())
}

/// Fetches `/connection.json` from Keyshare's server with `s_client`, which verifies the chain and
/// the host name.
fn their_client(folder: &Folder, port: u16, options: &str) -> ConnectionReport {
    let input = Folder::new();
    input.write(
        "request",
        "GET /connection.json HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
    );
    let arguments = format!(
        "s_client -connect 127.0.0.1:{port} -quiet -CAfile a/ca.pem -verify_hostname localhost \
         -verify_return_error -x509_strict {options}"
    );
    let request = File::open(input.path("request")).unwrap();
    let response = output(openssl(folder, &arguments).stdin(request))?;
    json(response.split_once("\r\n\r\n").map_or(&response, |(_, body)| body))
}

pub(crate) fn their_server(folder: &Folder, options: &str) -> (Running, u16) {
    let files = "-cert a/chain.pem -cert_chain a/intermediate.pem -key a/key.pem";
    let chain = folder.read("a/chain.pem");
    folder.write("a/intermediate.pem", &chain[chain.rfind("-----BEGIN").unwrap()..]);
    Running::listening(openssl(
        folder,
        &format!("s_server -accept 127.0.0.1:0 -www {files} {options}"),
    ))
}

pub(crate) fn openssl(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(program("KEYSHARE_OPENSSL"), arguments);
    // The host's configuration file is disabled, because it may change the order of the groups.
    command.env("OPENSSL_CONF", "/dev/null");
    command
}
