//! The multiples of the base point that the fixed-base table must hold, computed independently from
//! RFC 8032's constants.

use dashu_int::IBig;
use keyshare_prover::logic::Poly;

use crate::contracts::curve;

/// How many bits of the scalar each row of the table accounts for.
pub(crate) const WINDOW: usize = 5;
pub(crate) const ROWS: usize = 51;

/// Returns the affine coordinates of Ed25519's base point B, from RFC 8032, section 5.1.
pub(crate) fn base_point() -> [IBig; 2] {
    let x = "15112221349535400772501151409588531511454012693041857206046113283949847762202";
    [x.parse().expect("it is a number"), curve::ratio(4.into(), 5.into())]
}

/// Row i of the fixed-base table: the affine points 0 to 16 times 32^i B, where B is the base
/// point.
pub(super) struct Row(Vec<[IBig; 2]>);

impl Row {
    pub(super) fn first() -> Self {
        Self::of(&base_point())
    }

    pub(super) fn next(&self) -> Self {
        Self::of(&sum(&self.0[16], &self.0[16]))
    }

    fn of(base: &[IBig; 2]) -> Self {
        let identity = Some([IBig::ZERO, IBig::ONE]);
        Self(std::iter::successors(identity, |point| Some(sum(point, base))).take(17).collect())
    }

    /// Returns the affine coordinates of `digit` times 32^i B, where this is row i and B is the
    /// base point. `digit` is from -16 to 16.
    pub(super) fn multiple(&self, digit: &IBig) -> [Poly; 2] {
        let digit = i8::try_from(digit).expect("a digit is small");
        let [x, y] = self.0[usize::from(digit.unsigned_abs())].each_ref().map(Poly::from);
        [if digit < 0 { -x } else { x }, y]
    }
}

fn sum(a: &[IBig; 2], b: &[IBig; 2]) -> [IBig; 2] {
    let [a, b] = [a, b].map(|point| point.each_ref().map(Poly::from));
    let [x, x_over, y, y_over] =
        curve::addition_law(a.each_ref(), b.each_ref()).map(|value| value.coefficient(&[]));
    [curve::ratio(x, x_over), curve::ratio(y, y_over)]
}
