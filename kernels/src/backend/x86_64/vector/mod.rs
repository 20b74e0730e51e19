//! Curve arithmetic that keeps four coordinates side by side, one in each 64-bit vector lane. Each
//! curve formula then takes two or three vector multiplications instead of seven to nine scalar
//! ones. The `avx2` and `ifma` backends share this code.

#[macro_use]
mod assemble;
mod lanes;

pub(super) use lanes::{Constants, Lanes, Scratch};

use crate::backend::{FixedBase, Ladder, Verification};
use crate::field::{Reduced, Wide};
use crate::group::{AffineCached, BaseRow, Point, ProjectiveCached};

/// The assembly routines of a vector backend whose field elements have `N` limbs. A value of the
/// implementing type proves that the CPU can run the routines.
/// `kernels/proofs/src/contracts/lanes.rs` has their pre- and postconditions.
pub(crate) trait Routines<const N: usize>: Copy {
    /// Cuts four field elements into limbs, and puts element i in vector lane i.
    fn spread(self, elements: &[Reduced; 4]) -> Lanes<N>;

    /// Joins the limbs in each vector lane into one field element.
    fn gather(self, lanes: &Lanes<N>) -> [Wide; 4];

    /// Runs one step of the Montgomery ladder on `points` = (x2, z2, x3, z3), after exchanging the
    /// two points if `swap` is 1. Vector lanes 2 and 3 of `factors` must hold 1 and u.
    fn ladder_step_in_lanes(
        self,
        points: &mut Lanes<N>,
        factors: &Lanes<N>,
        swap: u64,
        scratch: &mut Scratch<N>,
    );

    /// Doubles an Edwards point in the extended coordinates (Y, X, T, Z).
    fn double_in_lanes(self, point: &mut Lanes<N>, scratch: &mut Scratch<N>);

    /// Adds `cached` to an Edwards point in the extended coordinates (Y, X, T, Z), or subtracts
    /// `cached` if `subtract` is 1. The time does not depend on `subtract`.
    fn add_in_lanes(
        self,
        point: &mut Lanes<N>,
        cached: &ProjectiveCached,
        subtract: u64,
        scratch: &mut Scratch<N>,
    );
}

/// The table lookup that a vector backend needs if it also does fixed-base scalar multiplication
/// with its vector routines.
pub(crate) trait Pick {
    /// Writes |`digit`| times P and the sign of `digit` to `picked`, in constant time. `row` holds
    /// the points P to 16 P, and the digit 0 selects `identity`. The row does not store the
    /// coordinate `z2` (2 Z), so that is always copied from `identity`.
    fn pick(self, picked: &mut Picked, row: &BaseRow, digit: i64, identity: &ProjectiveCached);
}

/// An adapter that implements the traits `Ladder`, `FixedBase` and `Verification` with the SIMD
/// routines of backend `R`.
#[derive(Clone, Copy)]
pub(super) struct InLanes<R, const N: usize>(pub(super) R);

/// The result of a table lookup: a point, and a flag that is 1 if the point must be subtracted
/// instead of added.
#[repr(C, align(32))]
pub(crate) struct Picked {
    cached: ProjectiveCached,
    pub(super) is_negative: u64,
}

pub(crate) struct LadderState<const N: usize> {
    points: Lanes<N>,
    /// The constant factors of a ladder step's last multiplication: 1 in vector lane 2, and the
    /// input's u-coordinate in lane 3.
    factors: Lanes<N>,
    scratch: Scratch<N>,
}

pub(crate) struct Sum<const N: usize> {
    /// The result so far of a scalar multiplication, as an Edwards point with the extended
    /// coordinates Y, X, T and Z in vector lanes 0 to 3.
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
