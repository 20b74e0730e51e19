//! Boolean circuits, in which each bit is a wire: the output of a gate. Two equal wires carry the
//! same bit on every input. Gates are put in a normal form and shared, so that equivalent
//! computations often end on equal wires.

use std::ops::{Not, RangeInclusive};
use std::rc::Rc;

use rustc_hash::FxHashMap;

/// The output of a gate, or its negation. The low bit marks negation, and the other bits are the
/// gate's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Wire(u32);

impl Wire {
    pub(crate) const ZERO: Self = Self(0);
    /// A bit whose value is not tracked, and may differ at each use. Nothing can be proved of a
    /// value that depends on this wire.
    pub(crate) const UNKNOWN: Self = Self(2);

    pub(crate) fn constant(value: bool) -> Self {
        Self::ZERO.negated_if(value)
    }

    pub(crate) fn value(self) -> Option<bool> {
        (self.gate() == 0).then(|| self.is_negated())
    }

    pub(crate) fn is_unknown(self) -> bool {
        self.gate() == Self::UNKNOWN.gate()
    }

    pub(crate) fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(crate) fn gate(self) -> usize {
        self.0 as usize / 2
    }

    fn negated_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    Zero,
    Unknown,
    /// One bit of a term, given by the term's index and then the bit's position.
    Bit(usize, usize),
    And([Wire; 2]),
    /// The XOR of wires that are sorted and not negated, so that equal sums are the same gate.
    Xor(Rc<[Wire]>),
}

/// An arithmetic operation of a circuit, mod 2^bits, on words of at most 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Sum,
    Difference,
    Product,
}

/// A multi-bit number in a circuit: an input, or the result of arithmetic on bits of earlier such
/// numbers.
#[derive(Clone)]
pub(crate) enum Term {
    /// An input of the circuit, which may be any number in the range, in two's complement.
    Input(RangeInclusive<i64>),
    Result(Operation, [Vec<Wire>; 2]),
}

#[derive(Clone)]
pub(crate) struct Gates {
    pub(crate) gates: Vec<Gate>,
    /// Each term of the circuit, with the wires of its bits from the least significant up.
    pub(crate) terms: Vec<(Term, Vec<Wire>)>,
    shared: FxHashMap<Gate, Wire>,
}

impl Default for Gates {
    fn default() -> Self {
        let gates = vec![Gate::Zero, Gate::Unknown];
        Self { gates, terms: Vec::new(), shared: FxHashMap::default() }
    }
}

impl Gates {
    /// Adds an input that may be any number in `range`, and returns its wires. The range must fit
    /// in `bits` bits.
    pub(crate) fn input(&mut self, range: RangeInclusive<i64>, bits: usize) -> Vec<Wire> {
        let is_natural = *range.start() >= 0;
        let used = if is_natural { 64 - range.end().leading_zeros() as usize } else { bits };
        self.new_term(Term::Input(range), used, bits)
    }

    pub(crate) fn range_of_input(&self, term: usize) -> Option<RangeInclusive<i64>> {
        if let (Term::Input(range), _) = self.terms.get(term)? { Some(range.clone()) } else { None }
    }

    /// Returns the wires of `operation` on `a` and `b`, mod 2^n, where each operand has n wires.
    /// Above 32 bits the result is unknown, except for a multiplication by a power of two, or a sum
    /// in which each position is zero in one of the operands.
    pub(crate) fn arithmetic(&mut self, operation: Operation, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let (pairs, bits) = (a.iter().zip(b), a.len());
        if operation == Operation::Sum && pairs.clone().all(|(a, b)| *a.min(b) == Wire::ZERO) {
            return pairs.map(|(a, b)| *a.max(b)).collect();
        }
        let mut orders = [(a, b), (b, a)].into_iter().filter(|_| operation == Operation::Product);
        if let Some((word, shift)) = orders.find_map(|(a, b)| Some((a, exponent_of_two(b)?))) {
            return [&vec![Wire::ZERO; shift], &word[..bits - shift]].concat();
        }
        if bits > 32 {
            return vec![Wire::UNKNOWN; bits];
        }
        self.new_term(Term::Result(operation, [a.into(), b.into()]), bits, bits)
    }

    pub(crate) fn and(&mut self, a: Wire, b: Wire) -> Wire {
        let (first, second) = (a.min(b), a.max(b));
        match first.value() {
            Some(false) => Wire::ZERO,
            Some(true) => second,
            None if first.is_unknown() => Wire::UNKNOWN,
            None => self.share(Gate::And([first, second])),
        }
    }

    pub(crate) fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let (first, second) = (a.min(b), a.max(b));
        if let Some(value) = first.value() {
            return second.negated_if(value);
        }
        if first.is_unknown() {
            return Wire::UNKNOWN;
        }
        let mut all = Vec::new();
        [a, b].into_iter().for_each(|wire| self.push_summands(wire, &mut all));
        all.sort_unstable();
        let unpaired = all.chunk_by(Wire::eq).filter(|run| run.len() % 2 == 1).map(|run| run[0]);
        let sum = match Vec::from_iter(unpaired)[..] {
            [] => Wire::ZERO,
            [only] => only,
            ref several => self.share(Gate::Xor(several.into())),
        };
        sum.negated_if(a.is_negated() != b.is_negated())
    }

    /// Appends the inputs of `wire` to `all` if `wire` is an XOR, and otherwise the wire itself.
    ///
    /// An XOR that has an AND among its inputs is appended as one wire. So the XORs within one
    /// round of Keccak are flattened, and compare equal in any order and grouping. Flattening stops
    /// at the previous round's output, which keeps the lists short.
    fn push_summands(&self, wire: Wire, all: &mut Vec<Wire>) {
        let is_and = |wire: &Wire| matches!(self.gates[wire.gate()], Gate::And(_));
        match &self.gates[wire.gate()] {
            Gate::Xor(inputs) if !inputs.iter().any(is_and) => all.extend_from_slice(inputs),
            _ => all.push(wire.negated_if(wire.is_negated())),
        }
    }

    fn new_term(&mut self, term: Term, used: usize, bits: usize) -> Vec<Wire> {
        let number = self.terms.len();
        let bit = |at| if at < used { self.push(Gate::Bit(number, at)) } else { Wire::ZERO };
        let wires: Vec<_> = (0..bits).map(bit).collect();
        self.terms.push((term, wires.clone()));
        wires
    }

    fn share(&mut self, gate: Gate) -> Wire {
        if let Some(&wire) = self.shared.get(&gate) {
            return wire;
        }
        let wire = self.push(gate.clone());
        self.shared.insert(gate, wire);
        wire
    }

    fn push(&mut self, gate: Gate) -> Wire {
        self.gates.push(gate);
        Wire(u32::try_from(2 * (self.gates.len() - 1)).expect("a run makes few gates"))
    }
}

/// Returns n if the wires hold the constant 2^n.
fn exponent_of_two(wires: &[Wire]) -> Option<usize> {
    let mut set = wires.iter().enumerate().filter(|(_, wire)| **wire != Wire::ZERO);
    let (position, wire) = set.next()?;
    (*wire == !Wire::ZERO && set.next().is_none()).then_some(position)
}
