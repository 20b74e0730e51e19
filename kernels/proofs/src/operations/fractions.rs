//! Field elements that are held as fractions, and what keeps their denominators from zero.
//!
//! All equations here are mod p.

use keyshare_prover::logic::{Claim, Poly, Range};
use keyshare_prover::machine::Isa;
use miette::Result;

use super::run::Run;
use crate::contracts::curve::addition_law;
use crate::contracts::types::{mod_p, p};

/// A value that is known not to be zero, because its product with `inverse` is known to be 1.
#[derive(Clone)]
pub(super) struct Unit {
    pub(super) value: Poly,
    inverse: Poly,
}

impl Unit {
    pub(super) fn one() -> Self {
        Self { value: 1.into(), inverse: 1.into() }
    }

    fn excess(&self) -> Poly {
        &self.value * &self.inverse - 1
    }

    pub(super) fn claim(&self) -> Claim {
        mod_p(self.excess(), 0)
    }
}

/// A `value` of which it is known that `numerator` = `value` × `denominator`.
#[derive(Clone)]
pub(super) struct Fraction {
    pub(super) value: Poly,
    pub(super) numerator: Poly,
    pub(super) denominator: Unit,
}

impl Fraction {
    /// The polynomial that is known to be zero.
    pub(super) fn excess(&self) -> Poly {
        &self.numerator - &self.value * &self.denominator.value
    }

    pub(super) fn claims(&self) -> [Claim; 2] {
        [mod_p(self.excess(), 0), self.denominator.claim()]
    }
}

impl<I: Isa> Run<'_, I> {
    /// The sum of two points of the curve, with the numerators and denominators of the addition law.
    pub(super) fn sum_by_the_law(&mut self, a: [&Poly; 2], b: [&Poly; 2]) -> Result<[Fraction; 2]> {
        let [x, x_over, y, y_over] = addition_law(a, b);
        let mut fraction = |numerator: Poly, value| {
            let denominator = Unit { value, inverse: self.code.facts().any(Range::below(p())) };
            // The law is complete: on the curve, neither denominator is ever zero. HOL Light proves
            // that as `ADDITION_LAW_IS_GROUP_LAW`.
            self.code.facts().take_on_trust(denominator.claim());
            let value = self.element(&(&numerator * &denominator.inverse));
            let parts = [
                (&value - &numerator * &denominator.inverse, -&denominator.value),
                (denominator.excess(), -&numerator),
            ];
            let fraction = Fraction { value, numerator, denominator };
            self.deduce(fraction.excess(), &parts, "the sum is defined").map(|()| fraction)
        };
        Ok([fraction(x, x_over)?, fraction(y, y_over)?])
    }

    pub(super) fn product_of_units(&mut self, a: &Unit, b: &Unit) -> Result<Unit> {
        let product = Unit { value: &a.value * &b.value, inverse: &a.inverse * &b.inverse };
        let parts = [(a.excess(), b.excess() + 1), (b.excess(), 1.into())];
        self.deduce(product.excess(), &parts, "a product is not zero").map(|()| product)
    }

    /// `value` as a unit, where it is known to equal `unit`.
    pub(super) fn same_unit(&mut self, value: &Poly, unit: &Unit) -> Result<Unit> {
        let same = Unit { value: value.clone(), inverse: self.element(&unit.inverse) };
        let parts = [
            (value - &unit.value, same.inverse.clone()),
            (&same.inverse - &unit.inverse, unit.value.clone()),
            (unit.excess(), 1.into()),
        ];
        self.deduce(same.excess(), &parts, "a denominator is not zero").map(|()| same)
    }

    /// The same value as `fraction`, where the two parts are known to be its own times `scale`.
    pub(super) fn rescaled(
        &mut self,
        fraction: &Fraction,
        scale: &Unit,
        [numerator, denominator]: [&Poly; 2],
    ) -> Result<Fraction> {
        let scaled = self.product_of_units(&fraction.denominator, scale)?;
        let parts = [
            (numerator - &fraction.numerator * &scale.value, 1.into()),
            (denominator - &scaled.value, -&fraction.value),
            (fraction.excess(), scale.value.clone()),
        ];
        let (value, numerator) = (fraction.value.clone(), numerator.clone());
        let result =
            Fraction { value, numerator, denominator: self.same_unit(denominator, &scaled)? };
        self.deduce(result.excess(), &parts, "the sum is right").map(|()| result)
    }

    /// The product of two fractions, part by part.
    pub(super) fn product_of_fractions(&mut self, a: &Fraction, b: &Fraction) -> Result<Fraction> {
        let denominator = self.product_of_units(&a.denominator, &b.denominator)?;
        let parts =
            [(a.excess(), b.numerator.clone()), (b.excess(), &a.value * &a.denominator.value)];
        let product = Fraction {
            value: &a.value * &b.value,
            numerator: &a.numerator * &b.numerator,
            denominator,
        };
        self.deduce(product.excess(), &parts, "the product is right").map(|()| product)
    }

    /// Follows the code's inversion of a unit, and gives a result whose product with it is 1.
    pub(super) fn invert_unit(&mut self, unit: &Unit) -> Result<Poly> {
        let inverse = self.invert(&unit.value)?;
        let (product, square) = (&inverse.value * &unit.value, &inverse.gcd * &inverse.gcd);
        // Divsteps keep the gcd, and that of the prime p and a unit is 1. HOL Light proves that as
        // `DIVSTEPS_INVERT`.
        self.code.facts().take_on_trust(mod_p(&square, 1));
        let parts = [(&product - &square, 1.into()), (square - 1, 1.into())];
        self.deduce(product - 1, &parts, "the inverse is right").map(|()| inverse.value)
    }
}
