//! Arithmetic mod p.

use subtle::{Choice, ConditionallySelectable};

use crate::field::{Reduced, Wide};
use crate::limbs::{self, Limbs};

/// `a + b`. The bound on `b` is why folding the carry in cannot carry again.
#[inline]
pub(super) fn add(a: &Wide, b: &Reduced) -> Wide {
    let (sum, carry) = limbs::add(&a.0, &b.0);
    Wide(limbs::add(&sum, &wrap_correction(carry)).0)
}

/// `a - b`. The bound on `b` is why folding the borrow in cannot borrow again.
#[inline]
pub(super) fn sub(a: &Wide, b: &Reduced) -> Wide {
    let (difference, borrow) = limbs::sub(&a.0, &b.0);
    Wide(limbs::sub(&difference, &wrap_correction(borrow)).0)
}

#[inline]
pub(super) fn mul(a: &Wide, b: &Wide) -> Reduced {
    let (low, high) = limbs::mul(&a.0, &b.0);
    let (folded, top) = limbs::mul_word_add(&high, 38, &low);
    fold(folded, top)
}

#[inline]
pub(super) fn square(a: &Wide) -> Reduced {
    mul(a, a)
}

#[inline]
pub(super) fn mul_121666_add(a: &Wide, b: &Wide) -> Reduced {
    let (low, top) = limbs::mul_word_add(&a.0, 121_666, &b.0);
    fold(low, top)
}

#[inline]
pub(super) fn select(bit: &u64, a: &Wide, b: &Wide) -> Wide {
    Wide(limbs::select(Choice::from(*bit as u8), &a.0, &b.0))
}

/// `low + 2^256 * top`, for `top < 2^18`, by way of 2^255 = 19.
#[inline]
pub(super) fn fold(mut low: Limbs, top: u64) -> Reduced {
    let excess = top << 1 | low[3] >> 63;
    low[3] &= u64::MAX >> 1;
    Reduced::new(limbs::add(&low, &[excess.wrapping_mul(19), 0, 0, 0]).0)
}

/// 2^256 = 38, if the limbs wrapped.
#[inline]
fn wrap_correction(wrapped: bool) -> Limbs {
    let wrapped = Choice::from(u8::from(wrapped));
    [u64::conditional_select(&0, &38, wrapped), 0, 0, 0]
}
