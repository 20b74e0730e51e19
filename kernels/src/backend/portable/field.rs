//! Arithmetic mod p = 2^255 - 19, in portable Rust.
//!
//! Every reduction uses 2^255 = 19, or 2^256 = 38, mod p: the bits that overflow are multiplied by
//! 19 or 38 and added back at the bottom. The code calls this folding.

use subtle::{Choice, ConditionallySelectable};

use crate::field::{Reduced, Wide};
use crate::limbs::{self, Limbs};

/// Returns `a + b` mod p. A carry out of the top limb is folded back in as 38, and the bound on `b`
/// ensures that this cannot carry again.
#[inline]
pub(super) fn add(a: &Wide, b: &Reduced) -> Wide {
    let (sum, carry) = limbs::add(&a.0, &b.0);
    Wide(limbs::add(&sum, &wrap_correction(carry)).0)
}

/// Returns `a - b` mod p. A borrow out of the top limb is corrected by subtracting 38, and the
/// bound on `b` ensures that this cannot borrow again.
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

/// Reduces `low + 2^256 * top` mod p, by replacing each multiple of 2^255 with 19. Requires `top <
/// 2^18`.
#[inline]
pub(super) fn fold(mut low: Limbs, top: u64) -> Reduced {
    let excess = top << 1 | low[3] >> 63;
    low[3] &= u64::MAX >> 1;
    Reduced::new(limbs::add(&low, &[excess.wrapping_mul(19), 0, 0, 0]).0)
}

/// Returns 38, which is 2^256 mod p, if `wrapped` is true, and otherwise 0, without branching.
#[inline]
fn wrap_correction(wrapped: bool) -> Limbs {
    let wrapped = Choice::from(u8::from(wrapped));
    [u64::conditional_select(&0, &38, wrapped), 0, 0, 0]
}
