//! Constant-time inversion by divsteps (Bernstein and Yang, "Fast constant-time gcd computation
//! and modular inversion"), in the variant that starts from delta = 1/2.
//!
//! One divstep maps (delta, f, g), with f odd, to
//!
//! ```text
//! (1 - delta, g, (g - f) / 2)                if delta > 0 and g is odd
//! (1 + delta, f, (g + (g mod 2) * f) / 2)    otherwise
//! ```
//!
//! From 0 <= g <= f < 2^256 it reaches g = 0 and f = ±gcd within 590 steps (Wuille's bound).
//! We run 600.

use super::{Reduced, Wide};
use crate::backend::Arithmetic;
use crate::limbs::{self, Limbs};

const ROUNDS: usize = 10;
/// Divsteps in a round, and so the radix in which dividing by 2^steps is dropping a limb.
const RADIX: usize = 2 * Divsteps::BATCH;
const LIMB_MASK: i64 = (1 << RADIX) - 1;
/// 19^-1 mod 2^60, which is -p^-1.
const INVERSE_OF_19: i64 = 0x6bc_a1af_286b_ca1b;

/// 1 / x, and 0 for x = 0.
pub(crate) fn invert(arithmetic: impl Arithmetic, x: &Wide) -> Reduced {
    // Throughout, f = d * x and g = e * x mod p.
    let (mut f, mut g) = (Signed::from(&super::P), Signed::from(&x.canonical()));
    let (mut d, mut e) = (Signed([0; 5]), Signed([1, 0, 0, 0, 0]));
    let mut steps = Divsteps::START;

    for _ in 0..ROUNDS {
        (steps.f, steps.g) = (f.0[0], g.0[0]);
        let [top, bottom] = steps.round(arithmetic);
        (f, g) = (combine(top, &f, &g, 0), combine(bottom, &f, &g, 0));
        (d, e) = (combine_mod_p(top, &d, &e), combine_mod_p(bottom, &d, &e));
    }

    // f is now 1 or -1 (or p, with d = 0).
    d.times_unit(f.0[4] >> 63 | 1)
}

/// The state of a batch of divsteps, which depend only on the low bits of f and g.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Divsteps {
    /// -(delta + 1/2), so that delta > 0 is its sign bit.
    pub(crate) zeta: i64,
    /// Each step leaves one bit fewer of `f` and `g` meaningful.
    pub(crate) f: i64,
    pub(crate) g: i64,
    /// u + 2^32 * v, where 2^30 * f = u * (f before) + v * (g before) and |u| + |v| <= 2^30.
    pub(crate) f_row: i64,
    /// The same for g.
    pub(crate) g_row: i64,
}

/// A row of a transition matrix. The magnitudes sum to at most 2^steps.
type Row = [i64; 2];

impl Divsteps {
    pub(crate) const BATCH: usize = 30;
    pub(crate) const START: Self = Self { zeta: -1, f: 0, g: 0, f_row: 0, g_row: 0 };

    /// The transition matrix of the next two batches.
    #[inline]
    fn round(&mut self, arithmetic: impl Arithmetic) -> [Row; 2] {
        let [[u, v], [q, r]] = self.batch(arithmetic);
        self.batch(arithmetic).map(|[a, b]| [a * u + b * q, a * v + b * r])
    }

    #[inline]
    fn batch(&mut self, arithmetic: impl Arithmetic) -> [Row; 2] {
        arithmetic.divsteps(self);
        [self.f_row, self.g_row].map(|packed| {
            let low = i64::from(packed as i32);
            [low, (packed - low) >> 32]
        })
    }
}

/// An integer in radix 2^60. The top limb carries the sign; the others are in 0..2^60.
struct Signed([i64; 5]);

impl Signed {
    #[inline]
    fn from(value: &Limbs) -> Self {
        Self(core::array::from_fn(|i| limbs::bits(value, RADIX * i, RADIX) as i64))
    }

    /// `unit * self` as a field element, for `unit` = ±1 and `|self| < 16 p`.
    #[inline]
    fn times_unit(&self, unit: i64) -> Reduced {
        // Adding 16 p = 2^259 - 304 makes the value positive.
        let mut pending = i128::from(unit * self.0[0] - 304);
        let mut low = [0; 4];
        for (i, word) in low.iter_mut().enumerate() {
            pending += i128::from(unit * self.0[i + 1]) << (RADIX * (i + 1) - 64 * i);
            *word = pending as u64;
            pending >>= 64;
        }
        Reduced::fold(low, (pending + 8) as u64)
    }
}

/// `(row[0] * a + row[1] * b + multiple * p) / 2^60`, where the division is exact.
#[inline]
fn combine(row: Row, a: &Signed, b: &Signed, multiple: i64) -> Signed {
    let column = |i: usize| {
        i128::from(row[0]) * i128::from(a.0[i]) + i128::from(row[1]) * i128::from(b.0[i])
    };
    let mut quotient = [0; 5];
    let mut pending = (column(0) - 19 * i128::from(multiple)) >> RADIX;
    for i in 1..5 {
        pending += column(i);
        if i == 4 {
            pending += i128::from(multiple) << (255 - 4 * RADIX);
        }
        quotient[i - 1] = pending as i64 & LIMB_MASK;
        pending >>= RADIX;
    }
    quotient[4] = pending as i64;
    Signed(quotient)
}

/// `(row[0] * a + row[1] * b) / 2^60` mod p. Its magnitude passes the inputs' by less than p,
/// so ten rounds stay below 11 p with no conditional correction.
#[inline]
fn combine_mod_p(row: Row, a: &Signed, b: &Signed) -> Signed {
    let low = row[0].wrapping_mul(a.0[0]).wrapping_add(row[1].wrapping_mul(b.0[0]));
    combine(row, a, b, low.wrapping_mul(INVERSE_OF_19) & LIMB_MASK)
}
