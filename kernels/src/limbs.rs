//! Constant-time arithmetic on 256-bit unsigned integers.

use subtle::{Choice, ConditionallySelectable};

/// A 256-bit unsigned integer as four 64-bit limbs, with the least significant limb first.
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

/// Returns `a + b` mod 2^256, and whether the sum carried out of the top limb.
#[inline]
pub(crate) fn add(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut sum, mut carry) = ([0; 4], false);
    for i in 0..4 {
        (sum[i], carry) = a[i].carrying_add(b[i], carry);
    }
    (sum, carry)
}

/// Returns `a - b` mod 2^256, and whether the subtraction borrowed, which means that `a < b`.
#[inline]
pub(crate) fn sub(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut difference, mut borrow) = ([0; 4], false);
    for i in 0..4 {
        (difference[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (difference, borrow)
}

/// Returns `a * factor + addend`, as its low four limbs and its fifth limb.
#[inline]
pub(crate) fn mul_word_add(a: &Limbs, factor: u64, addend: &Limbs) -> (Limbs, u64) {
    let (mut low, mut top) = ([0; 4], 0);
    for i in 0..4 {
        (low[i], top) = a[i].carrying_mul_add(factor, addend[i], top);
    }
    (low, top)
}

/// Returns the 512-bit product `a * b`, as its low half and its high half.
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

/// Returns `a` if `choice` is 0 and `b` if `choice` is 1, without branching.
#[inline]
pub(crate) fn select(choice: Choice, a: &Limbs, b: &Limbs) -> Limbs {
    core::array::from_fn(|i| u64::conditional_select(&a[i], &b[i], choice))
}

/// Returns `a` mod `modulus` by one conditional subtraction. Requires `a < 2 * modulus`.
#[inline]
pub(crate) fn reduce_once(a: &Limbs, modulus: &Limbs) -> Limbs {
    let (difference, borrow) = sub(a, modulus);
    select(Choice::from(u8::from(borrow)), &difference, a)
}

/// Returns `a >> bits`. Requires `0 < bits < 64`.
#[inline]
pub(crate) fn shifted_right(a: &Limbs, bits: usize) -> Limbs {
    core::array::from_fn(|i| a[i] >> bits | a.get(i + 1).map_or(0, |next| next << (64 - bits)))
}

/// Returns the `width` bits of `limbs` that start at bit `position`, where bits past the end are
/// zero. Requires `width < 64`. The limbs may be secret, but `position` and `width` must be public.
#[inline]
pub(crate) fn bits(limbs: &Limbs, position: usize, width: usize) -> u64 {
    let limb = |i: usize| u128::from(limbs.get(i).copied().unwrap_or(0));
    let pair = limb(position / 64) | limb(position / 64 + 1) << 64;
    (pair >> (position % 64)) as u64 & ((1 << width) - 1)
}
