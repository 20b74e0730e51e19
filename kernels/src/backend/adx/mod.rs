//! The x86-64 backend: MULX with the ADCX and ADOX carry chains, and AVX2 to scan tables.
//!
//! Each routine is a naked function, so its bytes are exactly the assembly written here, under
//! any compiler and any flags. All use the System V convention, on Windows too. Their contracts
//! are on `Arithmetic`; those of the macros that they are made of are in `field.s`.

#![allow(unsafe_code)]

#[macro_use]
mod routine;

use core::arch::naked_asm;
use core::mem::offset_of;

use super::Arithmetic;
use crate::field::{Divsteps, Reduced, Wide};
use crate::group::{Addend, AffineAddend, BaseRow, LadderInput, Point, Rungs};

/// Proof that this CPU has BMI2, ADX and AVX2. Only `detect` makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Adx(());

impl Adx {
    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        cpufeatures::new!(features, "bmi2", "adx", "avx2");
        features::get().then_some(Self(()))
    }
}

impl Arithmetic for Adx {
    formulas!(as_assembly);

    #[inline]
    fn mul(self, a: &Wide, b: &Wide) -> Reduced {
        let mut product = Reduced::ZERO;
        // SAFETY: `self` proves the CPU features, and the routine keeps to its three arguments.
        unsafe { mul(&mut product, a, b) };
        product
    }

    #[inline]
    fn square_in_place(self, a: &mut Reduced) {
        // SAFETY: `self` proves the CPU features, and the routine keeps to its argument.
        unsafe { square_in_place(a) }
    }

    #[inline]
    fn divsteps(self, state: &mut Divsteps) {
        // SAFETY: the routine needs no CPU feature and keeps to its argument.
        unsafe { divsteps(state) }
    }

    #[inline]
    fn lookup(self, row: &BaseRow, digit: i64) -> AffineAddend {
        let mut found = AffineAddend::IDENTITY;
        // SAFETY: `self` proves the CPU features. The routine reads `row` and writes `found`
        // at fixed offsets, whatever `digit` is.
        unsafe { lookup(&mut found, row, digit, &AffineAddend::IDENTITY) };
        found
    }
}

#[unsafe(naked)]
unsafe extern "sysv64" fn mul(product: &mut Reduced, a: &Wide, b: &Wide) {
    // MULX needs rdx, where `b` arrives.
    field_routine!(frame = 0; "mov rbp, rdx", "fe_mul rdi, rsi, rbp";)
}

#[unsafe(naked)]
unsafe extern "sysv64" fn square_in_place(a: &mut Reduced) {
    field_routine!(frame = 0; "fe_square rdi, rdi";)
}

#[unsafe(naked)]
unsafe extern "sysv64" fn divsteps(state: &mut Divsteps) {
    naked_asm!(
        include_str!("divsteps.s"),
        steps = const Divsteps::BATCH,
        zeta = const offset_of!(Divsteps, zeta),
        f = const offset_of!(Divsteps, f),
        g = const offset_of!(Divsteps, g),
        f_row = const offset_of!(Divsteps, f_row),
        g_row = const offset_of!(Divsteps, g_row),
    )
}

#[unsafe(naked)]
unsafe extern "sysv64" fn lookup(
    found: &mut AffineAddend,
    row: &BaseRow,
    digit: i64,
    identity: &AffineAddend,
) {
    naked_asm!(
        include_str!("lookup.s"),
        row_size = const size_of::<BaseRow>(),
        entry_size = const size_of::<AffineAddend>(),
        plus = const offset_of!(AffineAddend, y_plus_x),
        minus = const offset_of!(AffineAddend, y_minus_x),
        t2d = const offset_of!(AffineAddend, t2d),
    )
}
