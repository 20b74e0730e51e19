//! Checks the Ed25519 verification equation S B - k A = R, in a time that depends on every input.
//!
//! `euclid` writes the challenge k as ±n / d, where n and d have about 128 bits. Multiply the
//! equation by d, and split d S mod L into two halves, s0 + 2^128 s1. The equation becomes
//!
//! ```text
//! s0 B + s1 (2^128 B) ∓ n A - d R = 0.
//! ```
//!
//! All four scalars are half as long as k. Straus's method sums the four terms in one pass from the
//! top digit down, so they share about 128 doublings where S B - k A would need about 253.
//!
//! Each scalar is written in width-w non-adjacent form (wNAF): every digit is zero, or odd and
//! below 2^(w - 1) in magnitude, and at most one of any w consecutive digits is not zero. So a term
//! needs a table of only 2^(w - 2) odd multiples, and on average one addition for every w + 1 bits.

use super::euclid::ratio_vartime;
use super::half_size::Ratio;
use super::{Point, ProjectiveCached};
use crate::backend::{Arithmetic, Verification};
use crate::constants::BASE_ODD_MULTIPLES;
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

/// The wNAF width for B and 2^128 B. Their tables are precomputed, and so can be large.
const BASE_WINDOW: usize = 8;
/// The wNAF width for the points A and R, whose tables are computed for each signature.
const POINT_WINDOW: usize = 4;
/// The most digits that a wNAF can have. A scalar has up to 253 bits, and the last carry can land a
/// whole window above the top bit.
const DIGITS: usize = 253 + BASE_WINDOW;

/// Returns whether `s * B - k * a = r`, with no multiplication by the cofactor.
pub(crate) fn equation_holds_vartime(
    arithmetic: impl Arithmetic,
    s: &Scalar,
    k: &Scalar,
    a: &Point,
    r: &Point,
) -> bool {
    equation_holds_by_ratio_vartime(arithmetic, s, k, a, r, &ratio_vartime(k))
}

/// Returns whether `s * B - k * a = r`. To save doublings, `ratio` gives `k` as a fraction of two
/// integers of about 128 bits. Returns false if `ratio` is not a valid ratio for `k`.
pub(crate) fn equation_holds_by_ratio_vartime(
    arithmetic: impl Arithmetic,
    s: &Scalar,
    k: &Scalar,
    a: &Point,
    r: &Point,
    ratio: &Ratio,
) -> bool {
    if !ratio.is_of_vartime(arithmetic, k) {
        return false;
    }
    let (n, d) = (&ratio.numerator, &ratio.denominator);
    let [w0, w1, w2, w3] = *s.mul(arithmetic, &Scalar::new(*d)).limbs();
    let [low_table, high_table] = &BASE_ODD_MULTIPLES;
    let base_terms = [
        Term::new_vartime(&[w0, w1, 0, 0], BASE_WINDOW, low_table, false),
        Term::new_vartime(&[w2, w3, 0, 0], BASE_WINDOW, high_table, false),
    ];
    let (a_table, r_table) = (odd_multiples(arithmetic, a), odd_multiples(arithmetic, r));
    let point_terms = [
        Term::new_vartime(n, POINT_WINDOW, &a_table, !ratio.is_negative),
        Term::new_vartime(d, POINT_WINDOW, &r_table, true),
    ];
    let base_lengths = base_terms.iter().map(|term| term.length);
    let length = base_lengths.chain(point_terms.iter().map(|term| term.length)).fold(0, usize::max);

    let curve = arithmetic.verification();
    let mut sum = curve.identity();
    for position in (0..length).rev() {
        curve.double_sum(&mut sum);
        for term in &base_terms {
            if let Some((multiple, subtract)) = term.multiple_vartime(position) {
                curve.add_affine_vartime(&mut sum, multiple, subtract);
            }
        }
        for term in &point_terms {
            if let Some((multiple, subtract)) = term.multiple_vartime(position) {
                curve.add_vartime(&mut sum, multiple, subtract);
            }
        }
    }
    curve.point(&sum).is_identity_vartime(arithmetic)
}

/// A scalar times a point P. Ed25519 verification adds up four such terms.
struct Term<'a, Cached> {
    /// The scalar in width-w non-adjacent form, with the least significant digit first.
    digits: [i8; DIGITS],
    /// The number of digits up to and including the highest digit that is not zero.
    length: usize,
    /// The table P, 3 P, 5 P and so on, which has an entry for each magnitude of a digit.
    odd_multiples: &'a [Cached],
    /// Whether the equation subtracts this term instead of adding it.
    is_subtracted: bool,
}

impl<'a, Cached> Term<'a, Cached> {
    #[inline(always)]
    fn new_vartime(
        scalar: &Limbs,
        window: usize,
        odd_multiples: &'a [Cached],
        is_subtracted: bool,
    ) -> Self {
        let mut term = Self { digits: [0; DIGITS], length: 0, odd_multiples, is_subtracted };
        term.length = write_wnaf_vartime(&mut term.digits, scalar, window);
        term
    }

    /// Returns the multiple of P that the digit at `position` selects, and whether to subtract that
    /// multiple from the sum. Returns `None` if the digit is zero.
    #[inline(always)]
    fn multiple_vartime(&self, position: usize) -> Option<(&'a Cached, bool)> {
        let digit = self.digits[position];
        (digit != 0).then(|| {
            let multiple = &self.odd_multiples[usize::from(digit.unsigned_abs() / 2)];
            (multiple, (digit < 0) != self.is_subtracted)
        })
    }
}

/// Returns the table P, 3 P, 5 P and 7 P for the point P.
fn odd_multiples(
    arithmetic: impl Arithmetic,
    point: &Point,
) -> [ProjectiveCached; 1 << (POINT_WINDOW - 2)] {
    let mut twice = *point;
    arithmetic.double(&mut twice);
    let twice = ProjectiveCached::new(arithmetic, &twice);

    let mut multiple = *point;
    core::array::from_fn(|i| {
        if i > 0 {
            arithmetic.add(&mut multiple, &twice);
        }
        ProjectiveCached::new(arithmetic, &multiple)
    })
}

/// Writes the non-adjacent form of `scalar`, of width `window`, into `digits`, which must start as
/// all zeros. Returns the number of digits up to and including the highest that is not zero.
fn write_wnaf_vartime(digits: &mut [i8; DIGITS], scalar: &Limbs, window: usize) -> usize {
    // One 64-bit read must hold a run of zeros and the whole window that follows the run.
    const LONGEST_SKIP: usize = 48;
    let mut length = 0;
    let (mut position, mut carry) = (0, 0);
    while position < DIGITS {
        let ahead = limbs::bits(scalar, position, LONGEST_SKIP + window) + carry;
        let zeros = LONGEST_SKIP.min(ahead.trailing_zeros() as usize);
        position += zeros;
        if zeros < LONGEST_SKIP {
            let value = ahead >> zeros & ((1 << window) - 1);
            carry = value >> (window - 1);
            digits[position] = value.wrapping_sub(carry << window) as i8;
            (length, position) = (position + 1, position + window);
        }
    }
    length
}
