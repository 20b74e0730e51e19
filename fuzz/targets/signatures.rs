//! Fuzzes Ed25519. Keyshare must accept exactly the signatures and private key files that aws-lc-rs
//! accepts.

#![no_main]

mod input;

use aws_lc_rs::digest::{SHA512, digest};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::edwards::CompressedEdwardsY;
use curve25519_dalek::{EdwardsPoint, Scalar};
use input::Input;
use keyshare_kernels::Backend;
use keyshare_kernels::ed25519::VerifyingKey;
use keyshare_provider::provider_with_backend;
use rustls::SignatureScheme;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input(bytes);
    let backends = Vec::from_iter(Backend::available());
    let backend = backends[input.below(backends.len())];
    let checks = [key_file, corrupted_key, crafted_key, corrupted_signature, crafted_signature];
    checks[input.below(checks.len())](input, backend);
});

fn key_file(input: &mut Input, backend: Backend) {
    load(input.0, backend);
}

fn corrupted_key(input: &mut Input, backend: Backend) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&input.bytes::<32>()).unwrap();
    let document = if input.below(2) == 0 { pair.to_pkcs8v1() } else { pair.to_pkcs8() };
    load(&input.corrupt(document.unwrap().as_ref()), backend);
}

/// Builds and loads a PKCS#8 key that has correct DER lengths, and the optional fields of RFC 5958
/// in any order.
fn crafted_key(input: &mut Input, backend: Backend) {
    let field = |tag: u8, body: &[u8]| match u8::try_from(body.len()).unwrap() {
        length @ ..0x80 => [&[tag, length], body].concat(),
        length => [&[tag, 0x81, length], body].concat(),
    };
    let seed = [7; 32];
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap();
    let algorithm = &[6, 3, 43, 101, 112, 5, 0][..[5, 7][input.below(2)]];
    let version = field(2, &[input.below(3) as u8]);
    let mut body = [version, field(0x30, algorithm), field(4, &field(4, &seed))].concat();
    for _ in 0..input.below(4) {
        let mut public = [&[0], pair.public_key().as_ref()].concat();
        public[input.below(33)] ^= input.below(2) as u8;
        body.extend(match input.below(4) {
            0 => field(0x81, &public),
            // ring encoded the public key this way up to version 0.16.
            1 => field(0xa1, &field(3, &public)),
            2 => field(0xa0, &input.bytes::<16>()[..input.below(17)]),
            _ => field(input.bytes::<1>()[0], &input.bytes::<16>()[..input.below(17)]),
        });
    }
    load(&field(0x30, &body), backend);
}

/// Asserts that both providers reject `der`, or that both load the same key from it. Ed25519 is
/// deterministic, so their signatures must match too.
fn load(der: &[u8], backend: Backend) {
    let outcome = |provider: CryptoProvider| {
        let key = PrivatePkcs8KeyDer::from(der.to_vec()).into();
        let key = provider.key_provider.load_private_key(key).ok()?;
        let signer = key.choose_scheme(&[SignatureScheme::ED25519]);
        let signature = signer.map(|signer| signer.sign(der).unwrap());
        Some((key.algorithm(), key.public_key().map(|key| key.to_vec()), signature))
    };
    let theirs = outcome(rustls::crypto::aws_lc_rs::default_provider());
    assert_eq!(outcome(provider_with_backend(backend)), theirs, "{der:02x?}");
}

fn corrupted_signature(input: &mut Input, backend: Backend) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&input.bytes::<32>()).unwrap();
    let message = vec![7; input.below(300)];
    let honest = [pair.public_key().as_ref(), &message, pair.sign(&message).as_ref()].concat();
    let corrupted = input.corrupt(&honest);
    let (key, rest) = corrupted.split_at(corrupted.len().min(32));
    let (message, signature) = rest.split_at(rest.len().min(message.len()));
    assert!(verify(key, message, signature, backend) || corrupted != honest);
}

/// Builds and checks a signature that satisfies the verification equation up to a point of small
/// order. About one in eight of these signatures is valid.
fn crafted_signature(input: &mut Input, backend: Backend) {
    let overflow = input.below(8) == 7;
    let [(a, key), (nonce, r)] = [point(input), point(input)];
    let hash = digest(&SHA512, &[&r, &key, input.0].concat());
    let k = Scalar::from_bytes_mod_order_wide(hash.as_ref().try_into().unwrap());
    let mut s = (nonce + k * a).to_bytes();
    if overflow {
        // Adding the group order L makes S non-canonical. The sum is computed as S + (L - 1) + 1.
        let mut carry = 1;
        for (byte, addend) in s.iter_mut().zip((-Scalar::ONE).to_bytes()) {
            carry += u16::from(*byte) + u16::from(addend);
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    verify(&key, input.0, &[r, s].concat(), backend);
}

/// Picks a curve point, and returns the discrete logarithm of its prime-order component and the
/// point's encoding. An edge-case encoding, which may be invalid, comes with a logarithm of zero.
fn point(input: &mut Input) -> (Scalar, [u8; 32]) {
    let logarithm = match input.below(3) {
        0 => return (Scalar::ZERO, input.edge()),
        1 => Scalar::ZERO,
        _ => Scalar::from_bytes_mod_order(input.bytes()),
    };
    (logarithm, (EdwardsPoint::mul_base(&logarithm) + EIGHT_TORSION[input.below(8)]).compress().0)
}

fn verify(key: &[u8], message: &[u8], signature: &[u8], backend: Backend) -> bool {
    let mapping = provider_with_backend(backend).signature_verification_algorithms.mapping;
    let ours = mapping.iter().find(|entry| entry.0 == SignatureScheme::ED25519).unwrap().1[0];
    let valid = UnparsedPublicKey::new(&ED25519, key).verify(message, signature).is_ok();
    assert_eq!(ours.verify_signature(key, message, signature).is_ok(), valid);

    if valid {
        let small = [key, &signature[..32]].iter().any(|bytes| {
            CompressedEdwardsY::from_slice(bytes).unwrap().decompress().unwrap().is_small_order()
        });
        let key = VerifyingKey::with_backend(key.try_into().unwrap(), backend).unwrap();
        assert_eq!(key.verify_strict(message, signature.try_into().unwrap()).is_err(), small);
    }
    valid
}
