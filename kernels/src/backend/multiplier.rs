//! Constants for multiplying mod q without a division, by Barrett's method in Shoup's form.
//!
//! To multiply x by a constant c, precompute c' = round(c 2^15 / q). Then k = round(x c' / 2^15) is
//! close to the quotient x c / q, and x c - k q has a magnitude of at most q for any 16-bit x. That
//! result fits in 16 bits, so x c and k q need only be computed mod 2^16.

use crate::lattice::Q;

/// The inverse of 128 mod q. The inverse NTT multiplies by it to undo seven layers of doubling.
pub(super) const INVERSE_OF_128: i16 = -26;

/// A constant factor c mod q, with the precomputed quotient that Barrett multiplication needs.
#[derive(Clone, Copy)]
pub(super) struct Multiplier {
    /// The constant factor c, as its representative from -q/2 to q/2.
    pub(super) value: i16,
    /// The precomputed quotient round(c 2^15 / q), where c is the constant factor.
    pub(super) quotient: i16,
}

impl Multiplier {
    /// The constant round(2^26 / q). To estimate a 32-bit sum divided by q, drop the sum's low 11
    /// bits, multiply by this constant, and divide by 2^15.
    pub(super) const RECIPROCAL: i16 = rounded_quotient(1 << 26);

    pub(super) const fn new(factor: i16) -> Self {
        Self::of_product(factor, 1)
    }

    /// Returns the multiplier for the constant `a * b` mod q.
    pub(super) const fn of_product(a: i16, b: i16) -> Self {
        let product = a as i32 * b as i32;
        let value = product - rounded_quotient(product) as i32 * Q as i32;
        Self { value: value as i16, quotient: rounded_quotient(value << 15) }
    }

    /// Returns 2^(15 + `bits`) / q rounded down, with which compression estimates x 2^`bits` / q.
    pub(super) const fn for_compression(bits: usize) -> i16 {
        ((1 << (15 + bits)) / Q as i32) as i16
    }
}

/// Returns `dividend` / q, rounded to the nearest integer. This divides, so it is only for
/// constants.
const fn rounded_quotient(dividend: i32) -> i16 {
    (dividend + Q as i32 / 2).div_euclid(Q as i32) as i16
}
