//! Runs machine code on words that need not be numbers. Trusted.
//!
//! An instruction set ([`Isa`]) gives the meaning of each instruction once, in the operations of
//! [`Words`]. Those have two readings: [`Algebra`] for proofs of results, and [`Taint`] for proofs
//! of constant time and for running on plain numbers.

mod algebra;
mod binary;
mod bitwise;
mod flags;
mod memory;
mod taint;
mod words;

use std::fmt::Display;

use miette::{Result, WrapErr, bail, ensure, miette};
use rustc_hash::FxHashMap;

pub use algebra::Algebra;
pub use binary::{Architecture, Binary, Function};
pub(crate) use flags::Flag;
pub use flags::Flags;
pub(crate) use memory::{Access, Memory};
pub use taint::{Taint, Tainted};
pub use words::{Bitwise, Words, ones};

/// Where the outermost call returns to.
pub(crate) const EXIT: u64 = 0x6000_0000_0000;

/// An instruction set and its calling convention.
pub trait Isa: Clone + Sized + 'static {
    /// A decoded instruction.
    type Instruction: Clone + Display + Send + Sync;

    /// The words of register state, with a vector register counted by its 64-bit lanes.
    const REGISTERS: usize;
    /// The registers for arguments, in order.
    const ARGUMENTS: &[usize];
    /// The register for a result.
    const RESULT: usize;
    /// The register for the address of a result that is returned in memory, if that is not simply
    /// the first argument.
    const RESULT_ADDRESS: Option<usize> = None;
    /// The stack pointer, which is a multiple of 16 just before a call.
    const STACK_POINTER: usize;
    /// The other registers that a callee must preserve.
    const PRESERVED: &[usize];

    /// The first instruction of `bytes`, and its length.
    fn decode(bytes: &[u8], address: u64) -> Result<(Self::Instruction, usize)>;
    /// Applies an instruction, and says whether it is in the model. The program counter has moved
    /// past it already.
    fn execute<W: Words>(
        machine: &mut Machine<Self, W>,
        instruction: &Self::Instruction,
    ) -> Result<bool>;
    /// Does what a call instruction does.
    fn call<W: Words>(
        machine: &mut Machine<Self, W>,
        target: u64,
        return_to: W::Word,
    ) -> Result<()>;
    /// Does what a return instruction does.
    fn leave<W: Words>(machine: &mut Machine<Self, W>) -> Result<()>;
}

/// The code to check.
pub struct Program<'a, I: Isa> {
    /// Where it comes from.
    pub binary: &'a Binary,
    /// Instructions to run in place of the one at an address. Only a mutant has any.
    pub(crate) mutations: FxHashMap<u64, Vec<I::Instruction>>,
}

impl<'a, I: Isa> Program<'a, I> {
    /// The code of `binary` as it is.
    pub fn new(binary: &'a Binary) -> Self {
        Self { binary, mutations: FxHashMap::default() }
    }

    pub(crate) fn decode(&self, address: u64) -> Result<(I::Instruction, usize)> {
        I::decode(self.binary.code_at(address)?, address)
    }

    /// The instructions of a function, by address.
    pub fn listing(&self, function: &Function) -> Result<Vec<u64>> {
        let (mut addresses, mut next) = (Vec::new(), function.start);
        while next < function.end {
            addresses.push(next);
            next += self.decode(next)?.1 as u64;
        }
        Ok(addresses)
    }

    /// An instruction and where it is, for a message.
    pub(crate) fn describe(&self, address: u64) -> String {
        let text =
            self.decode(address).map_or("?".into(), |(instruction, _)| instruction.to_string());
        format!("`{text}` at {}", self.binary.locate(address))
    }
}

/// A CPU and its memory.
#[derive(Clone)]
pub struct Machine<'a, I: Isa, W: Words> {
    pub(crate) program: &'a Program<'a, I>,
    pub(crate) words: W,
    pub(crate) registers: Vec<W::Word>,
    pub(crate) flags: Flags<W::Word>,
    pub(crate) memory: Memory<'a, W::Word>,
    pub(crate) pc: u64,
    /// Whether the CPU, if asked, says that it has every optional feature or none.
    pub(crate) claims_features: bool,
    pub(crate) steps: usize,
}

impl<'a, I: Isa, W: Words> Machine<'a, I, W> {
    /// A machine about which nothing is known.
    pub(crate) fn new(program: &'a Program<'a, I>, mut words: W) -> Self {
        let registers = (0..I::REGISTERS).map(|_| words.uninitialised()).collect();
        let (flags, memory) = (Default::default(), Memory::new(program.binary));
        Self { program, words, registers, flags, memory, pc: EXIT, claims_features: true, steps: 0 }
    }

