//! The trait that every backend implements: arithmetic on field elements, scalars and points.

use super::Lattice;
use super::curve::{FixedBase, Ladder, Serial, Verification};
use crate::field::{Canonical, Inversion, Reduced, Signed, Wide};
use crate::group::{AffineCached, BaseRow, LadderInput, LadderPoints, Point, ProjectiveCached};
use crate::limbs::Limbs;
use crate::scalar::Scalar;

/// The routines that a backend supplies for X25519 and Ed25519, each with its pre- and
/// postconditions.
///
/// The type of each operand and result states a bound on its value. Equalities hold mod p, or mod L
/// for scalars. No routine branches on an argument's value or computes an address from it. A
/// routine writes only to its `&mut` arguments, its result and its own stack frame.
/// `proofs/src/contracts/` has the exact statements.
pub(crate) trait Arithmetic: Copy {
    /// Returns the backend's Montgomery ladder, which computes X25519's shared secret. The default
    /// is built on `ladder_step`.
    #[inline(always)]
    fn ladder(self) -> impl Ladder {
        Serial(self)
    }

    /// Returns the backend's code for multiplying the base point, which key generation and signing
    /// use. The default is built on `lookup` and `add_affine`.
    #[inline(always)]
    fn fixed_base(self) -> impl FixedBase {
        Serial(self)
    }

    /// Returns the backend's point operations for signature verification. The default is built on
    /// `double`, `add` and `add_affine`.
    #[inline(always)]
    fn verification(self) -> impl Verification {
        Serial(self)
    }

    /// Returns the backend's routines for ML-KEM. The default is the portable Rust code.
    #[inline(always)]
    fn lattice(self) -> impl Lattice {
        super::portable::Portable
    }

    /// Returns `a + b` mod p.
    fn sum(self, a: &Wide, b: &Reduced) -> Wide;

    /// Returns `a - b` mod p.
    fn difference(self, a: &Wide, b: &Reduced) -> Wide;

    /// Returns `a * b` mod p.
    fn mul(self, a: &Wide, b: &Wide) -> Reduced;

    /// Replaces `a` with its square mod p.
    fn square_in_place(self, a: &mut Reduced);

    /// Returns the square of `a` mod p.
    #[inline]
    fn square(self, a: &Reduced) -> Reduced {
        let mut square = *a;
        self.square_in_place(&mut square);
        square
    }

    /// Reduces `a` fully, to its unique representative below p.
    fn canonical(self, a: &Wide) -> Canonical;

    /// Converts a signed integer from the inversion's state to a field element of equal value mod
    /// p.
    fn reduce_signed(self, a: &Signed) -> Reduced;

    /// Advances a Bernstein-Yang modular inversion by 60 divsteps. `state` must be one that
    /// `field::invert` reaches after at most nine calls of this routine.
    fn divsteps(self, state: &mut Inversion);

    /// Returns `a + b` mod the group order L.
    fn scalar_sum(self, a: &Scalar, b: &Scalar) -> Scalar;

    /// Returns the Montgomery product `a * b / 2^256` mod the group order L. The factor `a` may be
    /// any 256-bit integer.
    fn scalar_mul(self, a: &Limbs, b: &Scalar) -> Scalar;

    /// Returns `digit * P` from a table row that holds P to 16 P, and reads the whole row to hide
    /// the digit. Requires that `-16 <= digit <= 16`, and that every coordinate in the row is below
    /// p.
    fn lookup(self, row: &BaseRow, digit: i64) -> AffineCached;

    /// Runs one step of the Montgomery ladder. The two points in `acc` are exchanged if `rhs.swap`
    /// is 1, and then the pair (P, Q) becomes (2 P, P + Q). Requires that `rhs.u` is the
    /// u-coordinate of P - Q, and that `rhs.swap` is 0 or 1.
    fn ladder_step(self, acc: &mut LadderPoints, rhs: &LadderInput);

    /// Doubles `acc`, which may be any point on the Edwards curve.
    fn double(self, acc: &mut Point);

    /// Adds `rhs` to `acc`. The formula is complete, so both may be any points on the Edwards
    /// curve.
    fn add(self, acc: &mut Point, rhs: &ProjectiveCached);

    /// Adds the table entry `rhs` to `acc`. Both may be any points on the Edwards curve.
    fn add_affine(self, acc: &mut Point, rhs: &AffineCached);

    /// Adds `rhs` to `acc`, and then replaces `rhs` with the entry for `digit` in `row`. A backend
    /// may override this method to overlap the scan of the row with the addition.
    #[inline(always)]
    fn add_and_look_up(self, acc: &mut Point, rhs: &mut AffineCached, row: &BaseRow, digit: i64) {
        self.add_affine(acc, rhs);
        *rhs = self.lookup(row, digit);
    }
}
