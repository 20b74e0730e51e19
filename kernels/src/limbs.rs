//! 256-bit unsigned integers as four 64-bit limbs, least significant first. All constant time.

use subtle::{Choice, ConditionallySelectable};

pub(crate) type Limbs = [u64; 4];

#[inline]
pub(crate) fn from_bytes(bytes: &[u8; 32]) -> Limbs {
    let (words, _) = bytes.as_chunks();
    core::array::from_fn(|i| u64::from_le_bytes(words[i]))
}

#[inline]
pub(crate) fn to_bytes(limbs: &Limbs) -> [u8; 32] {
    let mut bytes = [0; 32];
    for (word, limb) in bytes.as_chunks_mut().0.iter_mut().zip(limbs) {
        *word = limb.to_le_bytes();
    }
    bytes
}

/// `a + b` mod 2^256, and the carry.
#[inline]
pub(crate) fn add(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut sum, mut carry) = ([0; 4], false);
    for i in 0..4 {
        (sum[i], carry) = a[i].carrying_add(b[i], carry);
    }
    (sum, carry)
}

/// `a - b` mod 2^256, and the borrow.
#[inline]
pub(crate) fn sub(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut difference, mut borrow) = ([0; 4], false);
    for i in 0..4 {
        (difference[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (difference, borrow)
}

/// `a * factor + addend`, as four limbs and a fifth on top.
#[inline]
pub(crate) fn mul_word_add(a: &Limbs, factor: u64, addend: &Limbs) -> (Limbs, u64) {
    let (mut low, mut top) = ([0; 4], 0);
    for i in 0..4 {
        (low[i], top) = a[i].carrying_mul_add(factor, addend[i], top);
    }
    (low, top)
}

/// The low and high halves of `a * b`.
#[inline]
pub(crate) fn mul(a: &Limbs, b: &Limbs) -> (Limbs, Limbs) {
    let (mut low, mut high) = ([0; 4], [0; 4]);
    for i in 0..4 {
        let (row, top) = mul_word_add(a, b[i], &high);
        low[i] = row[0];
        high = [row[1], row[2], row[3], top];
    }
    (low, high)
}

/// `a` if `choice` is 0, `b` if it is 1.
#[inline]
pub(crate) fn select(choice: Choice, a: &Limbs, b: &Limbs) -> Limbs {
    core::array::from_fn(|i| u64::conditional_select(&a[i], &b[i], choice))
}

/// `a` mod `modulus`, for `a < 2 * modulus`.
#[inline]
pub(crate) fn reduce_once(a: &Limbs, modulus: &Limbs) -> Limbs {
    let (difference, borrow) = sub(a, modulus);
    select(Choice::from(u8::from(borrow)), &difference, a)
}

/// `a / 2^bits`, for `0 < bits < 64`.
#[inline]
pub(crate) fn shifted_right(a: &Limbs, bits: usize) -> Limbs {
    core::array::from_fn(|i| a[i] >> bits | a.get(i + 1).map_or(0, |next| next << (64 - bits)))
}

/// The `width < 64` bits from `position` up. Only the value is secret.
#[inline]
pub(crate) fn bits(limbs: &Limbs, position: usize, width: usize) -> u64 {
    let limb = |i: usize| u128::from(limbs.get(i).copied().unwrap_or(0));
    let pair = limb(position / 64) | limb(position / 64 + 1) << 64;
    (pair >> (position % 64)) as u64 & ((1 << width) - 1)
}
