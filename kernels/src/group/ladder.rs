//! The constant-time Montgomery ladder (RFC 7748, section 5).

use subtle::Choice;

use super::Fraction;
use crate::backend::Arithmetic;
use crate::field::Reduced;

/// Two consecutive multiples of the input point, as u = x2 / z2 and u = x3 / z3.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Rungs {
    pub(crate) x2: Reduced,
    pub(crate) z2: Reduced,
    pub(crate) x3: Reduced,
    pub(crate) z3: Reduced,
}

#[repr(C)]
pub(crate) struct LadderInput {
    pub(crate) u: Reduced,
    pub(crate) swap: u64,
}

/// The u-coordinate of `scalar` times the point at `u`, on the curve or on its twist.
/// Reads the low 255 bits of each.
pub(crate) fn ladder(arithmetic: impl Arithmetic, scalar: &[u8; 32], u: &[u8; 32]) -> Fraction {
    let mut input = LadderInput { u: Reduced::from_bytes(u), swap: 0 };
    let mut rungs = Rungs { x2: Reduced::ONE, z2: Reduced::ZERO, x3: input.u, z3: Reduced::ONE };

    let mut previous_bit = 0;
    for position in (0..255).rev() {
        let bit = scalar[position / 8] >> (position % 8) & 1;
        input.swap = u64::from(bit ^ previous_bit);
        arithmetic.ladder_step(&mut rungs, &input);
        previous_bit = bit;
    }

    let swapped = Choice::from(previous_bit);
    Fraction {
        numerator: *Reduced::select(swapped, &rungs.x2, &rungs.x3),
        denominator: *Reduced::select(swapped, &rungs.z2, &rungs.z3),
    }
}
