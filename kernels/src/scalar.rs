//! Integers modulo the group order L = 2^252 + 27742317777372353535851937790883648493.

use zeroize::Zeroize;

use crate::constants::{MONTGOMERY_FACTOR, ORDER, R_MOD_ORDER, R_SQUARED_MOD_ORDER};
use crate::limbs::{self, Limbs};

/// An integer below L.
#[derive(Clone, Zeroize)]
pub(crate) struct Scalar(Limbs);

impl Scalar {
    pub(crate) fn reduce(bytes: &[u8; 32]) -> Self {
        montgomery_mul(&limbs::from_bytes(bytes), &R_MOD_ORDER)
    }

    pub(crate) fn reduce_wide(bytes: &[u8; 64]) -> Self {
        let (halves, _) = bytes.as_chunks();
        let high = montgomery_mul(&limbs::from_bytes(&halves[1]), &R_SQUARED_MOD_ORDER);
        high.add(&Self::reduce(&halves[0]))
    }

    /// `None` unless the bytes are below L already.
    pub(crate) fn from_canonical_vartime(bytes: &[u8; 32]) -> Option<Self> {
        let value = limbs::from_bytes(bytes);
        let (_, below_order) = limbs::sub(&value, &ORDER);
        below_order.then_some(Self(value))
    }

    /// `self * factor + addend`.
    pub(crate) fn mul_add(&self, factor: &Self, addend: &Self) -> Self {
        let over_r = montgomery_mul(&self.0, &factor.0);
        montgomery_mul(&over_r.0, &R_SQUARED_MOD_ORDER).add(addend)
    }

    pub(crate) fn to_bytes(&self) -> [u8; 32] {
        limbs::to_bytes(&self.0)
    }

    /// The `width` bits from `position` up.
    #[inline]
    pub(crate) fn bits(&self, position: usize, width: usize) -> u64 {
        limbs::bits(&self.0, position, width)
    }

    fn add(&self, other: &Self) -> Self {
        Self(limbs::reduce_once(&limbs::add(&self.0, &other.0).0, &ORDER))
    }
}

/// Clears the cofactor bits and fixes the top bit, as both RFCs do to a secret.
pub(crate) fn clamp(mut bytes: [u8; 32]) -> [u8; 32] {
    bytes[0] &= 0xf8;
    bytes[31] = bytes[31] & 0x7f | 0x40;
    bytes
}

/// `a * b / R` mod L with R = 2^256, for any `a` and for `b < L`.
fn montgomery_mul(a: &Limbs, b: &Limbs) -> Scalar {
    // Below 2 L after every round, so the two top words cannot overflow when added.
    let mut total = [0; 4];
    for &word in a {
        let (sum, top) = limbs::mul_word_add(b, word, &total);
        let clearing = sum[0].wrapping_mul(MONTGOMERY_FACTOR);
        let (cleared, carry) = limbs::mul_word_add(&ORDER, clearing, &sum);
        total = [cleared[1], cleared[2], cleared[3], top + carry];
    }
    Scalar(limbs::reduce_once(&total, &ORDER))
}
