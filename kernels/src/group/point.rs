//! Points of the twisted Edwards curve -x^2 + y^2 = 1 + d x^2 y^2, and their encodings.
//!
//! The identity is (0, 1), the negative of (x, y) is (-x, y), and the addition law is
//!
//! ```text
//! x3 = (x1 y2 + y1 x2) / (1 + d x1 x2 y1 y2)
//! y3 = (y1 y2 + x1 x2) / (1 - d x1 x2 y1 y2)
//! ```
//!
//! `backend/formulas.rs` derives from this law the formulas that the backends run.

use super::Fraction;
use crate::backend::Arithmetic;
use crate::constants::D;
use crate::field::{self, Reduced, Wide};

/// The Edwards point (x_num / x_den, y_num / y_den), where neither denominator is zero. Other
/// libraries call these completed, or P1 × P1, coordinates.
///
/// Additions and doublings naturally end in this form. Each of them starts by computing just the
/// extended coordinates that it needs, so a doubling never pays for T, which only an addition
/// reads.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Point {
    pub(crate) x_num: Wide,
    pub(crate) x_den: Wide,
    pub(crate) y_num: Wide,
    pub(crate) y_den: Wide,
}

impl Point {
    pub(crate) fn affine(x: Wide, y: Wide) -> Self {
        Self { x_num: x, x_den: *Reduced::ONE, y_num: y, y_den: *Reduced::ONE }
    }

    pub(crate) fn identity() -> Self {
        Self::affine(*Reduced::ZERO, *Reduced::ONE)
    }

    /// Decodes a point (RFC 8032, section 5.1.3). Returns `None` if y >= p, if no point has that y,
    /// or if x = 0 and the sign bit is set.
    pub(crate) fn decode_vartime(arithmetic: impl Arithmetic, bytes: &[u8; 32]) -> Option<Self> {
        let [point] = Self::decode_each_vartime(arithmetic, [bytes]);
        point
    }

    /// Decodes several points as `decode_vartime` does. Decoding them together is faster, because
    /// their square roots are interleaved.
    pub(crate) fn decode_each_vartime<const N: usize>(
        arithmetic: impl Arithmetic,
        encodings: [&[u8; 32]; N],
    ) -> [Option<Self>; N] {
        // The curve's equation gives x^2 = (y^2 - 1) / (d y^2 + 1).
        let squares_of_x = encodings.map(|bytes| {
            let yy = arithmetic.square(&Reduced::from_bytes(bytes));
            [
                arithmetic.difference(&yy, &Reduced::ONE),
                arithmetic.sum(&arithmetic.mul(&yy, &D), &Reduced::ONE),
            ]
        });
        let roots = field::sqrt_ratios_vartime(arithmetic, &squares_of_x);
        core::array::from_fn(|i| Self::with_root_vartime(arithmetic, encodings[i], roots[i]?))
    }

    /// Finishes decoding the point `bytes`, given a `root` that is the point's x-coordinate up to
    /// sign. Returns `None` if the encoding is not canonical.
    fn with_root_vartime(
        arithmetic: impl Arithmetic,
        bytes: &[u8; 32],
        root: Reduced,
    ) -> Option<Self> {
        let (y, sign) = (Reduced::from_bytes(bytes), bytes[31] >> 7);
        if *arithmetic.canonical(&y).limbs() != y.0 {
            return None;
        }
        let canonical = arithmetic.canonical(&root);
        let x = if canonical.sign() == sign { canonical } else { root.negated(arithmetic) };
        // Negation flips the sign of every x but 0, so this refuses x = 0 with the sign bit set.
        (x.sign() == sign).then(|| Self::affine(*x.reduced(), *y))
    }

    /// Encodes the point as y, with the sign of x in the top bit (RFC 8032, section 5.1.2). The
    /// encoding takes constant time, and one inversion serves both denominators.
    pub(crate) fn encode(&self, arithmetic: impl Arithmetic) -> [u8; 32] {
        let inverse = field::invert(arithmetic, &arithmetic.mul(&self.x_den, &self.y_den));
        let x = arithmetic.mul(&arithmetic.mul(&self.x_num, &self.y_den), &inverse);
        let y = arithmetic.mul(&arithmetic.mul(&self.y_num, &self.x_den), &inverse);
        let mut bytes = arithmetic.canonical(&y).to_bytes();
        bytes[31] |= arithmetic.canonical(&x).sign() << 7;
        bytes
    }

    /// Maps the point to its u-coordinate on the Montgomery curve, u = (1 + y) / (1 - y) (RFC 7748,
    /// section 4.1).
    pub(crate) fn to_montgomery(self, arithmetic: impl Arithmetic) -> Fraction {
        let y_num = arithmetic.canonical(&self.y_num).reduced();
        Fraction {
            numerator: arithmetic.sum(&self.y_den, &y_num),
            denominator: arithmetic.difference(&self.y_den, &y_num),
        }
    }

    /// Returns whether this point is the identity (0, 1).
    ///
    /// A value with a zero denominator is not a point, and only a bug could produce one. This
    /// function returns false for such a value, so that the bug cannot make verification accept a
    /// signature.
    pub(crate) fn is_identity_vartime(&self, arithmetic: impl Arithmetic) -> bool {
        let [x_num, x_den, y_num, y_den] = [&self.x_num, &self.x_den, &self.y_num, &self.y_den]
            .map(|value| arithmetic.canonical(value));
        let is_point = !x_den.is_zero_vartime() && !y_den.is_zero_vartime();
        is_point && x_num.is_zero_vartime() && y_num.limbs() == y_den.limbs()
    }

    /// Returns whether the point's order divides the cofactor 8.
    pub(crate) fn has_small_order_vartime(mut self, arithmetic: impl Arithmetic) -> bool {
        // The order of P divides 8 exactly if 4 P has order 1 or 2, which is when its x is 0.
        arithmetic.double(&mut self);
        arithmetic.double(&mut self);
        arithmetic.canonical(&self.x_num).is_zero_vartime()
    }
}
