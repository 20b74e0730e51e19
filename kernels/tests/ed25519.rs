//! Tests Ed25519 on every backend against aws-lc-rs and dalek.

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::Signer;
use keyshare_kernels::Backend;
use keyshare_kernels::ed25519::{Error, SigningKey, VerifyingKey};
use num_bigint::BigUint;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha512};

/// Checks that every backend agrees with aws-lc-rs on a signature, and returns whether it is valid.
fn verdict(key: &[u8; 32], message: &[u8], signature: &[u8; 64]) -> bool {
    let expected = UnparsedPublicKey::new(&ED25519, key).verify(message, signature).is_ok();
    for backend in Backend::available() {
        let ours =
            VerifyingKey::with_backend(key, backend).and_then(|k| k.verify(message, signature));
        assert_eq!(VerifyingKey::verify_once(key, message, signature, backend), ours);
        let [key, signature] = [&key[..], signature].map(hex::encode);
        assert_eq!(ours.is_ok(), expected, "{backend:?}, key {key}, signature {signature}");
    }
    expected
}

fn assert_strict(
    key: &[u8; 32],
    message: &[u8],
    signature: &[u8; 64],
    expected: Result<(), Error>,
) {
    for backend in Backend::available() {
        let key = VerifyingKey::with_backend(key, backend).unwrap();
        assert_eq!(key.verify_strict(message, signature), expected);
    }
}

fn joined(r: &[u8; 32], s: &[u8; 32]) -> [u8; 64] {
    [*r, *s].as_flattened().try_into().unwrap()
}

fn challenge(r: &[u8; 32], key: &[u8; 32], message: &[u8]) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&Sha512::digest([r, key, message].concat()).into())
}

fn order() -> BigUint {
    BigUint::from_bytes_le(&(-Scalar::ONE).to_bytes()) + 1u8
}

fn encoded(value: &BigUint) -> [u8; 32] {
    let mut bytes = value.to_bytes_le();
    bytes.resize(bytes.len().max(32), 0);
    bytes.try_into().unwrap()
}

/// Returns every non-canonical encoding of an Ed25519 point. Each has y >= p, or has x = 0 with the
/// sign bit set.
fn non_canonical_encodings() -> Vec<[u8; 32]> {
    let sign = BigUint::from(1u8) << 255;
    let p: BigUint = &sign - 19u8;
    let y_too_large = (0..19u8).flat_map(|excess| [&p + excess, &p + excess + &sign]);
    let negative_zero_x = [&sign + 1u8, &sign + &p - 1u8];
    y_too_large.chain(negative_zero_x).map(|value| encoded(&value)).collect()
}

#[test]
fn keys_and_signatures_match_aws_lc_and_dalek() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for length in 0..300 {
        let seed = rng.random();
        let message: Vec<u8> = (0..length).map(|_| rng.random()).collect();
        let aws_lc = Ed25519KeyPair::from_seed_unchecked(&seed as &[u8; 32]).unwrap();
        let signature = ed25519_dalek::SigningKey::from_bytes(&seed).sign(&message).to_bytes();
        assert_eq!(aws_lc.sign(&message).as_ref(), signature);

        let public = aws_lc.public_key().as_ref().try_into().unwrap();
        for backend in Backend::available() {
            let key = SigningKey::with_backend(&seed, backend);
            assert_eq!((key.public_key(), key.sign(&message)), (public, signature));
        }
        assert!(verdict(public, &message, &signature));
        assert_strict(public, &message, &signature, Ok(()));
    }
}

#[test]
fn any_flipped_bit_is_refused() {
    let key = SigningKey::from_seed(&[9; 32]);
    let honest = [&key.public_key()[..], &key.sign(b"m"), b"m"].concat();
    for bit in 0..honest.len() * 8 {
        let mut input = honest.clone();
        input[bit / 8] ^= 1 << (bit % 8);
        let (key, signature) = (input[..32].try_into().unwrap(), input[32..96].try_into().unwrap());
        assert!(!verdict(key, &input[96..], signature));
    }
}

#[test]
fn s_must_be_below_the_order() {
    // With the identity as key, (S B, S) is a signature for any S that we choose.
    let key = EIGHT_TORSION[0].compress().0;
    for multiple in 0..15u8 {
        for offset in [BigUint::ZERO, 1u8.into(), order() - 2u8, order() - 1u8] {
            let s = order() * multiple + offset;
            let r = EdwardsPoint::mul_base(&Scalar::from_bytes_mod_order(encoded(&s))).compress().0;
            assert_eq!(verdict(&key, b"", &joined(&r, &encoded(&s))), s < order());
        }
    }
}

#[test]
fn torsion_components_follow_the_cofactorless_equation() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    // This counts the accepted signatures, indexed by whether the key and R have small order.
    let mut accepted = [[0; 2]; 2];
    for case in 0..1024 {
        let (key_torsion, r_torsion) = (EIGHT_TORSION[case % 8], EIGHT_TORSION[case / 8 % 8]);
        let small = [case / 64 % 2, case / 128 % 2];
        let [a, nonce] = small.map(|small| match small {
            0 => Scalar::from_bytes_mod_order(rng.random()),
            _ => Scalar::ZERO,
        });
        let key = (EdwardsPoint::mul_base(&a) + key_torsion).compress().0;
        let r = (EdwardsPoint::mul_base(&nonce) + r_torsion).compress().0;
        let message = case.to_le_bytes();
        let k = challenge(&r, &key, &message);
        let signature = joined(&r, &(k * a + nonce).to_bytes());

        // A verifier that multiplies by the cofactor would accept all of these.
        let torsion_cancels = k * key_torsion == -r_torsion;
        assert_eq!(verdict(&key, &message, &signature), torsion_cancels);
        if torsion_cancels {
            accepted[small[0]][small[1]] += 1;
            let strict = if small == [0, 0] { Ok(()) } else { Err(Error::SmallOrder) };
            assert_strict(&key, &message, &signature, strict);
        }
    }
    assert!(accepted.as_flattened().iter().all(|&count| count > 10), "{accepted:?}");
}

#[test]
fn non_canonical_key_is_refused() {
    for key in non_canonical_encodings() {
        for backend in Backend::available() {
            assert_eq!(VerifyingKey::with_backend(&key, backend).unwrap_err(), Error::InvalidKey);
        }
        // For the keys of small order, a lenient decoder would accept some of these.
        for r in EIGHT_TORSION {
            assert!(!verdict(&key, b"", &joined(&r.compress().0, &[0; 32])));
        }
    }
}

#[test]
fn non_canonical_r_is_refused() {
    for r in non_canonical_encodings() {
        for key in EIGHT_TORSION {
            assert!(!verdict(&key.compress().0, b"", &joined(&r, &[0; 32])));
        }
    }
}

#[test]
fn debug_output_holds_only_the_public_key() {
    let key = SigningKey::from_seed(&[7; 32]);
    assert_eq!(
        format!("{key:?}"),
        format!("SigningKey {{ public_key: {:?}, .. }}", key.public_key())
    );
}
