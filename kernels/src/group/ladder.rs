//! The constant-time Montgomery ladder (RFC 7748, section 5).
//!
//! The ladder reads the scalar from the top bit down. If the bits so far make the number m, it
//! holds the points m P and (m + 1) P, and the next bit takes them to
//!
//! ```text
//! 2 m P        and  (2 m + 1) P    if the bit is 0
//! (2 m + 1) P  and  (2 m + 2) P    if the bit is 1
//! ```
//!
//! Either way, one point is doubled and the two are added. Their difference is always P, which lets
//! the sum be computed from u-coordinates alone. The two cases differ only by a swap of the points
//! before and after the step, so every step runs the same instructions.

use subtle::Choice;

use super::Fraction;
use crate::backend::{Arithmetic, Ladder};
use crate::field::{Reduced, Wide};
use crate::limbs;

/// The ladder's two consecutive multiples of the input point, as the projective u-coordinates x2 /
/// z2 and x3 / z3. The names are those of RFC 7748.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct LadderPoints {
    pub(crate) x2: Reduced,
    pub(crate) z2: Reduced,
    pub(crate) x3: Reduced,
    pub(crate) z3: Reduced,
}

/// The inputs that a ladder step reads but does not change.
#[repr(C)]
pub(crate) struct LadderInput {
    /// The u-coordinate of the input point, which is the difference of the ladder's two points.
    pub(crate) u: Reduced,
    /// This is 1 if the next step of the Montgomery ladder must first exchange its two points, and
    /// 0 otherwise.
    pub(crate) swap: u64,
}

/// Returns the u-coordinate of `scalar` times the point whose u-coordinate is `u`. The point may be
/// on the curve or on its twist. The top bit of both `scalar` and `u` is ignored.
pub(crate) fn ladder(arithmetic: impl Arithmetic, scalar: &[u8; 32], u: &[u8; 32]) -> Fraction {
    let ladder = arithmetic.ladder();
    let mut state = ladder.start(&Reduced::from_bytes(u));

    // Swapping back after one step and again before the next is one swap by the XOR of two bits.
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
