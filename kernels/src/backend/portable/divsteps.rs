//! Runs a batch of 60 divsteps (steps of Bernstein and Yang's binary gcd for inversion mod p), in
//! portable Rust. `field/invert.rs` derives the algorithm.

use subtle::{Choice, ConditionallySelectable};

use super::field::fold;
use crate::field::{Inversion, Reduced, Signed};

const RADIX: usize = Signed::RADIX;
const LIMB_MASK: i64 = (1 << RADIX) - 1;

/// One row of the 2 × 2 transition matrix that takes (f, g) to 2^n times their values n divsteps
/// later. The magnitudes of a row's two entries sum to at most 2^n.
type Row = [i64; 2];

/// Runs 60 divsteps on the low limbs of f and g, and applies their matrix to the whole state.
pub(super) fn round(state: &mut Inversion) {
    let mut low_bits = LowBits { zeta: state.zeta, f: state.f.0[0], g: state.g.0[0] };
    let [[u, v], [q, r]] = low_bits.half_round();
    // The round's matrix is the second half's matrix times the first half's.
    let [top, bottom] = low_bits.half_round().map(|[a, b]| [a * u + b * q, a * v + b * r]);
    let Inversion { d, e, f, g, .. } = &*state;
    *state = Inversion {
        d: combine_mod_p(top, d, e),
        e: combine_mod_p(bottom, d, e),
        f: combine(top, f, g, 0),
        g: combine(bottom, f, g, 0),
        zeta: low_bits.zeta,
    };
}

/// Converts a signed integer in radix 2^60 to a field element with the same value mod p.
pub(super) fn reduce_signed(value: &Signed) -> Reduced {
    // Adding 16 p = 8 * 2^256 - 304 makes the value positive.
    let mut pending = i128::from(value.0[0] - 304);
    let mut low = [0; 4];
    for (i, word) in low.iter_mut().enumerate() {
        pending += i128::from(value.0[i + 1]) << (RADIX * (i + 1) - 64 * i);
        *word = pending as u64;
        pending >>= 64;
    }
    fold(low, (pending + 8) as u64)
}

/// The part of an inversion's state that decides the next divsteps: `zeta`, which encodes Bernstein
/// and Yang's delta, and the low limbs of f and g. Each divstep halves g, so after each step one
/// bit fewer of these limbs matches the full numbers.
struct LowBits {
    zeta: i64,
    f: i64,
    g: i64,
}

impl LowBits {
    /// Runs 30 divsteps, and returns their transition matrix.
    fn half_round(&mut self) -> [Row; 2] {
        // A row (u, v) of the matrix is packed into one word as u + 2^32 v.
        let (mut f_row, mut g_row) = (1, 1 << 32);
        for _ in 0..RADIX / 2 {
            let odd = Choice::from((self.g & 1) as u8);
            let swap = odd & Choice::from((self.zeta as u64 >> 63) as u8);
            // This maps (f, g) to the next f and twice the next g. The rows change in the same way.
            let step = |f: i64, g: i64| {
                let signed_f = i64::conditional_select(&f, &f.wrapping_neg(), swap);
                let addend = i64::conditional_select(&0, &signed_f, odd);
                (i64::conditional_select(&f, &g, swap), g.wrapping_add(addend))
            };
            let (f, twice_g) = step(self.f, self.g);
            let zeta = i64::conditional_select(&self.zeta, &!self.zeta, swap) - 1;
            *self = Self { zeta, f, g: twice_g >> 1 };
            (f_row, g_row) = step(f_row, g_row);
            f_row <<= 1;
        }
        [f_row, g_row].map(|packed| {
            let low = i64::from(packed as i32);
            [low, (packed - low) >> 32]
        })
    }
}

/// Returns `(row[0] * a + row[1] * b + multiple * p) / 2^60`. The division must be exact.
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

/// Returns `(row[0] * a + row[1] * b) / 2^60` mod p, by adding the multiple of p that makes the
/// division exact. The result's magnitude exceeds that of the larger input by less than p, so over
/// an inversion's ten successive updates the values stay below 11 p with no conditional correction.
#[inline]
fn combine_mod_p(row: Row, a: &Signed, b: &Signed) -> Signed {
    let low = row[0].wrapping_mul(a.0[0]).wrapping_add(row[1].wrapping_mul(b.0[0]));
    combine(row, a, b, low.wrapping_mul(Signed::INVERSE_OF_19) & LIMB_MASK)
}
