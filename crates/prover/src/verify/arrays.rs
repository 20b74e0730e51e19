//! Specifications of assembly routines on arrays of small numbers or of bits, and their proofs.
//! These proofs need no search and no hand-written steps: the routine is executed as a [`Circuit`],
//! and its outputs are compared with the postcondition.

use std::ops::RangeInclusive;

use miette::{Result, ensure};
use rustc_hash::FxHashSet;

use super::Role;
use crate::logic::{Formula, Gates, Poly, Residues, Var, Wire};
use crate::machine::{Circuit, Function, Isa, Machine, Program, Signal, Words};

/// The type of an array argument: numbers of one width and range, packed from the least significant
/// bit up.
#[derive(Clone)]
pub struct Array {
    /// How many numbers the array holds.
    pub length: usize,
    /// The width of each number in bits. Numbers are in two's complement if the range includes
    /// negative values.
    pub bits: usize,
    /// The values that each number in the array may have.
    pub range: RangeInclusive<i64>,
    /// The size of the array's buffer in bytes. Any bytes after the numbers are padding, and may
    /// hold anything before and after the call.
    pub bytes: usize,
}

/// How the outputs of a routine on arrays follow from its inputs. The inputs are the elements of
/// every array that the routine reads, joined into one list. The outputs are likewise the elements
/// of every array that it writes.
pub enum Postcondition {
    /// Each output is this function of the input at the same position.
    Each(Box<dyn Fn(i64) -> i64 + Send + Sync>),
    /// The outputs are congruent, mod the integer, to the polynomials that the function builds from
    /// the inputs.
    Congruent(i32, fn(&[Poly]) -> Vec<Poly>),
    /// The outputs have the same bits as the circuit that this function builds from the inputs.
    Bits(fn(&mut Circuit, &[Signal]) -> Vec<Signal>),
}

/// The specification of a routine on arrays. It demands the same of buffers as a
/// [`Contract`](super::Contract), and gives the same guarantees about memory, the calling
/// convention and the ranges of the outputs.
pub struct ArrayContract {
    /// The name of the assembly routine that is specified.
    pub name: &'static str,
    pub(crate) arguments: Vec<(Role, Array)>,
    pub(crate) postcondition: Postcondition,
}

impl ArrayContract {
    /// Starts a specification of the assembly routine `name`, with no arguments yet.
    pub fn of(name: &'static str, postcondition: Postcondition) -> Self {
        Self { name, arguments: Vec::new(), postcondition }
    }

    /// Adds an argument that points to an input array, which the routine only reads.
    pub fn reads(self, array: Array) -> Self {
        self.argument(Role::Reads, array)
    }

    /// Adds an argument that points to an output array, whose old contents do not matter.
    pub fn writes(self, array: Array) -> Self {
        self.argument(Role::Writes, array)
    }

    /// Adds an argument that points to an array that is both an input and an output.
    pub fn updates(self, array: Array) -> Self {
        self.argument(Role::Updates, array)
    }

    /// Adds an argument that points to scratch space, whose contents matter neither before nor
    /// after the call.
    pub fn scratch(self, bytes: usize) -> Self {
        self.argument(Role::Scratch, Array { length: 0, bits: 8, range: 0..=255, bytes })
    }

    /// Returns, for each argument, whether the routine may write to it and its array type.
    pub fn buffers(&self) -> impl Iterator<Item = (bool, &Array)> {
        self.arguments.iter().map(|(role, array)| (role.may_write(), array))
    }

    /// Returns the statement of how the routine's outputs must follow from its inputs.
    pub fn postcondition(&self) -> &Postcondition {
        &self.postcondition
    }

    fn argument(mut self, role: Role, array: Array) -> Self {
        let magnitude_bits = if *array.range.start() < 0 { array.bits - 1 } else { array.bits };
        let ends = [array.range.start(), array.range.end()];
        let fits = ends.iter().all(|&&end| matches!(i128::from(end) >> magnitude_bits, 0 | -1));
        let used = array.length * array.bits;
        assert!(fits && used.is_multiple_of(64) && used <= 8 * array.bytes, "the array is odd");
        self.arguments.push((role, array));
        self
    }

    /// Proves that the machine code of `function` meets this specification.
    pub fn prove<I: Isa>(&self, program: &Program<I>, function: &Function) -> Result<()> {
        let mut machine = Machine::for_routine(program, function, Circuit::default());
        // The inputs must be the circuit's first terms, so that input n is term n.
        let (mut inputs, mut starts, mut pointers) = (Vec::new(), Vec::new(), Vec::new());
        for (role, array) in &self.arguments {
            let (start, pointer) = machine.buffer(array.bytes, 1, role.access());
            if role.is_input() {
                inputs.extend(array.fill(&mut machine, start));
            }
            starts.push(start);
            pointers.push(pointer);
        }
        let own = machine.enter_routine(function, pointers)?;
        machine.finish_routine(&own)?;

        let mut outputs = Vec::new();
        for ((_, array), start) in
            self.arguments.iter().zip(starts).filter(|((role, _), _)| role.is_output())
        {
            outputs.extend(
                array.load(&mut machine, start)?.into_iter().map(|wires| Output { wires, array }),
            );
        }
        let right = match &self.postcondition {
            Postcondition::Each(function) => each_is(&machine.words.gates, &outputs, function),
            Postcondition::Congruent(modulus, polys) => {
                let variables = Vec::from_iter((0..inputs.len()).map(|term| Var(term).into()));
                congruent(&machine.words.gates, &outputs, *modulus, &polys(&variables))
            }
            Postcondition::Bits(circuit) => {
                same_bits(&outputs, &circuit(&mut machine.words, &inputs))
            }
        };
        ensure!(right == outputs.len(), "cannot prove that the result is right at number {right}");
        Ok(())
    }
}

