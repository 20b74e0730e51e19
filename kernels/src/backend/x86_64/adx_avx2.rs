//! The `x86-64-adx-avx2` backend verifies signatures with the `avx2` backend's routines, and does
//! everything else with the `adx` backend's routines.

use super::adx::Adx;
use super::avx2::Avx2;
use crate::backend::{Detect, FixedBase, Verification};

/// A token that proves that this CPU can run both the `adx` and the `avx2` backend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AdxAvx2(Adx, Avx2);

impl Detect for AdxAvx2 {
    #[inline]
    fn detect() -> Option<Self> {
        Some(Self(Adx::detect()?, Avx2::detect()?))
    }
}

arithmetic!(AdxAvx2, super::adx::routines;
    #[inline(always)]
    fn lattice(self) -> impl crate::backend::Lattice {
        self.0.lattice()
    }

    #[inline(always)]
    fn fixed_base(self) -> impl FixedBase {
        self.0.fixed_base()
    }

    #[inline(always)]
    fn verification(self) -> impl Verification {
        self.1.verification()
    }
);
