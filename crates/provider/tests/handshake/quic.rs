//! Runs QUIC handshakes in memory, and checks that both sides derive the same packet keys.

use keyshare_provider::default_provider;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::quic::{
    ClientConnection, Connection, KeyChange, Keys, PacketKey, Secrets, ServerConnection, Space,
    Version,
};
use rustls::version::TLS13;
use rustls::{NamedGroup, Side};

use crate::pairings;
use crate::support::Chain;

#[test]
fn every_suite_and_version_yields_the_peers_packet_keys() {
    let chain = Chain::new(&rcgen::PKCS_ED25519);
    for suite in default_provider().cipher_suites.into_iter().filter(|it| it.tls13().is_some()) {
        // Initial packets always need AES-128, so the test reorders the suites and removes none.
        let rank = |mut provider: CryptoProvider| {
            provider.cipher_suites.sort_by_key(|each| *each != suite);
            provider
        };
        for version in [Version::V1, Version::V2] {
            for [client, server] in pairings() {
                let (client, server) =
                    (chain.client(rank(client), &[&TLS13]), chain.server(server));
                let name = "localhost".try_into().unwrap();
                let client = ClientConnection::new(client.into(), version, name, vec![1]).unwrap();
                let server = ServerConnection::new(server.into(), version, vec![2]).unwrap();
                let (mut client, mut server) = (client.into(), server.into());

                let [mut one, mut other] = handshake(&mut client, &mut server);
                let group = client.negotiated_key_exchange_group().unwrap();
                assert_eq!(group.name(), NamedGroup::X25519MLKEM768);
                assert_eq!(client.negotiated_cipher_suite(), Some(suite));
                assert_keys_match(&one.0, &other.0);
                assert_opens(&*one.1.next_packet_keys().local, &*other.1.next_packet_keys().remote);
            }
        }
    }
}

#[test]
fn initial_keys_are_those_of_aws_lc() {
    for version in [Version::V1, Version::V2] {
        let keys = |provider: CryptoProvider, side| {
            let name = rustls::CipherSuite::TLS13_AES_128_GCM_SHA256;
            let suite = provider.cipher_suites.into_iter().find(|it| it.suite() == name).unwrap();
            suite.tls13().unwrap().quic_suite().unwrap().keys(b"connection", side, version)
        };
        let theirs = keys(aws_lc_rs::default_provider(), Side::Server);
        assert_keys_match(&keys(default_provider(), Side::Client), &theirs);
    }
}

/// Completes the handshake, and returns the 1-RTT keys of the client and then of the server.
fn handshake(client: &mut Connection, server: &mut Connection) -> [(Keys, Secrets); 2] {
    let (mut spaces, mut found) = ([Space::Initial; 2], [None, None]);
    // Each call writes for one packet number space.
    for _ in 0..4 {
        found[0] = deliver(client, server, &mut spaces[0]).or(found[0].take());
        found[1] = deliver(server, client, &mut spaces[1]).or(found[1].take());
    }
    assert!(!client.is_handshaking() && !server.is_handshaking());
    found.map(Option::unwrap)
}

fn deliver(
    from: &mut Connection,
    to: &mut Connection,
    space: &mut Space,
) -> Option<(Keys, Secrets)> {
    let mut wire = Vec::new();
    let change = from.write_hs(&mut wire);
    if !wire.is_empty() {
        to.read_hs_in_space(&wire, *space).unwrap();
    }
    let found;
    (*space, found) = match change? {
        KeyChange::Handshake { .. } => (Space::Handshake, None),
        KeyChange::OneRtt { keys, next } => (Space::ApplicationData, Some((keys, next))),
    };
    found
}

fn assert_keys_match(one: &Keys, other: &Keys) {
    for (sender, receiver) in [(&one.local, &other.remote), (&other.local, &one.remote)] {
        assert_opens(&*sender.packet, &*receiver.packet);
        let (mut first, mut number) = (0x43, [1, 2, 3, 4]);
        sender.header.encrypt_in_place(&[7; 16], &mut first, &mut number).unwrap();
        receiver.header.decrypt_in_place(&[7; 16], &mut first, &mut number).unwrap();
        assert_eq!((first, number), (0x43, [1, 2, 3, 4]));
    }
}

fn assert_opens(sender: &dyn PacketKey, receiver: &dyn PacketKey) {
    let mut packet = b"payload".to_vec();
    let tag = sender.encrypt_in_place(5, b"header", &mut packet).unwrap();
    packet.extend(tag.as_ref());
    assert_eq!(receiver.decrypt_in_place(5, b"header", &mut packet).unwrap(), b"payload");
}
