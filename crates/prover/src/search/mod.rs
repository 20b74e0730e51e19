//! Searches for certificates. The search is not trusted: a bug here can make a proof fail, but
//! cannot make a false claim pass.

mod bounds;
mod hull;
mod identity;
mod reduce;
mod simplex;

use crate::logic::{Certificate, Claim, Poly, Theory};
pub use hull::divstep_hull;
pub(crate) use identity::likely_value;

/// The search budget for one claim, which is roughly the number of linear programs to solve.
const EFFORT: usize = 1500;

/// Searches for a certificate of `claim`, and returns `None` if there is none within the budget.
pub(crate) fn certify(theory: &Theory, claim: &Claim) -> Option<Certificate> {
    Search { effort: EFFORT }.certify(theory, claim)
}

/// Searches for a certificate of `claim` with the smallest budget, for a claim that is only a
/// guess.
pub(crate) fn certify_quickly(theory: &Theory, claim: &Claim) -> Option<Certificate> {
    Search { effort: 1 }.certify(theory, claim)
}

/// Searches for a certificate that `factor * poly >= 0`, by proving `poly >= 0`. The range of
/// `factor` must hold no negative number.
pub(crate) fn certify_product(theory: &Theory, factor: &Poly, poly: &Poly) -> Option<Certificate> {
    use crate::logic::Fact::Assumption;
    let (lemma, next) = (Claim::NonNegative(poly.clone()), theory.assumptions().len());
    let sum = vec![(Assumption(next), factor.clone()), (Assumption(next + 1), 1.into())];
    let product = by_refutation(factor * poly, Certificate::Contradiction(sum));
    Some(with_lemma(certify(theory, &lemma)?, lemma, product))
}

struct Search {
    effort: usize,
}

impl Search {
    fn certify(&mut self, theory: &Theory, claim: &Claim) -> Option<Certificate> {
        match claim {
            _ if theory.is_evident(claim) => Some(Certificate::Evident),
            Claim::NonNegative(poly) => self.non_negative(theory, poly),
            Claim::Multiple(poly, modulus) => self.multiple(theory, poly, modulus),
        }
    }

    /// Splits into the cases `pivot >= 0` and `pivot < 0`, and runs `prove` on each.
    fn by_cases(
        &mut self,
        theory: &Theory,
        pivot: Poly,
        mut prove: impl FnMut(&mut Self, &Theory) -> Option<Certificate>,
    ) -> Option<Certificate> {
        let holds = prove(self, &theory.with(Claim::at_most(0, &pivot)))?;
        let fails = prove(self, &theory.with(Claim::at_most(&pivot, -1)))?;
        Some(Certificate::Cases(pivot, Box::new([holds, fails])))
    }

    /// Runs `attempt` with at most `effort` of the remaining budget, so that a wrong guess cannot
    /// use up the whole budget.
    fn within<T>(&mut self, effort: usize, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let share = self.effort.min(effort);
        let mut part = Self { effort: share };
        let result = attempt(&mut part);
        self.effort -= share - part.effort;
        result
    }
}

fn with_lemma(proof: Certificate, lemma: Claim, then: Certificate) -> Certificate {
    Certificate::Lemma(lemma, Box::new([proof, then]))
}

/// Builds a certificate for `poly >= 0` from a certificate that `poly <= -1` is contradictory.
fn by_refutation(poly: Poly, refutation: Certificate) -> Certificate {
    Certificate::Cases(poly, Box::new([Certificate::Evident, refutation]))
}
