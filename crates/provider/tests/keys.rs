//! Tests how the provider loads Ed25519 keys, signs with them and verifies signatures.

use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use keyshare_provider::default_provider;
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::{CertifiedKey, SigningKey};
use rustls::{Error, InconsistentKeys, SignatureScheme};

fn load(der: &[u8]) -> Result<Arc<dyn SigningKey>, Error> {
    default_provider().key_provider.load_private_key(PrivatePkcs8KeyDer::from(der.to_vec()).into())
}

fn version_2_key() -> Vec<u8> {
    Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).unwrap().as_ref().to_vec()
}

#[test]
fn both_pkcs8_versions_sign_like_aws_lc() {
    let pair = Ed25519KeyPair::generate().unwrap();
    for document in [pair.to_pkcs8v1().unwrap(), pair.to_pkcs8().unwrap()] {
        let key = load(document.as_ref()).unwrap();
        let signer = key.choose_scheme(&[SignatureScheme::ED25519]).unwrap();
        assert_eq!(signer.sign(b"message").unwrap(), pair.sign(b"message").as_ref());
        assert!(key.choose_scheme(&[SignatureScheme::ECDSA_NISTP256_SHA256]).is_none());
    }
}

#[test]
fn key_whose_halves_disagree_is_refused() {
    let honest = version_2_key();
    // The seed follows a header of 16 bytes, and the public key comes last.
    for index in (16..48).chain(honest.len() - 32..honest.len()) {
        let mut der = honest.clone();
        der[index] ^= 1;
        assert!(load(&der).unwrap_err().to_string().contains("does not match its private half"));
    }
}

/// Tries files on which PKCS#8 parsers disagree, such as a file with two public keys.
#[test]
fn odd_files_load_exactly_if_aws_lc_loads_them_and_then_sign_on_our_kernels() {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let (version_1, public) = (pair.to_pkcs8v1().unwrap(), pair.public_key().as_ref());
    let fields: [&[u8]; 6] = [
        &[],
        // These two fields are empty attributes, and an extension that no standard defines.
        &[0xa0, 0],
        &[0xa2, 2, 5, 0],
        &[&[0x81, 33, 0], public].concat(),
        // These two fields are the public key as ring 0.16 wrote it, and a wrong public key.
        &[&[0xa1, 35, 3, 33, 0], public].concat(),
        &[&[0x81, 33, 0][..], &[9; 32]].concat(),
    ];
    let mut loaded = 0;
    for version in 0..3 {
        for (first, second) in fields.iter().flat_map(|first| fields.map(|then| (first, then))) {
            let body = [&[2, 1, version], &version_1.as_ref()[5..], first, second].concat();
            let der = [&[0x30, body.len() as u8], &body[..]].concat();
            let theirs = any_supported_type(&PrivatePkcs8KeyDer::from(&der[..]).into());
            assert_eq!(load(&der).is_ok(), theirs.is_ok(), "{der:02x?}");
            if let Ok(key) = load(&der) {
                assert!(format!("{key:?}").starts_with("Ed25519(SigningKey"), "{der:02x?}");
                assert!(![*first, second].contains(&fields[5]));
                loaded += 1;
            }
        }
    }
    assert!(loaded >= 6, "{loaded}");
}

#[test]
fn refusal_of_an_ed25519_key_names_its_flaw() {
    let edited = |edit: fn(&mut Vec<u8>)| {
        let mut der =
            Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).unwrap().as_ref().to_vec();
        edit(&mut der);
        der[1] = der.len() as u8 - 2;
        load(&der).unwrap_err().to_string()
    };
    assert!(edited(|der| der[15] = 31).contains("32-byte seed"));
    assert!(edited(|der| der.extend([0xa2, 2, 5, 0])).contains("does not allow"));
}

#[test]
fn truncated_key_is_refused() {
    let der = version_2_key();
    assert!((0..der.len()).all(|length| load(&der[..length]).is_err()));
}

#[test]
fn key_of_another_certificate_is_refused() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    let certify = |der| CertifiedKey::new(vec![certificate.der().clone()], load(der).unwrap());
    assert_eq!(certify(key.serialized_der()).keys_match(), Ok(()));
    assert_eq!(certify(&version_2_key()).keys_match(), Err(InconsistentKeys::KeyMismatch.into()));
}

#[test]
fn verifier_refuses_wrong_messages_and_wrong_lengths() {
    let mapping = default_provider().signature_verification_algorithms.mapping;
    let verifier = mapping.iter().find(|entry| entry.0 == SignatureScheme::ED25519).unwrap().1[0];
    let key = keyshare_kernels::ed25519::SigningKey::from_seed(&[1; 32]);
    let (public, signature) = (&key.public_key()[..], &key.sign(b"a")[..]);
    assert!(verifier.verify_signature(public, b"a", signature).is_ok());
    assert!(verifier.verify_signature(public, b"b", signature).is_err());
    assert!(verifier.verify_signature(&public[1..], b"a", signature).is_err());
    assert!(verifier.verify_signature(public, b"a", &[signature, &[0]].concat()).is_err());
}
