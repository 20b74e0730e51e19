//! Integers modulo the group order L = 2^252 + 27742317777372353535851937790883648493.

use zeroize::Zeroize;

use crate::backend::Arithmetic;
use crate::constants::{ORDER, R_MOD_ORDER, R_SQUARED_MOD_ORDER};
use crate::limbs::{self, Limbs};

// A backend's product is divided by R = 2^256, which these factors make up for.
const R: Scalar = Scalar(R_MOD_ORDER);
const R_SQUARED: Scalar = Scalar(R_SQUARED_MOD_ORDER);

/// An integer below L.
#[derive(Clone, Zeroize)]
#[repr(transparent)]
pub(crate) struct Scalar(Limbs);

impl Scalar {
    /// For limbs already known to be below L.
    #[inline]
    pub(crate) fn new(limbs: Limbs) -> Self {
        debug_assert!(limbs::sub(&limbs, &ORDER).1);
        Self(limbs)
    }

    pub(crate) fn reduce(arithmetic: impl Arithmetic, bytes: &[u8; 32]) -> Self {
        arithmetic.scalar_mul(&limbs::from_bytes(bytes), &R)
    }

    pub(crate) fn reduce_wide(arithmetic: impl Arithmetic, bytes: &[u8; 64]) -> Self {
        let (halves, _) = bytes.as_chunks();
        let high = arithmetic.scalar_mul(&limbs::from_bytes(&halves[1]), &R_SQUARED);
        arithmetic.scalar_sum(&high, &Self::reduce(arithmetic, &halves[0]))
    }

    /// `None` unless the bytes are below L already.
    pub(crate) fn from_canonical_vartime(bytes: &[u8; 32]) -> Option<Self> {
        let value = limbs::from_bytes(bytes);
        let (_, below_order) = limbs::sub(&value, &ORDER);
        below_order.then_some(Self(value))
    }

    pub(crate) fn mul(&self, arithmetic: impl Arithmetic, factor: &Self) -> Self {
        arithmetic.scalar_mul(&arithmetic.scalar_mul(&self.0, factor).0, &R_SQUARED)
    }

    /// `self * factor + addend`.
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

/// Clears the cofactor bits and fixes the top bit, as both RFCs do to a secret.
pub(crate) fn clamp(mut bytes: [u8; 32]) -> [u8; 32] {
    bytes[0] &= 0xf8;
    bytes[31] = bytes[31] & 0x7f | 0x40;
    bytes
}
