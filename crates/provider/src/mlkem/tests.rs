//! Tests that are common to all the ML-KEM libraries. Each test runs on every library that is
//! available, and runs Keyshare's library on every backend.

use keyshare_kernels::{Backend, mlkem768};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustls::crypto::SupportedKxGroup;

use super::{
    CIPHERTEXT_LEN, COEFFICIENTS_LEN, DecapsulationKey, ENCAPSULATION_KEY_LEN, Library, MlKem,
    MlKem768, Secret,
};
use crate::INVALID_KEY_SHARE;

type PublicKey = [u8; ENCAPSULATION_KEY_LEN];
type Ciphertext = [u8; CIPHERTEXT_LEN];

fn libraries() -> Vec<Library> {
    let mut libraries = Vec::new();
    for ml_kem in MlKem::available() {
        libraries.extend(Backend::available().map(|backend| ml_kem.library(backend).unwrap()));
    }
    libraries.dedup();
    libraries
}

fn generate(library: Library, rng: &mut ChaCha8Rng) -> (Box<dyn DecapsulationKey>, PublicKey) {
    let (key, public) = library.generate(&rng.random(), &[]).unwrap();
    (key, public.try_into().unwrap())
}

fn encapsulate(library: Library, key: &PublicKey, rng: &mut ChaCha8Rng) -> (Secret, Ciphertext) {
    let (secret, ciphertext) = library.encapsulate(key, &rng.random(), &[]).unwrap();
    (secret, ciphertext.try_into().unwrap())
}

/// Derives the private key for `seed`, in the form that `library` uses.
///
/// Keyshare's library loads only seeds, and the other libraries load only the expanded keys of FIPS
/// 203. RustCrypto's `ml-kem` expands the seed for those libraries.
#[expect(deprecated, reason = "the expanded form is the only one that the other libraries read")]
fn key_of_seed(library: Library, seed: &[u8; 64]) -> Box<dyn DecapsulationKey> {
    use aws_lc_rs::kem::{self, ML_KEM_768};
    use ml_kem::ExpandedKeyEncoding;
    let expanded = ml_kem::DecapsulationKey768::from_seed((*seed).into()).to_expanded_bytes();
    match library {
        #[cfg(feature = "mlkem")]
        Library::Keyshare(_) => library.generate(seed, &[]).unwrap().0,
        #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
        Library::PqCrypto => Box::new(super::pqcrypto::SecretKeyBytes(expanded[..].into())),
        Library::AwsLc => Box::new(kem::DecapsulationKey::new(&ML_KEM_768, &expanded).unwrap()),
    }
}

/// Overwrites two adjacent coefficients of a public key. The values may exceed the modulus.
fn set_pair(key: &mut PublicKey, pair: usize, [even, odd]: [u32; 2]) {
    key[3 * pair..][..3].copy_from_slice(&(even | odd << 12).to_le_bytes()[..3]);
}

#[test]
fn each_library_opens_what_any_encapsulates() {
    let (mut rng, mut seen) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for client in libraries() {
        for _ in 0..5 {
            let (key, public) = generate(client, &mut rng);
            for server in libraries() {
                let (secret, ciphertext) = encapsulate(server, &public, &mut rng);
                assert!(key.decapsulate(&ciphertext).unwrap() == secret, "{client:?}, {server:?}");
                assert!(!seen.contains(&secret));
                seen.push(secret);
            }
        }
    }
}

#[test]
fn suffix_follows_the_key_and_the_ciphertext() {
    for library in libraries() {
        let (_, share) = library.generate(&[1; 64], b"suffix").unwrap();
        let (key, rest) = share.split_first_chunk().unwrap();
        assert_eq!(rest, b"suffix");
        let (_, share) = library.encapsulate(key, &[2; 32], b"end").unwrap();
        assert_eq!(&share[CIPHERTEXT_LEN..], b"end");
    }
}

