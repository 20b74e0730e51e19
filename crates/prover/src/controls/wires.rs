//! Evaluates a Boolean circuit on concrete inputs, so that the circuit that symbolic execution
//! builds for an instruction can be tested against a CPU.

use crate::logic::{Gate, Operation, Term, Wire};
use crate::machine::{Circuit, Signal};

/// A concrete value for each input of a circuit, and for each gate that depends on no unknown wire.
#[derive(Default)]
pub(crate) struct WireValues {
    inputs: Vec<u64>,
    gates: Vec<Option<bool>>,
}

impl WireValues {
    /// Adds an input to the circuit, and records `value` as its concrete value. All inputs must be
    /// added before any other term.
    pub(crate) fn input(&mut self, circuit: &mut Circuit, value: u64, bits: usize) -> Signal {
        self.inputs.push(value);
        circuit.input(i64::MIN >> (64 - bits)..=i64::MAX >> (64 - bits), bits)
    }

    pub(crate) fn complete(&mut self, circuit: &Circuit) {
        for gate in &circuit.gates.gates {
            let value = match gate {
                Gate::Zero => Some(false),
                Gate::Unknown => None,
                Gate::Bit(term, at) => self.term(circuit, *term).map(|value| value >> at & 1 == 1),
                Gate::And(inputs) => self.number(inputs).map(|bits| bits == 0b11),
                Gate::Xor(inputs) => {
                    inputs.iter().try_fold(false, |sum, &input| Some(sum ^ self.wire(input)?))
                }
            };
            self.gates.push(value);
        }
    }

    /// Returns whether every wire of `word` whose value is known matches the same bit of
    /// `expected`.
    pub(crate) fn may_be(&self, word: &Signal, expected: u64) -> bool {
        (0..64)
            .all(|at| self.wire(word.wires[at]).is_none_or(|bit| bit == (expected >> at & 1 == 1)))
    }

    fn term(&self, circuit: &Circuit, number: usize) -> Option<u64> {
        let Term::Result(operation, [a, b]) = &circuit.gates.terms[number].0 else {
            return Some(self.inputs[number]);
        };
        let (a, b) = (self.number(a)?, self.number(b)?);
        Some(match operation {
            Operation::Sum => a + b,
            Operation::Difference => a.wrapping_sub(b),
            Operation::Product => a * b,
        })
    }

    fn number(&self, wires: &[Wire]) -> Option<u64> {
        wires.iter().try_rfold(0, |high, &wire| Some(high << 1 | u64::from(self.wire(wire)?)))
    }

    fn wire(&self, wire: Wire) -> Option<bool> {
        self.gates[wire.gate()].map(|bit| bit ^ wire.is_negated())
    }
}
