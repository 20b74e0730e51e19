//! A model that predicts which packets netem loses for a given seed. A test in a QEMU virtual
//! machine checks the model against the kernel, and the crate's unit tests include this file too.
//!
//! Linux's generator is L'Ecuyer's LFSR113: the XOR of four linear feedback shift registers.

use super::independence::{LOSS, PACKETS};

/// The parameters of each shift register in Linux's LFSR113 random generator: its degree, the
/// middle exponent of its trinomial, and the number of bits that one step yields.
const REGISTERS: [(u32, u32, u32); 4] = [(31, 6, 18), (29, 2, 2), (28, 13, 7), (25, 3, 13)];

/// Predicts which of the first packets netem loses after `tc` has set its seed to `seed`.
pub(crate) fn losses(seed: u64) -> [bool; PACKETS] {
    // Linux folds the seed to 32 bits, starts every register from those, and discards no output.
    let folded = (seed ^ (seed >> 32) ^ (seed << 10)) as u32;
    let mut words = REGISTERS.map(|(degree, ..)| {
        // A register lives in the top bits of its word, and must not start as zero.
        let lowest_bit = 1 << (32 - degree);
        if folded < lowest_bit { folded + lowest_bit } else { folded }
    });
    std::array::from_fn(|_| {
        for (word, (degree, tap, step)) in words.iter_mut().zip(REGISTERS) {
            let register = *word & (u32::MAX << (32 - degree));
            let feedback = (*word ^ (*word << tap)) >> (degree - step);
            *word = (register << step) ^ feedback;
        }
        let draw = words.iter().fold(0, |sum, word| sum ^ word);
        f64::from(draw) <= LOSS * f64::from(u32::MAX)
    })
}
