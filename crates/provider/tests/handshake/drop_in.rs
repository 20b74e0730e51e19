//! Tests that the TLS features which work with the aws-lc-rs provider also work with Keyshare's
//! provider, as a client and as a server.

use std::io::{Read, Write};
use std::sync::{Arc, LazyLock};

use keyshare_provider::{default_provider, hybrid_only_provider, kx_group};
use rustls::client::{EchGreaseConfig, EchStatus};
use rustls::crypto::hpke::Hpke;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, ClientConfig, Connection, Error, HandshakeKind, NamedGroup, ServerConfig,
    SupportedProtocolVersion,
};

use crate::support::{Chain, Pair};
use crate::{both_directions, outcome, pairings};

type Version = &'static SupportedProtocolVersion;

/// An RSA certificate chain that all tests share, since generating RSA keys is slow.
static RSA: LazyLock<Arc<Chain>> = LazyLock::new(|| Chain::new(&rcgen::PKCS_RSA_SHA256).into());

/// Returns a chain for each signature algorithm, paired with each TLS version that can use it.
fn chains() -> impl Iterator<Item = (Arc<Chain>, Version)> {
    use rcgen::*;
    let new = |algorithm| Arc::new(Chain::new(algorithm));
    let classical =
        [&PKCS_ED25519, &PKCS_ECDSA_P256_SHA256, &PKCS_ECDSA_P384_SHA384, &PKCS_ECDSA_P521_SHA512];
    let classical = classical.map(new).into_iter().chain([RSA.clone()]);
    let ml_dsa = [&PKCS_ML_DSA_44, &PKCS_ML_DSA_65, &PKCS_ML_DSA_87].map(new);
    classical
        .flat_map(|chain| [(chain.clone(), &TLS12), (chain, &TLS13)])
        .chain(ml_dsa.map(|chain| (chain, &TLS13)))
}

/// Sets up mutual TLS, in which the server presents `chain` and the client presents `shown`. Both
/// sides trust the root of `chain`.
fn mutual(chain: &Chain, shown: &Chain, version: Version, providers: [CryptoProvider; 2]) -> Pair {
    let [client, server] = providers.map(Arc::new);
    let client = ClientConfig::builder_with_provider(client)
        .with_protocol_versions(&[version])
        .unwrap()
        .with_root_certificates(chain.roots.clone())
        .with_client_auth_cert(shown.certificates.clone(), shown.key.clone_key());
    let verifier = WebPkiClientVerifier::builder_with_provider(chain.roots.clone(), server.clone());
    let server = ServerConfig::builder_with_provider(server)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(chain.certificates.clone(), chain.key.clone_key());
    Pair::of(client.unwrap(), server.unwrap())
}

#[test]
fn every_kind_of_chain_serves_both_servers_and_clients() {
    for (chain, version) in chains() {
        for providers in pairings() {
            let mut pair = mutual(&chain, &chain, version, providers);
            pair.connect().unwrap();
            for side in [&pair.client, &pair.server] {
                assert_eq!(side.protocol_version(), Some(version.version));
                assert_eq!(side.peer_certificates(), Some(&chain.certificates[..]));
            }
        }
    }
}

#[test]
fn every_kind_of_chain_is_refused_with_a_forged_signature() {
    let bad_signature = Err(Error::InvalidCertificate(CertificateError::BadSignature));
    for (chain, version) in chains() {
        let mut leaf = chain.certificates[0].to_vec();
        *leaf.last_mut().unwrap() ^= 1;
        let certificates = vec![leaf.into(), chain.certificates[1].clone()];
        let forged = Chain { certificates, roots: chain.roots.clone(), key: chain.key.clone_key() };
        for providers in pairings() {
            let by_client = mutual(&chain, &forged, version, providers.clone()).connect();
            assert_eq!(by_client, bad_signature);
            assert_eq!(mutual(&forged, &chain, version, providers).connect(), bad_signature);
        }
    }
}

#[test]
fn suites_and_signature_schemes_are_those_of_aws_lc_in_its_order() {
    let [ours, theirs] = [default_provider(), aws_lc_rs::default_provider()].map(|provider| {
        let algorithms = provider.signature_verification_algorithms;
        let ids = algorithms.all.iter().map(|it| (it.public_key_alg_id(), it.signature_alg_id()));
        (provider.cipher_suites, algorithms.supported_schemes(), Vec::from_iter(ids))
    });
    assert_eq!(ours, theirs);
}

