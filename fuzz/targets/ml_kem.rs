//! Fuzzes Keyshare's ML-KEM-768 against RustCrypto's `ml-kem`. On every backend, the two must
//! produce the same keys, ciphertexts and secrets, and reject the same public keys.

#![no_main]

#[allow(dead_code, reason = "the edges of a field element are for the other targets")]
mod input;

use input::Input;
use keyshare_kernels::Backend;
use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
use ml_kem::{Decapsulate, DecapsulationKey768, EncapsulationKey768, KeyExport};

const Q: u16 = 3329;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input(bytes);
    [exchange, edited_key, crafted_key][input.below(3)](input);
});

/// Checks a whole key exchange, in which the fuzzer may corrupt the ciphertext in transit.
fn exchange(input: &mut Input) {
    let (seed, random) = (input.bytes(), input.bytes());
    let peer = DecapsulationKey768::from_seed(seed.into());
    let public = peer.encapsulation_key().to_bytes().into();
    let (honest, sent) = encapsulate(&public, &random).expect("an honest key is valid");
    let ciphertext = Input(&input.corrupt(&honest)).bytes();
    let expected: [u8; 32] = peer.decapsulate(&ciphertext.into()).into();
    assert_eq!(expected == sent, ciphertext == honest);

    for backend in Backend::available() {
        let key = DecapsulationKey::with_backend(&seed, backend);
        assert_eq!(*key.encapsulation_key(), public, "{backend:?}");
        assert_eq!(*key.decapsulate(&ciphertext).as_bytes(), expected, "{backend:?}");
    }
}

fn edited_key(input: &mut Input) {
    let (key, random) = (DecapsulationKey::from_seed(&input.bytes()), input.bytes());
    encapsulate(&Input(&input.corrupt(key.encapsulation_key())).bytes(), &random);
}

/// Encapsulates to a key whose coefficients are near 0, q/2 or q, except for one coefficient that
/// may have any 12-bit value. The key must be accepted exactly when that value is below q.
fn crafted_key(input: &mut Input) {
    let (random, matrix_seed) = (input.bytes(), input.bytes::<32>());
    let (position, value) = (input.below(768), input.below(1 << 12) as u16);
    let edges = [0, 1, Q / 2, Q / 2 + 1, Q - 2, Q - 1];
    let offset = input.below(edges.len());
    let mut coefficients =
        input.bytes::<768>().map(|byte| edges[(offset + usize::from(byte)) % edges.len()]);
    coefficients[position] = value;

    let packed = coefficients.as_chunks().0.iter().flat_map(|&[low, high]| {
        (u32::from(low) | u32::from(high) << 12).to_le_bytes().into_iter().take(3)
    });
    let key = Vec::from_iter(packed.chain(matrix_seed)).try_into().unwrap();
    assert_eq!(encapsulate(&key, &random).is_some(), value < Q);
}

/// Encapsulates with RustCrypto and on every backend, and asserts that all agree. Returns the
/// ciphertext and the secret, or `None` if all reject the key.
fn encapsulate(key: &[u8; 1184], random: &[u8; 32]) -> Option<([u8; 1088], [u8; 32])> {
    let expected = EncapsulationKey768::new(key.into()).ok().map(|key| {
        let (ciphertext, secret) = key.encapsulate_deterministic(random.into());
        (ciphertext.into(), secret.into())
    });
    for backend in Backend::available() {
        let ours = EncapsulationKey::with_backend(key, backend).ok().map(|key| {
            let (ciphertext, secret) = key.encapsulate(random);
            (ciphertext, *secret.as_bytes())
        });
        assert_eq!(ours, expected, "{backend:?}");
    }
    expected
}
