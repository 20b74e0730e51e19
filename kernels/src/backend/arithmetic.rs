//! What a backend supplies.

use super::Lattice;
use super::curve::{FixedBase, Ladder, Serial, Verification};
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};
use crate::limbs::Limbs;
use crate::scalar::Scalar;

/// The routines that a backend supplies, each with its contract.
///
/// The types are the bounds, alone or as a field of a point. Equalities are mod p, or mod L for
/// scalars. No routine branches on, or forms an address from, the value of an argument, and none
/// writes outside its `&mut` argument, its result and its own frame. `proofs/src/contracts/` has
/// the exact statements.
pub(crate) trait Arithmetic: Copy {
    /// The code for X25519's shared secret. Like the next two, it is built on the routines below
    /// unless the backend names other code.
    #[inline(always)]
    fn ladder(self) -> impl Ladder {
        Serial(self)
    }

    /// The code for key generation and signing.
    #[inline(always)]
    fn fixed_base(self) -> impl FixedBase {
        Serial(self)
    }

    /// The code for signature verification.
    #[inline(always)]
    fn verification(self) -> impl Verification {
        Serial(self)
    }

    /// The code for ML-KEM.
    #[inline(always)]
    fn lattice(self) -> impl Lattice {
        super::portable::Portable
    }

    /// `a + b`.
    fn sum(self, a: &Wide, b: &Reduced) -> Wide;

    /// `a - b`.
    fn difference(self, a: &Wide, b: &Reduced) -> Wide;

    /// `a * b`.
    fn mul(self, a: &Wide, b: &Wide) -> Reduced;

    /// `a = a^2`.
    fn square_in_place(self, a: &mut Reduced);

    /// `a^2`.
    #[inline]
    fn square(self, a: &Reduced) -> Reduced {
        let mut square = *a;
        self.square_in_place(&mut square);
        square
    }

    /// `a`.
    fn canonical(self, a: &Wide) -> Canonical;

    /// `a`.
    fn reduce_signed(self, a: &Signed) -> Reduced;

    /// Runs 60 divsteps. Requires the state that `field::invert` has after at most nine rounds.
    fn divsteps(self, state: &mut Inversion);

    /// `a + b`.
    fn scalar_sum(self, a: &Scalar, b: &Scalar) -> Scalar;

    /// `a * b / 2^256`.
    fn scalar_mul(self, a: &Limbs, b: &Scalar) -> Scalar;

    /// `digit * P`, where `row` holds P to 16 P with every coordinate below p, and
    /// `-16 <= digit <= 16`. Reads the whole row.
    fn lookup(self, row: &BaseRow, digit: i64) -> AffineCached;

    /// With (P, Q) = `acc`, exchanged if `rhs.swap` is 1, sets `acc` to (2 P, P + Q).
    /// Requires that `rhs.u` is the coordinate of P - Q and that `rhs.swap` is 0 or 1.
    fn ladder_step(self, acc: &mut LadderPoints, rhs: &LadderInput);

    /// `acc = 2 acc`, for any point on the curve.
    fn double(self, acc: &mut Point);

    /// `acc = acc + rhs`, for any points on the curve.
    fn add(self, acc: &mut Point, rhs: &ProjectiveCached);

    /// `acc = acc + rhs`, for any points on the curve.
    fn add_affine(self, acc: &mut Point, rhs: &AffineCached);

    /// `add_affine`, then `rhs = lookup(row, digit)`. A backend may do the two at once.
    #[inline(always)]
    fn add_and_look_up(self, acc: &mut Point, rhs: &mut AffineCached, row: &BaseRow, digit: i64) {
        self.add_affine(acc, rhs);
        *rhs = self.lookup(row, digit);
    }
}
