//! Constant-time multiplication of the base point B, from a precomputed table and with no
//! doublings.
//!
//! Write the scalar in radix 32 with signed digits d_i, from -16 to 15. Then
//!
//! ```text
//! s   = d_0   + d_1 32     + ... + d_50 32^50
//! s B = d_0 B + d_1 (32 B) + ... + d_50 (32^50 B)
//! ```
//!
//! Row i of the table holds 1 to 16 times 32^i B. Negating a point is cheap, so each term is one
//! lookup by the digit's magnitude and a conditional negation. A lookup reads its whole row, so no
//! address depends on the digit.
//!
//! To get the digits, read the scalar five bits at a time from the bottom. Whenever a window plus
//! its carry is 16 or more, subtract 32 and carry 1 into the next window. A scalar is below 2^253,
//! so the last window is at most 8 with its carry, and nothing carries out of it.

use super::{AffineCached, Point};
use crate::backend::{Arithmetic, FixedBase};
use crate::constants::BASE_ROWS;
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

/// How many bits of the scalar each signed digit covers.
const WINDOW: usize = 5;

/// One row of the table of multiples of the base point B. Row i holds 1 to 16 times 32^i B.
#[repr(C, align(64))]
pub(crate) struct BaseRow(pub(crate) [AffineCached; 1 << (WINDOW - 1)]);

/// Returns `scalar` times the base point B, in constant time.
// If this were inlined, the copies for all backends would share the caller's stack frame, and that
// frame would outgrow the stack that the guard wipes.
#[inline(never)]
pub(crate) fn mul_base(arithmetic: impl Arithmetic, scalar: &Scalar) -> Point {
    let mut digits = SignedDigits { unread: *scalar.limbs(), carry: 0 };
    arithmetic.fixed_base().sum_of_entries(&BASE_ROWS, || digits.next_digit())
}

/// The state of the recoding of a scalar into signed radix-32 digits, least significant first.
struct SignedDigits {
    /// The bits of the scalar that no digit has used yet.
    unread: Limbs,
    /// The carry into the next digit: 1 if 32 was subtracted from the previous digit, or else 0.
    carry: i64,
}

impl SignedDigits {
    /// Returns the next signed digit, from -16 to 15, without branching on the scalar.
    #[inline(always)]
    fn next_digit(&mut self) -> i64 {
        let window = (self.unread[0] & ((1 << WINDOW) - 1)) as i64 + self.carry;
        self.unread = limbs::shifted_right(&self.unread, WINDOW);
        self.carry = (window + (1 << (WINDOW - 1))) >> WINDOW;
        window - (self.carry << WINDOW)
    }
}
