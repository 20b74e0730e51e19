//! The field of p = 2^255 - 19.
//!
//! The two element types are the two bounds that every backend's contracts speak of.
//! Multiplication, which is where CPUs differ, is in `backend`.

mod invert;
mod sqrt;

use core::ops::Deref;

use subtle::{Choice, ConditionallySelectable};

use crate::limbs::{self, Limbs};
pub(crate) use invert::{Divsteps, invert};
pub(crate) use sqrt::sqrt_ratio_vartime;

pub(crate) const P: Limbs = [u64::MAX - 18, u64::MAX, u64::MAX, u64::MAX >> 1];

/// A field element held as any integer below 2^256: each limb may have any value.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Wide(pub(crate) Limbs);

/// A field element held as an integer below 2^255 + 2^24. It need not be below p.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Reduced(Wide);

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

    /// For limbs already known to be within the bound.
    #[inline]
    pub(crate) const fn new(limbs: Limbs) -> Self {
        debug_assert!(
            limbs[3] < 1 << 63 || matches!(limbs, [0..0x100_0000, 0, 0, 0x8000_0000_0000_0000])
        );
        Self(Wide(limbs))
    }

    /// `low + 2^256 * top`, for `top < 2^18`, by way of 2^255 = 19.
    #[inline]
    pub(crate) fn fold(mut low: Limbs, top: u64) -> Self {
        let excess = top << 1 | low[3] >> 63;
        low[3] &= u64::MAX >> 1;
        Self::new(limbs::add(&low, &[excess.wrapping_mul(19), 0, 0, 0]).0)
    }

    /// Reads the low 255 bits, little-endian.
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8; 32]) -> Self {
        let mut limbs = limbs::from_bytes(bytes);
        limbs[3] &= u64::MAX >> 1;
        Self::new(limbs)
    }

    #[inline]
    pub(crate) fn select(choice: Choice, a: &Self, b: &Self) -> Self {
        Self::new(limbs::select(choice, &a.0.0, &b.0.0))
    }
}

impl Wide {
    #[inline]
    pub(crate) fn reduce(&self) -> Reduced {
        Reduced::fold(self.0, 0)
    }

    /// The one representative below p.
    #[inline]
    pub(crate) fn canonical(&self) -> Limbs {
        limbs::reduce_once(&self.reduce().0.0, &P)
    }

    #[inline]
    pub(crate) fn to_bytes(self) -> [u8; 32] {
        limbs::to_bytes(&self.canonical())
    }

    #[inline]
    pub(crate) fn is_zero_vartime(&self) -> bool {
        self.canonical() == [0; 4]
    }

    /// The sign of RFC 8032: the low bit of the canonical value.
    #[inline]
    pub(crate) fn sign(&self) -> u8 {
        (self.canonical()[0] & 1) as u8
    }
}

/// `a + b`. The bound on `b` is why folding the carry in cannot carry again.
#[inline]
pub(crate) fn add(a: &Wide, b: &Reduced) -> Wide {
    let (sum, carry) = limbs::add(&a.0, &b.0.0);
    Wide(limbs::add(&sum, &wrap_correction(carry)).0)
}

/// `a - b`. The bound on `b` is why folding the borrow in cannot borrow again.
#[inline]
pub(crate) fn sub(a: &Wide, b: &Reduced) -> Wide {
    let (difference, borrow) = limbs::sub(&a.0, &b.0.0);
    Wide(limbs::sub(&difference, &wrap_correction(borrow)).0)
}

#[inline]
pub(crate) fn negate(a: &Reduced) -> Reduced {
    sub(&Reduced::ZERO, a).reduce()
}

/// 2^256 = 38, if the limbs wrapped.
#[inline]
fn wrap_correction(wrapped: bool) -> Limbs {
    let wrapped = Choice::from(u8::from(wrapped));
    [u64::conditional_select(&0, &38, wrapped), 0, 0, 0]
}
