//! Tests X25519 on every backend against RFC 7748, aws-lc-rs and dalek.

use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey, X25519};
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint, Scalar};
use hex::FromHex;
use keyshare_kernels::Backend;
use keyshare_kernels::x25519::{EphemeralSecret, PublicKey, StaticSecret};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Bytes = [u8; 32];

fn bytes(hex: &str) -> Bytes {
    Bytes::from_hex(hex).unwrap()
}

fn public(backend: Backend, secret: &Bytes) -> Bytes {
    *EphemeralSecret::with_backend(secret, backend).public_key().as_bytes()
}

fn agree(backend: Backend, secret: &Bytes, u: &Bytes) -> Option<Bytes> {
    let shared = EphemeralSecret::with_backend(secret, backend).agree(&PublicKey::from_bytes(u));
    shared.ok().map(|shared| *shared.as_bytes())
}

fn agree_static(secret: &StaticSecret, u: &Bytes) -> Option<Bytes> {
    secret.agree(&PublicKey::from_bytes(u)).ok().map(|shared| *shared.as_bytes())
}

/// Checks that every backend computes the same public key and shared secret as aws-lc-rs. Returns
/// the shared secret, or `None` if the point `u` was refused.
fn agreed(secret: &Bytes, u: &Bytes) -> Option<Bytes> {
    let key = PrivateKey::from_private_key(&X25519, secret).unwrap();
    let peer = UnparsedPublicKey::new(&X25519, u);
    let expected = agreement::agree(&key, peer, (), |shared| Ok(shared.try_into().unwrap())).ok();
    for backend in Backend::available() {
        assert_eq!(agree(backend, secret, u), expected, "{backend:?}, u = {}", hex::encode(u));
        assert_eq!(public(backend, secret), key.compute_public_key().unwrap().as_ref());
        assert_eq!(agree_static(&StaticSecret::with_backend(secret, backend), u), expected);
    }
    expected
}

/// Returns 32 bytes that start with `low`, end with `high`, and have `fill` in between.
fn with_low_byte(low: u8, fill: u8, high: u8) -> Bytes {
    let mut value = [fill; 32];
    (value[0], value[31]) = (low, high);
    value
}

#[test]
fn known_answers_of_rfc_7748_section_5_2() {
    let vectors = [
        [
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        ],
        [
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        ],
    ];
    for [secret, u, expected] in vectors.map(|vector| vector.map(bytes)) {
        assert_eq!(agreed(&secret, &u), Some(expected));
    }
}

#[test]
fn thousand_iterations_of_rfc_7748_section_5_2() {
    for backend in Backend::available() {
        let nine = with_low_byte(9, 0, 0);
        let results: Vec<(Bytes, Bytes)> =
            std::iter::successors(Some((nine, nine)), |(k, u)| Some((agree(backend, k, u)?, *k)))
                .take(1001)
                .collect();
        let first = "422c8e7a6227d7bca1350b3e2bb7279f7897b87bb6854b783c60e80311ae3079";
        let last = "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51";
        assert_eq!([results[1].0, results[1000].0], [first, last].map(bytes));
    }
}

#[test]
fn exchange_of_rfc_7748_section_6_1() {
    let alice = bytes("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
    let to_bob = bytes("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
    let bob = bytes("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb");
    let to_alice = bytes("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
    let shared = bytes("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");
    for backend in Backend::available() {
        assert_eq!([public(backend, &alice), public(backend, &bob)], [to_bob, to_alice]);
    }
    assert_eq!([agreed(&alice, &to_alice), agreed(&bob, &to_bob)], [Some(shared); 2]);
}

#[test]
fn honest_exchanges_match_aws_lc_and_dalek() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let secret = rng.random();
        let peer = x25519_dalek::x25519(rng.random(), x25519_dalek::X25519_BASEPOINT_BYTES);
        assert_eq!(agreed(&secret, &peer), Some(x25519_dalek::x25519(secret, peer)));
    }
}

#[test]
fn twist_points_match_aws_lc() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..200 {
        let mut candidates = std::iter::repeat_with(|| MontgomeryPoint(rng.random()));
        let on_twist = candidates.find(|point| point.to_edwards(0).is_none()).unwrap();
        assert!(agreed(&rng.random(), &on_twist.0).is_some());
    }
}

