//! The `x86-64-adx` backend multiplies with MULX and the two carry chains of ADCX and ADOX. It uses
//! AVX2 for table lookups and for ML-KEM.

use crate::backend::Detect;

/// A token that proves that this CPU has BMI2, ADX, AVX2 and POPCNT. Only `detect` creates the
/// token.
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

/// Interleaves a constant-time table lookup with six multiplications of the formula `add_affine`.
/// Given a local variable of the formula, expands to extra arguments for the `fe_mul` that computes
/// it. `scan_count` is how many table entries that multiplication reads, so the counts must add up
/// to the 16 entries of a table row.
#[rustfmt::skip]
macro_rules! scan_arguments {
    (x) => { ", scan_pointer=rbp, scan_count=3" };
    (y) => { ", scan_pointer=rbp, scan_count=3" };
    (t) => { ", scan_pointer=rbp, scan_count=3" };
    (z) => { ", scan_pointer=rbp, scan_count=3" };
    (a) => { ", scan_pointer=rbp, scan_count=3" };
    (b) => { ", scan_pointer=rbp, scan_count=1" };
    ($other:ident) => { "" };
}

/// Defines the routine `add_and_look_up` from the formula `add_affine`, and ignores other formulas.
///
/// The routine sets `acc = acc + rhs`, and then `rhs = digit * P`, where `row` holds P to 16 P. The
/// table scan runs on the vector units while the addition keeps the integer units busy.
///
/// rdi points to `acc`, rsi to `rhs`, and rbp to the next entry of `row`. The sign of the digit is
/// kept on the stack, just above the formula's local variables.
macro_rules! with_scan {
    (fn add_affine $signature:tt $body:tt) => {
        formula_routine! {
            [field = "../field.s", multiply = "multiply.s", scan = "scan.s"];
            fn add_and_look_up(acc: &mut Point, rhs: &mut AffineCached, row: &BaseRow, digit: i64, identity: &AffineCached);
            [
                "fe_enter {frame}+8",
                "mov rbp, rdx", "mov rdx, rcx", "mov rcx, r8",
                "scan_start", "mov [rsp+{frame}], rax"
            ]
            add_affine $body with scan_arguments
            [
                "mov rax, [rsp+{frame}]", "scan_finish rsi", "fe_negate_if rsi+64",
                "fe_leave {frame}+8"
            ];
            row_size = const size_of::<BaseRow>(),
            entry_size = const size_of::<AffineCached>(),
        }
    };
    ($($other_formula:tt)*) => {};
}

pub(super) mod routines {
    backend_routines!();
    formulas!(with_scan);
}
