//! Cached points: Edwards points stored as the values that the addition formula multiplies by, so
//! that adding the same point many times does not recompute those values.

use subtle::Choice;

use super::Point;
use crate::backend::Arithmetic;
use crate::constants::{HALF, TWO_D};
use crate::field::{Reduced, Wide};
use crate::limbs::Limbs;

/// An Edwards point cached for additions as (Y + X, Y - X, 2 d T, 2 Z). Here (X : Y : Z : T) are
/// the point's extended coordinates, with x = X / Z, y = Y / Z and x y = T / Z.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ProjectiveCached {
    pub(crate) y_plus_x: Wide,
    pub(crate) y_minus_x: Wide,
    pub(crate) t2d: Reduced,
    pub(crate) z2: Wide,
}

impl ProjectiveCached {
    pub(crate) fn new(arithmetic: impl Arithmetic, point: &Point) -> Self {
        let x = arithmetic.mul(&point.x_num, &point.y_den);
        let y = arithmetic.mul(&point.y_num, &point.x_den);
        let z = arithmetic.mul(&point.x_den, &point.y_den);
        let t = arithmetic.mul(&point.x_num, &point.y_num);
        Self {
            y_plus_x: arithmetic.sum(&y, &x),
            y_minus_x: arithmetic.difference(&y, &x),
            t2d: arithmetic.mul(&t, &TWO_D),
            z2: arithmetic.sum(&z, &z),
        }
    }

    /// Returns the negative (-x, y) of the point, which exchanges Y + X with Y - X and negates T.
    #[inline]
    pub(crate) fn negated(&self, arithmetic: impl Arithmetic) -> Self {
        Self {
            y_plus_x: self.y_minus_x,
            y_minus_x: self.y_plus_x,
            t2d: self.t2d.negated(arithmetic).reduced(),
            z2: self.z2,
        }
    }
}

/// An Edwards point cached for additions as ((y + x) / 2, (y - x) / 2, d x y), which is the form of
/// the precomputed tables. This is a `ProjectiveCached` scaled to Z = 1/2, so that 2 Z = 1 needs
/// neither storing nor multiplying.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct AffineCached {
    pub(crate) y_plus_x: Reduced,
    pub(crate) y_minus_x: Reduced,
    pub(crate) t2d: Reduced,
}

impl AffineCached {
    pub(crate) const IDENTITY: Self = Self { y_plus_x: HALF, y_minus_x: HALF, t2d: Reduced::ZERO };

    pub(crate) const fn new(y_plus_x: Limbs, y_minus_x: Limbs, t2d: Limbs) -> Self {
        Self {
            y_plus_x: Reduced::new(y_plus_x),
            y_minus_x: Reduced::new(y_minus_x),
            t2d: Reduced::new(t2d),
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub(crate) const fn to_projective(self) -> ProjectiveCached {
        let (y_plus_x, y_minus_x) = (self.y_plus_x.wide(), self.y_minus_x.wide());
        ProjectiveCached { y_plus_x, y_minus_x, t2d: self.t2d, z2: Reduced::ONE.wide() }
    }

    /// Recovers x and y as the difference and the sum of (y + x) / 2 and (y - x) / 2.
    #[inline]
    pub(crate) fn to_point(self, arithmetic: impl Arithmetic) -> Point {
        Point::affine(
            arithmetic.difference(&self.y_plus_x, &self.y_minus_x),
            arithmetic.sum(&self.y_plus_x, &self.y_minus_x),
        )
    }

    #[inline]
    pub(crate) fn negated(&self, arithmetic: impl Arithmetic) -> Self {
        Self {
            y_plus_x: self.y_minus_x,
            y_minus_x: self.y_plus_x,
            t2d: self.t2d.negated(arithmetic).reduced(),
        }
    }

    /// Returns `a` if `choice` is 0 and `b` if `choice` is 1, without branching.
    #[inline]
    pub(crate) fn select(choice: Choice, a: &Self, b: &Self) -> Self {
        Self {
            y_plus_x: Reduced::select(choice, &a.y_plus_x, &b.y_plus_x),
            y_minus_x: Reduced::select(choice, &a.y_minus_x, &b.y_minus_x),
            t2d: Reduced::select(choice, &a.t2d, &b.t2d),
        }
    }
}
