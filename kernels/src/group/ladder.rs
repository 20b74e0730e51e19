//! The constant-time Montgomery ladder (RFC 7748, section 5).

use subtle::Choice;

use super::Fraction;
use crate::backend::{Arithmetic, Ladder};
use crate::field::{Reduced, Wide};
use crate::limbs;

/// Two consecutive multiples of the input point, as u = x2 / z2 and u = x3 / z3.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct LadderPoints {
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
    let ladder = arithmetic.ladder();
    let mut state = ladder.start(&Reduced::from_bytes(u));

    let mut previous_bit = 0;
    for position in (0..255).rev() {
        let bit = scalar[position / 8] >> (position % 8) & 1;
        ladder.step(&mut state, u64::from(bit ^ previous_bit));
        previous_bit = bit;
    }

    let swapped = Choice::from(previous_bit);
    let [x2, z2, x3, z3] = ladder.points(&state);
    let select = |a: Wide, b: Wide| Wide(limbs::select(swapped, &a.0, &b.0));
    Fraction { numerator: select(x2, x3), denominator: select(z2, z3) }
}
