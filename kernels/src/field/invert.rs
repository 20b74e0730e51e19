//! Constant-time inversion mod p by divsteps (Bernstein and Yang, "Fast constant-time gcd
//! computation and modular inversion"), in the variant that starts from delta = 1/2.
//!
//! A divstep is one step of a binary gcd algorithm. It maps (delta, f, g), with f odd, to
//!
//! ```text
//! (1 - delta, g, (g - f) / 2)                if delta > 0 and g is odd
//! (1 + delta, f, (g + (g mod 2) * f) / 2)    otherwise
//! ```
//!
//! Each step keeps gcd(f, g). Starting from f = p and g = x, with 0 <= x < p, 600 steps always
//! reach g = 0, and so f = ±gcd(p, x), which is ±1 unless x is 0.
//!
//! The steps are linear in f and g. Applying the same steps mod p to a second pair (d, e), which
//! starts as (0, 1), keeps f = d x and g = e x mod p. At the end d x = ±1, so 1 / x = d f.
//!
//! The next 60 steps depend only on delta and the low 60 bits of f and g. So a round runs 60 steps
//! on single words, collects them in a 2 × 2 matrix, and applies that matrix to the full numbers.

use super::{Reduced, Wide};
use crate::backend::Arithmetic;
use crate::limbs::{self, Limbs};

/// How many batches of 60 divsteps (steps of Bernstein and Yang's binary gcd) an inversion runs.
const ROUNDS: usize = 10;

/// Returns 1 / x mod p in constant time, or 0 if x is 0.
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
    // Now f = d x = ±1, so 1 / x = d f. If x is 0, then f is still p, and the product is 0.
    arithmetic.mul(&arithmetic.reduce_signed(&state.d), &arithmetic.reduce_signed(&state.f))
}

/// The state of Bernstein and Yang's binary gcd as it inverts x mod p, between two batches of
/// steps. It always satisfies f = d x and g = e x mod p.
#[repr(C)]
pub(crate) struct Inversion {
    pub(crate) d: Signed,
    pub(crate) e: Signed,
    pub(crate) f: Signed,
    pub(crate) g: Signed,
    /// The integer -(delta + 1/2), which is negative exactly when the divstep's delta is positive.
    pub(crate) zeta: i64,
}

/// A signed integer of magnitude at most 11 p, in five limbs of radix 2^60. The top limb carries
/// the sign, and the other limbs are in 0..2^60.
#[repr(transparent)]
pub(crate) struct Signed(pub(crate) [i64; 5]);

impl Signed {
    /// The number of bits in a limb. The inversion runs its gcd steps in batches of the same
    /// number, so the division by 2^60 that ends a batch just drops a limb.
    pub(crate) const RADIX: usize = 60;
    /// The inverse of 19 mod 2^60, which equals -1 / p mod 2^60. After each batch of 60 gcd steps,
    /// the inversion uses this constant to find the multiple of p whose addition makes a number
    /// divisible by 2^60.
    pub(crate) const INVERSE_OF_19: i64 = 0x6bc_a1af_286b_ca1b;

    #[inline]
    pub(crate) fn from(value: &Limbs) -> Self {
        Self(core::array::from_fn(|i| limbs::bits(value, Self::RADIX * i, Self::RADIX) as i64))
    }
}
