//! Tests which key exchange group is negotiated, and whether that takes a HelloRetryRequest.

use std::sync::Arc;

use keyshare_kernels::Backend;
use keyshare_provider::{ALL_KX_GROUPS, default_provider, kx_group, provider_with_backend};
use rcgen::PKCS_ED25519;
use rustls::client::{ClientSessionMemoryCache, ClientSessionStore, Resumption};
use rustls::crypto::aws_lc_rs;
use rustls::version::{TLS12, TLS13};
use rustls::{HandshakeKind, NamedGroup};

use crate::support::{Chain, Pair};
use crate::{both_directions, ours, outcome, theirs};

#[test]
fn default_groups_put_the_hybrid_first() {
    use NamedGroup::{X25519, X25519MLKEM768, secp256r1, secp384r1};
    let names: Vec<_> = default_provider().kx_groups.iter().map(|group| group.name()).collect();
    assert_eq!(names, [X25519MLKEM768, X25519, secp256r1, secp384r1]);
}

#[test]
fn defaults_agree_on_the_hybrid_in_both_directions() {
    for [client, server] in both_directions(default_provider(), aws_lc_rs::default_provider()) {
        let pair = Pair::new(client, server, &PKCS_ED25519, &TLS13);
        assert_eq!(outcome(pair), (NamedGroup::X25519MLKEM768, HandshakeKind::Full));
    }
}

#[test]
fn every_group_works_in_both_directions() {
    for &group in ALL_KX_GROUPS {
        for [client, server] in both_directions(ours(group), theirs(group.name())) {
            assert_eq!(outcome(Pair::new(client, server, &PKCS_ED25519, &TLS13)).0, group.name());
        }
    }
}

#[test]
fn every_backend_works_in_both_directions() {
    for backend in Backend::available() {
        for group in [NamedGroup::X25519MLKEM768, NamedGroup::X25519] {
            let mut ours = provider_with_backend(backend);
            ours.kx_groups.retain(|each| each.name() == group);
            for [client, server] in both_directions(ours, theirs(group)) {
                assert_eq!(outcome(Pair::new(client, server, &PKCS_ED25519, &TLS13)).0, group);
            }
        }
    }
}

/// All backends give the same results, so this test reads the backend from the `Debug` output.
#[test]
fn every_part_holds_the_chosen_backend() {
    for backend in Backend::available() {
        let provider = provider_with_backend(backend);
        let algorithms = provider.signature_verification_algorithms;
        for part in [
            format!("{:?}", provider.kx_groups[0]),
            format!("{:?}", provider.kx_groups[1]),
            format!("{:?}", provider.key_provider),
            format!("{:?}", algorithms.all),
            format!("{:?}", algorithms.mapping),
        ] {
            assert!(part.contains(&format!("({})", backend.name())), "{part}");
        }
    }
}

#[test]
fn classical_server_costs_no_retry() {
    let pair = Pair::new(default_provider(), theirs(NamedGroup::X25519), &PKCS_ED25519, &TLS13);
    assert_eq!(outcome(pair), (NamedGroup::X25519, HandshakeKind::Full));
}

#[test]
fn client_that_guesses_another_group_is_retried_to_the_hybrid() {
    let mut client = theirs(NamedGroup::secp256r1MLKEM768);
    client.kx_groups.push(aws_lc_rs::kx_group::X25519MLKEM768);
    let pair = Pair::new(client, default_provider(), &PKCS_ED25519, &TLS13);
    assert_eq!(
        outcome(pair),
        (NamedGroup::X25519MLKEM768, HandshakeKind::FullWithHelloRetryRequest)
    );
}

#[test]
fn client_that_sends_only_an_x25519_share_is_retried_to_the_hybrid() {
    let chain = Chain::new(&PKCS_ED25519);
    let mut client = chain.client(aws_lc_rs::default_provider(), &[&TLS13]);
    // rustls sends only the share that it remembers a server to have chosen.
    let memory = Arc::new(ClientSessionMemoryCache::new(32));
    memory.set_kx_hint("localhost".try_into().unwrap(), NamedGroup::X25519);
    client.resumption = Resumption::store(memory);
    let pair = Pair::of(client, chain.server(default_provider()));
    assert_eq!(
        outcome(pair),
        (NamedGroup::X25519MLKEM768, HandshakeKind::FullWithHelloRetryRequest)
    );
}

/// A rustls server prefers P-384 to X25519 whatever the order of the provider's groups. This test
/// checks the workaround that `docs/provider.md` gives.
#[test]
fn server_retries_a_classical_client_to_p384_unless_that_is_removed() {
    let mut client = theirs(NamedGroup::X25519);
    client.kx_groups.push(aws_lc_rs::kx_group::SECP384R1);
    let mut server = default_provider();
    let pair = Pair::new(client.clone(), server.clone(), &PKCS_ED25519, &TLS13);
    assert_eq!(outcome(pair), (NamedGroup::secp384r1, HandshakeKind::FullWithHelloRetryRequest));

    server.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    let pair = Pair::new(client, server, &PKCS_ED25519, &TLS13);
    assert_eq!(outcome(pair), (NamedGroup::X25519, HandshakeKind::Full));
}

#[test]
fn every_group_of_aws_lc_is_here_for_the_same_versions() {
    for theirs in aws_lc_rs::ALL_KX_GROUPS {
        let ours = ALL_KX_GROUPS.iter().find(|group| group.name() == theirs.name()).unwrap();
        for version in [TLS12.version, TLS13.version] {
            assert_eq!(ours.usable_for_version(version), theirs.usable_for_version(version));
        }
    }
}

#[test]
fn tls_1_2_passes_over_the_hybrid() {
    let mut classical_and_hybrid = theirs(NamedGroup::X25519MLKEM768);
    classical_and_hybrid.kx_groups.push(aws_lc_rs::kx_group::X25519);
    for [client, server] in both_directions(default_provider(), classical_and_hybrid) {
        assert_eq!(outcome(Pair::new(client, server, &PKCS_ED25519, &TLS12)).0, NamedGroup::X25519);
    }
}

#[test]
fn hybrid_share_puts_ml_kem_first() {
    let client = kx_group::X25519MLKEM768.start().unwrap();
    let (ml_kem_share, x25519_share) = client.pub_key().split_at(1184);
    let ml_kem = aws_lc_rs::kx_group::MLKEM768.start_and_complete(ml_kem_share).unwrap();
    let x25519 = aws_lc_rs::kx_group::X25519.start_and_complete(x25519_share).unwrap();
    let secret = client.complete(&[ml_kem.pub_key, x25519.pub_key].concat()).unwrap();
    let expected = [ml_kem.secret.secret_bytes(), x25519.secret.secret_bytes()].concat();
    assert_eq!(secret.secret_bytes(), expected);
}

#[test]
fn p256_hybrid_share_puts_ml_kem_second() {
    let client = kx_group::SECP256R1MLKEM768.start().unwrap();
    let (p256_share, ml_kem_share) = client.pub_key().split_at(65);
    let p256 = kx_group::SECP256R1.start_and_complete(p256_share).unwrap();
    let ml_kem = kx_group::MLKEM768.start_and_complete(ml_kem_share).unwrap();
    let secret = client.complete(&[p256.pub_key, ml_kem.pub_key].concat()).unwrap();
    let expected = [p256.secret.secret_bytes(), ml_kem.secret.secret_bytes()].concat();
    assert_eq!(secret.secret_bytes(), expected);
}
