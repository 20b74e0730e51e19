//! The curve with a point's four coordinates side by side in a vector, so that each formula takes
//! two or three multiplications in place of seven to nine.

#[macro_use]
mod assemble;
mod lanes;

pub(super) use lanes::{Constants, Lanes, Scratch};

use crate::backend::{FixedBase, Ladder, Verification};
use crate::field::{Reduced, Wide};
use crate::group::{AffineCached, BaseRow, Point, ProjectiveCached};

/// What a backend supplies on `N` limbs. `proofs/src/contracts/lanes.rs` has the statements.
/// A value of the type is proof that the CPU has AVX2.
pub(crate) trait Routines<const N: usize>: Copy {
    fn spread(self, elements: &[Reduced; 4]) -> Lanes<N>;
    fn gather(self, lanes: &Lanes<N>) -> [Wide; 4];
    fn ladder_step_in_lanes(
        self,
        points: &mut Lanes<N>,
        factors: &Lanes<N>,
        swap: u64,
        scratch: &mut Scratch<N>,
    );
    fn double_in_lanes(self, point: &mut Lanes<N>, scratch: &mut Scratch<N>);
    fn add_in_lanes(
        self,
        point: &mut Lanes<N>,
        cached: &ProjectiveCached,
        subtract: u64,
        scratch: &mut Scratch<N>,
    );
}

/// What a backend adds if it also sums the table's entries in lanes.
pub(crate) trait Pick {
    fn pick(self, picked: &mut Picked, row: &BaseRow, digit: i64, identity: &ProjectiveCached);
}

#[derive(Clone, Copy)]
pub(super) struct InLanes<R, const N: usize>(pub(super) R);

/// A table entry, and the sign that it has yet to be given.
#[repr(C, align(32))]
pub(crate) struct Picked {
    cached: ProjectiveCached,
    pub(super) is_negative: u64,
}

pub(crate) struct LadderState<const N: usize> {
    points: Lanes<N>,
    /// What the last multiplication of a step takes: 1 and u, in lanes 2 and 3.
    factors: Lanes<N>,
    scratch: Scratch<N>,
}

pub(crate) struct Sum<const N: usize> {
    /// Extended coordinates, in the order Y, X, T, Z.
    point: Lanes<N>,
    scratch: Scratch<N>,
}

impl<R: Routines<N>, const N: usize> Ladder for InLanes<R, N> {
    type State = LadderState<N>;

    #[inline(always)]
    fn start(self, u: &Reduced) -> LadderState<N> {
        let (zero, one) = (Reduced::ZERO, Reduced::ONE);
        let points = self.0.spread(&[one, zero, *u, one]);
        LadderState {
            points,
            factors: self.0.spread(&[zero, zero, one, *u]),
            scratch: Scratch::NEW,
        }
    }

    #[inline(always)]
    fn step(self, ladder: &mut LadderState<N>, swap: u64) {
        self.0.ladder_step_in_lanes(&mut ladder.points, &ladder.factors, swap, &mut ladder.scratch);
    }

    #[inline(always)]
    fn points(self, ladder: &LadderState<N>) -> [Wide; 4] {
        self.0.gather(&ladder.points)
    }
}

impl<R: Routines<N> + Pick, const N: usize> FixedBase for InLanes<R, N> {
    #[inline(always)]
    fn sum_of_entries(self, rows: &[BaseRow], mut next_digit: impl FnMut() -> i64) -> Point {
        const IDENTITY: ProjectiveCached = AffineCached::IDENTITY.to_projective();
        let mut sum = self.identity();
        for row in rows {
            let mut picked = Picked { cached: IDENTITY, is_negative: 0 };
            self.0.pick(&mut picked, row, next_digit(), &IDENTITY);
            self.0.add_in_lanes(
                &mut sum.point,
                &picked.cached,
                picked.is_negative,
                &mut sum.scratch,
            );
        }
        self.point(&sum)
    }
}

impl<R: Routines<N>, const N: usize> Verification for InLanes<R, N> {
    type Sum = Sum<N>;

    #[inline(always)]
    fn identity(self) -> Sum<N> {
        Sum { point: const { Lanes::small([1, 0, 0, 1]) }, scratch: Scratch::NEW }
    }

    #[inline(always)]
    fn double_sum(self, sum: &mut Sum<N>) {
        self.0.double_in_lanes(&mut sum.point, &mut sum.scratch);
    }

    #[inline(always)]
    fn add_vartime(self, sum: &mut Sum<N>, cached: &ProjectiveCached, subtract: bool) {
        self.0.add_in_lanes(&mut sum.point, cached, subtract.into(), &mut sum.scratch);
    }

    #[inline(always)]
    fn add_affine_vartime(self, sum: &mut Sum<N>, cached: &AffineCached, subtract: bool) {
        self.add_vartime(sum, &cached.to_projective(), subtract);
    }

    #[inline(always)]
    fn point(self, sum: &Sum<N>) -> Point {
        let [y_num, x_num, _, z] = self.0.gather(&sum.point);
        Point { x_num, x_den: z, y_num, y_den: z }
    }
}
