//! Writing a public scalar as a ratio of two that are half as long (Pornin, "Optimized lattice basis
//! reduction in dimension 2, and fast Schnorr and EdDSA signature verification").

use crate::constants::ORDER;
use crate::limbs::Limbs;
use crate::scalar::Scalar;

/// k * `denominator` = ±`numerator` mod 8 L, which is the order of the whole curve.
///
/// The denominator is odd and below L, so multiplying by it sends no point but the identity to the
/// identity. That keeps the verdict on points with a torsion part, which a ratio mod L would not.
pub(crate) struct Ratio {
    /// Below L, and as a rule near 2^128.
    pub(crate) numerator: Limbs,
    pub(crate) denominator: u128,
    pub(crate) is_negative: bool,
}

/// Euclid's algorithm on 8 L and k, stopped half way.
pub(crate) fn ratio_vartime(k: &Scalar) -> Ratio {
    // Each is a remainder, and the magnitude of its cofactor. Their signs are opposite.
    let (mut larger, mut smaller) =
        ((Number::from(&ORDER).shifted(3), 0u128), (Number::from(k.limbs()), 1u128));
    let mut is_negative = false;
    while smaller.0.high != 0 {
        while larger.0 >= smaller.0 {
            let mut shift = smaller.0.high.leading_zeros() - larger.0.high.leading_zeros();
            shift -= u32::from(smaller.0.shifted(shift) > larger.0);
            // A cofactor is at most 8 L over the remainder before it, which is 2^128 or more.
            larger = (larger.0.minus(smaller.0.shifted(shift)), larger.1 + (smaller.1 << shift));
        }
        (larger, smaller, is_negative) = (smaller, larger, !is_negative);
    }
    // Neighbouring cofactors are coprime, so one is odd.
    let ((remainder, denominator), is_negative) =
        if smaller.1 & 1 == 1 { (smaller, is_negative) } else { (larger, !is_negative) };
    let [[w0, w1, ..], [w2, w3, ..]] = [remainder.low, remainder.high].map(widen);
    Ratio { numerator: [w0, w1, w2, w3], denominator, is_negative }
}

pub(crate) fn widen(value: u128) -> Limbs {
    [value as u64, (value >> 64) as u64, 0, 0]
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Number {
    high: u128,
    low: u128,
}

impl Number {
    fn from(limbs: &Limbs) -> Self {
        let half = |i: usize| u128::from(limbs[i + 1]) << 64 | u128::from(limbs[i]);
        Self { high: half(2), low: half(0) }
    }

    /// For `bits < 128`, and a result that fits.
    fn shifted(self, bits: u32) -> Self {
        Self { high: self.high << bits | self.low >> 1 >> (127 - bits), low: self.low << bits }
    }

    fn minus(self, other: Self) -> Self {
        let (low, borrow) = self.low.overflowing_sub(other.low);
        Self { high: self.high - other.high - u128::from(borrow), low }
    }
}
