//! `adx`, with the ladder and the point formulas on AVX2: a point's four coordinates lie side by
//! side in a vector, so each formula takes two or three multiplications in place of seven to nine.

mod lanes;
mod routines;

use self::lanes::{Lanes, Scratch};
use self::routines::Picked;
use super::adx::Adx;
use crate::backend::{Curve, Detect};
use crate::field::{Reduced, Wide};
use crate::group::{Addend, AffineAddend, BaseRow, Point};

/// Proof that this CPU has BMI2, ADX and AVX2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Avx2(Adx);

impl Detect for Avx2 {
    #[inline]
    fn detect() -> Option<Self> {
        Adx::detect().map(Self)
    }
}

arithmetic!(Avx2, super::adx::routines;
    #[inline(always)]
    fn curve(self) -> impl Curve {
        self
    }
);

pub(crate) struct Ladder {
    rungs: Lanes,
    /// What the last multiplication of a step takes: 1 and u, in lanes 2 and 3.
    factors: Lanes,
    scratch: Scratch,
}

pub(crate) struct Sum {
    /// Extended coordinates, in the order Y, X, T, Z.
    point: Lanes,
    scratch: Scratch,
}

impl Curve for Avx2 {
    type Ladder = Ladder;
    type Sum = Sum;

    #[inline(always)]
    fn start_ladder(self, u: &Reduced) -> Ladder {
        let (zero, one) = (Reduced::ZERO, Reduced::ONE);
        Ladder {
            rungs: self.spread(&[one, zero, *u, one]),
            factors: self.spread(&[zero, zero, one, *u]),
            scratch: Scratch::NEW,
        }
    }

    #[inline(always)]
    fn climb(self, ladder: &mut Ladder, swap: u64) {
        // SAFETY: `self` proves the CPU features, and the routine keeps to its arguments.
        unsafe {
            routines::ladder_step_in_lanes(
                &mut ladder.rungs,
                &ladder.factors,
                swap,
                &mut ladder.scratch,
            )
        }
    }

    #[inline(always)]
    fn rungs(self, ladder: &Ladder) -> [Wide; 4] {
        self.gather(&ladder.rungs)
    }

    #[inline(always)]
    fn identity(self) -> Sum {
        Sum { point: const { Lanes::small([1, 0, 0, 1]) }, scratch: Scratch::NEW }
    }

    #[inline(always)]
    fn add_from_row(self, sum: &mut Sum, row: &BaseRow, digit: i64) {
        const IDENTITY: Addend = AffineAddend::IDENTITY.to_addend();
        let mut picked = Picked { addend: IDENTITY, is_negative: 0 };
        // SAFETY: `self` proves the CPU features. The routine reads `row` and writes `picked` at
        // fixed offsets, whatever `digit` is.
        unsafe { routines::pick(&mut picked, row, digit, &IDENTITY) };
        self.add_in_lanes(sum, &picked.addend, picked.is_negative);
    }

    #[inline(always)]
    fn double_sum(self, sum: &mut Sum) {
        // SAFETY: `self` proves the CPU features, and the routine keeps to its arguments.
        unsafe { routines::double_in_lanes(&mut sum.point, &mut sum.scratch) }
    }

    #[inline(always)]
    fn add_vartime(self, sum: &mut Sum, addend: &Addend, subtract: bool) {
        self.add_in_lanes(sum, addend, subtract.into());
    }

    #[inline(always)]
    fn add_affine_vartime(self, sum: &mut Sum, addend: &AffineAddend, subtract: bool) {
        self.add_in_lanes(sum, &addend.to_addend(), subtract.into());
    }

    #[inline(always)]
    fn point(self, sum: &Sum) -> Point {
        let [y_num, x_num, _, z] = self.gather(&sum.point);
        Point { x_num, x_den: z, y_num, y_den: z }
    }
}

impl Avx2 {
    call_routines! {
        fn routines::spread(elements: &[Reduced; 4]) -> out: Lanes;
        fn routines::gather(lanes: &Lanes) -> out: [Wide; 4];
    }

    #[inline(always)]
    fn add_in_lanes(self, sum: &mut Sum, addend: &Addend, subtract: u64) {
        // SAFETY: `self` proves the CPU features, and the routine keeps to its arguments.
        unsafe { routines::add_in_lanes(&mut sum.point, addend, subtract, &mut sum.scratch) }
    }
}
