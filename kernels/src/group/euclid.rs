//! Searches for a ratio ±n / d of two integers of about 128 bits that equals a public scalar k mod
//! 8 L. The search is not trusted, because `half_size` checks each ratio that it finds.
//!
//! The extended Euclidean algorithm on 8 L and k yields remainders r_i and cofactors t_i with
//!
//! ```text
//! r_i = t_i k mod 8 L    and    |t_i| <= 8 L / r_(i-1).
//! ```
//!
//! The remainders shrink as the cofactors grow. At the first remainder below 2^128, the cofactor is
//! below 2^128 too, because 8 L < 2^256. That remainder is n, and its cofactor is ±d. Verification
//! needs an odd d, so if that cofactor is even, the previous remainder and cofactor are used.

use super::half_size::Ratio;
use crate::constants::ORDER;
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

/// Writes `k` as ±n / d mod 8 L, where n and d usually have about 128 bits. It runs the extended
/// Euclidean algorithm on 8 L and `k` until a remainder is below 2^128.
pub(crate) fn ratio_vartime(k: &Scalar) -> Ratio {
    let remainders = [U256::from(&ORDER).shifted_left(3), U256::from(k.limbs())];
    let mut euclid = Euclid { remainders, cofactors: [0, 1], is_negative: false };
    while euclid.remainders[1].high != 0 {
        if !euclid.lehmer_steps() {
            euclid.division_step();
        }
    }
    // Consecutive cofactors are coprime, so at least one of the last two is odd.
    let odd = (euclid.cofactors[1] & 1) as usize;
    let (numerator, denominator) = (euclid.remainders[odd].limbs(), widen(euclid.cofactors[odd]));
    Ratio { numerator, denominator, is_negative: euclid.is_negative == (odd == 1) }
}

/// The state of the extended Euclidean algorithm on 8 L and a scalar k. Each remainder r comes with
/// a Bézout coefficient t, here called its cofactor, such that r = t k mod 8 L.
struct Euclid {
    /// The last two remainders, with the larger first.
    remainders: [U256; 2],
    /// The magnitudes of the two remainders' Bézout coefficients. Each fits in 128 bits because it
    /// is at most 8 L divided by the previous remainder, and that remainder is at least 2^128.
    cofactors: [u128; 2],
    /// Whether the Bézout coefficient whose magnitude is `cofactors[1]` is negative. The two
    /// coefficients always have opposite signs.
    is_negative: bool,
}

impl Euclid {
    /// Runs Euclidean steps on just the leading 32 bits of the remainders, for as long as those
    /// bits are sure to give the right quotients. Then applies all the steps to the full numbers at
    /// once (Lehmer's method). Returns whether any step was taken.
    fn lehmer_steps(&mut self) -> bool {
        let dropped = 224 - self.remainders[0].high.leading_zeros();
        let [x, y] = self.remainders.map(|value| limbs::bits(&value.limbs(), dropped as usize, 32));
        // This is 2^128, where the search stops, on the scale of the leading bits.
        let half_way = 1 << 128u32.saturating_sub(dropped);
        let mut previous = LehmerRow { leading: x, u: 1, v: 0 };
        let mut current = LehmerRow { leading: y, u: 0, v: 1 };
        let mut is_odd = false;
        while current.leading >= half_way + current.v {
            let quotient = u64::from(previous.leading as u32 / current.leading as u32);
            let next = LehmerRow {
                leading: previous.leading - quotient * current.leading,
                u: previous.u + quotient * current.u,
                v: previous.v + quotient * current.v,
            };
            // Unless Jebelean's condition holds, the full remainders may have another quotient.
            if next.leading < next.v || current.leading - next.leading < current.v + next.v {
                break;
            }
            (previous, current, is_odd) = (current, next, !is_odd);
        }

        self.remainders = [
            previous.remainder(self.remainders, is_odd),
            current.remainder(self.remainders, !is_odd),
        ];
        self.cofactors = [previous.cofactor(self.cofactors), current.cofactor(self.cofactors)];
        self.is_negative ^= is_odd;
        previous.v != 0
    }

    /// Runs one step of Euclid's algorithm: divides the larger remainder by the smaller. The
    /// division shifts and subtracts, which works for a quotient of any size.
    fn division_step(&mut self) {
        let [mut a, b] = self.remainders;
        let [mut s, t] = self.cofactors;
        while a >= b {
            let mut shift = b.high.leading_zeros() - a.high.leading_zeros();
            shift -= u32::from(b.shifted_left(shift) > a);
            (a, s) = (a.wrapping_sub(b.shifted_left(shift)), s + (t << shift));
        }
        *self = Self { remainders: [b, a], cofactors: [t, s], is_negative: !self.is_negative };
    }
}

/// A remainder that Lehmer's method reaches from the pair (a, b), written as ±(u a - v b). The sign
/// alternates from one step to the next.
#[derive(Clone, Copy)]
struct LehmerRow {
    /// An estimate of the remainder's leading bits, whose error is at most this struct's field `v`.
    leading: u64,
    u: u64,
    v: u64,
}

impl LehmerRow {
    /// Computes a later remainder of Euclid's algorithm from the 256-bit remainders a and b. The
    /// result is u a - v b, or v b - u a if `is_odd` says that an odd number of Euclidean steps led
    /// to it.
    fn remainder(self, [a, b]: [U256; 2], is_odd: bool) -> U256 {
        let (left, right) = (a.wrapping_mul(self.u), b.wrapping_mul(self.v));
        if is_odd { right.wrapping_sub(left) } else { left.wrapping_sub(right) }
    }

    /// Returns the magnitude of the Bézout coefficient of the remainder ±(u a - v b). `s` and `t`
    /// are the magnitudes of the coefficients of the remainders a and b. Those coefficients have
    /// opposite signs, so the result is u s + v t.
    fn cofactor(self, [s, t]: [u128; 2]) -> u128 {
        u128::from(self.u) * s + u128::from(self.v) * t
    }
}

fn widen(value: u128) -> Limbs {
    [value as u64, (value >> 64) as u64, 0, 0]
}

/// A 256-bit unsigned integer. The high half comes first so that the derived ordering is numeric.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct U256 {
    high: u128,
    low: u128,
}

impl U256 {
    fn from(limbs: &Limbs) -> Self {
        let half = |i: usize| u128::from(limbs[i + 1]) << 64 | u128::from(limbs[i]);
        Self { high: half(2), low: half(0) }
    }

    /// Returns `self << bits`. Requires that `bits < 128` and that the result fits in 256 bits.
    fn shifted_left(self, bits: u32) -> Self {
        Self { high: self.high << bits | self.low >> 1 >> (127 - bits), low: self.low << bits }
    }

    fn limbs(self) -> Limbs {
        let [[w0, w1, ..], [w2, w3, ..]] = [self.low, self.high].map(widen);
        [w0, w1, w2, w3]
    }

    fn wrapping_mul(self, factor: u64) -> Self {
        Self::from(&limbs::mul_word_add(&self.limbs(), factor, &[0; 4]).0)
    }

    fn wrapping_sub(self, other: Self) -> Self {
        Self::from(&limbs::sub(&self.limbs(), &other.limbs()).0)
    }
}