#[test]
fn torsion_component_does_not_change_the_secret() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for torsion in EIGHT_TORSION.iter().cycle().take(64) {
        let secret = rng.random();
        let point = EdwardsPoint::mul_base(&Scalar::from_bytes_mod_order(rng.random()));
        let clean = agreed(&secret, &point.to_montgomery().0).unwrap();
        assert_eq!(agreed(&secret, &(point + torsion).to_montgomery().0), Some(clean));
    }
}

#[test]
fn low_order_point_is_refused_in_every_encoding() {
    // The point at u = p - 1 has order 4 on the twist. The values p and p + 1 reduce to 0 and 1.
    let around_p = [0xec, 0xed, 0xee].map(|low| with_low_byte(low, 0xff, 0x7f));
    let on_curve = EIGHT_TORSION.map(|point| point.to_montgomery().0);
    for mut u in on_curve.into_iter().chain(around_p) {
        assert_eq!(agreed(&[0x5a; 32], &u), None);
        u[31] |= 0x80;
        assert_eq!(agreed(&[0x5a; 32], &u), None);
    }
}

#[test]
fn values_around_zero_p_and_the_top_match_aws_lc() {
    for low in 0..40 {
        for high in [0x00, 0x80] {
            agreed(&[0xff; 32], &with_low_byte(low, 0, high));
            agreed(&[0x00; 32], &with_low_byte(0xff - low, 0xff, 0x7f | high));
        }
    }
}

#[test]
fn secrets_around_multiples_of_the_order_match_aws_lc() {
    let order = num_bigint::BigUint::from_bytes_le(&(-Scalar::ONE).to_bytes()) + 1u8;
    for multiple in 4..8u8 {
        for offset in (0..32u8).step_by(8) {
            let secret = (&order * multiple + offset - 16u8).to_bytes_le().try_into().unwrap();
            assert!(agreed(&secret, &with_low_byte(9, 0, 0)).is_some());
        }
    }
}

#[test]
fn static_secret_agrees_with_many_peers_as_dalek_does() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for backend in Backend::available() {
        let bytes = rng.random();
        let secret = StaticSecret::with_backend(&bytes, backend);
        for _ in 0..20 {
            let peer = public(backend, &rng.random());
            assert_eq!(agree_static(&secret, &peer), Some(x25519_dalek::x25519(bytes, peer)));
        }
        let expected = x25519_dalek::x25519(bytes, x25519_dalek::X25519_BASEPOINT_BYTES);
        assert_eq!(secret.public_key().as_bytes(), &expected);
    }
}

#[test]
fn static_secret_refuses_a_low_order_point_and_still_works() {
    let (secret, peer) = (StaticSecret::from_bytes(&[0x5a; 32]), with_low_byte(9, 0, 0));
    for point in EIGHT_TORSION {
        assert_eq!(agree_static(&secret, &point.to_montgomery().0), None);
    }
    assert_eq!(agree_static(&secret, &peer), Some(x25519_dalek::x25519([0x5a; 32], peer)));
}

#[test]
fn static_secret_gives_back_its_bytes_unclamped() {
    for bytes in [[0; 32], [0xff; 32]] {
        let secret = StaticSecret::from_bytes(&bytes);
        assert_eq!([*secret.as_bytes(), *secret.to_bytes()], [bytes; 2]);
    }
}

#[test]
fn debug_output_holds_no_secret() {
    assert_eq!(format!("{:?}", StaticSecret::from_bytes(&[7; 32])), "StaticSecret { .. }");
    let secret = EphemeralSecret::from_bytes(&[7; 32]);
    assert_eq!(format!("{secret:?}"), "EphemeralSecret { .. }");
    let peer = secret.public_key();
    assert_eq!(format!("{:?}", secret.agree(&peer).unwrap()), "SharedSecret { .. }");
}
