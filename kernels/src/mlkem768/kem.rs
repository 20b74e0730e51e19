//! Key generation, encapsulation and decapsulation (FIPS 203, algorithms 16 to 18).
//!
//! ML-KEM wraps the encryption scheme of `pke` in a Fujisaki-Okamoto transform. Encapsulation picks
//! a random message m, derives (K, r) = G(m, H(ek)), and encrypts m with r as the seed of its
//! noise. Decapsulation decrypts m, derives K and r in the same way, and encrypts again. If that
//! gives the same ciphertext c, the secret is K. Otherwise it is J(z, c), where z is a secret seed
//! in the key. This implicit rejection hides from an attacker whether a ciphertext was valid.
//!
//! G is SHA3-512, H is SHA3-256, J is SHAKE256, and ek is the encapsulation key. Hashing is most of
//! the work, so independent hashes share four-way Keccak permutations:
//!
//! | Operation | Nine shared permutations compute | Other permutations |
//! |---|---|---|
//! | Key generation | the matrix, and six noise polynomials | one for G |
//! | Encapsulation | the matrix, and H(ek) | one for G, two for seven noise polynomials |
//! | Decapsulation | H(ek) and J(z, c) | one for G, two for seven noise polynomials |

use subtle::{ConditionallySelectable, ConstantTimeEq};

use super::{DecapsulationKey, EncapsulationKey, pke};
use crate::backend::Lattice;
use crate::declassify::declassify_seed;
use crate::lattice::{Canonical, Hash, Sponges, expand_matrix};

/// How many Keccak blocks it takes to absorb the input of either of FIPS 203's hashes H(ek) and
/// J(z, c). Here ek is the encapsulation key, z the rejection seed, and c a ciphertext.
const LONG_HASH_BLOCKS: usize = 9;

/// Derives `key` from `seed`, which holds the seeds d and z (ML-KEM.KeyGen_internal, algorithm 16).
pub(super) fn generate(lattice: impl Lattice, key: &mut DecapsulationKey, seed: &[u8; 64]) {
    const DIMENSION: u8 = 3;
    let (halves, _) = seed.as_chunks();
    key.rejection_seed = halves[1];
    let mut sponges = Sponges::ZERO;
    sponges.start(0, Hash::SHA3_512, &halves[0], &[DIMENSION]);
    let [mut matrix_seed, noise_seed] = finish_g(lattice, &mut sponges);
    declassify_seed(&mut matrix_seed);
    pke::generate(lattice, key, &matrix_seed, &noise_seed);
}

/// Writes the ciphertext for the random `message`, and returns the shared secret
/// (ML-KEM.Encaps_internal, algorithm 17).
pub(super) fn encapsulate(
    lattice: impl Lattice,
    key: &EncapsulationKey,
    message: &[u8; 32],
    ciphertext: &mut [u8; 1088],
) -> [u8; 32] {
    let (mut matrix, mut key_hash) = ([[Canonical::ZERO; 3]; 3], [0; 32]);
    expand_matrix(lattice, &mut matrix, key.matrix_seed(), |sponges, done| match done {
        LONG_HASH_BLOCKS => sponges.squeeze(3, &mut key_hash),
        block => sponges.absorb(3, Hash::SHA3_256, [&[], &key.bytes], block),
    });
    let [secret, noise_seed] = derive(lattice, message, &key_hash);
    pke::encrypt(lattice, (&matrix, key), message, &noise_seed, ciphertext);
    secret
}

/// Returns the shared secret of a valid ciphertext, and the implicit rejection secret J(z, c) of
/// any other ciphertext (ML-KEM.Decaps_internal, algorithm 18).
pub(super) fn decapsulate(
    lattice: impl Lattice,
    key: &DecapsulationKey,
    ciphertext: &[u8; 1088],
) -> [u8; 32] {
    let (mut sponges, mut key_hash, mut rejection) = (Sponges::ZERO, [0; 32], [0; 32]);
    for block in 0..LONG_HASH_BLOCKS {
        sponges.absorb(0, Hash::SHA3_256, [&[], &key.public.bytes], block);
        sponges.absorb(1, Hash::SHAKE256, [&key.rejection_seed, ciphertext], block);
        lattice.permute(&mut sponges, 2);
    }
    sponges.squeeze(0, &mut key_hash);
    sponges.squeeze(1, &mut rejection);

    let message = pke::decrypt(lattice, &key.secret, ciphertext);
    let [secret, noise_seed] = derive(lattice, &message, &key_hash);
    let mut reencrypted = [0; 1088];
    pke::encrypt(lattice, (&key.matrix, &key.public), &message, &noise_seed, &mut reencrypted);

    // Whether the two ciphertexts match must stay secret, so every word is compared and the result
    // is selected without a branch.
    let words = reencrypted.as_chunks().0.iter().zip(ciphertext.as_chunks().0);
    let difference =
        words.fold(0, |bits, (a, b)| bits | u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b));
    let is_valid = difference.ct_eq(&0);
    core::array::from_fn(|i| u8::conditional_select(&rejection[i], &secret[i], is_valid))
}

/// Returns the two halves of G(`message`, `key_hash`): the shared secret, and the seed of the
/// noise.
fn derive(lattice: impl Lattice, message: &[u8; 32], key_hash: &[u8; 32]) -> [[u8; 32]; 2] {
    let mut sponges = Sponges::ZERO;
    sponges.absorb(0, Hash::SHA3_512, [message, key_hash], 0);
    finish_g(lattice, &mut sponges)
}

/// Finishes the hash G, whose padded input is already in the first sponge, and returns the two
/// halves of its output.
fn finish_g(lattice: impl Lattice, sponges: &mut Sponges) -> [[u8; 32]; 2] {
    let mut halves = [[0; 32]; 2];
    lattice.permute(sponges, 1);
    sponges.squeeze(0, halves.as_flattened_mut());
    halves
}
