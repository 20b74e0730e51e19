//! Straight-line programs of one argument, extracted from a circuit. A word that depends on just
//! one term of the circuit can be checked exhaustively, by evaluating it for every value of that
//! term.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::gates::{Gate, Gates, Operation, Term, Wire};

/// The number of arguments that are evaluated together, so that the compiler can vectorise the
/// loops.
const BATCH: usize = 512;

/// A straight-line program on 32-bit values, which computes one word of a Boolean circuit from an
/// earlier word. Value 0 is the argument, and each addition, subtraction or multiplication computes
/// the next value. A value may stand for a narrower number in the circuit. Its excess high bits are
/// never read, so they need not be cleared.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    steps: Vec<(Operation, [Operand; 2])>,
    result: Operand,
}

/// An operand of an addition, subtraction or multiplication in a straight-line program (`Formula`).
/// It is the XOR of a constant and of any number of the program's earlier values, each rotated and
/// then masked.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Operand {
    constant: u32,
    /// Maps the index of a value and a left rotation to the mask that is applied after rotating.
    parts: BTreeMap<(usize, u32), u32>,
}

impl Formula {
    /// Expresses the circuit's `wires` (at most 32) as a function of a single term: a word that is
    /// an input or an arithmetic result of the circuit. Every path from the wires back to an input
    /// must pass through that term, and `may_end` must accept its index. The latest such term is
    /// chosen. Returns the function and the term's index, or `None` if there is no such function.
    pub(crate) fn of(
        gates: &Gates,
        wires: &[Wire],
        may_end: impl Fn(usize) -> bool,
    ) -> Option<(Self, usize)> {
        let (mut pending, mut terms, mut steps) = (terms_in(gates, wires)?, Vec::new(), Vec::new());
        let argument = loop {
            let term = pending.pop_last()?;
            terms.insert(0, term);
            if pending.is_empty() && may_end(term) {
                break term;
            }
            let Term::Result(operation, operands) = &gates.terms[term].0 else { return None };
            pending.extend(terms_in(gates, &operands.concat())?);
            steps.insert(0, (*operation, operands));
        };
        if wires.len().max(gates.terms[argument].1.len()) > 32 {
            return None;
        }
        let operand = |wires: &[Wire]| Operand::of(gates, wires, &terms);
        let steps =
            steps.into_iter().map(|(operation, [a, b])| (operation, [operand(a), operand(b)]));
        Some((Self { steps: steps.collect(), result: operand(wires) }, argument))
    }

    /// Evaluates the formula on every argument in the range, and returns whether
    /// `holds(argument, result)` is always true.
    pub(crate) fn for_all(
        &self,
        arguments: RangeInclusive<i64>,
        mut holds: impl FnMut(i64, u32) -> bool,
    ) -> bool {
        let (last, mut values) = (*arguments.end(), Vec::new());
        arguments.step_by(BATCH).all(|first| {
            values.clear();
            values.push(std::array::from_fn(|i| (first + i as i64) as u32));
            for (operation, operands) in &self.steps {
                let [mut a, b] = [0, 1].map(|i| operands[i].evaluate(&values));
                let pairs = a.iter_mut().zip(&b);
                match operation {
                    Operation::Sum => pairs.for_each(|(a, b)| *a = a.wrapping_add(*b)),
                    Operation::Difference => pairs.for_each(|(a, b)| *a = a.wrapping_sub(*b)),
                    Operation::Product => pairs.for_each(|(a, b)| *a = a.wrapping_mul(*b)),
                }
                values.push(a);
            }
            let results = self.result.evaluate(&values);
            (first..=last).zip(results).all(|(argument, result)| holds(argument, result))
        })
    }
}

/// Returns the indexes of the terms that the wires are bits of, or `None` if some wire is neither a
/// bit of a term nor a constant.
fn terms_in(gates: &Gates, wires: &[Wire]) -> Option<BTreeSet<usize>> {
    let term = |wire: &Wire| match gates.gates[wire.gate()] {
        Gate::Bit(term, _) => Some(term),
        _ => None,
    };
    wires.iter().filter(|wire| wire.value().is_none()).map(term).collect()
}

impl Operand {
    /// Builds the operand whose bits are `wires`. Value `i` of the formula stands for term
    /// `terms[i]`.
    fn of(gates: &Gates, wires: &[Wire], terms: &[usize]) -> Self {
        let mut operand = Self::default();
        for (to, wire) in (0u32..).zip(wires) {
            operand.constant |= u32::from(wire.is_negated()) << to;
            if let Gate::Bit(term, from) = gates.gates[wire.gate()] {
                let value = terms.binary_search(&term).expect("the formula has every term");
                let rotation = to.wrapping_sub(from as u32) % 32;
                *operand.parts.entry((value, rotation)).or_default() |= 1 << to;
            }
        }
        operand
    }

    fn evaluate(&self, values: &[[u32; BATCH]]) -> [u32; BATCH] {
        let mut results = [self.constant; BATCH];
        for (&(value, rotation), &mask) in &self.parts {
            for (result, value) in results.iter_mut().zip(&values[value]) {
                *result ^= value.rotate_left(rotation) & mask;
            }
        }
        results
    }
}
