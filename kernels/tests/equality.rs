//! Public keys and signatures are compared and hashed by their encodings alone.

use std::collections::HashSet;
use std::hash::Hash;

use keyshare_kernels::ed25519::{SigningKey, VerifyingKey};
use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
use keyshare_kernels::{Backend, x25519};
use signature::Signer;

/// Checks that `make` returns equal values, with equal hashes, for the same seed on every backend,
/// and unequal values for two different seeds.
fn assert_only_the_seed_matters<T: Eq + Hash>(make: impl Fn(u8, Backend) -> T) {
    let mut distinct = HashSet::new();
    for backend in Backend::available() {
        assert!(make(1, backend) == make(1, Backend::detect()), "{backend}");
        assert!(make(1, backend) != make(2, backend), "{backend}");
        distinct.extend([make(1, backend), make(2, backend)]);
    }
    assert_eq!(distinct.len(), 2);
}

#[test]
fn x25519_public_keys_are_equal_across_backends() {
    assert_only_the_seed_matters(|seed, backend| {
        x25519::StaticSecret::with_backend(&[seed; 32], backend).public_key()
    });
}

#[test]
fn two_encodings_of_one_x25519_point_are_not_equal() {
    let mut with_top_bit = [9; 32];
    with_top_bit[31] |= 0x80;
    assert_ne!(
        x25519::PublicKey::from_bytes(&[9; 32]),
        x25519::PublicKey::from_bytes(&with_top_bit)
    );
}

#[test]
fn verifying_keys_are_equal_across_backends() {
    assert_only_the_seed_matters(|seed, backend| {
        let private = SigningKey::from_seed(&[seed; 32]);
        VerifyingKey::with_backend(private.public_key(), backend).unwrap()
    });
}

#[test]
fn signatures_are_equal_across_backends() {
    assert_only_the_seed_matters(|seed, backend| -> ed25519::Signature {
        Signer::sign(&SigningKey::with_backend(&[seed; 32], backend), b"message")
    });
}

#[test]
fn encapsulation_keys_are_equal_across_backends() {
    assert_only_the_seed_matters(|seed, backend| {
        let private = DecapsulationKey::from_seed(&[seed; 64]);
        let key = EncapsulationKey::with_backend(private.encapsulation_key(), backend).unwrap();
        assert_eq!(key.as_bytes(), private.encapsulation_key());
        key
    });
}
