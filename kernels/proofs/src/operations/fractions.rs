//! Reasoning about field elements that the code holds as fractions, and about why their
//! denominators are not zero.
//!
//! All equations here are mod p.

use keyshare_prover::logic::{Claim, Poly, Range};
use keyshare_prover::machine::Isa;
use miette::Result;

use super::run::Run;
use crate::contracts::curve::addition_law;
use crate::contracts::types::{mod_p, p};

/// A field element that is known not to be zero, because its product with `inverse` is known to be
/// 1.
#[derive(Clone)]
pub(super) struct Unit {
    pub(super) value: Poly,
    inverse: Poly,
}

impl Unit {
    pub(super) fn one() -> Self {
        Self { value: 1.into(), inverse: 1.into() }
    }

    fn residual(&self) -> Poly {
        &self.value * &self.inverse - 1
    }

    pub(super) fn claim(&self) -> Claim {
        mod_p(self.residual(), 0)
    }
}

/// A field element that is held as a fraction. It is known that `numerator` = `value` ×
/// `denominator`, mod p.
#[derive(Clone)]
pub(super) struct Fraction {
    pub(super) value: Poly,
    pub(super) numerator: Poly,
    pub(super) denominator: Unit,
}

impl Fraction {
    /// Returns `numerator - value * denominator`, which is known to be zero mod p.
    pub(super) fn residual(&self) -> Poly {
        &self.numerator - &self.value * &self.denominator.value
    }

    pub(super) fn claims(&self) -> [Claim; 2] {
        [mod_p(self.residual(), 0), self.denominator.claim()]
    }
}

impl<I: Isa> Run<'_, I> {
    /// Returns the sum of two points of the curve, as fractions with the numerators and
    /// denominators of the addition law. It takes on trust that those denominators are not zero.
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
                (denominator.residual(), -&numerator),
            ];
            let fraction = Fraction { value, numerator, denominator };
            self.deduce(fraction.residual(), &parts, "the sum is defined").map(|()| fraction)
        };
        Ok([fraction(x, x_over)?, fraction(y, y_over)?])
    }

    pub(super) fn product_of_units(&mut self, a: &Unit, b: &Unit) -> Result<Unit> {
        let product = Unit { value: &a.value * &b.value, inverse: &a.inverse * &b.inverse };
        let parts = [(a.residual(), b.residual() + 1), (b.residual(), 1.into())];
        self.deduce(product.residual(), &parts, "a product is not zero").map(|()| product)
    }

    /// Proves that `value` is invertible, from the fact that it equals `unit` mod p.
    pub(super) fn same_unit(&mut self, value: &Poly, unit: &Unit) -> Result<Unit> {
        let same = Unit { value: value.clone(), inverse: self.element(&unit.inverse) };
        let parts = [
            (value - &unit.value, same.inverse.clone()),
            (&same.inverse - &unit.inverse, unit.value.clone()),
            (unit.residual(), 1.into()),
        ];
        self.deduce(same.residual(), &parts, "a denominator is not zero").map(|()| same)
    }

    /// Proves that `numerator` and `denominator` represent the same value as `fraction`, from the
    /// fact that they are the fraction's two parts times `scale`.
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
            (fraction.residual(), scale.value.clone()),
        ];
        let (value, numerator) = (fraction.value.clone(), numerator.clone());
        let result =
            Fraction { value, numerator, denominator: self.same_unit(denominator, &scaled)? };
        self.deduce(result.residual(), &parts, "the sum is right").map(|()| result)
    }

    /// Returns the product of two fractions, by multiplying their numerators and their
    /// denominators.
    pub(super) fn product_of_fractions(&mut self, a: &Fraction, b: &Fraction) -> Result<Fraction> {
        let denominator = self.product_of_units(&a.denominator, &b.denominator)?;
        let parts =
            [(a.residual(), b.numerator.clone()), (b.residual(), &a.value * &a.denominator.value)];
        let product = Fraction {
            value: &a.value * &b.value,
            numerator: &a.numerator * &b.numerator,
            denominator,
        };
        self.deduce(product.residual(), &parts, "the product is right").map(|()| product)
    }

    /// Symbolically executes the code that inverts `unit`, and returns a result whose product with
    /// `unit` is 1 mod p.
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
