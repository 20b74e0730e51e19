//! Square roots, for decoding public points.

use super::{Reduced, Wide};
use crate::backend::Arithmetic;
use crate::constants::SQRT_MINUS_ONE;

/// A root of u / v, if there is one. `v` is not zero.
pub(crate) fn sqrt_ratio_vartime(
    arithmetic: impl Arithmetic,
    u: &Wide,
    v: &Wide,
) -> Option<Reduced> {
    // For this x, v * x^2 = u * (u v)^((p - 1) / 4): u times a fourth root of unity.
    let x = arithmetic.mul(u, &pow_p_minus_5_over_8(arithmetic, &arithmetic.mul(u, v)));
    let check = arithmetic.mul(v, &arithmetic.square(&x));
    if arithmetic.canonical(&arithmetic.difference(u, &check)).is_zero_vartime() {
        Some(x)
    } else if arithmetic.canonical(&arithmetic.sum(u, &check)).is_zero_vartime() {
        Some(arithmetic.mul(&x, &SQRT_MINUS_ONE))
    } else {
        None
    }
}

/// x^(2^252 - 3). Each `ones_n` is x^(2^n - 1).
fn pow_p_minus_5_over_8(arithmetic: impl Arithmetic, x: &Reduced) -> Reduced {
    let append = |high: &Reduced, shift: usize, low: &Reduced| {
        let mut power = *high;
        for _ in 0..shift {
            arithmetic.square_in_place(&mut power);
        }
        arithmetic.mul(&power, low)
    };
    let ones_2 = append(x, 1, x);
    let ones_4 = append(&ones_2, 2, &ones_2);
    let ones_5 = append(&ones_4, 1, x);
    let ones_10 = append(&ones_5, 5, &ones_5);
    let ones_20 = append(&ones_10, 10, &ones_10);
    let ones_25 = append(&ones_20, 5, &ones_5);
    let ones_50 = append(&ones_25, 25, &ones_25);
    let ones_100 = append(&ones_50, 50, &ones_50);
    let ones_200 = append(&ones_100, 100, &ones_100);
    let ones_250 = append(&ones_200, 50, &ones_50);
    append(&ones_250, 2, x)
}
