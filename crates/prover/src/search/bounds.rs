//! Finds certificates for inequalities, by branch and bound over linear programs.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::IBig;
use dashu_int::ops::Gcd;
use dashu_ratio::RBig;

use super::simplex::{Column, Outcome, Row, maximise};
use super::{Search, by_refutation};
use crate::logic::{Certificate, Claim, Fact, Monomial, Origin, Poly, Sum, Theory, Var};

/// The largest difference between a variable's upper and lower bounds at which the search still
/// branches on the variable. Branching on a wider range seldom settles a claim.
const WIDEST_SPLIT: u8 = 32;

impl Search {
    pub(super) fn non_negative(&mut self, theory: &Theory, poly: &Poly) -> Option<Certificate> {
        let negation = theory.assumptions().len();
        let refutation = self.refute(&theory.with(Claim::at_most(poly, -1)), negation)?;
        Some(by_refutation(poly.clone(), refutation))
    }

    /// Searches for a certificate that the assumption at index `goal` contradicts the theory's
    /// other facts.
    fn refute(&mut self, theory: &Theory, goal: usize) -> Option<Certificate> {
        self.effort = self.effort.checked_sub(1)?;
        let relaxation = Relaxation::around(theory, goal);
        match maximise(&relaxation.columns, relaxation.index[&Atom::Slack(goal)])? {
            Outcome::Impossible(row) => Some(Certificate::Contradiction(relaxation.facts(row))),
            Outcome::Possible(point) => {
                let pivot = relaxation.pivot(theory, &point)?;
                self.by_cases(theory, pivot, |search, case| search.refute(case, goal))
            }
        }
    }
}

/// An unknown of the linear program. If an equation defines one unknown in terms of others, those
/// others sort before it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Atom {
    /// A product of variables, which is treated as independent of its factors. The empty product is
    /// the constant 1.
    Product(Monomial),
    /// One of the proof's variables, sorted by `rank`. A division's quotient is defined in terms of
    /// its remainder, so the remainder has the lower rank.
    Variable { rank: usize, var: Var },
    /// The slack variable of the assumption at this index, which equals the assumption's
    /// polynomial.
    Slack(usize),
}

/// A linear program over the rationals. It is the relaxation of one assumption, together with the
/// definitions and other assumptions that shared variables connect to it.
struct Relaxation {
    index: BTreeMap<Atom, usize>,
    columns: Vec<Column>,
    /// For each column that has a definition, the fact that defines it and the column's coefficient
    /// in that fact.
    sources: Vec<Option<(Fact, IBig)>>,
}

impl Relaxation {
    fn around(theory: &Theory, goal: usize) -> Self {
        let equations = reachable(theory, goal);
        let index: BTreeMap<_, _> = equations.keys().cloned().zip(0..).collect();
        let (mut columns, mut sources) = (Vec::new(), Vec::new());
        for (atom, equation) in &equations {
            let (low, high) = bounds(theory, atom);
            let mut column = Column { low, high, definition: None };
            sources.push(equation.as_ref().map(|(fact, terms)| {
                let own = terms.iter().find(|(other, _)| other == atom).expect("it is in its fact");
                let mut row = Row::new();
                for (other, coefficient) in terms.iter().filter(|(other, _)| other != atom) {
                    *row.entry(index[other]).or_default() -=
                        RBig::from(coefficient.clone()) / &own.1;
                }
                row.retain(|_, coefficient| !coefficient.is_zero());
                column.definition = Some(row);
                (*fact, own.1.clone())
            }));
            columns.push(column);
        }
        Self { index, columns, sources }
    }

    /// Expresses the linear form `row` as a sum of multiples of the equations that define the
    /// linear program's variables (its columns). Each equation is named by its `Fact`, and the
    /// factors are scaled to integers. `row` must follow from those equations.
    fn facts(&self, mut row: Row) -> Sum {
        let mut sum = Vec::new();
        while let Some((column, weight)) = row.pop_last() {
            if let (Some((fact, own)), Some(definition)) =
                (&self.sources[column], &self.columns[column].definition)
            {
                super::simplex::add_multiple(&mut row, definition, &weight);
                sum.push((*fact, weight / own));
            }
        }
        let scale = sum.iter().fold(IBig::ONE, |scale, (_, weight)| {
            weight.denominator() / (&scale).gcd(weight.denominator()) * scale
        });
        sum.into_iter().map(|(fact, weight)| (fact, (weight * &scale).floor().into())).collect()
    }

    /// Chooses a polynomial on whose sign to branch, in order to exclude the relaxed solution
    /// `point`. The branch is on a bit that occurs in a product, or else on a variable with a small
    /// range whose value at `point` is not an integer.
    fn pivot(&self, theory: &Theory, point: &[RBig]) -> Option<Poly> {
        let products = self.index.keys().filter_map(|atom| match atom {
            Atom::Product(monomial) => Some(monomial),
            _ => None,
        });
        bit_pivot(theory, products).or_else(|| {
            self.index.iter().rev().find_map(|(atom, &column)| match atom {
                Atom::Variable { var, .. }
                    if !point[column].is_int()
                        && theory.range_of(*var).width() <= WIDEST_SPLIT.into() =>
                {
                    Some(Poly::from(*var) - point[column].ceil())
                }
                _ => None,
            })
        })
    }
}

