//! The equation of signature verification. Its timing depends on every input.

use super::half_size::{Ratio, ratio_vartime};
use super::{Point, ProjectiveCached};
use crate::backend::{Arithmetic, Verification};
use crate::constants::BASE_ODD_MULTIPLES;
use crate::limbs::{self, Limbs};
use crate::scalar::Scalar;

const BASE_WINDOW: usize = 8;
const POINT_WINDOW: usize = 4;
/// A scalar has 253 bits, and a carry can land a whole window above the last of them.
const DIGITS: usize = 253 + BASE_WINDOW;

/// Whether `s * B - k * a = r`, exactly.
pub(crate) fn equation_holds_vartime(
    arithmetic: impl Arithmetic,
    s: &Scalar,
    k: &Scalar,
    a: &Point,
    r: &Point,
) -> bool {
    equation_holds_by_ratio_vartime(arithmetic, s, k, a, r, &ratio_vartime(k))
}

/// The same, but false unless `ratio` is one of `k`.
///
/// With k = ±n / d, the equation is `(d s) B ∓ n a - d r = 0`. Cutting d s in two leaves four
/// scalars of about 128 bits, which share half as many doublings (Straus).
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
    let d = ratio.denominator;
    let [w0, w1, w2, w3] = *s.mul(arithmetic, &Scalar::new(d)).limbs();
    let scalars = [&[w0, w1, 0, 0], &[w2, w3, 0, 0], &ratio.numerator, &d];
    let (mut digits, mut length) = ([[0; DIGITS]; 4], 0);
    for (i, (digits, scalar)) in digits.iter_mut().zip(scalars).enumerate() {
        let window = if i < 2 { BASE_WINDOW } else { POINT_WINDOW };
        length = length.max(write_sparse_digits_vartime(digits, scalar, window));
    }
    let (base_digits, point_digits) = digits.split_at(2);
    let tables = [odd_multiples(arithmetic, a), odd_multiples(arithmetic, r)];
    let subtracts = [!ratio.is_negative, true];
    let index = |digit: i8| usize::from(digit.unsigned_abs() / 2);

    let curve = arithmetic.verification();
    let mut sum = curve.identity();
    for at in (0..length).rev() {
        curve.double_sum(&mut sum);
        for (table, digits) in BASE_ODD_MULTIPLES.iter().zip(base_digits) {
            if digits[at] != 0 {
                curve.add_affine_vartime(&mut sum, &table[index(digits[at])], digits[at] < 0);
            }
        }
        for ((table, digits), subtract) in tables.iter().zip(point_digits).zip(&subtracts) {
            if digits[at] != 0 {
                curve.add_vartime(
                    &mut sum,
                    &table[index(digits[at])],
                    (digits[at] < 0) != *subtract,
                );
            }
        }
    }
    curve.point(&sum).is_identity_vartime(arithmetic)
}

/// P, 3 P, 5 P and 7 P.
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

/// Writes the non-adjacent form over zeros, and gives its length. Digits are zero, or odd and below
/// 2^(window - 1) in magnitude.
fn write_sparse_digits_vartime(digits: &mut [i8; DIGITS], scalar: &Limbs, window: usize) -> usize {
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
