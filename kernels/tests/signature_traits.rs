//! Tests that code which knows only the traits of the `signature` crate can use this crate's
//! Ed25519 keys together with ed25519-dalek's.

use ed25519::Signature;
use keyshare_kernels::ed25519::{SigningKey, VerifyingKey};
use signature::{Keypair, Signer, Verifier};

fn signed(signer: &impl Signer<Signature>, verifier: &impl Verifier<Signature>) -> Signature {
    let signature = signer.sign(b"message");
    assert!(verifier.verify(b"message", &signature).is_ok());
    assert!(verifier.verify(b"massage", &signature).is_err());
    for index in 0..64 {
        let mut forged = signature.to_bytes();
        forged[index] ^= 1;
        assert!(verifier.verify(b"message", &Signature::from_bytes(&forged)).is_err());
    }
    signature
}

#[test]
fn our_keys_and_daleks_accept_each_others_signatures() {
    for seed in [[0; 32], [7; 32], [0xff; 32]] {
        let ours = SigningKey::from_seed(&seed);
        let theirs = ed25519_dalek::SigningKey::from_bytes(&seed);
        assert_eq!(ours.verifying_key().as_bytes(), theirs.verifying_key().as_bytes());
        assert_eq!(signed(&ours, &theirs.verifying_key()), signed(&theirs, &ours.verifying_key()));
    }
}

#[test]
fn inherent_methods_still_take_bytes_with_the_traits_in_scope() {
    let key = SigningKey::from_seed(&[1; 32]);
    let bytes: [u8; 64] = key.sign(b"message");
    assert_eq!(key.verifying_key().verify(b"message", &bytes), Ok(()));
    assert_eq!(Signer::sign(&key, b"message").to_bytes(), bytes);
}

#[test]
fn verifier_has_the_ordinary_rules_and_not_the_strict_ones() {
    let identity = std::array::from_fn(|index| u8::from(index == 0));
    let key = VerifyingKey::from_bytes(&identity).unwrap();
    let signature = Signature::from_components(identity, [0; 32]);
    assert!(Verifier::verify(&key, b"anything", &signature).is_ok());
    assert!(key.verify_strict(b"anything", &signature.to_bytes()).is_err());
}
