//! A round of the inversion in `field::invert`.

use subtle::{Choice, ConditionallySelectable};

use super::field::fold;
use crate::field::{Inversion, Reduced, Signed};

const RADIX: usize = Signed::RADIX;
const LIMB_MASK: i64 = (1 << RADIX) - 1;

/// A row of a transition matrix. The magnitudes sum to at most 2^steps.
type Row = [i64; 2];

pub(super) fn round(state: &mut Inversion) {
    let mut low_bits = LowBits { zeta: state.zeta, f: state.f.0[0], g: state.g.0[0] };
    let [[u, v], [q, r]] = low_bits.half_round();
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

pub(super) fn reduce_signed(value: &Signed) -> Reduced {
    // Adding 16 p = 2^259 - 304 makes the value positive.
    let mut pending = i128::from(value.0[0] - 304);
    let mut low = [0; 4];
    for (i, word) in low.iter_mut().enumerate() {
        pending += i128::from(value.0[i + 1]) << (RADIX * (i + 1) - 64 * i);
        *word = pending as u64;
        pending >>= 64;
    }
    fold(low, (pending + 8) as u64)
}

/// All that the next divsteps depend on. Each leaves one bit fewer of `f` and `g` meaningful.
struct LowBits {
    zeta: i64,
    f: i64,
    g: i64,
}

impl LowBits {
    /// Runs 30 divsteps and gives their matrix.
    fn half_round(&mut self) -> [Row; 2] {
        // A row (u, v) is packed as u + 2^32 v.
        let (mut f_row, mut g_row) = (1, 1 << 32);
        for _ in 0..RADIX / 2 {
            let odd = Choice::from((self.g & 1) as u8);
            let swap = odd & Choice::from((self.zeta as u64 >> 63) as u8);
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
    combine(row, a, b, low.wrapping_mul(Signed::INVERSE_OF_19) & LIMB_MASK)
}
