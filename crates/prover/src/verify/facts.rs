//! The rules by which a proof reasons between two calls.

use dashu_int::IBig;
use miette::Result;

use super::{judge, prove_all};
use crate::logic::{Certificate, Claim, Fact, Origin, Poly, Range, Theory};

/// What is known at one point of a run. Only `take_on_trust` adds to it without a proof.
pub struct Facts<'a>(pub(super) &'a mut Theory);

impl Facts<'_> {
    /// Proves claims by the search.
    pub fn prove(&self, claims: impl IntoIterator<Item = Claim>, what: &str) -> Result<()> {
        prove_all(self.0, claims, what)
    }

    /// Proves that `goal` is a multiple of `modulus`, and remembers it. Each of the `parts` is a
    /// known multiple and a factor, and their products must add up to the goal.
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

    /// A name for `value`.
    pub fn name(&mut self, value: &Poly) -> Poly {
        self.0.declare(self.0.range(value), Origin::Equal(value.clone())).into()
    }

    /// A name for the remainder of `value` by a positive `modulus`.
    pub fn residue(&mut self, value: &Poly, modulus: &IBig) -> Poly {
        let residue = self.0.any(Range::below(modulus.clone()));
        self.0.assume(Claim::congruent(&residue, value, modulus.clone()));
        residue
    }

    /// Any integer in a range.
    pub fn any(&mut self, range: Range) -> Poly {
        self.0.any(range)
    }

    /// Assumes a theorem that this checker cannot prove. `SOUNDNESS.md` must list each use.
    pub fn take_on_trust(&mut self, claim: Claim) {
        self.0.assume(claim);
    }

    /// A mark for `forget_since`.
    pub fn mark(&self) -> usize {
        self.0.assumptions().len()
    }

    /// Forgets all that was learnt since a mark, but for `kept`. A loop calls this with its
    /// invariant, so that each turn can rest on nothing else from the turns before.
    pub fn forget_since(&mut self, mark: usize, kept: &[Claim]) {
        self.0.forget_after(mark, kept);
    }
}
