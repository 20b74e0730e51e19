//! The three scalar multiplications. Each has a trait of its own, so that a backend can take each
//! from different code.

use super::Arithmetic;
use crate::field::{Reduced, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};

/// The steps of the Montgomery ladder, in constant time.
pub(crate) trait Ladder: Copy {
    /// Two consecutive multiples of a point of the Montgomery curve, in the code's own form.
    type State;

    /// Starts from 0 and 1 times the point at `u`.
    fn start(self, u: &Reduced) -> Self::State;

    /// Does what `Arithmetic::ladder_step` does.
    fn step(self, state: &mut Self::State, swap: u64);

    /// Returns x2, z2, x3 and z3.
    fn points(self, state: &Self::State) -> [Wide; 4];
}

/// The sum of table entries that multiplies the base point, in constant time.
pub(crate) trait FixedBase: Copy {
    /// The sum over at least two `rows` of what `Arithmetic::lookup` gives for the next digit.
    fn sum_of_entries(self, rows: &[BaseRow], next_digit: impl FnMut() -> i64) -> Point;
}

/// The doublings and additions of signature verification, whose inputs are all public.
pub(crate) trait Verification: Copy {
    /// A point of the Edwards curve, in the code's own form.
    type Sum;

    fn identity(self) -> Self::Sum;

    fn double_sum(self, sum: &mut Self::Sum);

    fn add_vartime(self, sum: &mut Self::Sum, cached: &ProjectiveCached, subtract: bool);

    fn add_affine_vartime(self, sum: &mut Self::Sum, cached: &AffineCached, subtract: bool);

    fn point(self, sum: &Self::Sum) -> Point;
}

/// All three on a backend's formulas, which take one field element at a time.
#[derive(Clone, Copy)]
pub(super) struct Serial<A>(pub(super) A);

impl<A: Arithmetic> Ladder for Serial<A> {
    type State = (LadderPoints, LadderInput);

    #[inline(always)]
    fn start(self, &u: &Reduced) -> Self::State {
        (
            LadderPoints { x2: Reduced::ONE, z2: Reduced::ZERO, x3: u, z3: Reduced::ONE },
            LadderInput { u, swap: 0 },
        )
    }

    #[inline(always)]
    fn step(self, (points, input): &mut Self::State, swap: u64) {
        input.swap = swap;
        self.0.ladder_step(points, input);
    }

    #[inline(always)]
    fn points(self, (points, _): &Self::State) -> [Wide; 4] {
        [*points.x2, *points.z2, *points.x3, *points.z3]
    }
}

impl<A: Arithmetic> FixedBase for Serial<A> {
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
}

impl<A: Arithmetic> Verification for Serial<A> {
    type Sum = Point;

    #[inline(always)]
    fn identity(self) -> Point {
        Point::identity()
    }

    #[inline(always)]
    fn double_sum(self, sum: &mut Point) {
        self.0.double(sum);
    }

    #[inline(always)]
    fn add_vartime(self, sum: &mut Point, cached: &ProjectiveCached, subtract: bool) {
        if subtract { self.0.add(sum, &cached.negated(self.0)) } else { self.0.add(sum, cached) }
    }

    #[inline(always)]
    fn add_affine_vartime(self, sum: &mut Point, cached: &AffineCached, subtract: bool) {
        if subtract {
            self.0.add_affine(sum, &cached.negated(self.0))
        } else {
            self.0.add_affine(sum, cached)
        }
    }

    #[inline(always)]
    fn point(self, sum: &Point) -> Point {
        *sum
    }
}
