//! The `x86-64-avx2` backend works on four field elements at once with AVX2. Each element has ten
//! limbs, of 26 and 25 bits alternately.

use super::adx::Adx;
use crate::backend::Detect;

/// A token that proves that this CPU has every feature that `Adx` needs, which includes AVX2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Avx2(Adx);

impl Detect for Avx2 {
    #[inline]
    fn detect() -> Option<Self> {
        Adx::detect().map(Self)
    }
}

vector_backend!(Avx2, limbs = 10, bias = 1, large_bias = 37;
    routines {}

    // On every CPU that we timed, ADX does fixed-base multiplication at least as fast as AVX2.
    #[inline(always)]
    fn fixed_base(self) -> impl crate::backend::FixedBase {
        self.0.fixed_base()
    }

    #[inline(always)]
    fn lattice(self) -> impl crate::backend::Lattice {
        self.0.lattice()
    }
);
