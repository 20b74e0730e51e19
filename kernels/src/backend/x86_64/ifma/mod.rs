//! The `x86-64-ifma` backend works on four field elements at once with AVX-512 IFMA. Each element
//! has five limbs of 51 bits. The backend uses 256-bit registers, and never 512-bit ones.

use super::adx_avx512::AdxAvx512;
use crate::backend::Detect;
use crate::group::{AffineCached, BaseRow};

/// A token that proves that this CPU has AVX-512 IFMA and every feature that `AdxAvx512` needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ifma(AdxAvx512);

impl Detect for Ifma {
    #[inline]
    fn detect() -> Option<Self> {
        cpufeatures::new!(features, "avx512ifma");
        AdxAvx512::detect().filter(|_| features::get()).map(Self)
    }
}

vector_backend!(Ifma, limbs = 5, bias = 10, large_bias = 10;
    routines {
        // The scan leaves three elements in ymm0..ymm2, and the digit's sign in rax as 0 or -1.
        // Table entries do not store their fourth element, which is the same as the identity's.
        routine! {
            [scan = "../adx/scan.s"];
            fn pick(out: *mut vector::Picked, row: &BaseRow, digit: i64, identity: &ProjectiveCached);
            "scan_entries has_avx512=1",
            "vmovdqu ymm3, [rcx+96]",
            ".irp i, 0, 1, 2, 3", "vmovdqu [rdi+32*\\i], ymm\\i", ".endr",
            "neg rax", "mov [rdi+{is_negative}], rax",
            "vzeroupper", "ret";
            row_size = const size_of::<BaseRow>(),
            entry_size = const size_of::<AffineCached>(),
            is_negative = const core::mem::offset_of!(vector::Picked, is_negative),
        }
    }

    #[inline(always)]
    fn fixed_base(self) -> impl crate::backend::FixedBase {
        vector::InLanes::<Self, 5>(self)
    }

    #[inline(always)]
    fn lattice(self) -> impl crate::backend::Lattice {
        self.0.lattice()
    }
);

impl vector::Pick for Ifma {
    call_routines! {
        fn routines::pick(picked: &mut vector::Picked, row: &BaseRow, digit: i64, identity: &ProjectiveCached);
    }
}
