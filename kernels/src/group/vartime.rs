//! The double multiplication of signature verification. Its timing depends on every input.

use super::{Addend, Point};
use crate::backend::{Arithmetic, Curve};
use crate::constants::BASE_ODD_MULTIPLES;
use crate::scalar::Scalar;

const BASE_WINDOW: usize = 8;
const POINT_WINDOW: usize = 5;
/// A scalar has 253 bits, and a carry can land a whole window above the last of them.
const DIGITS: usize = 253 + BASE_WINDOW;

/// `s * B - k * point`, with the doublings shared (Straus).
pub(crate) fn mul_base_minus_mul_vartime(
    arithmetic: impl Arithmetic,
    s: &Scalar,
    k: &Scalar,
    point: &Point,
) -> Point {
    let s_digits = sparse_digits_vartime(s, BASE_WINDOW);
    let k_digits = sparse_digits_vartime(k, POINT_WINDOW);
    let multiples = odd_multiples(arithmetic, point);
    let index = |digit: i8| usize::from(digit.unsigned_abs() / 2);

    let curve = arithmetic.curve();
    let mut sum = curve.identity();
    let digits = s_digits.into_iter().zip(k_digits).rev();
    for (s_digit, k_digit) in digits.skip_while(|&pair| pair == (0, 0)) {
        curve.double_sum(&mut sum);
        if s_digit != 0 {
            curve.add_affine_vartime(&mut sum, &BASE_ODD_MULTIPLES[index(s_digit)], s_digit < 0);
        }
        if k_digit != 0 {
            curve.add_vartime(&mut sum, &multiples[index(k_digit)], k_digit > 0);
        }
    }
    curve.point(&sum)
}

/// P, 3 P, ... 15 P.
fn odd_multiples(arithmetic: impl Arithmetic, point: &Point) -> [Addend; 1 << (POINT_WINDOW - 2)] {
    let mut twice = *point;
    arithmetic.double(&mut twice);
    let twice = Addend::new(arithmetic, &twice);

    let mut multiple = *point;
    core::array::from_fn(|i| {
        if i > 0 {
            arithmetic.add(&mut multiple, &twice);
        }
        Addend::new(arithmetic, &multiple)
    })
}

/// The non-adjacent form: digits are zero, or odd and below 2^(window - 1) in magnitude.
fn sparse_digits_vartime(scalar: &Scalar, window: usize) -> [i8; DIGITS] {
    let mut digits = [0; DIGITS];
    let (mut position, mut carry) = (0, 0);
    while position < DIGITS {
        let value = scalar.bits(position, window) as i64 + carry;
        if value & 1 == 0 {
            position += (value.trailing_zeros() as usize).min(window);
            continue;
        }
        carry = value >> (window - 1);
        digits[position] = (value - (carry << window)) as i8;
        position += window;
    }
    digits
}
