//! Interop tests with nginx as the server. `KEYSHARE_NGINX` is the path of an nginx that is built
//! on OpenSSL 3.5 or newer.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;

use crate::ours::{self, BODY_BYTES};
use crate::process::program;
use crate::support::{Folder, Running};
use crate::table::{ALL_CHAINS, ALL_GROUPS, Table, refused};

#[test]
#[ignore = "needs nginx"]
fn every_group_and_chain_works() {
    let mut table = Table::new("nginx", ALL_GROUPS);
    for chain in ALL_CHAINS {
        let folder = Folder::with_chain(chain);
        let (_theirs, port) = their_server(&folder, &ALL_GROUPS.join(":"));
        table.row("server", chain, |group| {
            ours::download(&folder, port, &format!("--groups {group}"))
        });
    }
    table.finish(48);
}

#[test]
#[ignore = "needs nginx"]
fn wrong_ca_or_no_common_group_is_refused() {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    let (_theirs, port) = their_server(&folder, "X25519MLKEM768");
    refused(ours::download(&stranger, port, ""), "certificate");
    refused(ours::download(&folder, port, "--groups X25519"), "group");
}

fn their_server(folder: &Folder, groups: &str) -> (Running, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    fs::create_dir_all(folder.path("bytes")).unwrap();
    folder.write(&format!("bytes/{BODY_BYTES}"), vec![0; BODY_BYTES]);
    folder.write("nginx.conf", configuration(port, groups));

    let mut nginx = folder.command(program("KEYSHARE_NGINX"), "-e stderr -c nginx.conf -p");
    nginx.arg(folder.path("")).env("OPENSSL_CONF", "/dev/null");
    // nginx cannot listen on port 0, but it inherits the descriptors listed in the NGINX variable,
    // as it does in a binary upgrade.
    nginx.stdin(OwnedFd::from(listener)).env("NGINX", "0;");
    (Running(nginx.spawn().unwrap()), port)
}

fn configuration(port: u16, groups: &str) -> String {
    include_str!("../../../../peers/nginx.conf")
        .replace("{address}", &format!("127.0.0.1:{port}"))
        .replace("{cert}", "a/chain.pem")
        .replace("{key}", "a/key.pem")
        .replace("{group}", groups)
}
