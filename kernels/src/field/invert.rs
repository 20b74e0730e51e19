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
//! From 0 <= g < f = p, 600 steps reach g = 0 and f = ±gcd.

use super::{Reduced, Wide};
use crate::backend::Arithmetic;
use crate::limbs::{self, Limbs};

const ROUNDS: usize = 10;

/// 1 / x, and 0 for x = 0.
pub(crate) fn invert(arithmetic: impl Arithmetic, x: &Wide) -> Reduced {
    let mut state = Inversion {
        d: Signed([0; 5]),
        e: Signed([1, 0, 0, 0, 0]),
        f: Signed::from(&super::P),
        g: Signed::from(arithmetic.canonical(x).limbs()),
        zeta: -1,
    };
    for _ in 0..ROUNDS {
        arithmetic.divsteps(&mut state);
    }
    // f = d * x is now 1 or -1, or p if x is 0.
    arithmetic.mul(&arithmetic.reduce_signed(&state.d), &arithmetic.reduce_signed(&state.f))
}

/// The state between rounds of divsteps, in which f = d * x and g = e * x mod p.
#[repr(C)]
pub(crate) struct Inversion {
    pub(crate) d: Signed,
    pub(crate) e: Signed,
    pub(crate) f: Signed,
    pub(crate) g: Signed,
    /// -(delta + 1/2), so that delta > 0 is its sign bit.
    pub(crate) zeta: i64,
}

/// An integer of magnitude at most 11 p, in radix 2^60. The top limb carries the sign; the
/// others are in 0..2^60.
#[repr(transparent)]
pub(crate) struct Signed(pub(crate) [i64; 5]);

impl Signed {
    /// Also the divsteps in a round, so that dividing by 2^steps is dropping a limb.
    pub(crate) const RADIX: usize = 60;
    /// 19^-1 mod 2^60, which is -p^-1.
    pub(crate) const INVERSE_OF_19: i64 = 0x6bc_a1af_286b_ca1b;

    #[inline]
    pub(crate) fn from(value: &Limbs) -> Self {
        Self(core::array::from_fn(|i| limbs::bits(value, Self::RADIX * i, Self::RADIX) as i64))
    }
}
