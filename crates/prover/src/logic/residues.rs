//! Finds a polynomial in a circuit's inputs that is congruent, mod a small number, to a signed word
//! that the circuit computes. Also bounds the word's value.
//!
//! There are two rules. The first applies to a word that is a function ([`Formula`]) of one earlier
//! number x: trying every x may show that the word is congruent to c x for one constant c. That
//! covers modular reduction and modular multiplication by a constant, however they are done. By the
//! second rule, any other word must be a sum, difference or product that cannot overflow.

use std::ops::RangeInclusive;

use dashu_int::IBig;
use dashu_int::ops::RemEuclid;
use rustc_hash::FxHashMap;

use super::formula::Formula;
use super::gates::{Gate, Gates, Operation, Term, Wire};
use super::{Poly, Var};

type Bounds = RangeInclusive<i64>;

#[derive(Clone)]
pub(crate) struct Residue {
    /// A polynomial to which the word is congruent. Variable n stands for the circuit input at
    /// index n of `Gates::terms`.
    pub(crate) poly: Poly,
    pub(crate) bounds: Bounds,
}

pub(crate) struct Residues<'a> {
    gates: &'a Gates,
    modulus: i64,
    of_terms: FxHashMap<usize, Option<Residue>>,
    /// A cache of exhaustive checks. It maps a formula and a range of arguments to the constant by
    /// which the formula multiplies, and the bounds of the results.
    tried: FxHashMap<(Formula, Bounds), Option<(i64, Bounds)>>,
}

impl<'a> Residues<'a> {
    pub(crate) fn new(gates: &'a Gates, modulus: i32) -> Self {
        let (of_terms, tried) = Default::default();
        Self { gates, modulus: modulus.into(), of_terms, tried }
    }

    /// Reduces each coefficient of `poly` by the modulus, so that congruent polynomials become
    /// equal.
    pub(crate) fn reduced(&self, poly: &Poly) -> Poly {
        let modulus = IBig::from(self.modulus);
        poly.map(|_, coefficient| coefficient.rem_euclid(&modulus).into())
    }

    /// Returns the residue and the bounds of the two's complement number on 1 to 32 `wires`, or
    /// `None` if they cannot be derived.
    pub(crate) fn of(&mut self, wires: &[Wire]) -> Option<Residue> {
        let wires = without_repeated_sign(wires);
        if let Some(bits) = wires.iter().map(|wire| wire.value()).collect::<Option<Vec<_>>>() {
            let sign = -i64::from(*bits.last()?);
            let value = bits.iter().rfold(sign, |high, &bit| 2 * high + i64::from(bit));
            return Some(Residue { poly: IBig::from(value).into(), bounds: value..=value });
        }
        match self.gates.gates[wires[0].gate()] {
            Gate::Bit(term, _) if without_repeated_sign(&self.gates.terms[term].1) == wires => {
                self.of_term(term)
            }
            _ => self.by_exhaustive_check(wires, None),
        }
    }

    /// Returns the residue and the bounds of the term with this index, read in two's complement.
    fn of_term(&mut self, number: usize) -> Option<Residue> {
        if let Some(known) = self.of_terms.get(&number) {
            return known.clone();
        }
        let (term, wires) = &self.gates.terms[number];
        let fits = |residue: &Residue| {
            let ends = [residue.bounds.start(), residue.bounds.end()];
            ends.iter().all(|&end| matches!(end >> (wires.len() - 1), 0 | -1))
        };
        let residue = match term {
            Term::Input(range) => {
                Some(Residue { poly: Var(number).into(), bounds: range.clone() }).filter(fits)
            }
            // The exhaustive check goes first, because it gives the exact bounds.
            Term::Result(operation, operands) => (self.by_exhaustive_check(wires, Some(number)))
                .or_else(|| self.exact(*operation, operands).filter(fits)),
        };
        self.of_terms.insert(number, residue.clone());
        residue
    }

    /// For the sum, difference or product of `a` and `b`, returns a polynomial that is congruent to
    /// it, and its bounds. Both are over the integers, as if nothing overflowed. The operands have
    /// at most 32 bits, so the bounds fit an `i64`.
    fn exact(&mut self, operation: Operation, [a, b]: &[Vec<Wire>; 2]) -> Option<Residue> {
        let (a, b) = (self.of(a)?, self.of(b)?);
        let (poly, apply): (_, fn(i64, i64) -> i64) = match operation {
            Operation::Sum => (a.poly + b.poly, |a, b| a + b),
            Operation::Difference => (a.poly - b.poly, |a, b| a - b),
            Operation::Product => (a.poly * b.poly, |a, b| a * b),
        };
        let [a, b] = [a.bounds, b.bounds].map(Bounds::into_inner);
        let corners = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
        let bounds = corners.into_iter().min()?..=corners.into_iter().max()?;
        Some(Residue { poly: self.reduced(&poly), bounds })
    }

    fn by_exhaustive_check(&mut self, wires: &[Wire], own_term: Option<usize>) -> Option<Residue> {
        let sign = wires.last()?;
        let extended = Vec::from_iter((0..32).map(|at| *wires.get(at).unwrap_or(sign)));
        let (formula, argument) =
            Formula::of(self.gates, &extended, |term| Some(term) != own_term)?;
        let (argument, modulus) = (self.of_term(argument)?, self.modulus);
        let tried = self.tried.entry((formula, argument.bounds));
        let (factor, bounds) = tried
            .or_insert_with_key(|(formula, range)| as_multiple(formula, range.clone(), modulus))
            .clone()?;
        Some(Residue { poly: self.reduced(&(argument.poly * IBig::from(factor))), bounds })
    }
}

/// Checks that `formula` multiplies every argument in the range by one constant, mod `modulus`.
/// Returns that constant and the bounds of the results.
fn as_multiple(formula: &Formula, arguments: Bounds, modulus: i64) -> Option<(i64, Bounds)> {
    let (mut factor, mut low, mut high) = (0, i64::MAX, i64::MIN);
    formula.for_all(1..=1, |_, result| {
        factor = i64::from(result as i32).rem_euclid(modulus);
        true
    });
    let is_multiple = formula.for_all(arguments, |argument, result| {
        let result = i64::from(result as i32);
        (low, high) = (low.min(result), high.max(result));
        (result - factor * argument) % modulus == 0
    });
    is_multiple.then_some((factor, low..=high))
}

/// Drops top wires that only repeat the sign bit, which leaves the same two's complement number.
fn without_repeated_sign(mut wires: &[Wire]) -> &[Wire] {
    while matches!(wires, [.., below, sign] if below == sign) {
        wires = &wires[..wires.len() - 1];
    }
    wires
}