/// A damaged ciphertext must yield a pseudorandom secret (FIPS 203, section 6.3), because an error
/// would tell the sender something about the private key.
#[test]
fn flipped_bit_in_any_byte_gives_every_library_the_same_secret_of_implicit_rejection() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let seed = rng.random();
    let ours = mlkem768::DecapsulationKey::from_seed(&seed);
    let keys = Vec::from_iter(libraries().into_iter().map(|each| (each, key_of_seed(each, &seed))));
    let stranger = key_of_seed(Library::AwsLc, &rng.random());
    let (secret, honest) = encapsulate(Library::AwsLc, ours.encapsulation_key(), &mut rng);
    assert!(keys.iter().all(|(_, key)| key.decapsulate(&honest).unwrap() == secret));

    let mut seen = vec![*secret];
    for index in 0..CIPHERTEXT_LEN {
        let mut damaged = honest;
        damaged[index] ^= 1 << (index % 8);
        let rejection = *ours.decapsulate(&damaged).as_bytes();
        for (library, key) in &keys {
            assert_eq!(*key.decapsulate(&damaged).unwrap(), rejection, "{library:?}, byte {index}");
        }
        assert_ne!(*stranger.decapsulate(&damaged).unwrap(), rejection);
        assert!(!seen.contains(&rejection));
        seen.push(rejection);
    }
}

/// Compares each library's encapsulation with Keyshare's, on public keys with extreme coefficients.
///
/// The other libraries draw their random message internally, and these keys have no known private
/// key, so the test reads the message from the ciphertext. If every coefficient pair of a
/// polynomial's NTT is (a, b), the polynomial is a + bX. With a and b at 0 or q - 1, that
/// polynomial is too small to hide the message.
#[test]
fn every_library_encapsulates_alike_to_keys_with_coefficients_at_0_and_3328() {
    const PAIRS: [[u32; 2]; 4] = [[0, 0], [0, 3328], [3328, 0], [3328, 3328]];
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for choice in 0..PAIRS.len().pow(3) {
        let mut key: PublicKey = rng.random();
        for pair in 0..384 {
            set_pair(&mut key, pair, PAIRS[choice >> (2 * (pair / 128)) & 3]);
        }
        for library in libraries() {
            let (secret, ciphertext) = encapsulate(library, &key, &mut rng);
            for backend in Backend::available() {
                let ours = mlkem768::EncapsulationKey::with_backend(&key, backend).unwrap();
                let (repeated, repeated_secret) = ours.encapsulate(&unmasked_message(&ciphertext));
                assert_eq!(repeated, ciphertext, "{library:?}, {backend:?}");
                assert_eq!(*repeated_secret.as_bytes(), *secret, "{library:?}, {backend:?}");
            }
        }
    }
}

/// Reads the message from a ciphertext whose public key was too small to hide it. The ciphertext
/// ends in 256 four-bit values, each near 8 for a message bit of 1 and near 0 for a bit of 0.
fn unmasked_message(ciphertext: &Ciphertext) -> [u8; 32] {
    let values: &[u8; 128] = ciphertext.last_chunk().unwrap();
    let bit = |at: usize| (4..12).contains(&(values[at / 2] >> (4 * (at % 2)) & 0xf));
    std::array::from_fn(|byte| (0..8).map(|at| u8::from(bit(8 * byte + at)) << at).sum())
}

#[test]
fn every_coefficient_may_be_3328_and_none_3329_or_4095() {
    for library in libraries() {
        let (_, honest) = generate(library, &mut ChaCha8Rng::seed_from_u64(4));
        let refusal = |pair, values| {
            let mut key = honest;
            set_pair(&mut key, pair, values);
            library.encapsulate(&key, &[1; 32], &[]).err()
        };
        for pair in 0..384 {
            assert_eq!(refusal(pair, [3328, 3328]), None, "{library:?}, pair {pair}");
            for wrong in [[3329, 0], [0, 3329], [4095, 3328], [3328, 4095]] {
                assert_eq!(refusal(pair, wrong), Some(INVALID_KEY_SHARE), "{library:?}, {pair}");
            }
        }
    }
}

#[test]
fn seed_after_the_coefficients_may_be_any_bytes() {
    for library in libraries() {
        let (_, mut key) = generate(library, &mut ChaCha8Rng::seed_from_u64(5));
        key[COEFFICIENTS_LEN..].fill(0xff);
        assert!(library.encapsulate(&key, &[1; 32], &[]).is_ok());
    }
}

/// Testing one library is enough, since the group checks a share's length before any library runs.
#[test]
fn every_wrong_length_stops_at_the_group() {
    for length in 0..=ENCAPSULATION_KEY_LEN + 64 {
        let share = vec![0; length];
        let as_server = MlKem768(None).start_and_complete(&share).err();
        assert_eq!(as_server, (length != ENCAPSULATION_KEY_LEN).then_some(INVALID_KEY_SHARE));
        let as_client = MlKem768(None).start().unwrap().complete(&share).err();
        assert_eq!(as_client, (length != CIPHERTEXT_LEN).then_some(INVALID_KEY_SHARE));
    }
}
