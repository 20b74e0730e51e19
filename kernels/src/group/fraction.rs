//! Montgomery u-coordinates, and their encoding.

use crate::backend::Arithmetic;
use crate::field::{self, Wide};

/// A u-coordinate whose division is still to do.
pub(crate) struct Fraction {
    pub(crate) numerator: Wide,
    pub(crate) denominator: Wide,
}

impl Fraction {
    /// A denominator of zero gives zero.
    pub(crate) fn encode(&self, arithmetic: impl Arithmetic) -> [u8; 32] {
        self.encode_given(arithmetic, &field::invert(arithmetic, &self.denominator))
    }

    /// Both for one inversion. If either denominator is zero, both give zero.
    pub(crate) fn encode_both(arithmetic: impl Arithmetic, [a, b]: [&Self; 2]) -> [[u8; 32]; 2] {
        let inverse = field::invert(arithmetic, &arithmetic.mul(&a.denominator, &b.denominator));
        let first = a.encode_given(arithmetic, &arithmetic.mul(&inverse, &b.denominator));
        [first, b.encode_given(arithmetic, &arithmetic.mul(&inverse, &a.denominator))]
    }

    fn encode_given(&self, arithmetic: impl Arithmetic, inverse: &Wide) -> [u8; 32] {
        arithmetic.canonical(&arithmetic.mul(&self.numerator, inverse)).to_bytes()
    }
}
