//! What differs between CPUs, and the choice among them.

#[macro_use]
mod formulas;
#[cfg(target_arch = "x86_64")]
pub(crate) mod adx;
pub(crate) mod portable;

use core::fmt;

use crate::field::{Divsteps, Reduced, Wide};
use crate::group::{Addend, AffineAddend, BaseRow, LadderInput, Point, Rungs};

/// An implementation of the arithmetic that this CPU can run. All give the same results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(pub(crate) Kind);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Adx(adx::Adx),
    Portable,
}

impl Backend {
    /// The fastest backend for this CPU, which keys use unless they are given another.
    #[inline]
    pub fn detect() -> Self {
        Self::available().next().unwrap_or(Self(Kind::Portable))
    }

    /// Every backend that this CPU can run, fastest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            adx::Adx::detect().map(Kind::Adx),
            Some(Kind::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    /// A short name, such as `x86-64-adx` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Adx(_) => "x86-64-adx",
            Kind::Portable => "portable",
        }
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Compiles `$body` once for each backend and runs the copy for `$backend`.
macro_rules! dispatch {
    ($backend:expr, |$arithmetic:ident| $body:expr) => {
        match $backend.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::backend::Kind::Adx($arithmetic) => $body,
            $crate::backend::Kind::Portable => {
                let $arithmetic = $crate::backend::portable::Portable;
                $body
            }
        }
    };
}
pub(crate) use dispatch;

/// The routines that a backend supplies, each with its contract.
///
/// The types are the limb bounds: a `Wide` is below 2^256 and a `Reduced` below 2^255 + 2^24,
/// alone or as a field of a point. Equalities are mod p. No routine branches on, or forms an
/// address from, the value of an argument, and none writes outside its `&mut` argument, its
/// result and its own frame.
pub(crate) trait Arithmetic: Copy {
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

    /// Runs 30 divsteps on `zeta`, `f` and `g`, and overwrites the rows with their matrix.
    /// Requires `f` odd and `|zeta| < 2^62`. Sums wrap at 64 bits and halving keeps the sign.
    fn divsteps(self, state: &mut Divsteps);

    /// `digit * P`, where `row` holds P to 16 P with every coordinate below p, and
    /// `-16 <= digit <= 16`. Reads the whole row.
    fn lookup(self, row: &BaseRow, digit: i64) -> AffineAddend;

    /// With (P, Q) = `acc`, exchanged if `rhs.swap` is 1, sets `acc` to (2 P, P + Q).
    /// Requires that `rhs.u` is the coordinate of P - Q and that `rhs.swap` is 0 or 1.
    fn ladder_step(self, acc: &mut Rungs, rhs: &LadderInput);

    /// `acc = 2 acc`, for any point on the curve.
    fn double(self, acc: &mut Point);

    /// `acc = acc + rhs`, for any points on the curve.
    fn add(self, acc: &mut Point, rhs: &Addend);

    /// `acc = acc + rhs`, for any points on the curve.
    fn add_affine(self, acc: &mut Point, rhs: &AffineAddend);
}