/// Chooses a variable to branch on: the earliest-created one that has only two possible values and
/// is a factor of a product in `monomials`. Returns a polynomial that is -1 for the variable's
/// lower value and 0 for its higher value.
pub(super) fn bit_pivot<'a>(
    theory: &Theory,
    monomials: impl Iterator<Item = &'a Monomial>,
) -> Option<Poly> {
    let factors = monomials.filter(|monomial| monomial.len() > 1).flatten();
    let bit = factors.filter(|&&var| theory.range_of(var).width().is_one()).min()?;
    Some(Poly::from(*bit) - &theory.range_of(*bit).high)
}

/// A linear equation: the definition or assumption that it comes from, and its terms as unknowns
/// with coefficients. The terms sum to zero.
type Equation = (Fact, Vec<(Atom, IBig)>);

/// Collects the linear program's unknowns (atoms). It starts from the assumption at index `goal`,
/// and follows every definition or usable assumption that involves an unknown already found. Each
/// unknown comes with its defining equation, if it has one.
fn reachable(theory: &Theory, goal: usize) -> BTreeMap<Atom, Option<Equation>> {
    let mut atoms = BTreeMap::new();
    let mut pending = vec![Atom::Slack(goal)];
    let mut unused: BTreeSet<_> = (0..theory.assumptions().len()).collect();
    let assumptions: Vec<_> = theory.assumptions().collect();
    while !pending.is_empty() {
        while let Some(atom) = pending.pop() {
            if atoms.contains_key(&atom) {
                continue;
            }
            let (fact, partner) = defining_fact(theory, &atom);
            pending.extend(partner.map(|var| variable(theory, var)));
            let equation =
                fact.and_then(|fact| Some((fact, theory.fact(fact)?))).map(|(fact, claim)| {
                    let mut terms: Vec<_> = linearise(theory, claim.poly()).collect();
                    if let Atom::Slack(_) = atom {
                        terms.push((atom.clone(), IBig::NEG_ONE));
                    }
                    // A variable that a case split has fixed is replaced by its value, but its own
                    // definition still constrains other variables.
                    let pinned =
                        claim.poly().variables().filter(|&var| theory.pinned(var).is_some());
                    pending.extend(pinned.map(|var| variable(theory, var)));
                    pending.extend(terms.iter().map(|(atom, _)| atom.clone()));
                    (fact, terms)
                });
            atoms.insert(atom, equation);
        }
        unused.retain(|&index| {
            let claim = assumptions[index];
            // An assumption about a single variable is already part of that variable's range.
            let usable = claim.poly().linear().is_none()
                && !matches!(claim, Claim::Multiple(_, modulus) if !modulus.is_zero());
            let linked = usable
                && linearise(theory, claim.poly()).any(|(atom, _)| {
                    atom != Atom::Product(Monomial::new()) && atoms.contains_key(&atom)
                });
            pending.extend(linked.then_some(Atom::Slack(index)));
            usable && !linked
        });
    }
    atoms
}

/// Returns the fact that defines an atom, if any. For a remainder, the second result is the
/// quotient of the same division.
fn defining_fact(theory: &Theory, atom: &Atom) -> (Option<Fact>, Option<Var>) {
    match *atom {
        Atom::Slack(index) => (Some(Fact::Assumption(index)), None),
        Atom::Variable { var, .. } => match theory.origin(var) {
            Origin::Equal(_) => (Some(Fact::Definition(var)), None),
            Origin::Quotient(..) => (Some(Fact::Definition(Var(var.0 + 1))), None),
            Origin::Remainder(..) => (None, Some(Var(var.0 - 1))),
            Origin::Free | Origin::Opaque(..) => (None, None),
        },
        Atom::Product(_) => (None, None),
    }
}

fn variable(theory: &Theory, var: Var) -> Atom {
    let rank = match theory.origin(var) {
        Origin::Quotient(..) => var.0 + 1,
        Origin::Remainder(..) => var.0 - 1,
        _ => var.0,
    };
    Atom::Variable { rank, var }
}

fn linearise(theory: &Theory, poly: &Poly) -> impl Iterator<Item = (Atom, IBig)> {
    poly.terms().map(|(monomial, coefficient)| {
        if let [var] = monomial[..] {
            return (variable(theory, var), coefficient.clone());
        }
        let open: Monomial =
            monomial.iter().copied().filter(|&var| theory.pinned(var).is_none()).collect();
        let pinned = monomial.iter().filter_map(|&var| theory.pinned(var));
        let atom = if let [var] = open[..] { variable(theory, var) } else { Atom::Product(open) };
        (atom, pinned.fold(coefficient.clone(), |product, value| product * value))
    })
}

fn bounds(theory: &Theory, atom: &Atom) -> (RBig, Option<RBig>) {
    let range = match atom {
        Atom::Product(monomial) => theory.range(&Poly::from_iter([(monomial.clone(), IBig::ONE)])),
        Atom::Variable { var, .. } => theory.range_of(*var).clone(),
        Atom::Slack(index) => {
            let is_equation = matches!(theory.assumptions().nth(*index), Some(Claim::Multiple(..)));
            return (RBig::ZERO, is_equation.then_some(RBig::ZERO));
        }
    };
    (range.low.into(), Some(range.high.into()))
}
