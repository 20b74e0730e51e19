//! The permutation Keccak-f\[1600\] (FIPS 202, section 3), in portable Rust. The state's 64-bit
//! word at column x and row y has the index x + 5 y.

use crate::lattice::ROUND_CONSTANTS;

/// The steps ρ and π as a table. Element i holds the index of the word that moves to position i,
/// and the number of bits by which that word is rotated left.
const SOURCES: [(usize, u32); 25] = {
    let (mut sources, mut x, mut y, mut step) = ([(0, 0); 25], 1, 0, 1);
    while step < 25 {
        let next_y = (2 * x + 3 * y) % 5;
        sources[y + 5 * next_y] = (x + 5 * y, step * (step + 1) / 2 % 64);
        (x, y, step) = (y, next_y, step + 1);
    }
    sources
};

pub(super) fn permute(state: &mut [u64; 25]) {
    for constant in ROUND_CONSTANTS {
        // Step θ adds the parities of the two neighbouring columns to each word.
        let parity: [u64; 5] =
            core::array::from_fn(|x| (0..5).fold(0, |sum, y| sum ^ state[x + 5 * y]));
        let theta: [u64; 5] =
            core::array::from_fn(|x| parity[(x + 4) % 5] ^ parity[(x + 1) % 5].rotate_left(1));
        // Each row is then built in one pass: ρ and π rotate and move words, and χ mixes the row.
        let before = *state;
        for (row, sources) in
            state.as_chunks_mut::<5>().0.iter_mut().zip(SOURCES.as_chunks::<5>().0)
        {
            let moved = sources.map(|(from, by)| (before[from] ^ theta[from % 5]).rotate_left(by));
            *row = core::array::from_fn(|x| moved[x] ^ !moved[(x + 1) % 5] & moved[(x + 2) % 5]);
        }
        // Step ι adds the round constant.
        state[0] ^= constant;
    }
}
