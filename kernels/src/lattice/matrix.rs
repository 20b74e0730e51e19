//! Expands ML-KEM's public matrix from its seed ρ, by rejection sampling (FIPS 203, algorithm 7).
//!
//! The entry in row i and column j comes from the output of SHAKE128(ρ, j, i), which is cut into
//! 12-bit candidates. The first 256 candidates that are below q are the entry's coefficients in the
//! NTT domain. A candidate is accepted with probability 3329 / 4096, so three blocks nearly always
//! suffice. The three entries of a row are hashed side by side, in three of the four vector lanes.

use super::{Canonical, Hash, Q, Sponges};
use crate::backend::Lattice;

/// The public 3 × 3 matrix A of ML-KEM-768, in the NTT domain, indexed by row and then by column.
pub(crate) type Matrix = [[Canonical; 3]; 3];

const RATE: usize = Hash::SHAKE128.rate;
/// How many blocks of SHAKE128 are squeezed in advance for each matrix entry. Three blocks hold 336
/// candidates, which are enough for all but about one entry in 120.
const BLOCKS: usize = 3;

/// The first three blocks of SHAKE128 output for one matrix entry, followed by 8 bytes of padding
/// that vector code may read.
#[repr(C, align(32))]
pub(crate) struct Stream(pub(crate) [u8; BLOCKS * RATE + 8]);

/// The output buffer of rejection sampling, with room for every 12-bit candidate in a `Stream`.
#[repr(C, align(32))]
pub(crate) struct Candidates(pub(crate) [i16; BLOCKS * RATE * 2 / 3]);

/// Fills `matrix` from `seed`, using nine four-way Keccak permutations.
///
/// The matrix occupies only three of the four sponges, so the caller can compute another hash in
/// the fourth for free. The callback `fourth_lane` is called before the first permutation and after
/// each one, with the number of permutations done so far.
#[inline]
pub(crate) fn expand_matrix(
    lattice: impl Lattice,
    matrix: &mut Matrix,
    seed: &[u8; 32],
    mut fourth_lane: impl FnMut(&mut Sponges, usize),
) {
    let (mut sponges, mut streams) = (Sponges::ZERO, [const { Stream([0; _]) }; 3]);
    fourth_lane(&mut sponges, 0);
    for (i, row) in matrix.iter_mut().enumerate() {
        (0..3).for_each(|j| sponges.start(j, Hash::SHAKE128, seed, &[j as u8, i as u8]));
        for block in 0..BLOCKS {
            lattice.permute(&mut sponges, 4);
            for (j, stream) in streams.iter_mut().enumerate() {
                sponges.squeeze(j, &mut stream.0[block * RATE..][..RATE]);
            }
            fourth_lane(&mut sponges, BLOCKS * i + block + 1);
        }
        for (j, (entry, stream)) in row.iter_mut().zip(&streams).enumerate() {
            public_entry_vartime(
                lattice,
                entry,
                stream,
                seed,
                u16::from_le_bytes([j as u8, i as u8]),
            );
        }
    }
}

/// Samples one matrix entry from `stream`, in variable time. `position` holds the entry's column in
/// its low byte and its row in its high byte.
///
/// The constant-time checks find this function by its symbol name, and require that all its
/// arguments are public. It therefore cannot take the caller's four Keccak states, since the fourth
/// may hold a secret. If `stream` runs out, this function restarts SHAKE128 from `seed` to get
/// more.
#[inline(never)]
fn public_entry_vartime(
    lattice: impl Lattice,
    entry: &mut Canonical,
    stream: &Stream,
    seed: &[u8; 32],
    position: u16,
) {
    let mut restarted = None;
    sample_entry_vartime(lattice, entry, stream, |block| {
        let sponges = restarted.get_or_insert_with(|| {
            let mut sponges = Sponges::ZERO;
            sponges.start(0, Hash::SHAKE128, seed, &position.to_le_bytes());
            (0..BLOCKS).for_each(|_| lattice.permute(&mut sponges, 1));
            sponges
        });
        lattice.permute(sponges, 1);
        sponges.squeeze(0, block);
    });
}

/// Fills `entry` with the first 256 candidates below q. The candidates come from `stream`, and then
/// from as many calls of `next_block` as are needed.
#[inline]
pub(crate) fn sample_entry_vartime(
    lattice: impl Lattice,
    entry: &mut Canonical,
    stream: &Stream,
    mut next_block: impl FnMut(&mut [u8; RATE]),
) {
    let mut accepted = Candidates([0; _]);
    let mut count = lattice.accept_vartime(&mut accepted, stream);
    while count < 256 {
        let mut block = [0; RATE];
        next_block(&mut block);
        for &[low, middle, high] in block.as_chunks().0 {
            let both = u32::from_le_bytes([low, middle, high, 0]);
            for candidate in [both & 0xfff, both >> 12].map(|bits| bits as i16) {
                if candidate < Q && count < 256 {
                    (accepted.0[count], count) = (candidate, count + 1);
                }
            }
        }
    }
    entry.0.0.copy_from_slice(&accepted.0[..256]);
}
