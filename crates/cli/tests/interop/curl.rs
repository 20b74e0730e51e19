//! Interop tests with curl as the client. `KEYSHARE_CURL` is the path of a curl that has HTTP/2 and
//! is built on OpenSSL 3.5 or newer.

use std::process::Command;

use crate::ours::{self, Temporary};
use crate::process::{json, output, program};
use crate::support::Folder;
use crate::table::{ALL_CHAINS, ALL_GROUPS, ConnectionReport, Table, refused};

#[test]
#[ignore = "needs curl"]
fn every_group_and_chain_works_over_both_versions_of_http() {
    let mut table = Table::new("curl", ALL_GROUPS);
    for chain in ALL_CHAINS {
        let folder = Folder::with_chain(chain);
        let (_ours, port) = ours::server(&folder);
        for version in ["1.1", "2"] {
            table.row(&format!("HTTP/{version}"), chain, |group| {
                their_client(&folder, port, version, group)
            });
        }
    }
    table.finish(96);
}

#[test]
#[ignore = "needs curl"]
fn line_that_serve_prints_gets_the_hybrid() {
    let folder = Folder::new();
    let server = Temporary::start(&folder);
    let printed = output(curl(&folder, "").args(&server.curl_line[1..])).unwrap();
    assert_eq!(json(&printed).unwrap()["group"], "X25519MLKEM768");
}

#[test]
#[ignore = "needs curl"]
fn wrong_ca_or_no_common_group_is_refused() {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    let (_ours, port) = folder.serve("--groups X25519MLKEM768");
    refused(their_client(&stranger, port, "2", "X25519MLKEM768"), "(60)");
    refused(their_client(&folder, port, "2", "X25519"), "handshake failure");
}

fn their_client(folder: &Folder, port: u16, version: &str, group: &str) -> ConnectionReport {
    let arguments = format!(
        "--silent --show-error --fail --cacert a/ca.pem --http{version} --curves {group} \
         --write-out \\n%{{http_version}} https://localhost:{port}/connection.json"
    );
    let printed = output(&mut curl(folder, &arguments))?;
    // With `--http2`, curl silently falls back to HTTP/1.1, so the version must be checked.
    let body = printed.strip_suffix(&format!("\n{version}"));
    json(body.ok_or_else(|| format!("not HTTP/{version}: {printed}"))?)
}

/// Builds a curl command that ignores the user's configuration files and proxies.
fn curl(folder: &Folder, arguments: &str) -> Command {
    let mut curl = folder.command(program("KEYSHARE_CURL"), arguments);
    curl.envs(["CURL_HOME", "XDG_CONFIG_HOME", "HOME"].map(|name| (name, folder.path(""))));
    curl.env("no_proxy", "*").env("OPENSSL_CONF", "/dev/null");
    curl
}
