//! The constant tables of ML-KEM's assembly routines. Each table is computed at compile time from
//! its definition.

use crate::backend::multiplier::{INVERSE_OF_128, Multiplier};
use crate::lattice::{twiddle, zeta_of_pair};

/// Sixteen constant factors mod q, one for each 16-bit word of a vector, with their precomputed
/// quotients for Barrett multiplication.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Multipliers {
    values: [i16; 16],
    quotients: [i16; 16],
}

impl Multipliers {
    const ZERO: Self = Self { values: [0; 16], quotients: [0; 16] };

    const fn set(&mut self, word: usize, multiplier: Multiplier) {
        (self.values[word], self.quotients[word]) = (multiplier.value, multiplier.quotient);
    }
}

/// Returns the index i for which one NTT butterfly combines coefficients i and i + `distance`.
///
/// `transforms.s` runs each NTT layer as two groups of four vector butterflies, and each vector has
/// sixteen 16-bit words. `group`, `butterfly` and `word` select the group (0 or 1), the vector
/// butterfly (0 to 3) and the word (0 to 15).
const fn lower_coefficient(distance: usize, group: usize, butterfly: usize, word: usize) -> usize {
    if distance > 16 {
        // A group is every second vector, and a butterfly joins two registers whose numbers differ
        // by `apart`.
        let apart = distance / 32;
        let register = butterfly / apart * 2 * apart + butterfly % apart;
        return 16 * (2 * register + group) + word;
    }
    // The group is one half of the polynomial, and each butterfly has two neighbouring vectors.
    let (start, pair) = (128 * group + 32 * butterfly, word % 8 / 2);
    let pair_in_vector = match distance {
        16 => return start + word,
        8 => pair,
        4 => [0, 4, 1, 5][pair],
        _ => 2 * pair,
    };
    start + 16 * (word / 8) + 2 * pair_in_vector + word % 2
}

/// Returns the twiddle factors of an NTT's 56 vector butterflies, in the order in which
/// `transforms.s` uses them, followed by 1/128. That code runs the seven layers in two passes over
/// the polynomial. `passes` lists each pass's layers, by the distance between a butterfly's inputs.
const fn twiddles(passes: [&[usize]; 2], is_inverse: bool) -> [Multipliers; 57] {
    let (mut table, mut i) = ([Multipliers::ZERO; 57], 0);
    while i < 56 * 16 {
        let (entry, word, in_first_pass) = (i / 16, i % 16, 8 * passes[0].len());
        let (layers, step) = if entry < in_first_pass {
            (passes[0], entry)
        } else {
            (passes[1], entry - in_first_pass)
        };
        let (group, distance) = (step / 4 / layers.len(), layers[step / 4 % layers.len()]);
        let block = lower_coefficient(distance, group, step % 4, word) / (2 * distance);
        let number = if is_inverse { 256 / distance - 1 - block } else { 128 / distance + block };
        // The inverse divides by 128 in the layer where it has to reduce its sums anyway.
        let scale = if is_inverse && distance == 8 { INVERSE_OF_128 } else { 1 };
        table[entry].set(word, Multiplier::of_product(twiddle(number), scale));
        table[56].set(word, Multiplier::new(INVERSE_OF_128));
        i += 1;
    }
    table
}

pub(super) static FORWARD: [Multipliers; 57] = twiddles([&[128, 64, 32], &[16, 8, 4, 2]], false);
pub(super) static INVERSE: [Multipliers; 57] = twiddles([&[2, 4, 8, 16], &[32, 64, 128]], true);

/// The factors (1, γ) for each pair of coefficients in the NTT domain, where the pair is a
/// polynomial mod X^2 - γ.
pub(super) static FOR_PAIRS: [Multipliers; 16] = {
    let (mut table, mut i) = ([Multipliers::ZERO; 16], 0);
    while i < 256 {
        table[i / 16]
            .set(i % 16, Multiplier::new(if i % 2 == 0 { 1 } else { zeta_of_pair(i / 2) }));
        i += 1;
    }
    table
};

/// The shuffle index for which VPSHUFB writes a zero byte.
const NO_BYTE: u8 = 0x80;

/// The tables that convert eight d-bit numbers between their packed form, which is d bytes, and
/// eight 16-bit words.
#[repr(C, align(16))]
pub(super) struct Packing {
    /// The byte shuffle for unpacking. It fills 16-bit word i with the two bytes that contain the
    /// i-th packed number.
    pub(super) to_words: [u8; 16],
    /// The powers of two that move each number to the top of its 16-bit word, after the `to_words`
    /// shuffle.
    pub(super) to_top: [u16; 8],
    /// The byte shuffle for packing. Its input is two 64-bit words, each with four numbers packed
    /// at its low end. The shuffle joins the occupied bytes of the two words.
    pub(super) to_bytes: [u8; 16],
}

impl Packing {
    const fn of(bits: usize) -> Self {
        let mut packing = Self { to_words: [0; 16], to_top: [0; 8], to_bytes: [NO_BYTE; 16] };
        let mut i = 0;
        while i < 16 {
            let first_bit = i / 2 * bits;
            packing.to_words[i] = (first_bit / 8 + i % 2) as u8;
            packing.to_top[i / 2] = 1 << (16 - bits - first_bit % 8);
            if i < bits {
                packing.to_bytes[i] =
                    (if i < bits.div_ceil(2) { i } else { 8 + i - bits / 2 }) as u8;
            }
            i += 1;
        }
        packing
    }
}

pub(super) static OF_1_BIT: Packing = Packing::of(1);
pub(super) static OF_4_BITS: Packing = Packing::of(4);
pub(super) static OF_10_BITS: Packing = Packing::of(10);
pub(super) static OF_12_BITS: Packing = Packing::of(12);

/// The tables for rejection sampling. The 12-bit `Packing` comes first, so that the assembly can
/// address both tables from one register.
#[repr(C)]
pub(super) struct Sampling {
    packing: Packing,
    /// The byte shuffles that move the accepted ones among eight 16-bit candidates to the front of
    /// a vector. Bit i of the table's index is set if candidate i is accepted.
    pub(super) compactions: [[u8; 16]; 256],
}

pub(super) static SAMPLING: Sampling = {
    let (mut compactions, mut i) = ([[NO_BYTE; 16]; 256], 0);
    while i < 256 * 16 {
        let (accepted, byte) = (i / 16, i % 16);
        if accepted >> (byte / 2) & 1 == 1 {
            let earlier = (accepted & ((1 << (byte / 2)) - 1) as usize).count_ones() as usize;
            compactions[accepted][2 * earlier + byte % 2] = byte as u8;
        }
        i += 1;
    }
    Sampling { packing: Packing::of(12), compactions }
};
