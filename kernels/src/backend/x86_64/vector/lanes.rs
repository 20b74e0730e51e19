//! The memory layouts of the values, scratch space and constants that the vector assembly uses.

use crate::field::P;

type Vector = [u64; 4];

/// Four field elements of `N` limbs, one element in each 64-bit vector lane. Vector i holds limb i
/// of all four elements, and that limb has weight 2^ceil(255 i / N).
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Lanes<const N: usize>([Vector; N]);

impl<const N: usize> Lanes<N> {
    const ZERO: Self = Self([[0; 4]; N]);

    /// Returns the four field elements `values`, each of which must fit in one limb.
    pub(super) const fn small(values: Vector) -> Self {
        let mut lanes = Self::ZERO;
        lanes.0[0] = values;
        lanes
    }

    const fn mask(limb: usize) -> u64 {
        (1 << ((255 * (limb + 1)).div_ceil(N) - (255 * limb).div_ceil(N))) - 1
    }

    /// Returns 2^`shift` times p in every vector lane. Each limb of p is shifted without carrying,
    /// so every limb of the result is large.
    const fn multiple_of_p(shift: u32) -> Self {
        let (mut lanes, mut i) = (Self::ZERO, 0);
        while i < N {
            lanes.0[i] = [(if i == 0 { P[0] } else { u64::MAX } & Self::mask(i)) << shift; 4];
            i += 1;
        }
        lanes
    }
}

/// Temporary memory for the vector routines. Its contents mean nothing between calls.
#[repr(C)]
pub(crate) struct Scratch<const N: usize> {
    pub(crate) left: Lanes<N>,
    pub(crate) right: Lanes<N>,
    /// The limbs of a product's right factor times 19, for the terms that wrap around at 2^255.
    pub(crate) right_19: Lanes<N>,
    pub(crate) spare: Lanes<N>,
}

impl<const N: usize> Scratch<N> {
    pub(super) const NEW: Self =
        Self { left: Lanes::ZERO, right: Lanes::ZERO, right_19: Lanes::ZERO, spare: Lanes::ZERO };
}

/// The constants that the vector routines read from memory, for field elements of `N` limbs.
#[repr(C)]
pub(crate) struct Constants<const N: usize> {
    /// The mask that cuts an even-numbered limb down to its nominal width.
    pub(crate) even_mask: Vector,
    /// The mask that cuts an odd-numbered limb down to its nominal width.
    pub(crate) odd_mask: Vector,
    pub(crate) nineteen: Vector,
    /// The Montgomery ladder's constant a24 = 121665 in vector lane 1, and zero in the other lanes.
    pub(crate) a24_in_lane_1: Vector,
    /// A multiple of p from which an element is subtracted to negate it. Its limbs are large enough
    /// for any element that a routine takes or returns.
    pub(crate) bias: Lanes<N>,
    /// A multiple of p from which a product is subtracted to negate it. Its limbs are large enough
    /// even if the product's carries have not been propagated yet.
    pub(crate) large_bias: Lanes<N>,
    /// The VPERMD indexes that leave every vector lane in place.
    pub(crate) in_order: Vector,
    /// A mask to XOR into VPERMD indexes, which turns a point addition into a subtraction. It flips
    /// the low bit of the source lane number for output lanes 0 and 1, so the order (0, 1, 2, 3)
    /// becomes (1, 0, 2, 3).
    pub(crate) exchange_first_pair: Vector,
    /// The VPERMD indexes that turn the vector lanes (A, B, C, D) into (A, B, D, C). The letters
    /// are the variables of RFC 7748's ladder step.
    pub(crate) a_b_d_c: Vector,
    /// The VPERMD indexes that turn the vector lanes (A, B, C, D) into (A, B, A, B). The letters
    /// are the variables of RFC 7748's ladder step.
    pub(crate) a_b_a_b: Vector,
    /// A mask to XOR into VPERMD indexes so that they read the other 128-bit half of the source.
    /// The Montgomery ladder applies the mask to swap its two points.
    pub(crate) other_half: Vector,
    /// The VPERMD indexes that turn the vector lanes (H, E, F, G) into (G, F, H, G). The letters
    /// are intermediate values of the Edwards addition formula in `add.s`.
    pub(crate) g_f_h_g: Vector,
}

impl<const N: usize> Constants<N> {
    /// Computes the constants. The arguments are exponents: the field `bias` becomes 2^`bias` times
    /// p, and likewise for `large_bias`.
    pub(crate) const fn new(bias: u32, large_bias: u32) -> Self {
        Self {
            even_mask: [Lanes::<N>::mask(0); 4],
            odd_mask: [Lanes::<N>::mask(1); 4],
            nineteen: [19; 4],
            a24_in_lane_1: [0, 121_665, 0, 0],
            bias: Lanes::multiple_of_p(bias),
            large_bias: Lanes::multiple_of_p(large_bias),
            in_order: dwords([0, 1, 2, 3], 1),
            exchange_first_pair: dwords([1, 1, 0, 0], 0),
            a_b_d_c: dwords([0, 1, 3, 2], 1),
            a_b_a_b: dwords([0, 1, 0, 1], 1),
            other_half: dwords([2; 4], 0),
            g_f_h_g: dwords([3, 2, 0, 3], 1),
        }
    }
}

/// Converts each number n of a 64-bit vector lane to the two 32-bit indexes 2 n and 2 n + `step`,
/// for VPERMD. With a `step` of 1, the indexes select lane n. With a `step` of 0, the result is a
/// mask: XORed into indexes that select lane m, it makes them select lane m XOR n.
const fn dwords(mut lanes: Vector, step: u64) -> Vector {
    let mut i = 0;
    while i < 4 {
        lanes[i] = (2 * lanes[i] + step) << 32 | (2 * lanes[i]);
        i += 1;
    }
    lanes
}