#[test]
fn every_suite_works_and_exports_the_same_keys() {
    let ed25519 = Chain::new(&rcgen::PKCS_ED25519);
    // The suites of aws-lc-rs must also work when combined with the rest of Keyshare's provider.
    for &suite in default_provider().cipher_suites.iter().chain(aws_lc_rs::ALL_CIPHER_SUITES) {
        let for_rsa = suite.usable_for_signature_algorithm(rustls::SignatureAlgorithm::RSA);
        let chain = if for_rsa { &**RSA } else { &ed25519 };
        let ours = CryptoProvider { cipher_suites: vec![suite], ..default_provider() };
        for [client, server] in both_directions(ours, aws_lc_rs::default_provider()) {
            let mut pair = Pair::of(chain.client(client, &[suite.version()]), chain.server(server));
            pair.connect().unwrap();
            assert_eq!(pair.client.negotiated_cipher_suite(), Some(suite));
            let [one, other] = [&pair.client, &pair.server]
                .map(|side| side.export_keying_material([0; 100], b"label", Some(b"a")).unwrap());
            assert_eq!(one, other);
        }
    }
}

#[test]
fn sessions_resume_from_tickets_and_from_the_servers_cache() {
    let chain = Chain::new(&rcgen::PKCS_ED25519);
    for (version, group) in [(&TLS12, None), (&TLS13, Some(NamedGroup::X25519MLKEM768))] {
        for tickets in [false, true] {
            for [client, server] in pairings() {
                let mut server = chain.server(server);
                if tickets {
                    server.ticketer = keyshare_provider::Ticketer::new().unwrap();
                    server.session_storage = Arc::new(NoServerSessionStorage {});
                }
                let (client, server) =
                    (Arc::new(chain.client(client, &[version])), Arc::new(server));
                Pair::of(client.clone(), server.clone()).connect().unwrap();

                let mut pair = Pair::of(client, server);
                pair.connect().unwrap();
                for side in [&pair.client, &pair.server] {
                    assert_eq!(side.handshake_kind(), Some(HandshakeKind::Resumed));
                    assert_eq!(side.negotiated_key_exchange_group().map(|it| it.name()), group);
                }
            }
        }
    }
}

#[test]
fn early_data_arrives() {
    let chain = Chain::new(&rcgen::PKCS_ED25519);
    for [client, server] in pairings() {
        let (mut client, mut server) = (chain.client(client, &[&TLS13]), chain.server(server));
        (client.enable_early_data, server.max_early_data_size) = (true, 100);
        let (client, server) = (Arc::new(client), Arc::new(server));
        Pair::of(client.clone(), server.clone()).connect().unwrap();

        let mut pair = Pair::of(client, server);
        let Connection::Client(client) = &mut pair.client else { unreachable!() };
        client.early_data().unwrap().write_all(b"early").unwrap();
        pair.connect().unwrap();
        let Connection::Server(server) = &mut pair.server else { unreachable!() };
        let mut received = Vec::new();
        server.early_data().unwrap().read_to_end(&mut received).unwrap();
        assert_eq!(received, b"early");
    }
}

#[test]
fn data_flows_after_a_key_update() {
    for [client, server] in pairings() {
        let mut pair = Pair::new(client, server, &rcgen::PKCS_ED25519, &TLS13);
        pair.connect().unwrap();
        pair.client.refresh_traffic_keys().unwrap();
        assert_eq!(outcome(pair).1, HandshakeKind::Full);
    }
}

/// rustls has no ECH server, so this test only checks that the client sends a GREASE ECH extension.
#[test]
fn client_sends_ech_with_the_hpke_of_aws_lc() {
    let chain = Chain::new(&rcgen::PKCS_ED25519);
    let hpke = keyshare_provider::hpke::DH_KEM_X25519_HKDF_SHA256_AES_128;
    let client = ClientConfig::builder_with_provider(default_provider().into())
        .with_ech(EchGreaseConfig::new(hpke, hpke.generate_key_pair().unwrap().0).into())
        .unwrap()
        .with_root_certificates(chain.roots.clone())
        .with_no_client_auth();
    let mut pair = Pair::of(client, chain.server(default_provider()));
    pair.connect().unwrap();
    let Connection::Client(client) = pair.client else { unreachable!() };
    assert_eq!(client.ech_status(), EchStatus::Grease);
}

#[test]
fn no_part_of_ours_claims_fips() {
    for provider in [default_provider(), hybrid_only_provider()] {
        assert!(!provider.fips() && !provider.key_provider.fips());
        assert!(!provider.signature_verification_algorithms.fips());
        let mut suites = provider.cipher_suites.iter().filter_map(|suite| suite.tls13());
        assert!(suites.all(|suite| !suite.hkdf_provider.fips()));
    }
    for group in [kx_group::X25519MLKEM768, kx_group::X25519, kx_group::MLKEM768] {
        assert!(!group.fips());
    }
}
