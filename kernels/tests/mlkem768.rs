//! Tests ML-KEM-768 on every backend against RustCrypto's `ml-kem` and aws-lc-rs.
//!
//! The tests against pqcrypto-mlkem are in the crate of the rustls provider, since only that crate
//! depends on pqcrypto-mlkem.

use aws_lc_rs::kem::{self as aws, ML_KEM_768};
use keyshare_kernels::Backend;
use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
use ml_kem::{Decapsulate, KeyExport};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shake::{ExtendableOutput, Shake128, Update, XofReader};

const Q: u16 = 3329;

fn reference_key(seed: &[u8; 64]) -> ml_kem::DecapsulationKey768 {
    ml_kem::DecapsulationKey768::from_seed((*seed).into())
}

/// Checks that every backend encapsulates as RustCrypto does, and returns the ciphertext.
fn encapsulated(key: &[u8; 1184], random: &[u8; 32]) -> [u8; 1088] {
    let reference = ml_kem::EncapsulationKey768::new(key.into()).unwrap();
    let (expected, expected_secret) = reference.encapsulate_deterministic(random.into());
    for backend in Backend::available() {
        let (ciphertext, secret) =
            EncapsulationKey::with_backend(key, backend).unwrap().encapsulate(random);
        assert_eq!(ciphertext[..], expected[..], "{backend:?}");
        assert_eq!(secret.as_bytes()[..], expected_secret[..], "{backend:?}");
    }
    expected.into()
}

/// Checks that every backend derives the same public key from `seed` as RustCrypto does, and
/// decapsulates each ciphertext to the same secret.
fn assert_decapsulates_alike(seed: &[u8; 64], ciphertexts: &[[u8; 1088]]) {
    let reference = reference_key(seed);
    let expected =
        Vec::from_iter(ciphertexts.iter().map(|bytes| reference.decapsulate(bytes.into())));
    for backend in Backend::available() {
        let key = DecapsulationKey::with_backend(seed, backend);
        assert_eq!(key.encapsulation_key()[..], reference.encapsulation_key().to_bytes()[..]);
        for (number, (ciphertext, secret)) in ciphertexts.iter().zip(&expected).enumerate() {
            let ours = key.decapsulate(ciphertext);
            assert_eq!(ours.as_bytes()[..], secret[..], "{backend:?}, ciphertext {number}");
        }
    }
}

fn assert_exchanges_alike(seed: &[u8; 64], random: &[u8; 32]) {
    let key = *DecapsulationKey::from_seed(seed).encapsulation_key();
    assert_decapsulates_alike(seed, &[encapsulated(&key, random)]);
}

/// Encodes a public key from a matrix seed and 768 coefficients, which need not be below q.
fn key_of(mut coefficient: impl FnMut(usize) -> u16, matrix_seed: [u8; 32]) -> [u8; 1184] {
    let pairs = (0..384).flat_map(|pair| {
        let both = u32::from(coefficient(2 * pair)) | u32::from(coefficient(2 * pair + 1)) << 12;
        both.to_le_bytes().into_iter().take(3)
    });
    Vec::from_iter(pairs.chain(matrix_seed)).try_into().unwrap()
}

/// Counts the entries of the key's matrix that need more than three blocks of SHAKE128.
fn entries_that_need_a_fourth_block(key: &[u8; 1184]) -> usize {
    let is_short = |position: &[u8; 2]| {
        let (mut shake, mut stream) = (Shake128::default(), [0; 3 * 168]);
        shake.update(&key[1152..]);
        shake.update(position);
        shake.finalize_xof().read(&mut stream);
        let candidates = stream.as_chunks().0.iter().flat_map(|&[low, middle, high]| {
            let both = u32::from_le_bytes([low, middle, high, 0]);
            [both & 0xfff, both >> 12]
        });
        candidates.filter(|&candidate| candidate < Q.into()).count() < 256
    };
    (0..9).map(|i| [i % 3, i / 3]).filter(is_short).count()
}

#[test]
fn random_exchanges_agree_with_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..40 {
        assert_exchanges_alike(&rng.random(), &rng.random());
    }
    for byte in [0, 0xff] {
        assert_exchanges_alike(&[byte; 64], &[byte; 32]);
    }
}

