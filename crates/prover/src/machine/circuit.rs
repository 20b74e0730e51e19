//! Symbolic execution with each word as 64 wires of a Boolean circuit. Moving bits adds no gate,
//! and bitwise operations are exact. Arithmetic is exact up to 32 bits, except for its carry. Every
//! other operation gives unknown wires.
//!
//! Pointers and constants are tracked by [`Taint`], which runs beside the circuit.

use std::ops::{Range, RangeInclusive};

use super::{Bitwise, Taint, Tainted, Words};
use crate::logic::{Gates, Operation, Wire};

/// The representation of words for symbolic execution in which each bit is the output of a gate in
/// a Boolean circuit.
#[derive(Clone, Default)]
pub struct Circuit {
    pub(crate) gates: Gates,
    taint: Taint,
}

/// A 64-bit word in a [`Circuit`]: a wire for each bit, and what taint tracking knows of the word.
#[derive(Clone, PartialEq)]
pub struct Signal {
    tainted: Tainted,
    pub(crate) wires: [Wire; 64],
}

impl Signal {
    /// Builds a word from `wires`, padded with zeros. Where `tainted` gives a bit a known value, a
    /// constant replaces that bit's wire.
    fn new(tainted: Tainted, wires: &[Wire]) -> Self {
        let wire = |at: usize| match tainted.unknown >> at & 1 {
            0 => Wire::constant(tainted.value >> at & 1 == 1),
            _ => wires.get(at).copied().unwrap_or(Wire::ZERO),
        };
        Self { tainted, wires: std::array::from_fn(wire) }
    }

    fn opaque(tainted: Tainted) -> Self {
        Self::new(tainted, &[Wire::UNKNOWN; 64])
    }

    /// Sign-extends or truncates the number in the word's low `bits` bits, and returns `to` wires.
    fn extended(&self, bits: usize, to: usize) -> Vec<Wire> {
        (0..to).map(|at| self.wires[at.min(bits - 1)]).collect()
    }
}

impl Circuit {
    /// Adds an input of `bits` bits to the circuit, which may be any number in `range`.
    pub(crate) fn input(&mut self, range: RangeInclusive<i64>, bits: usize) -> Signal {
        Signal::new(self.taint.unknown(bits), &self.gates.input(range, bits))
    }

    fn sum_or_difference(
        &mut self,
        operation: Operation,
        [a, b, carry]: [&Signal; 3],
        [high, low]: [Tainted; 2],
        bits: usize,
    ) -> [Signal; 2] {
        if self.known(carry) != Some(0) {
            return [high, low].map(Signal::opaque);
        }
        let wires = self.gates.arithmetic(operation, &a.wires[..bits], &b.wires[..bits]);
        [Signal::opaque(high), Signal::new(low, &wires)]
    }
}

impl Words for Circuit {
    type Word = Signal;
    const MAX_STEPS: usize = 10_000;

    fn constant(&mut self, value: u64) -> Signal {
        Signal::opaque(self.taint.constant(value))
    }

    fn unknown(&mut self, bits: usize) -> Signal {
        Signal::opaque(self.taint.unknown(bits))
    }

    /// Returns a word that equals only its own copies. All unknown wires look alike, so without
    /// that identity nothing could show that a callee-saved register is restored.
    fn uninitialised(&mut self) -> Signal {
        Signal::opaque(self.taint.token(true))
    }

    fn derived_from(&mut self, _: &[Signal]) -> Signal {
        self.unknown(64)
    }

    fn pointer(&mut self, region: Range<u64>, alignment: u64) -> Signal {
        Signal::opaque(self.taint.pointer(region, alignment))
    }

    fn known(&self, word: &Signal) -> Option<u64> {
        self.taint.known(&word.tainted)
    }

    fn address(&self, word: &Signal) -> Option<u64> {
        self.taint.address(&word.tainted)
    }

    fn add(&mut self, a: &Signal, b: &Signal, carry: &Signal, bits: usize) -> [Signal; 2] {
        let halves = self.taint.add(&a.tainted, &b.tainted, &carry.tainted, bits);
        if a.wires == b.wires && self.known(carry) == Some(0) {
            // Adding a word to itself shifts it left. Unknown wires are excluded, since they
            // compare equal even when their values differ.
            let shifted = [&[Wire::ZERO], &a.wires[..bits - 1]].concat();
            if !shifted.iter().any(|wire| wire.is_unknown()) {
                return [Signal::opaque(halves[0]), Signal::new(halves[1], &shifted)];
            }
        }
        self.sum_or_difference(Operation::Sum, [a, b, carry], halves, bits)
    }

    fn sub(&mut self, a: &Signal, b: &Signal, borrow: &Signal, bits: usize) -> [Signal; 2] {
        let halves = self.taint.sub(&a.tainted, &b.tainted, &borrow.tainted, bits);
        self.sum_or_difference(Operation::Difference, [a, b, borrow], halves, bits)
    }

    fn mul(&mut self, a: &Signal, b: &Signal, bits: usize) -> [Signal; 2] {
        let [high, low] = self.taint.mul(&a.tainted, &b.tainted, bits);
        let wires = self.gates.arithmetic(Operation::Product, &a.wires[..bits], &b.wires[..bits]);
        [Signal::opaque(high), Signal::new(low, &wires)]
    }

    fn signed_mul(&mut self, a: &Signal, b: &Signal, bits: usize) -> [Signal; 2] {
        let [high, low] = self.taint.signed_mul(&a.tainted, &b.tainted, bits);
        let [a, b] = [a, b].map(|word| word.extended(bits, 2 * bits));
        let wires = self.gates.arithmetic(Operation::Product, &a, &b);
        [Signal::new(high, &wires[bits..]), Signal::new(low, &wires[..bits])]
    }

    fn signed_shift(&mut self, a: &Signal, bits: usize, by: usize, result_bits: usize) -> Signal {
        let tainted = self.taint.signed_shift(&a.tainted, bits, by, result_bits);
        Signal::new(tainted, &a.extended(bits, by + result_bits)[by..])
    }

    fn split(&mut self, a: &Signal, at: usize) -> [Signal; 2] {
        let [high, low] = self.taint.split(&a.tainted, at);
        [Signal::new(high, &a.wires[at..]), Signal::new(low, &a.wires[..at])]
    }

    fn join(&mut self, high: &Signal, low: &Signal, at: usize) -> Signal {
        let tainted = self.taint.join(&high.tainted, &low.tainted, at);
        Signal::new(tainted, &[&low.wires[..at], &high.wires].concat())
    }

    fn bitwise(&mut self, operation: Bitwise, a: &Signal, b: &Signal) -> Signal {
        let gate = |(&a, &b): (&Wire, &Wire)| match operation {
            Bitwise::And => self.gates.and(a, b),
            Bitwise::Or => !self.gates.and(!a, !b),
            Bitwise::Xor => self.gates.xor(a, b),
        };
        let wires: Vec<_> = a.wires.iter().zip(&b.wires).map(gate).collect();
        Signal::new(self.taint.bitwise(operation, &a.tainted, &b.tainted), &wires)
    }

    fn is_zero(&mut self, a: &Signal) -> Signal {
        Signal::opaque(self.taint.is_zero(&a.tainted))
    }

    fn select(&mut self, bit: &Signal, a: &Signal, b: &Signal) -> Signal {
        match self.known(bit) {
            Some(0) => a.clone(),
            Some(_) => b.clone(),
            None => Signal::opaque(self.taint.select(&bit.tainted, &a.tainted, &b.tainted)),
        }
    }
}
