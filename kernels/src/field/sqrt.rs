//! Square roots of fractions mod p, for decoding public points.
//!
//! Since p = 5 mod 8, one exponentiation gives a root of u / v with no separate inversion. Let
//!
//! ```text
//! x = u (u v)^((p - 5) / 8),    so that    v x^2 = u (u v)^((p - 1) / 4).
//! ```
//!
//! If u / v is a non-zero square, then so is u v, and the last factor is 1 or -1. So if v x^2 = u,
//! then x is a root; if v x^2 = -u, then x sqrt(-1) is a root; and otherwise there is no root. RFC
//! 8032, section 5.1.3, makes the same test on a slightly costlier candidate.

use super::{Reduced, Wide};
use crate::backend::Arithmetic;
use crate::constants::SQRT_MINUS_ONE;

/// For each pair `[u, v]`, returns a square root of u / v, or `None` if u / v is not a square. No v
/// may be zero.
///
/// Each root needs a long chain of dependent squarings. The chains are interleaved so that the CPU
/// overlaps them, and two roots take little longer than one.
pub(crate) fn sqrt_ratios_vartime<const N: usize>(
    arithmetic: impl Arithmetic,
    ratios: &[[Wide; 2]; N],
) -> [Option<Reduced>; N] {
    let products = ratios.each_ref().map(|[u, v]| arithmetic.mul(u, v));
    let powers = pow_p_minus_5_over_8(arithmetic, &products);
    core::array::from_fn(|i| root_from_power_vartime(arithmetic, &ratios[i], &powers[i]))
}

/// Returns a square root of u / v if one exists, given `power` = (u v)^((p - 5) / 8).
fn root_from_power_vartime(
    arithmetic: impl Arithmetic,
    [u, v]: &[Wide; 2],
    power: &Reduced,
) -> Option<Reduced> {
    let x = arithmetic.mul(u, power);
    let check = arithmetic.mul(v, &arithmetic.square(&x));
    if arithmetic.canonical(&arithmetic.difference(u, &check)).is_zero_vartime() {
        Some(x)
    } else if arithmetic.canonical(&arithmetic.sum(u, &check)).is_zero_vartime() {
        Some(arithmetic.mul(&x, &SQRT_MINUS_ONE))
    } else {
        None
    }
}

/// Raises each element of `x` to the power (p - 5) / 8 = 2^252 - 3, by an addition chain. A
/// variable `ones_n` holds x^(2^n - 1), whose exponent is n ones in binary.
fn pow_p_minus_5_over_8<const N: usize>(
    arithmetic: impl Arithmetic,
    x: &[Reduced; N],
) -> [Reduced; N] {
    // This returns high^(2^shift) * low, which appends the bits of one exponent to another's.
    let append = |high: &[Reduced; N], shift: usize, low: &[Reduced; N]| {
        let mut powers = *high;
        for _ in 0..shift {
            powers.iter_mut().for_each(|power| arithmetic.square_in_place(power));
        }
        core::array::from_fn(|i| arithmetic.mul(&powers[i], &low[i]))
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