    /// Enters the function at `target`. `exit` must point to `EXIT`.
    pub(crate) fn enter(
        &mut self,
        target: u64,
        [stack_top, exit]: [W::Word; 2],
        arguments: Vec<W::Word>,
    ) -> Result<()> {
        ensure!(arguments.len() <= I::ARGUMENTS.len(), "there are too many arguments");
        self.registers[I::STACK_POINTER] = stack_top;
        I::ARGUMENTS
            .iter()
            .zip(arguments)
            .for_each(|(&register, word)| self.registers[register] = word);
        I::call(self, target, exit)
    }

    /// Puts the first of `arguments`, the address of a result, where the convention has it.
    pub(crate) fn pass_result_address(&mut self, arguments: &mut Vec<W::Word>) {
        if let Some(register) = I::RESULT_ADDRESS {
            self.registers[register] = arguments.remove(0);
        }
    }

    pub(crate) fn has_returned(&self) -> bool {
        self.pc == EXIT
    }

    /// Runs one instruction, or one call to the C library.
    pub(crate) fn step(&mut self) -> Result<()> {
        let (program, address) = (self.program, self.pc);
        self.steps += 1;
        ensure!(
            self.steps <= W::MOST_STEPS,
            "it has not returned after {} instructions",
            W::MOST_STEPS
        );
        self.memory.accesses.clear();
        if let Some(name) = program.binary.import_at(address) {
            return self.library_call(name).wrap_err_with(|| format!("in a call to {name}"));
        }
        let outcome = program.decode(address).and_then(|(instruction, length)| {
            self.pc += length as u64;
            match program.mutations.get(&address) {
                Some(others) => others.iter().try_for_each(|other| self.execute(other)),
                None => self.execute(&instruction),
            }
        });
        outcome.wrap_err_with(|| program.describe(address))
    }

    pub(crate) fn execute(&mut self, instruction: &I::Instruction) -> Result<()> {
        ensure!(
            I::execute(self, instruction)?,
            help = "if its timing does not depend on its data, add it to the prover",
            "the instruction is not in the model"
        );
        Ok(())
    }

    /// Returns from a function that was not run, and forgets the registers that it may change.
    pub(crate) fn skip_function(&mut self) -> Result<()> {
        I::leave(self)?;
        for register in 0..I::REGISTERS {
            if register != I::STACK_POINTER && !I::PRESERVED.contains(&register) {
                self.registers[register] = self.words.unknown(64);
            }
        }
        self.flags = Default::default();
        Ok(())
    }

    fn library_call(&mut self, name: &str) -> Result<()> {
        if name == "getauxval" {
            // It is how a program asks Linux about the CPU.
            self.skip_function()?;
            let features = if self.claims_features { u64::MAX } else { 0 };
            self.registers[I::RESULT] = self.words.constant(features);
            return Ok(());
        }
        let [target, source, length] = [0, 1, 2].map(|i| self.registers[I::ARGUMENTS[i]].clone());
        let (start, length) = (self.address(&target)?, self.known(&length, "the length")?);
        // Whole words are moved as they are, so that what is known of them survives.
        let size = if length % 8 == 0 && name != "memset" { 8 } else { 1 };
        let pieces: Vec<_> = match name {
            "memcpy" | "memmove" => {
                let source = self.address(&source)?;
                (0..length)
                    .step_by(size)
                    .map(|i| self.load(source + i, size))
                    .collect::<Result<_>>()?
            }
            "memset" => vec![self.words.low(&source, 8); length.min(1 << 20) as usize],
            _ => bail!("the checker has no model of it"),
        };
        (start..)
            .step_by(size)
            .zip(pieces)
            .try_for_each(|(address, piece)| self.store(address, size, &piece))?;
        self.skip_function()?;
        self.registers[I::RESULT] = target;
        Ok(())
    }

    /// The value of a word that steers the CPU, and so must not vary.
    pub(crate) fn known(&self, word: &W::Word, what: &str) -> Result<u64> {
        self.words.known(word).ok_or_else(|| miette!("{what} depends on a secret or other input"))
    }

    pub(crate) fn address(&self, word: &W::Word) -> Result<u64> {
        self.words
            .address(word)
            .ok_or_else(|| miette!("an address depends on a secret or other input"))
    }

    pub(crate) fn stack_pointer(&self) -> Result<u64> {
        self.address(&self.registers[I::STACK_POINTER])
    }

    /// Reads 1 to 8 bytes.
    pub(crate) fn load(&mut self, address: u64, size: usize) -> Result<W::Word> {
        self.memory.load(&mut self.words, address, size)
    }

    /// Writes 1 to 8 bytes.
    pub(crate) fn store(&mut self, address: u64, size: usize, value: &W::Word) -> Result<()> {
        self.memory.store(&mut self.words, address, size, value)
    }
}
