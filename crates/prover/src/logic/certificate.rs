//! Certificates, which are proofs as data, and the trusted check that accepts or rejects them.

use dashu_int::IBig;
use dashu_int::ops::Gcd;

use super::{Claim, Fact, Poly, Range, Theory};

/// A linear combination of facts. Each pair is a fact and the polynomial to multiply it by.
pub type Sum = Vec<(Fact, Poly)>;

/// A proof that a claim follows from a theory, in a form that is simple to check.
#[derive(Clone, Debug)]
pub enum Certificate {
    /// The claim follows at once from the variables' ranges, or from an assumption.
    Evident,
    /// The assumptions contradict each other, which proves any claim: this combination of facts
    /// must be zero or more, yet interval arithmetic shows that it is negative (Farkas's lemma).
    Contradiction(Sum),
    /// Proves that a polynomial is zero mod m. The polynomial times the first field must equal the
    /// second field, a linear combination of known equations, mod m. The first field must be
    /// invertible mod m, or non-zero if m is 0.
    Identity(IBig, Sum),
    /// A case split on the sign of the polynomial. The first certificate proves the claim if the
    /// polynomial is zero or more, and the second proves the claim if the polynomial is negative.
    Cases(Poly, Box<[Certificate; 2]>),
    /// The first certificate proves this lemma, and the second proves the claim from the lemma.
    Lemma(Claim, Box<[Certificate; 2]>),
}

impl Theory {
    /// Returns whether `certificate` proves `claim` from the facts of this theory.
    #[must_use]
    pub fn accepts(&self, claim: &Claim, certificate: &Certificate) -> bool {
        match (certificate, claim) {
            (Certificate::Evident, _) => self.is_evident(claim),
            (Certificate::Contradiction(sum), _) => {
                let total = self.add_up(sum, |fact, factor| match fact {
                    Claim::NonNegative(_) => self.range(factor).low >= IBig::ZERO,
                    Claim::Multiple(_, modulus) => modulus.is_zero(),
                });
                total.is_some_and(|total| self.range(&self.simplify(&total)).high < IBig::ZERO)
            }
            (Certificate::Identity(scale, sum), Claim::Multiple(poly, modulus)) => {
                let total = self.add_up(
                    sum,
                    |fact, _| matches!(fact, Claim::Multiple(_, other) if divides(modulus, other)),
                );
                let rest = total.map(|total| self.simplify(&(poly * scale - total)));
                can_cancel(scale, modulus)
                    && rest.is_some_and(|rest| rest.terms().all(|(_, c)| divides(modulus, c)))
            }
            (Certificate::Identity(..), Claim::NonNegative(_)) => false,
            (Certificate::Cases(pivot, proofs), _) => {
                self.with(Claim::at_most(0, pivot)).accepts(claim, &proofs[0])
                    && self.with(Claim::at_most(pivot, -1)).accepts(claim, &proofs[1])
            }
            (Certificate::Lemma(lemma, proofs), _) => {
                self.accepts(lemma, &proofs[0])
                    && self.with(lemma.clone()).accepts(claim, &proofs[1])
            }
        }
    }

    pub(crate) fn is_evident(&self, claim: &Claim) -> bool {
        let assumed = || self.assumptions().any(|assumption| assumption == claim);
        match claim {
            Claim::NonNegative(poly) => self.range(poly).low >= IBig::ZERO || assumed(),
            Claim::Multiple(poly, _) => assumed() || self.is_evidently_zero(poly),
        }
    }

    /// Returns whether `poly` is plainly zero: either it is bounded by zero from both sides, or it
    /// is assumed to be a multiple of a number that exceeds its magnitude.
    fn is_evidently_zero(&self, poly: &Poly) -> bool {
        [poly.clone(), -poly].into_iter().all(|side| self.is_evident(&Claim::NonNegative(side)))
            || self.assumptions().any(|assumption| {
                matches!(assumption, Claim::Multiple(other, modulus) if other == poly
                    && self.range(poly).within(&Range::around_zero(modulus - 1)))
            })
    }

    fn add_up(&self, sum: &Sum, allowed: impl Fn(&Claim, &Poly) -> bool) -> Option<Poly> {
        sum.iter().try_fold(Poly::default(), |mut total, (fact, factor)| {
            let fact = self.fact(*fact).filter(|fact| allowed(fact, factor))?;
            total.add_product(fact.poly(), factor);
            Some(total)
        })
    }
}

pub(crate) fn divides(divisor: &IBig, value: &IBig) -> bool {
    value.is_zero() || !divisor.is_zero() && (value % divisor).is_zero()
}

/// Returns whether `factor * x = 0` implies `x = 0`, mod `modulus`. A modulus of zero stands for
/// equality of integers.
pub(crate) fn can_cancel(factor: &IBig, modulus: &IBig) -> bool {
    !factor.is_zero() && (modulus.is_zero() || factor.gcd(modulus).is_one())
}
