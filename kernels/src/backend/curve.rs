//! The steps of scalar multiplication, on a state whose form is the backend's own.

use super::Arithmetic;
use crate::field::{Reduced, Wide};
use crate::group::{Addend, AffineAddend, BaseRow, LadderInput, Point, Rungs};

/// Only the methods that say so take variable time.
pub(crate) trait Curve: Copy {
    /// Two consecutive multiples of a point of the Montgomery curve.
    type Ladder;
    /// A point of the Edwards curve.
    type Sum;

    /// 0 and 1 times the point at `u`.
    fn start_ladder(self, u: &Reduced) -> Self::Ladder;

    /// As `Arithmetic::ladder_step`.
    fn climb(self, ladder: &mut Self::Ladder, swap: u64);

    /// x2, z2, x3 and z3.
    fn rungs(self, ladder: &Self::Ladder) -> [Wide; 4];

    fn identity(self) -> Self::Sum;

    /// The sum over at least two `rows` of what `Arithmetic::lookup` gives for the next digit.
    fn sum_of_entries(self, rows: &[BaseRow], next_digit: impl FnMut() -> i64) -> Self::Sum;

    fn double_sum(self, sum: &mut Self::Sum);

    fn add_vartime(self, sum: &mut Self::Sum, addend: &Addend, subtract: bool);

    fn add_affine_vartime(self, sum: &mut Self::Sum, addend: &AffineAddend, subtract: bool);

    fn point(self, sum: &Self::Sum) -> Point;
}

/// The curve on a backend's formulas, which take one field element at a time.
#[derive(Clone, Copy)]
pub(super) struct Serial<A>(pub(super) A);

impl<A: Arithmetic> Curve for Serial<A> {
    type Ladder = (Rungs, LadderInput);
    type Sum = Point;

    #[inline(always)]
    fn start_ladder(self, &u: &Reduced) -> Self::Ladder {
        (
            Rungs { x2: Reduced::ONE, z2: Reduced::ZERO, x3: u, z3: Reduced::ONE },
            LadderInput { u, swap: 0 },
        )
    }

    #[inline(always)]
    fn climb(self, (rungs, input): &mut Self::Ladder, swap: u64) {
        input.swap = swap;
        self.0.ladder_step(rungs, input);
    }

    #[inline(always)]
    fn rungs(self, (rungs, _): &Self::Ladder) -> [Wide; 4] {
        [*rungs.x2, *rungs.z2, *rungs.x3, *rungs.z3]
    }

    #[inline(always)]
    fn identity(self) -> Point {
        Point::identity()
    }

    #[inline(always)]
    fn sum_of_entries(self, rows: &[BaseRow], mut next_digit: impl FnMut() -> i64) -> Point {
        let mut sum = self.0.lookup(&rows[0], next_digit()).to_point(self.0);
        let mut entry = self.0.lookup(&rows[1], next_digit());
        for row in &rows[2..] {
            self.0.add_and_look_up(&mut sum, &mut entry, row, next_digit());
        }
        self.0.add_affine(&mut sum, &entry);
        sum
    }

    #[inline(always)]
    fn double_sum(self, sum: &mut Point) {
        self.0.double(sum);
    }

    #[inline(always)]
    fn add_vartime(self, sum: &mut Point, addend: &Addend, subtract: bool) {
        if subtract { self.0.add(sum, &addend.negated(self.0)) } else { self.0.add(sum, addend) }
    }

    #[inline(always)]
    fn add_affine_vartime(self, sum: &mut Point, addend: &AffineAddend, subtract: bool) {
        if subtract {
            self.0.add_affine(sum, &addend.negated(self.0))
        } else {
            self.0.add_affine(sum, addend)
        }
    }

    #[inline(always)]
    fn point(self, sum: &Point) -> Point {
        *sum
    }
}
