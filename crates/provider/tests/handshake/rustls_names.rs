//! Tests of the names that this crate shares with rustls's providers. A program that uses those
//! names should have to change only its `use` line.

use std::ptr;
use std::sync::Arc;

use keyshare_provider::{
    ALL_CIPHER_SUITES, Backend, DEFAULT_CIPHER_SUITES, DEFAULT_KX_GROUPS, cipher_suite,
    default_provider, provider_with_backend, sign,
};
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PKCS_ED25519, PKCS_ML_DSA_44};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::TLS13;
use rustls::{SignatureAlgorithm, SupportedCipherSuite};

use crate::both_directions;
use crate::support::{Chain, Pair};

fn tls13_suites() -> [SupportedCipherSuite; 3] {
    use cipher_suite::*;
    [TLS13_AES_256_GCM_SHA384, TLS13_AES_128_GCM_SHA256, TLS13_CHACHA20_POLY1305_SHA256]
}

/// Compares the HKDFs of two TLS 1.3 suites, which `==` on suites ignores.
fn same_hkdf(one: SupportedCipherSuite, other: SupportedCipherSuite) -> bool {
    ptr::addr_eq(one.tls13().unwrap().hkdf_provider, other.tls13().unwrap().hkdf_provider)
}

#[test]
fn suite_picked_from_cipher_suite_completes_a_handshake() {
    let chain = Chain::new(&PKCS_ED25519);
    let tls12 = cipher_suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
    for suite in tls13_suites().into_iter().chain([tls12]) {
        let ours = CryptoProvider { cipher_suites: vec![suite], ..default_provider() };
        for [client, server] in both_directions(ours, aws_lc_rs::default_provider()) {
            let mut pair = Pair::of(chain.client(client, &[suite.version()]), chain.server(server));
            pair.connect().unwrap();
            assert_eq!(pair.client.negotiated_cipher_suite(), Some(suite));
        }
    }
}

#[test]
fn lists_of_suites_match_those_of_aws_lc_in_order() {
    assert_eq!(ALL_CIPHER_SUITES, aws_lc_rs::ALL_CIPHER_SUITES);
    assert_eq!(DEFAULT_CIPHER_SUITES, aws_lc_rs::DEFAULT_CIPHER_SUITES);
}

#[test]
fn tls13_suites_keep_our_hkdf_however_they_are_picked() {
    let provider = default_provider();
    for suite in tls13_suites() {
        let among = |list: &[_]| *list.iter().find(|&&each| each == suite).unwrap();
        assert!(!same_hkdf(suite, among(aws_lc_rs::ALL_CIPHER_SUITES)));
        for list in [ALL_CIPHER_SUITES, DEFAULT_CIPHER_SUITES, &provider.cipher_suites] {
            assert!(same_hkdf(suite, among(list)), "{suite:?}");
        }
    }
}

#[test]
fn key_from_any_supported_type_signs_a_handshake() {
    for algorithm in [&PKCS_ED25519, &PKCS_ECDSA_P256_SHA256, &PKCS_ML_DSA_44] {
        let chain = Chain::new(algorithm);
        let key = sign::any_supported_type(&chain.key).unwrap();
        let certified = CertifiedKey::new(chain.certificates.clone(), key);
        let mut server = chain.server(default_provider());
        server.cert_resolver = Arc::new(SingleCertAndKey::from(certified));
        Pair::of(chain.client(aws_lc_rs::default_provider(), &[&TLS13]), server).connect().unwrap();
    }
}

#[test]
fn ed25519_key_from_sign_is_on_our_kernels() {
    let der = PrivatePkcs8KeyDer::from(KeyPair::generate_for(&PKCS_ED25519).unwrap());
    for key in [sign::any_eddsa_type(&der), sign::any_supported_type(&der.into())] {
        assert!(format!("{:?}", key.unwrap()).starts_with("Ed25519(SigningKey"));
    }
}

#[test]
fn ecdsa_and_eddsa_loaders_accept_only_their_own_kind_of_key() {
    let [ecdsa, eddsa] = [&PKCS_ECDSA_P256_SHA256, &PKCS_ED25519]
        .map(|algorithm| PrivatePkcs8KeyDer::from(KeyPair::generate_for(algorithm).unwrap()));
    assert!(sign::any_eddsa_type(&ecdsa).is_err());
    assert!(sign::any_ecdsa_type(&PrivateKeyDer::from(eddsa)).is_err());
    assert_eq!(sign::any_ecdsa_type(&ecdsa.into()).unwrap().algorithm(), SignatureAlgorithm::ECDSA);
}

#[test]
fn default_provider_uses_the_public_statics() {
    let groups = default_provider().kx_groups;
    assert_eq!(format!("{groups:?}"), format!("{DEFAULT_KX_GROUPS:?}"));
}

#[test]
fn asking_twice_for_a_backend_returns_the_same_parts() {
    for backend in Backend::available() {
        let [one, other] = [backend; 2].map(provider_with_backend);
        assert!(ptr::addr_eq(one.kx_groups[0], other.kx_groups[0]));
        assert!(ptr::addr_eq(one.key_provider, other.key_provider));
        let [one, other] = [one, other].map(|it| it.signature_verification_algorithms);
        assert!(ptr::eq(one.all, other.all) && ptr::eq(one.mapping, other.mapping));
    }
}
