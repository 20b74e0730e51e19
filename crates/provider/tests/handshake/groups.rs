//! Whole handshakes, against rustls with aws-lc-rs.

mod support;

use keyshare_kernels::Backend;
use keyshare_provider::{ALL_KX_GROUPS, default_provider, kx_group, provider_with_backend};
use rcgen::PKCS_ED25519;
use rustls::crypto::{
    ActiveKeyExchange, CompletedKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup,
    aws_lc_rs,
};
use rustls::version::{TLS12, TLS13};
use rustls::{Error, HandshakeKind, NamedGroup, PeerMisbehaved};
use support::Pair;

fn ours(group: &'static dyn SupportedKxGroup) -> CryptoProvider {
    CryptoProvider { kx_groups: vec![group], ..default_provider() }
}

fn theirs(name: NamedGroup) -> CryptoProvider {
    let group = aws_lc_rs::ALL_KX_GROUPS.iter().find(|group| group.name() == name).unwrap();
    CryptoProvider { kx_groups: vec![*group], ..aws_lc_rs::default_provider() }
}

fn both_directions(ours: CryptoProvider, theirs: CryptoProvider) -> [[CryptoProvider; 2]; 2] {
    [[ours.clone(), theirs.clone()], [theirs, ours]]
}

fn outcome(mut pair: Pair) -> (NamedGroup, HandshakeKind) {
    pair.connect().unwrap();
    let group = pair.client.negotiated_key_exchange_group().unwrap().name();
    (group, pair.client.handshake_kind().unwrap())
}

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

/// All backends give the same results, so only the parts themselves can tell which they hold.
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
fn every_tls_1_3_suite_works_in_both_directions() {
    for suite in default_provider().cipher_suites.into_iter().filter(|each| each.tls13().is_some())
    {
        let ours = CryptoProvider { cipher_suites: vec![suite], ..default_provider() };
        for [client, server] in both_directions(ours, aws_lc_rs::default_provider()) {
            let mut pair = Pair::new(client, server, &PKCS_ED25519, &TLS13);
            pair.connect().unwrap();
            assert_eq!(pair.client.negotiated_cipher_suite().unwrap().suite(), suite.suite());
        }
    }
}

#[test]
fn other_key_types_work_in_both_directions() {
    for algorithm in
        [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_RSA_SHA256, &rcgen::PKCS_ML_DSA_44]
    {
        for [client, server] in both_directions(default_provider(), aws_lc_rs::default_provider()) {
            Pair::new(client, server, algorithm, &TLS13).connect().unwrap();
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
fn tls_1_2_passes_over_the_hybrid() {
    let mut classical_and_hybrid = theirs(NamedGroup::X25519MLKEM768);
    classical_and_hybrid.kx_groups.push(aws_lc_rs::kx_group::X25519);
    for [client, server] in both_directions(default_provider(), classical_and_hybrid) {
        assert_eq!(outcome(Pair::new(client, server, &PKCS_ED25519, &TLS12)).0, NamedGroup::X25519);
    }
}

/// A peer that spoils its otherwise honest share.
#[derive(Debug)]
struct Spoiler(&'static dyn SupportedKxGroup, fn(&mut Vec<u8>));

struct SpoiledShare(NamedGroup, Vec<u8>);

impl SupportedKxGroup for Spoiler {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let mut share = self.0.start()?.pub_key().to_vec();
        self.1(&mut share);
        Ok(Box::new(SpoiledShare(self.name(), share)))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let mut completed = self.0.start_and_complete(client_share)?;
        self.1(&mut completed.pub_key);
        Ok(completed)
    }

    fn name(&self) -> NamedGroup {
        self.0.name()
    }
}

impl ActiveKeyExchange for SpoiledShare {
    fn complete(self: Box<Self>, _: &[u8]) -> Result<SharedSecret, Error> {
        panic!("the spoiled share was accepted")
    }

    fn pub_key(&self) -> &[u8] {
        &self.1
    }

    fn group(&self) -> NamedGroup {
        self.0
    }
}

fn assert_illegal_parameter(
    group: &'static dyn SupportedKxGroup,
    spoil: fn(&mut Vec<u8>),
    by_client: bool,
) {
    let spoiler = ours(Box::leak(Box::new(Spoiler(group, spoil))));
    let (client, server) = if by_client { (spoiler, ours(group)) } else { (ours(group), spoiler) };
    let mut pair = Pair::new(client, server, &PKCS_ED25519, &TLS13);
    assert_eq!(pair.connect(), Err(PeerMisbehaved::InvalidKeyShare.into()));

    // An alert record that is not encrypted yet: fatal, illegal_parameter.
    let (refuser, mut wire) = (if by_client { &mut pair.server } else { &mut pair.client }, vec![]);
    refuser.write_tls(&mut wire).unwrap();
    assert!(wire.ends_with(&[21, 3, 3, 0, 2, 2, 47]), "{wire:?}");
}

#[test]
fn share_of_wrong_length_or_low_order_is_an_illegal_parameter() {
    let spoilers: [fn(&mut Vec<u8>); 4] = [
        |share| share.push(0),
        |share| share.truncate(share.len() - 1),
        |share| share.truncate(1),
        |share| share.last_chunk_mut::<32>().unwrap().fill(0),
    ];
    for group in [kx_group::X25519MLKEM768, kx_group::X25519] {
        for spoil in spoilers {
            assert_illegal_parameter(group, spoil, true);
            assert_illegal_parameter(group, spoil, false);
        }
    }
    for &wrong_length in &spoilers[..3] {
        assert_illegal_parameter(kx_group::MLKEM768, wrong_length, true);
        assert_illegal_parameter(kx_group::MLKEM768, wrong_length, false);
    }
}

#[test]
fn ml_kem_coefficient_out_of_range_is_an_illegal_parameter() {
    for group in [kx_group::X25519MLKEM768, kx_group::MLKEM768] {
        assert_illegal_parameter(group, |share| share[..3].fill(0xff), true);
    }
}

#[test]
fn every_ml_kem_coefficient_may_be_3328_and_none_3329() {
    let honest = kx_group::X25519MLKEM768.start().unwrap();
    for index in 0..768 {
        for (value, valid) in [(3328_u32, true), (3329, false)] {
            let mut share = honest.pub_key().to_vec();
            let pair = (value << (12 * (index % 2))).to_le_bytes();
            share[index / 2 * 3..][..3].copy_from_slice(&pair[..3]);
            assert_eq!(kx_group::X25519MLKEM768.start_and_complete(&share).is_ok(), valid);
        }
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
