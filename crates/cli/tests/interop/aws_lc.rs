//! Interop tests against rustls with its aws-lc-rs provider, as a client and as a server.

use crate::ours;
use crate::support::Folder;
use crate::table::{ALL_CHAINS, ALL_GROUPS, Table, refused};

const THEIRS: &str = "--provider aws-lc";

#[test]
fn every_group_and_chain_works_in_both_directions() {
    let mut table = Table::new("rustls with aws-lc-rs", ALL_GROUPS);
    for chain in ALL_CHAINS {
        let folder = Folder::with_chain(chain);
        let (_ours, port) = ours::server(&folder);
        table.row("client", chain, |group| {
            let seen = ours::download(&folder, port, &format!("{THEIRS} --groups {group}"))?;
            assert_eq!(seen["provider"], "aws-lc");
            Ok(seen)
        });
        let (_theirs, port) = folder.serve(&format!("{THEIRS} --groups {}", ALL_GROUPS.join(",")));
        table.row("server", chain, |group| {
            ours::download(&folder, port, &format!("--groups {group}"))
        });
    }
    table.finish(96);
}

#[test]
fn wrong_ca_or_no_common_group_is_refused_in_both_directions() {
    let (folder, stranger) = (Folder::with_chain("ed25519"), Folder::with_chain("ed25519"));
    for (server, client) in [(THEIRS, ""), ("", THEIRS)] {
        let (_server, port) = folder.serve(&format!("{server} --groups X25519MLKEM768"));
        refused(ours::download(&stranger, port, client), "certificate");
        refused(ours::download(&folder, port, &format!("{client} --groups X25519")), "group");
    }
}
