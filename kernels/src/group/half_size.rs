//! Writes a public scalar k as a ratio ±n / d of two integers of about 128 bits, which halves the
//! doublings of signature verification. The idea is from Pornin, "Optimized lattice basis reduction
//! in dimension 2, and fast Schnorr and EdDSA signature verification".
//!
//! The search for the ratio is in `euclid`, and is not trusted. This module checks its result.
//!
//! The modulus is 8 L, the order of the whole curve, and not the order L of the base point. A
//! public key may have a torsion component, and a ratio mod L could change whether a signature
//! under such a key is accepted.

use crate::backend::Arithmetic;
use crate::constants::ORDER;
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

/// A scalar k written as a ratio, so that k * `denominator` = ±`numerator` mod 8 L.
///
/// The denominator is odd and below L, so it is coprime to the curve's order 8 L. Multiplying the
/// verification equation by the denominator therefore never changes whether the equation holds.
pub(crate) struct Ratio {
    /// The magnitude of the ratio's numerator, which is below L and usually has about 128 bits.
    pub(crate) numerator: Limbs,
    /// The ratio's denominator, which is odd and below 2^128.
    pub(crate) denominator: Limbs,
    /// Whether k * `denominator` is minus the numerator, rather than the numerator, mod 8 L.
    pub(crate) is_negative: bool,
}

impl Ratio {
    /// Returns whether this is a valid ratio for `k`: the denominator is odd, both parts are below
    /// L, and k * `denominator` = ±`numerator` holds mod 8 and mod L.
    ///
    /// The check uses the proved scalar arithmetic, on the same limbs that verification then uses.
    /// So a bug in `ratio_vartime` can refuse a good signature, but can never accept a bad one.
    pub(crate) fn is_of_vartime(&self, arithmetic: impl Arithmetic, k: &Scalar) -> bool {
        let are_below_order =
            [&self.numerator, &self.denominator].map(|value| limbs::sub(value, &ORDER).1);
        let sign = if self.is_negative { u64::MAX } else { 1 };
        let product = k.limbs()[0].wrapping_mul(self.denominator[0]);
        let holds_mod_8 = product % 8 == self.numerator[0].wrapping_mul(sign) % 8;

        // `scalar_mul` divides its product by 2^256, so both sides must pass through it once.
        let product = arithmetic.scalar_mul(&self.denominator, k);
        let numerator = arithmetic.scalar_mul(&self.numerator, &Scalar::new([1, 0, 0, 0]));
        let holds_mod_order = if self.is_negative {
            *arithmetic.scalar_sum(&product, &numerator).limbs() == [0; 4]
        } else {
            product.limbs() == numerator.limbs()
        };
        self.denominator[0] % 2 == 1
            && are_below_order == [true; 2]
            && holds_mod_8
            && holds_mod_order
    }
}
