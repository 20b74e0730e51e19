//! K-PKE, the encryption scheme inside ML-KEM (FIPS 203, algorithms 13 to 15), in that standard's
//! notation.
//!
//! A is a public matrix of polynomials, and s, e, y, e1 and e2 are secret noise with small
//! coefficients. The message m becomes a polynomial μ whose coefficients are 0 or about q / 2.
//!
//! ```text
//! public key    t = A s + e
//! ciphertext    u = Aᵀ y + e1,    v = tᵀ y + e2 + μ
//! decryption    v - sᵀ u = μ + (eᵀ y + e2 - sᵀ e1)
//! ```
//!
//! The term in brackets is small, as is the error from compressing u and v. So rounding each
//! coefficient to 0 or q / 2 recovers m, except with negligible probability.

use super::{DecapsulationKey, EncapsulationKey};
use crate::backend::Lattice;
use crate::lattice::{Canonical, Encoding, Factor, Hash, Matrix, Poly, Q, Sponges, expand_matrix};

/// The size in bytes of one polynomial of a public key, at 12 bits for each coefficient.
const KEY_BYTES: usize = 384;
/// The size in bytes of one polynomial of a ciphertext's vector u, at 10 bits for each coefficient.
const U_BYTES: usize = 320;
/// How many bytes of SHAKE256 output one noise polynomial takes, at 4 bits for each coefficient.
const NOISE_BYTES: usize = 128;

/// Expands the matrix A, samples s and e, and stores A, s and the public key t = A s + e in `key`
/// (K-PKE.KeyGen, algorithm 13).
pub(super) fn generate(
    lattice: impl Lattice,
    key: &mut DecapsulationKey,
    matrix_seed: &[u8; 32],
    noise_seed: &[u8; 32],
) {
    let (mut noise, mut bytes) = ([Poly::ZERO; 6], Encoding::ZERO);
    // Each of the first six permutations also yields one noise polynomial, in the spare lane.
    expand_matrix(lattice, &mut key.matrix, matrix_seed, |sponges, done| {
        if let Some(finished) = done.checked_sub(1).and_then(|number| noise.get_mut(number)) {
            sponges.squeeze(3, &mut bytes.0[..NOISE_BYTES]);
            lattice.noise(finished, &bytes);
        }
        if done < noise.len() {
            sponges.start(3, Hash::SHAKE256, noise_seed, &[done as u8]);
        }
    });
    let (s, e) = noise.split_at(3);
    transform_to_factors(lattice, &mut key.secret, s);

    let (mut product, mut transformed, mut sum) = (Poly::ZERO, Poly::ZERO, Poly::<9>::ZERO);
    let (encoded, seed) = key.public.bytes.as_chunks_mut::<KEY_BYTES>();
    for (i, t) in key.public.vector.iter_mut().enumerate() {
        lattice.dot(&mut product, key.matrix[i].each_ref(), &key.secret);
        lattice.ntt(&mut transformed, &e[i]);
        sum.set_sum(&product, &transformed);
        lattice.reduce(t, &sum);
        lattice.encode(&mut bytes, t);
        encoded[i].copy_from_slice(&bytes.0[..KEY_BYTES]);
    }
    seed.copy_from_slice(matrix_seed);
}

/// Decodes `key.bytes` into `key.vector`, and returns whether every coefficient was below q.
pub(super) fn decode_key_vartime(lattice: impl Lattice, key: &mut EncapsulationKey) -> bool {
    let (mut bytes, mut numbers) = (Encoding::ZERO, Poly::ZERO);
    key.vector.iter_mut().zip(key.bytes.as_chunks::<KEY_BYTES>().0).all(|(t, encoded)| {
        lattice.decode(&mut numbers, bytes.set(encoded));
        lattice.reduce(t, &numbers);
        numbers.0.iter().fold(0, |largest, &number| largest.max(number)) < Q
    })
}

