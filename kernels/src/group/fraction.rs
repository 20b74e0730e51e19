//! Montgomery u-coordinates in projective form, and their encoding as 32 bytes.

use crate::backend::Arithmetic;
use crate::field::{self, Wide};

/// A Montgomery u-coordinate held as a fraction, so that the costly inversion can wait until the
/// coordinate is encoded.
pub(crate) struct Fraction {
    pub(crate) numerator: Wide,
    pub(crate) denominator: Wide,
}

impl Fraction {
    /// Divides the fraction and returns its canonical encoding. A denominator of zero, which stands
    /// for the point at infinity, gives zero, as RFC 7748 requires.
    pub(crate) fn encode(&self, arithmetic: impl Arithmetic) -> [u8; 32] {
        self.encode_given(arithmetic, &field::invert(arithmetic, &self.denominator))
    }

    /// Encodes two fractions with a single inversion, by Montgomery's trick: 1 / x = y / (x y). If
    /// either denominator is zero, both encodings are zero.
    pub(crate) fn encode_both(arithmetic: impl Arithmetic, [a, b]: [&Self; 2]) -> [[u8; 32]; 2] {
        let inverse = field::invert(arithmetic, &arithmetic.mul(&a.denominator, &b.denominator));
        let first = a.encode_given(arithmetic, &arithmetic.mul(&inverse, &b.denominator));
        [first, b.encode_given(arithmetic, &arithmetic.mul(&inverse, &a.denominator))]
    }

    /// Encodes the fraction, given the inverse of its denominator.
    fn encode_given(&self, arithmetic: impl Arithmetic, inverse: &Wide) -> [u8; 32] {
        arithmetic.canonical(&arithmetic.mul(&self.numerator, inverse)).to_bytes()
    }
}
