//! Integers modulo the group order L = 2^252 + 27742317777372353535851937790883648493.
//!
//! A backend supplies Montgomery multiplication: `scalar_mul(a, b)` is a b / R mod L, where R =
//! 2^256. Scalars are not kept in Montgomery form. Instead, each function here cancels the division
//! by multiplying with R or R^2.

use zeroize::Zeroize;

use crate::backend::Arithmetic;
use crate::constants::{ORDER, R_MOD_ORDER, R_SQUARED_MOD_ORDER};
use crate::limbs::{self, Limbs};

/// The Montgomery radix 2^256 mod L. A Montgomery product with R just reduces the other factor.
const R: Scalar = Scalar(R_MOD_ORDER);
/// The square of the Montgomery radix mod L. A Montgomery product with R^2 multiplies by 2^256.
const R_SQUARED: Scalar = Scalar(R_SQUARED_MOD_ORDER);

/// An integer mod the group order L, held as its representative below L.
#[derive(Clone)]
#[repr(transparent)]
pub(crate) struct Scalar(Limbs);

impl Zeroize for Scalar {
    fn zeroize(&mut self) {
        self.0.zeroize();
    }
}

impl Scalar {
    /// Wraps limbs that the caller knows to be below L.
    #[inline]
    pub(crate) fn new(limbs: Limbs) -> Self {
        debug_assert!(limbs::sub(&limbs, &ORDER).1);
        Self(limbs)
    }

    /// Reduces a 256-bit little-endian integer mod L, the order of Ed25519's base point.
    pub(crate) fn reduce(arithmetic: impl Arithmetic, bytes: &[u8; 32]) -> Self {
        arithmetic.scalar_mul(&limbs::from_bytes(bytes), &R)
    }

    /// Reduces a 512-bit little-endian integer mod L, as its low half plus 2^256 times its high
    /// half.
    pub(crate) fn reduce_wide(arithmetic: impl Arithmetic, bytes: &[u8; 64]) -> Self {
        let (halves, _) = bytes.as_chunks();
        let high = arithmetic.scalar_mul(&limbs::from_bytes(&halves[1]), &R_SQUARED);
        arithmetic.scalar_sum(&high, &Self::reduce(arithmetic, &halves[0]))
    }

    /// Parses a little-endian scalar. Returns `None` if the value is not below L.
    pub(crate) fn from_canonical_vartime(bytes: &[u8; 32]) -> Option<Self> {
        let value = limbs::from_bytes(bytes);
        let (_, below_order) = limbs::sub(&value, &ORDER);
        below_order.then_some(Self(value))
    }

    pub(crate) fn mul(&self, arithmetic: impl Arithmetic, factor: &Self) -> Self {
        arithmetic.scalar_mul(&arithmetic.scalar_mul(&self.0, factor).0, &R_SQUARED)
    }

    /// Returns `self * factor + addend` mod L.
    pub(crate) fn mul_add(
        &self,
        arithmetic: impl Arithmetic,
        factor: &Self,
        addend: &Self,
    ) -> Self {
        arithmetic.scalar_sum(&self.mul(arithmetic, factor), addend)
    }

    #[inline]
    pub(crate) fn limbs(&self) -> &Limbs {
        &self.0
    }

    pub(crate) fn to_bytes(&self) -> [u8; 32] {
        limbs::to_bytes(&self.0)
    }
}

/// Clamps a secret scalar, as RFC 7748 and RFC 8032 both require. Clearing the low three bits makes
/// the scalar a multiple of the cofactor 8. Bit 255 is cleared, and bit 254 is set.
pub(crate) fn clamp(mut bytes: [u8; 32]) -> [u8; 32] {
    bytes[0] &= 0xf8;
    bytes[31] = bytes[31] & 0x7f | 0x40;
    bytes
}
