//! Four elements at once on AVX-512 IFMA, in five limbs of 51 bits. It keeps to 256-bit registers.

use super::adx_avx512::AdxAvx512;
use crate::backend::Detect;
use crate::group::BaseRow;

/// Proof that this CPU has all that `AdxAvx512` needs, and AVX-512 IFMA.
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
        routine! {
            [scan = "../adx/scan.s"];
            fn pick(out: *mut vector::Picked, row: &BaseRow, digit: i64, identity: &ProjectiveCached);
            "scan_entries has_avx512=1",
            "vmovdqu ymm3, [rcx+96]",
            ".irp i, 0, 1, 2, 3", "vmovdqu [rdi+32*\\i], ymm\\i", ".endr",
            "neg rax", "mov [rdi+{is_negative}], rax",
            "vzeroupper", "ret";
            row_size = const size_of::<BaseRow>(),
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
