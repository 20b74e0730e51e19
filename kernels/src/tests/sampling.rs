//! Tests ML-KEM's rejection sampling on crafted streams, which SHAKE128 would almost never produce.

use std::vec::Vec;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::on_each_backend;
use crate::backend::Arithmetic;
use crate::lattice::{Canonical, Q, Stream, sample_entry_vartime};

/// How many 12-bit candidates one block of SHAKE128 holds.
const IN_A_BLOCK: usize = 112;

/// Checks that each backend samples the first 256 of `candidates` that are below q, and reads no
/// more blocks than it needs.
fn assert_takes_the_first_256_below_q(candidates: &[i16]) {
    let accepted = Vec::from_iter((0..candidates.len()).filter(|&at| candidates[at] < Q).take(256));
    let expected = Vec::from_iter(accepted.iter().map(|&at| candidates[at]));
    let bytes = Vec::from_iter(candidates.as_chunks().0.iter().flat_map(|&[first, second]| {
        (first as u32 | (second as u32) << 12).to_le_bytes().into_iter().take(3)
    }));
    on_each_backend!(|arithmetic| {
        let (mut entry, mut blocks) = (Canonical::ZERO, 3);
        let stream = Stream(*bytes.first_chunk().unwrap());
        sample_entry_vartime(arithmetic.lattice(), &mut entry, &stream, |block| {
            *block = bytes.as_chunks().0[blocks];
            blocks += 1;
        });
        assert_eq!(entry.0.0[..], expected);
        assert_eq!(blocks, 3.max(accepted[255] / IN_A_BLOCK + 1));
    });
}

#[test]
fn sampler_goes_on_for_as_many_blocks_as_it_needs() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for share in [1.0, 0.8, 0.7, 0.5, 0.3, 0.05] {
        let candidates = (0..100 * IN_A_BLOCK).map(|_| match rng.random_bool(share) {
            true => [0, Q - 1, rng.random_range(0..Q)][rng.random_range(0..3)],
            false => [Q, 4095, rng.random_range(Q..4096)][rng.random_range(0..3)],
        });
        assert_takes_the_first_256_below_q(&Vec::from_iter(candidates));
    }
}

#[test]
fn entry_may_end_at_any_candidate_of_the_first_seven_blocks() {
    for rejected in 0..=7 * IN_A_BLOCK - 256 {
        let candidates = (0..8 * IN_A_BLOCK).map(|at| if at < rejected { Q } else { at as i16 });
        assert_takes_the_first_256_below_q(&Vec::from_iter(candidates));
    }
}

/// The SIMD code for rejection sampling filters eight candidates at a time, and looks up a shuffle
/// by which of the eight were accepted. This test uses all 256 shuffles.
#[test]
fn every_set_of_accepted_candidates_among_eight_is_kept_in_order() {
    for set in 0..256 {
        let is_accepted = |at: usize| at >= 3 * IN_A_BLOCK || set >> (at % 8) & 1 == 1;
        let candidates =
            (0..6 * IN_A_BLOCK).map(|at| if is_accepted(at) { 3 * at as i16 } else { Q });
        assert_takes_the_first_256_below_q(&Vec::from_iter(candidates));
    }
}
