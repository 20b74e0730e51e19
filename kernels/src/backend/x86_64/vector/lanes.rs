//! The data that `lanes.s` works on.

use crate::field::P;

type Vector = [u64; 4];

/// Four field elements: vector i has limb i of each, of weight 2^ceil(255 i / N).
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Lanes<const N: usize>([Vector; N]);

impl<const N: usize> Lanes<N> {
    const ZERO: Self = Self([[0; 4]; N]);

    /// Four elements that each fit a limb.
    pub(super) const fn small(values: Vector) -> Self {
        let mut lanes = Self::ZERO;
        lanes.0[0] = values;
        lanes
    }

    const fn mask(limb: usize) -> u64 {
        (1 << ((255 * (limb + 1)).div_ceil(N) - (255 * limb).div_ceil(N))) - 1
    }

    /// p in each lane, with every limb shifted left.
    const fn multiple_of_p(shift: u32) -> Self {
        let (mut lanes, mut i) = (Self::ZERO, 0);
        while i < N {
            lanes.0[i] = [(if i == 0 { P[0] } else { u64::MAX } & Self::mask(i)) << shift; 4];
            i += 1;
        }
        lanes
    }
}

/// Room for a routine's factors. Its contents mean nothing between calls.
#[repr(C)]
pub(crate) struct Scratch<const N: usize> {
    pub(crate) left: Lanes<N>,
    pub(crate) right: Lanes<N>,
    pub(crate) right_19: Lanes<N>,
    pub(crate) spare: Lanes<N>,
}

impl<const N: usize> Scratch<N> {
    pub(super) const NEW: Self =
        Self { left: Lanes::ZERO, right: Lanes::ZERO, right_19: Lanes::ZERO, spare: Lanes::ZERO };
}

#[repr(C)]
pub(crate) struct Constants<const N: usize> {
    pub(crate) even_mask: Vector,
    pub(crate) odd_mask: Vector,
    pub(crate) nineteen: Vector,
    pub(crate) a24_in_lane_1: Vector,
    /// Multiples of p to subtract from: one for a value between routines, one for a raw product.
    pub(crate) bias: Lanes<N>,
    pub(crate) large_bias: Lanes<N>,
    /// Indexes for VPERMD, and changes to XOR into them.
    pub(crate) in_order: Vector,
    pub(crate) exchange_first_pair: Vector,
    pub(crate) a_b_d_c: Vector,
    pub(crate) a_b_a_b: Vector,
    pub(crate) other_half: Vector,
    pub(crate) g_f_h_g: Vector,
}

impl<const N: usize> Constants<N> {
    /// The two biases are p times these powers of two.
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

/// Lane numbers as pairs of 32-bit indexes, the second of each `step` above the first.
const fn dwords(mut lanes: Vector, step: u64) -> Vector {
    let mut i = 0;
    while i < 4 {
        lanes[i] = (2 * lanes[i] + step) << 32 | (2 * lanes[i]);
        i += 1;
    }
    lanes
}
