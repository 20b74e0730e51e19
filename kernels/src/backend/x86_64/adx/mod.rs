//! MULX with the ADCX and ADOX carry chains, and AVX2 to scan tables.

use crate::backend::Detect;

/// Proof that this CPU has BMI2, ADX, AVX2 and POPCNT. Only `detect` makes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Adx(());

impl Detect for Adx {
    #[inline]
    fn detect() -> Option<Self> {
        cpufeatures::new!(features, "bmi2", "adx", "avx2", "popcnt");
        features::get().then_some(Self(()))
    }
}

arithmetic!(Adx, routines;
    #[inline(always)]
    fn lattice(self) -> impl crate::backend::Lattice {
        super::lattice::OnAvx2(self)
    }

    #[inline(always)]
    fn add_and_look_up(self, acc: &mut Point, rhs: &mut AffineCached, row: &BaseRow, digit: i64) {
        // SAFETY: `self` proves the CPU features. The routine keeps to its arguments, at fixed
        // offsets, whatever `digit` is.
        unsafe { own::add_and_look_up(acc, rhs, row, digit, &AffineCached::IDENTITY) }
    }
);

/// Picks `add_affine` out of the formulas, and has its multiplications carry a scan of `row`.
macro_rules! with_scan {
    (fn add_affine $signature:tt $body:tt) => {
        formula_routine! {
            [field = "../field.s", multiply = "multiply.s", scan = "scan.s"];
            fn add_and_look_up(acc: &mut Point, rhs: &mut AffineCached, row: &BaseRow, digit: i64, identity: &AffineCached);
            [
                "fe_enter {frame}+8",
                "mov rbp, rdx", "mov rdx, rcx", "mov rcx, r8",
                "scan_start", "mov [rsp+{frame}], rax",
                ".set .Lentries_to_scan, {row_size} / 96"
            ]
            add_affine $body
            [
                "mov rax, [rsp+{frame}]", "scan_finish rsi", "fe_negate_if rsi+64",
                "fe_leave {frame}+8"
            ];
            row_size = const size_of::<BaseRow>(),
        }
    };
    ($($other_formula:tt)*) => {};
}

pub(super) mod routines {
    own_routines!();
    formulas!(with_scan);
}
