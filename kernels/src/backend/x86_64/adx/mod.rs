//! The x86-64 backend: MULX with the ADCX and ADOX carry chains, and AVX2 to scan tables.
//!
//! Each routine is a naked function, so its bytes are exactly the assembly written here, under
//! any compiler and any flags. All use the System V convention, on Windows too. Their contracts
//! are on `Arithmetic`, and are proved in `proofs/`.

#![allow(unsafe_code)]

#[macro_use]
mod assemble;
mod routines;

use crate::backend::{Arithmetic, Detect};
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::group::{Addend, AffineAddend, BaseRow, LadderInput, Point, Rungs};
use crate::limbs::Limbs;
use crate::scalar::Scalar;

/// Proof that this CPU has BMI2, ADX and AVX2. Only `detect` makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Adx(());

impl Detect for Adx {
    #[inline]
    fn detect() -> Option<Self> {
        cpufeatures::new!(features, "bmi2", "adx", "avx2");
        features::get().then_some(Self(()))
    }
}

/// Methods that call the routine of their name, which writes any result through a first argument.
macro_rules! call_routines {
    ($(fn $name:ident($($argument:ident: $Type:ty),*) $(-> $out:ident: $Out:ty = $blank:expr)?;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $Type),*) $(-> $Out)? {
            $(let mut $out = $blank;)?
            // SAFETY: `self` proves the CPU features, and the routine keeps to its arguments.
            unsafe { routines::$name($(&mut $out,)? $($argument),*) };
            $($out)?
        }
    )*};
}

impl Arithmetic for Adx {
    call_routines! {
        fn sum(a: &Wide, b: &Reduced) -> out: Wide = *Reduced::ZERO;
        fn difference(a: &Wide, b: &Reduced) -> out: Wide = *Reduced::ZERO;
        fn mul(a: &Wide, b: &Wide) -> out: Reduced = Reduced::ZERO;
        fn square_in_place(a: &mut Reduced);
        fn canonical(a: &Wide) -> out: Canonical = Canonical::new([0; 4]);
        fn reduce_signed(a: &Signed) -> out: Reduced = Reduced::ZERO;
        fn divsteps(state: &mut Inversion);
        fn scalar_sum(a: &Scalar, b: &Scalar) -> out: Scalar = Scalar::new([0; 4]);
        fn scalar_mul(a: &Limbs, b: &Scalar) -> out: Scalar = Scalar::new([0; 4]);
        fn ladder_step(acc: &mut Rungs, rhs: &LadderInput);
        fn double(acc: &mut Point);
        fn add(acc: &mut Point, rhs: &Addend);
        fn add_affine(acc: &mut Point, rhs: &AffineAddend);
    }

    #[inline(always)]
    fn lookup(self, row: &BaseRow, digit: i64) -> AffineAddend {
        let mut found = AffineAddend::IDENTITY;
        // SAFETY: `self` proves the CPU features. The routine reads `row` and writes `found`
        // at fixed offsets, whatever `digit` is.
        unsafe { routines::lookup(&mut found, row, digit, &AffineAddend::IDENTITY) };
        found
    }
}