#[test]
fn keys_whose_matrix_needs_a_fourth_block_agree_with_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let seeds = std::iter::repeat_with(|| rng.random()).filter(|seed| {
        entries_that_need_a_fourth_block(DecapsulationKey::from_seed(seed).encapsulation_key()) > 0
    });
    for seed in seeds.take(20) {
        assert_exchanges_alike(&seed, &[7; 32]);
    }
}

#[test]
fn keys_with_coefficients_at_the_ends_of_their_range_agree_with_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for value in [0, 1, Q / 2, Q / 2 + 1, Q - 1] {
        encapsulated(&key_of(|_| value, rng.random()), &rng.random());
    }
    for _ in 0..10 {
        let (matrix_seed, random) = (rng.random(), rng.random());
        encapsulated(&key_of(|_| if rng.random() { 0 } else { Q - 1 }, matrix_seed), &random);
    }
}

#[test]
fn flipped_bit_in_any_byte_of_a_ciphertext_gives_the_secret_of_implicit_rejection() {
    let (seed, key) = ([4; 64], DecapsulationKey::from_seed(&[4; 64]));
    let honest = encapsulated(key.encapsulation_key(), &[5; 32]);
    let flipped = Vec::from_iter((0..honest.len()).map(|at| {
        let mut ciphertext = honest;
        ciphertext[at] ^= 1 << (at % 8);
        assert_ne!(key.decapsulate(&ciphertext).as_bytes(), key.decapsulate(&honest).as_bytes());
        ciphertext
    }));
    assert_decapsulates_alike(&seed, &flipped);
}

#[test]
fn ciphertexts_that_nobody_encapsulated_agree_with_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let mut ciphertexts = vec![[0; 1088], [0xff; 1088], [0x55; 1088]];
    ciphertexts.extend((0..20).map(|_| rng.random::<[u8; 1088]>()));
    assert_decapsulates_alike(&rng.random(), &ciphertexts);
}

#[test]
fn key_with_any_one_coefficient_of_q_or_more_is_refused() {
    for at in 0..768 {
        for wrong in [Q, 4095] {
            let key = key_of(|i| if i == at { wrong } else { Q - 1 }, [0; 32]);
            assert!(ml_kem::EncapsulationKey768::new(&key.into()).is_err());
            for backend in Backend::available() {
                assert!(EncapsulationKey::with_backend(&key, backend).is_err(), "{backend:?} {at}");
            }
        }
    }
}

#[test]
fn aws_lc_rs_gets_the_same_secret_on_either_side() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    for backend in Backend::available() {
        let ours = DecapsulationKey::with_backend(&rng.random(), backend);
        let theirs = aws::EncapsulationKey::new(&ML_KEM_768, ours.encapsulation_key()).unwrap();
        let (ciphertext, secret) = theirs.encapsulate().unwrap();
        let decapsulated = ours.decapsulate(ciphertext.as_ref().try_into().unwrap());
        assert_eq!(decapsulated.as_bytes(), secret.as_ref(), "{backend:?}");

        let theirs = aws::DecapsulationKey::generate(&ML_KEM_768).unwrap();
        let key = theirs.encapsulation_key().unwrap().key_bytes().unwrap();
        let ours = EncapsulationKey::with_backend(key.as_ref().try_into().unwrap(), backend);
        let (ciphertext, secret) = ours.unwrap().encapsulate(&rng.random());
        let decapsulated = theirs.decapsulate(ciphertext[..].into()).unwrap();
        assert_eq!(decapsulated.as_ref(), secret.as_bytes(), "{backend:?}");
    }
}

#[test]
fn decapsulation_key_is_under_16_kib() {
    assert!(size_of::<DecapsulationKey>() < 16 * 1024);
}

#[test]
fn no_secret_is_printed() {
    let key = DecapsulationKey::from_seed(&[9; 64]);
    let printed = format!("{key:?} {:?}", key.decapsulate(&[0; 1088]));
    assert_eq!(printed, "DecapsulationKey { .. } SharedSecret { .. }");
}
