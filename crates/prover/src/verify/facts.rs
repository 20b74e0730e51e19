//! The rules of inference that a proof about compiled code may use between two calls of assembly
//! routines.

use dashu_int::IBig;
use miette::Result;

use super::{judge, prove_all};
use crate::logic::{Certificate, Claim, Fact, Origin, Poly, Range, Theory};

/// The facts that are known at one point of a symbolic execution. Only `take_on_trust` adds a fact
/// without a proof.
pub struct Facts<'a>(pub(super) &'a mut Theory);

impl Facts<'_> {
    /// Proves each claim by searching for a certificate. `what` describes the claims in an error
    /// message.
    pub fn prove(&self, claims: impl IntoIterator<Item = Claim>, what: &str) -> Result<()> {
        prove_all(self.0, claims, what)
    }

    /// Proves that `goal` is a multiple of `modulus`, and adds that to the facts. Each of the
    /// `parts` is a pair `(p, k)` of polynomials, where `p` is provably a multiple of `modulus`.
    /// The products `p * k` must add up to `goal`.
    pub fn deduce(
        &mut self,
        goal: Poly,
        modulus: &IBig,
        parts: &[(Poly, Poly)],
        what: &str,
    ) -> Result<()> {
        let (mut theory, mut sum) = (self.0.clone(), Vec::new());
        for (multiple, factor) in parts {
            let premise = Claim::Multiple(multiple.clone(), modulus.clone());
            prove_all(&theory, [premise.clone()], what)?;
            sum.push((Fact::Assumption(theory.assumptions().len()), factor.clone()));
            theory.assume(premise);
        }
        let goal = Claim::Multiple(goal, modulus.clone());
        judge(&theory, &goal, Some(Certificate::Identity(IBig::ONE, sum)), what)?;
        self.0.assume(goal);
        Ok(())
    }

    /// Returns a new variable that is defined to equal `value`.
    pub fn name(&mut self, value: &Poly) -> Poly {
        self.0.declare(self.0.range(value), Origin::Equal(value.clone())).into()
    }

    /// Returns a new variable for the remainder of `value` by a positive `modulus`.
    pub fn residue(&mut self, value: &Poly, modulus: &IBig) -> Poly {
        let residue = self.0.any(Range::below(modulus.clone()));
        self.0.assume(Claim::congruent(&residue, value, modulus.clone()));
        residue
    }

    /// Returns a new variable that stands for an arbitrary integer in `range`.
    pub fn any(&mut self, range: Range) -> Poly {
        self.0.any(range)
    }

    /// Assumes a theorem that this checker cannot prove. `SOUNDNESS.md` must list each use.
    pub fn take_on_trust(&mut self, claim: Claim) {
        self.0.assume(claim);
    }

    /// Returns a marker of the facts known now, to pass to `forget_since` later.
    pub fn mark(&self) -> usize {
        self.0.assumptions().len()
    }

    /// Forgets every fact that was learnt since `mark`, except those in `kept`. A loop calls this
    /// with its invariant, so that each iteration can rely on nothing else from earlier iterations.
    pub fn forget_since(&mut self, mark: usize, kept: &[Claim]) {
        self.0.forget_after(mark, kept);
    }
}
