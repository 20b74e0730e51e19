//! Ed25519 keys and signatures at the provider's edge.

use std::sync::Arc;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use keyshare_provider::default_provider;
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
    let mut der = version_2_key();
    *der.last_mut().unwrap() ^= 1;
    assert!(load(&der).unwrap_err().to_string().contains("does not match its private half"));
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