impl Array {
    /// Creates a circuit input for each number of the array, stores the inputs at `start`, and
    /// returns them.
    fn fill<I: Isa>(&self, machine: &mut Machine<I, Circuit>, start: u64) -> Vec<Signal> {
        let words = &mut machine.words;
        let inputs =
            Vec::from_iter((0..self.length).map(|_| words.input(self.range.clone(), self.bits)));
        let mut cells = vec![words.constant(0); self.length * self.bits / 64];
        for at in 0..64 * cells.len() {
            let bit = words.extract(&inputs[at / self.bits], at % self.bits, 1);
            cells[at / 64] = words.join(&bit, &cells[at / 64], at % 64);
        }
        machine.memory.cells.extend((start..).step_by(8).zip(cells));
        inputs
    }

    /// Reads the array at `start` from memory, and returns each number's bits as circuit wires.
    fn load<I: Isa>(
        &self,
        machine: &mut Machine<I, Circuit>,
        start: u64,
    ) -> Result<Vec<Vec<Wire>>> {
        let mut wires = Vec::new();
        for address in (start..).step_by(8).take(self.length * self.bits / 64) {
            wires.extend(machine.load(address, 8)?.wires);
        }
        Ok(wires.chunks(self.bits).map(Vec::from).collect())
    }
}

struct Output<'a> {
    wires: Vec<Wire>,
    array: &'a Array,
}

impl Output<'_> {
    /// Returns the output's bits as circuit wires, extended to 32 bits in two's complement. Returns
    /// `None` if the output already has 32 bits or more.
    fn signed(&self) -> Option<Vec<Wire>> {
        let is_signed = *self.array.range.start() < 0;
        let sign = if is_signed { *self.wires.last()? } else { Wire::ZERO };
        Some([&self.wires[..], &vec![sign; 31usize.checked_sub(self.wires.len())? + 1]].concat())
    }
}

/// Checks exhaustively that each output is `function` of the input at the same position. Returns
/// how many outputs pass before the first failure.
fn each_is(gates: &Gates, outputs: &[Output], function: impl Fn(i64) -> i64) -> usize {
    let mut tried = FxHashSet::default();
    let mut is_right = |position: usize, output: &Output| {
        let (formula, _) = Formula::of(gates, &output.signed()?, |term| term == position)?;
        let (inputs, range) = (gates.range_of_input(position)?, &output.array.range);
        let is_known = !tried.insert((formula.clone(), inputs.clone(), range.clone()));
        let is_promised = |input, result: u32| {
            let result = i64::from(result as i32);
            result == function(input) && range.contains(&result)
        };
        Some(is_known || formula.for_all(inputs, is_promised))
    };
    outputs
        .iter()
        .enumerate()
        .take_while(|(at, output)| is_right(*at, output) == Some(true))
        .count()
}

/// Checks that each output is within its range, and congruent to its `promised` polynomial. Returns
/// how many outputs pass before the first failure.
fn congruent(gates: &Gates, outputs: &[Output], modulus: i32, promised: &[Poly]) -> usize {
    let mut residues = Residues::new(gates, modulus);
    let mut is_right = |output: &Output, poly: &Poly| {
        let (residue, range) = (residues.of(&output.signed()?)?, &output.array.range);
        let is_bounded =
            range.contains(residue.bounds.start()) && range.contains(residue.bounds.end());
        Some(is_bounded && residues.reduced(&(residue.poly - poly)) == Poly::default())
    };
    outputs
        .iter()
        .zip(promised)
        .take_while(|(output, poly)| is_right(output, poly) == Some(true))
        .count()
}

/// Checks that each bit of each output is the same circuit wire as that bit of its `promised` word.
/// Returns how many outputs pass before the first failure. The check proves no bounds, so an output
/// passes only if its declared range is all of `i64`.
fn same_bits(outputs: &[Output], promised: &[Signal]) -> usize {
    let is_right = |(output, word): &(&Output, &Signal)| {
        output.array.range == (i64::MIN..=i64::MAX)
            && output.wires == word.wires
            && !output.wires.iter().any(|wire| wire.is_unknown())
    };
    outputs.iter().zip(promised).take_while(is_right).count()
}
