//! The inner loops of the three scalar multiplications. Each has a separate trait, so that a
//! backend can use vector code for some of them and 64-bit integer code for the others.

use super::Arithmetic;
use crate::field::{Reduced, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};

/// An implementation of the Montgomery ladder's steps, all of which take constant time.
pub(crate) trait Ladder: Copy {
    /// The ladder's two consecutive multiples of the input point, in whatever representation suits
    /// the implementation.
    type State;

    /// Returns the ladder's initial state: the point at infinity, and the point with coordinate
    /// `u`.
    fn start(self, u: &Reduced) -> Self::State;

    /// Exchanges the two points if `swap` is 1, and then takes the pair (P, Q) to (2 P, P + Q).
    fn step(self, state: &mut Self::State, swap: u64);

    /// Returns the projective coordinates of the ladder's two points, as `[x2, z2, x3, z3]`.
    fn points(self, state: &Self::State) -> [Wide; 4];
}

/// An implementation of the constant-time sum of table entries that multiplies the base point.
pub(crate) trait FixedBase: Copy {
    /// Returns the sum of one precomputed multiple of the base point from each row. `next_digit`
    /// returns a signed digit of the scalar for each row, which selects the entry and its sign.
    /// Requires at least two rows.
    fn sum_of_entries(self, rows: &[BaseRow], next_digit: impl FnMut() -> i64) -> Point;
}

/// An implementation of the doublings and additions of signature verification. All inputs are
/// public, so the methods may take variable time.
pub(crate) trait Verification: Copy {
    /// The running sum, a point of the Edwards curve, in whatever representation suits the
    /// implementation.
    type Sum;

    fn identity(self) -> Self::Sum;

    fn double_sum(self, sum: &mut Self::Sum);

    /// Adds `cached` to `sum`, or subtracts `cached` if `subtract` is true.
    fn add_vartime(self, sum: &mut Self::Sum, cached: &ProjectiveCached, subtract: bool);

    /// Adds the table entry `cached` to `sum`, or subtracts the entry if `subtract` is true.
    fn add_affine_vartime(self, sum: &mut Self::Sum, cached: &AffineCached, subtract: bool);

    /// Converts the running sum to an ordinary `Point`.
    fn point(self, sum: &Self::Sum) -> Point;
}

/// Implements `Ladder`, `FixedBase` and `Verification` with a backend's `Arithmetic` routines,
/// which work on one field element at a time instead of on vectors of them.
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