/// Encrypts `message` to `key`, whose expanded matrix is `matrix` (K-PKE.Encrypt, algorithm 14).
/// The ciphertext is u = Aᵀ y + e1 and v = tᵀ y + e2 + the message scaled by q / 2, both
/// compressed.
pub(super) fn encrypt(
    lattice: impl Lattice,
    (matrix, key): (&Matrix, &EncapsulationKey),
    message: &[u8; 32],
    noise_seed: &[u8; 32],
    ciphertext: &mut [u8; 1088],
) {
    // The seven noise polynomials are y, e1 and e2, and one permutation yields up to four of them.
    let (mut noise, mut bytes) = ([Poly::ZERO; 7], Encoding::ZERO);
    for (first, group) in (0..).step_by(4).zip(noise.chunks_mut(4)) {
        let mut sponges = Sponges::ZERO;
        for lane in 0..group.len() {
            sponges.start(lane, Hash::SHAKE256, noise_seed, &[first + lane as u8]);
        }
        lattice.permute(&mut sponges, group.len());
        for (lane, poly) in group.iter_mut().enumerate() {
            sponges.squeeze(lane, &mut bytes.0[..NOISE_BYTES]);
            lattice.noise(poly, &bytes);
        }
    }
    let (mut y, errors) = ([Factor::ZERO; 3], &noise[3..]);
    transform_to_factors(lattice, &mut y, &noise[..3]);

    let (mut product, mut plain, mut noisy) = (Poly::ZERO, Poly::ZERO, Poly::<5>::ZERO);
    // This sets `out` to the dot product of `left` and y, out of the NTT domain, plus `error`.
    let mut multiply_and_add = |out: &mut Poly<5>, left, error| {
        lattice.dot(&mut product, left, &y);
        lattice.inverse_ntt(&mut plain, &product);
        out.set_sum(&plain, error);
    };
    let mut reduced = Canonical::ZERO;
    let (u, v) = ciphertext.as_chunks_mut::<U_BYTES>();
    for (i, u) in u.iter_mut().enumerate() {
        multiply_and_add(&mut noisy, matrix.each_ref().map(|row| &row[i]), &errors[i]);
        lattice.reduce(&mut reduced, &noisy);
        lattice.compress::<10>(&mut bytes, &reduced);
        u.copy_from_slice(&bytes.0[..U_BYTES]);
    }

    multiply_and_add(&mut noisy, key.vector.each_ref(), &errors[3]);
    lattice.decompress::<1>(&mut reduced, bytes.set(message));
    let mut with_message = Poly::<6>::ZERO;
    with_message.set_sum(&noisy, &reduced);
    lattice.reduce(&mut reduced, &with_message);
    lattice.compress::<4>(&mut bytes, &reduced);
    v.copy_from_slice(&bytes.0[..v.len()]);
}

/// Recovers the message from the ciphertext (u, v), by rounding each coefficient of v - sᵀ u to 0
/// or q / 2 (K-PKE.Decrypt, algorithm 15).
pub(super) fn decrypt(
    lattice: impl Lattice,
    secret: &[Factor; 3],
    ciphertext: &[u8; 1088],
) -> [u8; 32] {
    let (mut bytes, mut part, mut transformed) = (Encoding::ZERO, Canonical::ZERO, Poly::ZERO);
    let mut u = [Canonical::ZERO; 3];
    let (encoded_u, encoded_v) = ciphertext.as_chunks::<U_BYTES>();
    for (u, encoded) in u.iter_mut().zip(encoded_u) {
        lattice.decompress::<10>(&mut part, bytes.set(encoded));
        lattice.ntt(&mut transformed, &part);
        lattice.reduce(u, &transformed);
    }
    let (mut product, mut plain, mut w) = (Poly::ZERO, Poly::ZERO, Poly::<5>::ZERO);
    lattice.dot(&mut product, u.each_ref(), secret);
    lattice.inverse_ntt(&mut plain, &product);
    lattice.decompress::<4>(&mut part, bytes.set(encoded_v));
    w.set_difference(&part, &plain);
    lattice.reduce(&mut part, &w);
    lattice.compress::<1>(&mut bytes, &part);
    core::array::from_fn(|i| bytes.0[i])
}

/// Applies the NTT to each polynomial of `vector`, and prepares the results for `Lattice::dot`.
fn transform_to_factors(lattice: impl Lattice, factors: &mut [Factor; 3], vector: &[Poly<1>]) {
    let mut transformed = Poly::ZERO;
    for (factor, poly) in factors.iter_mut().zip(vector) {
        lattice.ntt(&mut transformed, poly);
        lattice.prepare(factor, &transformed);
    }
}
