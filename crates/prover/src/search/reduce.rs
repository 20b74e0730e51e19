//! Simplifies a polynomial by substituting the equations that a proof has defined or assumed, and
//! records each substitution for a certificate.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;
use dashu_int::ops::{Gcd, UnsignedAbs};

use crate::logic::{Claim, Fact, Origin, Poly, Sum, Theory, Var, can_cancel, divides};

const MAX_STEPS: usize = 20_000;
const MAX_TERMS: usize = 5_000;

/// The result of rewriting a polynomial `poly` by known equations: `scale * poly = sum + rest`, mod
/// the modulus of the claim being proved. `sum` adds up multiples of those equations, and `rest` is
/// what they did not cancel.
pub(super) struct Reduction {
    pub(super) scale: IBig,
    pub(super) sum: Sum,
    pub(super) rest: Poly,
}

pub(super) fn reduce(theory: &Theory, poly: &Poly, modulus: &IBig) -> Option<Reduction> {
    let equations = assumed_equations(theory, modulus);
    let mut leaders = BTreeMap::new();
    for (fact, equation) in &equations {
        if let Some(var) = leader(equation, |var| !leaders.contains_key(&var)) {
            leaders.insert(var, *fact);
        }
    }

    let mut reduction =
        Reduction { scale: IBig::ONE, sum: Sum::new(), rest: theory.simplify(poly) };
    let mut pending: BTreeSet<Var> = reduction.rest.variables().collect();
    while let Some(var) = pending.pop_last() {
        if reduction.rest.terms().all(|(_, coefficient)| divides(modulus, coefficient)) {
            break;
        }
        let fact = leaders.get(&var).copied().unwrap_or_else(|| definition(theory, var));
        let Some(claim) = theory.fact(fact) else { continue };
        let equation = theory.simplify(claim.poly());
        if reduction.eliminate(var, fact, &equation, modulus) {
            pending.extend(equation.variables());
        }
        if reduction.sum.len() > MAX_STEPS || reduction.rest.terms().count() > MAX_TERMS {
            return None;
        }
    }

    reduction.rest = without_multiples(&reduction.rest, modulus);
    for (fact, equation) in &equations {
        reduction.cancel_products(*fact, equation, modulus);
    }
    Some(reduction)
}

impl Reduction {
    /// Subtracts a multiple of `equation` from the remainder, to lower its degree in `var` by one.
    /// Returns whether the remainder changed.
    fn eliminate(&mut self, var: Var, fact: Fact, equation: &Poly, modulus: &IBig) -> bool {
        let lead = equation.coefficient(&[var]);
        let is_unit = (&lead).unsigned_abs().is_one();
        let mut factor = Poly::default();
        for (monomial, coefficient) in self.rest.terms() {
            if let Some(position) = monomial.iter().position(|&other| other == var)
                && !(is_unit && divides(modulus, coefficient))
            {
                let mut others = monomial.clone();
                others.remove(position);
                factor.add_term(others, coefficient.clone());
            }
        }
        let common = factor.terms().fold(lead.clone(), |common, (_, c)| common.gcd(c).into());
        if factor == Poly::default() || !can_cancel(&(&lead / &common), modulus) {
            return false;
        }

        let scale = &lead / &common;
        if !scale.is_one() {
            self.rest = &self.rest * &scale;
            self.sum.iter_mut().for_each(|(_, factor)| *factor = &*factor * &scale);
            self.scale *= scale;
        }
        let factor = factor.map(|_, coefficient| coefficient / &common);
        self.rest.add_product(&-&factor, equation);
        self.sum.push((fact, factor));
        true
    }

    /// Subtracts the multiple of `equation` that cancels one of its non-linear terms from the
    /// remainder, if that leaves fewer terms.
    fn cancel_products(&mut self, fact: Fact, equation: &Poly, modulus: &IBig) {
        let product =
            equation.terms().find(|(monomial, c)| monomial.len() > 1 && c.unsigned_abs().is_one());
        let Some((monomial, sign)) = product else { return };
        let factor = self.rest.coefficient(monomial) * sign;
        let rest = without_multiples(&(&self.rest - equation * &factor), modulus);
        if rest.terms().count() < self.rest.terms().count() {
            self.rest = rest;
            self.sum.push((fact, factor.into()));
        }
    }
}

fn assumed_equations(theory: &Theory, modulus: &IBig) -> Vec<(Fact, Poly)> {
    let equations = theory.assumptions().enumerate().filter_map(|(index, claim)| match claim {
        Claim::Multiple(poly, other) if divides(modulus, other) => {
            Some((Fact::Assumption(index), theory.simplify(poly)))
        }
        _ => None,
    });
    equations.collect()
}

/// Chooses the variable to solve `equation` for, among those that pass `available` and occur in no
/// product. It prefers a coefficient of 1 or -1, and then the most recently created variable.
fn leader(equation: &Poly, available: impl Fn(Var) -> bool) -> Option<Var> {
    let in_products: BTreeSet<_> = equation
        .terms()
        .filter(|(monomial, _)| monomial.len() > 1)
        .flat_map(|(monomial, _)| monomial)
        .collect();
    let candidates =
        equation.variables().filter(|var| !in_products.contains(var) && available(*var));
    candidates.max_by_key(|&var| (equation.coefficient(&[var]).unsigned_abs().is_one(), var))
}

/// Returns the equation to solve for `var`, so that `var` can be substituted away. The equation of
/// a division is normally solved for the remainder. Once the remainder is a known constant, it is
/// solved for the quotient.
fn definition(theory: &Theory, var: Var) -> Fact {
    match theory.origin(var) {
        Origin::Quotient(..) if theory.pinned(Var(var.0 + 1)).is_some() => {
            Fact::Definition(Var(var.0 + 1))
        }
        _ => Fact::Definition(var),
    }
}

fn without_multiples(poly: &Poly, modulus: &IBig) -> Poly {
    poly.map(|_, c| if divides(modulus, c) { IBig::ZERO } else { c.clone() })
}
