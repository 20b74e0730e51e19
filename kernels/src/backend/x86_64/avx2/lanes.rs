//! The data that `lanes.s` works on.

use crate::field::P;

type Vector = [u64; 4];

/// Four field elements: vector i has limb i of each, of weight 2^ceil(25.5 i). Between routines a
/// limb is at most 2^18 above its 26 or 25 bits.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Lanes([Vector; 10]);

impl Lanes {
    const ZERO: Self = Self([[0; 4]; 10]);

    /// Four elements below 2^26.
    pub(super) const fn small(values: Vector) -> Self {
        let mut lanes = Self::ZERO;
        lanes.0[0] = values;
        lanes
    }

    /// p in each lane, with every limb shifted left.
    const fn multiple_of_p(shift: u32) -> Self {
        let (mut lanes, mut i) = (Self::ZERO, 0);
        while i < 10 {
            let limb = if i == 0 { P[0] } else { u64::MAX } & ((1 << (26 - i % 2)) - 1);
            lanes.0[i] = [limb << shift; 4];
            i += 1;
        }
        lanes
    }
}

/// Room for a routine's factors. Its contents mean nothing between calls.
#[repr(C)]
pub(crate) struct Scratch {
    pub(super) left: Lanes,
    pub(super) right: Lanes,
    pub(super) right_19: Lanes,
    pub(super) spare: Lanes,
}

impl Scratch {
    pub(super) const NEW: Self =
        Self { left: Lanes::ZERO, right: Lanes::ZERO, right_19: Lanes::ZERO, spare: Lanes::ZERO };
}

#[repr(C)]
pub(super) struct Constants {
    pub(super) low_26: Vector,
    pub(super) low_25: Vector,
    pub(super) nineteen: Vector,
    pub(super) a24_in_lane_1: Vector,
    /// Above any tight limb, and above any limb of a square before its carry.
    pub(super) two_p: Lanes,
    pub(super) large_p: Lanes,
    /// Indexes for VPERMD, and changes to XOR into them.
    pub(super) in_order: Vector,
    pub(super) exchange_first_pair: Vector,
    pub(super) a_b_d_c: Vector,
    pub(super) a_b_a_b: Vector,
    pub(super) other_half: Vector,
    pub(super) g_f_h_g: Vector,
}

pub(super) static CONSTANTS: Constants = Constants {
    low_26: [(1 << 26) - 1; 4],
    low_25: [(1 << 25) - 1; 4],
    nineteen: [19; 4],
    a24_in_lane_1: [0, 121_665, 0, 0],
    two_p: Lanes::multiple_of_p(1),
    large_p: Lanes::multiple_of_p(37),
    in_order: dwords([0, 1, 2, 3], 1),
    exchange_first_pair: dwords([1, 1, 0, 0], 0),
    a_b_d_c: dwords([0, 1, 3, 2], 1),
    a_b_a_b: dwords([0, 1, 0, 1], 1),
    other_half: dwords([2; 4], 0),
    g_f_h_g: dwords([3, 2, 0, 3], 1),
};

/// Lane numbers as pairs of 32-bit indexes, the second of each `step` above the first.
const fn dwords(mut lanes: Vector, step: u64) -> Vector {
    let mut i = 0;
    while i < 4 {
        lanes[i] = (2 * lanes[i] + step) << 32 | (2 * lanes[i]);
        i += 1;
    }
    lanes
}
