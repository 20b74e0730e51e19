//! Constant-time multiplication of the base point: one table row for each signed 5-bit digit,
//! and so no doublings.

use super::{AffineCached, Point};
use crate::backend::{Arithmetic, FixedBase};
use crate::constants::BASE_ROWS;
use crate::limbs;
use crate::scalar::Scalar;

const WINDOW: usize = 5;

/// Row i holds 1 to 16 times 32^i B.
#[repr(C, align(64))]
pub(crate) struct BaseRow(pub(crate) [AffineCached; 1 << (WINDOW - 1)]);

// Inlined, every backend's copy would add to one frame, which would outgrow the wipe of the stack.
#[inline(never)]
pub(crate) fn mul_base(arithmetic: impl Arithmetic, scalar: &Scalar) -> Point {
    // A scalar is below 2^253, so the last of the 51 digits leaves no carry.
    let (mut rest, mut carry) = (*scalar.limbs(), 0);
    let next_digit = || {
        let window = (rest[0] & ((1 << WINDOW) - 1)) as i64 + carry;
        rest = limbs::shifted_right(&rest, WINDOW);
        carry = (window + (1 << (WINDOW - 1))) >> WINDOW;
        window - (carry << WINDOW)
    };

    arithmetic.fixed_base().sum_of_entries(&BASE_ROWS, next_digit)
}
