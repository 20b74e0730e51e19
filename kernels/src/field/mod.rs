//! The field of integers mod p = 2^255 - 19.
//!
//! An element has four 64-bit limbs, and is reduced only as far as the next operation needs. Each
//! of the types `Wide`, `Reduced` and `Canonical` stands for one bound on the value, so the
//! compiler checks that an operand meets the bound that a routine's precondition sets. The
//! arithmetic itself is in the trait `backend::Arithmetic`.

mod invert;
mod sqrt;

use core::ops::Deref;

use subtle::Choice;

use crate::backend::Arithmetic;
use crate::limbs::{self, Limbs};
pub(crate) use invert::{Inversion, Signed, invert};
pub(crate) use sqrt::sqrt_ratios_vartime;

/// The field's prime, 2^255 - 19.
pub(crate) const P: Limbs = [u64::MAX - 18, u64::MAX, u64::MAX, u64::MAX >> 1];

/// A field element held as any integer below 2^256. Sums and differences have this type.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Wide(pub(crate) Limbs);

/// A field element held as an integer below 2^255 + 2^198, which need not be below p. Products have
/// this type.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Reduced(Wide);

/// A field element held as its unique representative below p, as encoding and comparing require.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Canonical(Reduced);

impl Deref for Reduced {
    type Target = Wide;

    #[inline]
    fn deref(&self) -> &Wide {
        &self.0
    }
}

impl Reduced {
    pub(crate) const ZERO: Self = Self::new([0; 4]);
    pub(crate) const ONE: Self = Self::new([1, 0, 0, 0]);

    /// Wraps limbs that the caller knows to be below 2^255 + 2^198.
    #[inline]
    pub(crate) const fn new(limbs: Limbs) -> Self {
        debug_assert!(limbs[3] < (1 << 63) + (1 << 6));
        Self(Wide(limbs))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub(crate) const fn wide(self) -> Wide {
        self.0
    }

    /// Decodes 32 little-endian bytes, ignoring the top bit. The result may be p or more.
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8; 32]) -> Self {
        let mut limbs = limbs::from_bytes(bytes);
        limbs[3] &= u64::MAX >> 1;
        Self::new(limbs)
    }

    /// Returns `a` if `choice` is 0 and `b` if `choice` is 1, without branching.
    #[inline]
    pub(crate) fn select(choice: Choice, a: &Self, b: &Self) -> Self {
        Self::new(limbs::select(choice, &a.0.0, &b.0.0))
    }

    #[inline]
    pub(crate) fn negated(&self, arithmetic: impl Arithmetic) -> Canonical {
        arithmetic.canonical(&arithmetic.difference(&Self::ZERO, self))
    }
}

impl Canonical {
    /// Wraps limbs that the caller knows to be below p.
    #[inline]
    pub(crate) const fn new(limbs: Limbs) -> Self {
        Self(Reduced::new(limbs))
    }

    #[inline]
    pub(crate) fn reduced(self) -> Reduced {
        self.0
    }

    #[inline]
    pub(crate) fn limbs(&self) -> &Limbs {
        &self.0.0.0
    }

    #[inline]
    pub(crate) fn to_bytes(self) -> [u8; 32] {
        limbs::to_bytes(self.limbs())
    }

    #[inline]
    pub(crate) fn is_zero_vartime(&self) -> bool {
        *self.limbs() == [0; 4]
    }

    /// Returns the element's lowest bit, which RFC 8032 uses as the sign of an x-coordinate.
    #[inline]
    pub(crate) fn sign(&self) -> u8 {
        (self.limbs()[0] & 1) as u8
    }
}
