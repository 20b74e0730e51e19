//! Tests `hybrid_only_provider`, which refuses every key exchange that is not a hybrid.

use keyshare_provider::{default_provider, hybrid_only_provider, kx_group};
use rcgen::PKCS_ED25519;
use rustls::NamedGroup::{self, X25519, X25519MLKEM768, secp256r1MLKEM768, secp384r1MLKEM1024};
use rustls::crypto::{
    ActiveKeyExchange, CompletedKeyExchange, CryptoProvider, SupportedKxGroup, aws_lc_rs,
};
use rustls::server::Acceptor;
use rustls::{DEFAULT_VERSIONS, Error, PeerIncompatible, PeerMisbehaved};

use crate::support::{Chain, Pair};
use crate::{both_directions, ours, outcome, theirs};

const HYBRIDS: [NamedGroup; 3] = [X25519MLKEM768, secp256r1MLKEM768, secp384r1MLKEM1024];

/// Creates a client and a server that both enable rustls's default versions, including TLS 1.2.
fn pair(client: CryptoProvider, server: CryptoProvider) -> Pair {
    let chain = Chain::new(&PKCS_ED25519);
    Pair::of(chain.client(client, DEFAULT_VERSIONS), chain.server(server))
}

fn hello(provider: CryptoProvider) -> Vec<u8> {
    let mut wire = Vec::new();
    pair(provider, default_provider()).client.write_tls(&mut wire).unwrap();
    wire
}

#[test]
fn each_hybrid_is_accepted_and_every_other_group_refused() {
    for group in aws_lc_rs::ALL_KX_GROUPS.iter().map(|group| group.name()) {
        for [client, server] in both_directions(hybrid_only_provider(), theirs(group)) {
            let mut pair = pair(client, server);
            if HYBRIDS.contains(&group) {
                assert_eq!(outcome(pair).0, group);
            } else {
                assert_eq!(pair.connect(), Err(PeerIncompatible::NoKxGroupsInCommon.into()));
            }
        }
    }
}

#[test]
fn tls_1_2_peer_is_refused_even_if_it_names_a_hybrid() {
    let mut old = aws_lc_rs::default_provider();
    old.cipher_suites.retain(|suite| suite.tls13().is_none());
    for [client, server] in both_directions(hybrid_only_provider(), old) {
        let error = pair(client, server).connect().unwrap_err();
        let cause = PeerIncompatible::Tls12NotOfferedOrEnabled;
        assert_eq!(error, cause.into());
    }
}

#[test]
fn client_offers_no_classical_group_or_share() {
    // On the wire, a hybrid share is the group ID, the length 1,216, and a key that ends in X25519.
    let copies_of_x25519_half = |wire: &[u8]| {
        let start = wire.windows(4).position(|bytes| bytes == [0x11, 0xec, 4, 0xc0]).unwrap();
        wire.windows(32).filter(|bytes| *bytes == &wire[start + 4 + 1184..][..32]).count()
    };
    let wire = hello(hybrid_only_provider());
    assert_eq!(copies_of_x25519_half(&wire), 1);
    assert_eq!(copies_of_x25519_half(&hello(default_provider())), 2);

    let mut acceptor = Acceptor::default();
    acceptor.read_tls(&mut &wire[..]).unwrap();
    let accepted = acceptor.accept().unwrap().unwrap();
    assert_eq!(accepted.client_hello().named_groups(), Some(&HYBRIDS[..]));
}

/// rustls treats SecP384r1MLKEM1024 as a classical group, and so sends a fallback share for it.
/// This test checks the size of that share, which the documentation quotes.
#[test]
fn p384_hybrid_costs_the_client_a_second_share() {
    let mut lean = hybrid_only_provider();
    lean.kx_groups.retain(|group| group.name() != secp384r1MLKEM1024);
    // The group's entry in the supported_groups extension takes two more bytes.
    assert_eq!(hello(hybrid_only_provider()).len() - hello(lean).len(), 1669 + 2);
}

#[test]
fn server_cannot_answer_the_x25519_half_alone() {
    #[derive(Debug)]
    struct Downgrader;

    impl SupportedKxGroup for Downgrader {
        fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
            unreachable!("only a client starts without a share")
        }

        fn start_and_complete(&self, share: &[u8]) -> Result<CompletedKeyExchange, Error> {
            kx_group::X25519.start_and_complete(&share[1184..])
        }

        fn name(&self) -> NamedGroup {
            X25519MLKEM768
        }
    }

    let mut control = pair(default_provider(), ours(&Downgrader));
    control.connect().unwrap();
    assert_eq!(control.client.negotiated_key_exchange_group().unwrap().name(), X25519);
    let refusal = pair(hybrid_only_provider(), ours(&Downgrader)).connect();
    assert_eq!(refusal, Err(PeerMisbehaved::WrongGroupForKeyShare.into()));
}
