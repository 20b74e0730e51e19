//! The `x86-64-adx-avx512` backend is the `adx` backend with Keccak on AVX-512VL. It suits CPUs
//! such as Skylake servers, which have AVX-512VL but no IFMA.

use super::adx::Adx;
use crate::backend::{Detect, FixedBase, Lattice};

/// A token that proves that this CPU has AVX-512F, AVX-512VL and every feature that `Adx` needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AdxAvx512(Adx);

impl Detect for AdxAvx512 {
    #[inline]
    fn detect() -> Option<Self> {
        cpufeatures::new!(features, "avx512f", "avx512vl");
        Adx::detect().filter(|_| features::get()).map(Self)
    }
}

arithmetic!(AdxAvx512, super::adx::routines;
    #[inline(always)]
    fn lattice(self) -> impl Lattice {
        super::lattice::OnAvx2(self)
    }

    #[inline(always)]
    fn fixed_base(self) -> impl FixedBase {
        self.0.fixed_base()
    }
);
