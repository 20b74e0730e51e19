//! Constant-time multiplication of the base point: one table row for each signed 5-bit digit,
//! and so no doublings.

use super::{AffineAddend, Point};
use crate::backend::Arithmetic;
use crate::constants::BASE_ROWS;
use crate::scalar::Scalar;

const WINDOW: usize = 5;

/// Row i holds 1 to 16 times 32^i B.
#[repr(C, align(64))]
pub(crate) struct BaseRow(pub(crate) [AffineAddend; 1 << (WINDOW - 1)]);

pub(crate) fn mul_base(arithmetic: impl Arithmetic, scalar: &Scalar) -> Point {
    // A scalar is below 2^253, so the last of the 51 digits leaves no carry.
    let mut carry = 0;
    let mut next_term = |row: usize| {
        let window = scalar.bits(WINDOW * row, WINDOW) as i64 + carry;
        carry = (window + (1 << (WINDOW - 1))) >> WINDOW;
        arithmetic.lookup(&BASE_ROWS[row], window - (carry << WINDOW))
    };

    let mut sum = next_term(0).to_point(arithmetic);
    for row in 1..BASE_ROWS.len() {
        arithmetic.add_affine(&mut sum, &next_term(row));
    }
    sum
}
