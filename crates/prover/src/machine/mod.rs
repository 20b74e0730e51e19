//! Symbolic execution of machine code. This module is trusted: a bug here could let a false claim
//! pass.
//!
//! An instruction set ([`Isa`]) defines each instruction once, in the operations of [`Words`].
//! Three *domains* implement those operations: [`Algebra`] for proofs about large integers,
//! [`Circuit`] for proofs about bits and small integers, and [`Taint`] for proofs of constant time
//! and for running on concrete values.
//!
//! In every domain the program, the stack and each buffer start at an unknown real address. The
//! addresses in this module are *model addresses*, which only serve as keys to the modelled memory.

mod algebra;
mod binary;
mod bitwise;
mod circuit;
mod cpu;
mod flags;
mod library;
mod memory;
mod program;
mod stack;
mod taint;
mod words;

use std::fmt::Display;
use std::ops::Range;

use miette::{Result, WrapErr, ensure, miette};

pub use algebra::Algebra;
pub use binary::{Architecture, Binary, Function};
pub use circuit::{Circuit, Signal};
pub(crate) use cpu::Answers;
pub use cpu::Cpu;
pub(crate) use flags::Flag;
pub use flags::Flags;
pub use memory::Access;
pub(crate) use memory::Memory;
pub use program::Program;
pub use stack::{StackAlignment, on_every_stack};
pub use taint::{Taint, Tainted};
pub use words::{Bitwise, PAGE, Words, ones};

/// The made-up return address of the outermost call. A run ends when it gets there.
const EXIT: u64 = 0x6000_0000_0000;

/// An instruction set and its calling convention, as the symbolic executor needs them.
pub trait Isa: Clone + Sized + 'static {
    /// One decoded instruction of this instruction set.
    type Instruction: Clone + Display + Send + Sync;

    /// The number of 64-bit words of register state. A vector register counts as several words.
    const REGISTERS: usize;
    /// The registers that pass a function's arguments, in order.
    const ARGUMENTS: &[usize];
    /// The register in which a function returns its result.
    const RESULT: usize;
    /// The register that passes the address of a result that is returned in memory, or `None` if
    /// that address is simply the first argument.
    const RESULT_ADDRESS: Option<usize> = None;
    /// The register that is the stack pointer. Its value is a multiple of 16 just before a call.
    const STACK_POINTER: usize;
    /// The registers that a callee must preserve, apart from the stack pointer.
    const CALLEE_SAVED: &[usize];
    /// How many bytes below the stack pointer compiled code may use.
    const RED_ZONE: u64;
    /// The names of the optional CPU features that the model knows.
    const FEATURES: &[&'static str];

    /// Returns a feature that the instruction needs and `cpu` lacks, or `None` if `cpu` can run it.
    fn missing_feature(instruction: &Self::Instruction, cpu: &Cpu) -> Option<String>;
    /// Returns whether a CPU that lacks the instruction's feature runs the same bytes as an older
    /// instruction. Compilers rely on that for `tzcnt`.
    fn has_older_meaning(_: &Self::Instruction) -> bool {
        false
    }
    /// Returns whether this word of the register state exists on the given CPU.
    fn has_register(_register: usize, _: &Cpu) -> bool {
        true
    }
    /// Returns the name of the register that holds this word of the state, for error messages.
    fn register_name(register: usize) -> String;
    /// Returns the bits of `AT_HWCAP` that Linux may set on the given CPU.
    fn hardware_capabilities(_: &Cpu) -> u64 {
        u64::MAX
    }

    /// Decodes the first instruction of `bytes`, and returns it with its length in bytes.
    fn decode(bytes: &[u8], address: u64) -> Result<(Self::Instruction, usize)>;
    /// Executes an instruction, or returns `false` if the model lacks it. The program counter has
    /// already moved past the instruction.
    fn execute<W: Words>(
        machine: &mut Machine<Self, W>,
        instruction: &Self::Instruction,
    ) -> Result<bool>;
    /// Jumps to `target` and saves the return address `return_to`, as a call instruction does.
    fn call<W: Words>(
        machine: &mut Machine<Self, W>,
        target: u64,
        return_to: W::Word,
    ) -> Result<()>;
    /// Jumps to the saved return address, as a return instruction does.
    fn ret<W: Words>(machine: &mut Machine<Self, W>) -> Result<()>;
}

/// The state of a symbolic execution: registers, flags and memory. `W` decides how their values are
/// represented, for example as polynomials.
#[derive(Clone)]
pub struct Machine<'a, I: Isa, W: Words> {
    pub(crate) program: &'a Program<'a, I>,
    pub(crate) words: W,
    pub(crate) registers: Vec<W::Word>,
    pub(crate) flags: Flags<W::Word>,
    pub(crate) memory: Memory<'a, W::Word>,
    pub(crate) pc: u64,
    pub(crate) steps: usize,
    pub(crate) stack: Range<u64>,
    /// The registers just before the outermost call, for checking the callee-saved ones at the end.
    at_entry: Vec<W::Word>,
    /// How the CPU answers feature queries, or `None` if the code may not make any.
    answers: Option<Answers>,
    /// The truth values to assume, in order, for the conditions that execution meets that are
    /// unknown but not secret. Each list selects one path through the code. It is `None` if the
    /// code may not branch on such conditions.
    pub(crate) guesses: Option<Vec<bool>>,
    guesses_used: usize,
    guessed_number: Option<W::Word>,
    /// Whether a memory operand's address may depend on the inputs, within the bounds of a buffer.
    /// Such code is not constant time. Its addresses and results must still not depend on
    /// uninitialised data, which could hold a secret.
    pub(crate) may_index: bool,
}

impl<'a, I: Isa, W: Words> Machine<'a, I, W> {
    /// Returns a machine in which every register and flag is uninitialised.
    pub(crate) fn new(program: &'a Program<'a, I>, mut words: W) -> Self {
        let registers = (0..I::REGISTERS).map(|_| words.uninitialised()).collect();
        let (flags, memory) = (Flags::all(Flag::Unset), Memory::new(program.binary, &mut words));
        Self {
            program,
            words,
            registers,
            flags,
            memory,
            pc: EXIT,
            steps: 0,
            stack: 0..0,
            at_entry: Vec::new(),
            answers: None,
            guesses: None,
            guesses_used: 0,
            guessed_number: None,
            may_index: false,
        }
    }

    /// Allocates an uninitialised buffer whose real address is any multiple of `alignment`. Returns
    /// the buffer's address in the modelled memory, and the symbolic pointer that the code sees.
    pub(crate) fn buffer(&mut self, size: usize, alignment: u64, access: Access) -> (u64, W::Word) {
        let buffer = self.memory.allocate_at(0, size, access);
        (buffer.start, self.words.pointer(buffer, alignment))
    }

    /// Sets up a call to `function` with these arguments, on a new stack of `stack_bytes` bytes.
    pub(crate) fn enter(
        &mut self,
        function: &Function,
        (stack_bytes, alignment): (usize, StackAlignment),
        arguments: Vec<W::Word>,
    ) -> Result<()> {
        ensure!(arguments.len() <= I::ARGUMENTS.len(), "there are too many arguments");
        self.allocate_stack(stack_bytes, alignment);
        I::ARGUMENTS
            .iter()
            .zip(arguments)
            .for_each(|(&register, word)| self.registers[register] = word);
        self.at_entry = self.registers.clone();
        let exit = self.words.pointer(EXIT..EXIT, 1);
        I::call(self, function.start, exit)
    }

    /// Moves the first of `arguments`, which is the address for the result, to its own register if
    /// the calling convention has such a register.
    pub(crate) fn pass_result_address(&mut self, arguments: &mut Vec<W::Word>) {
        if let Some(register) = I::RESULT_ADDRESS {
            self.registers[register] = arguments.remove(0);
        }
    }

    pub(crate) fn has_returned(&self) -> bool {
        self.pc == EXIT
    }

    /// Checks that the outermost call has restored the stack pointer and the callee-saved
    /// registers.
    pub(crate) fn check_convention(&self) -> Result<()> {
        let is_kept = |&register: &usize| self.registers[register] == self.at_entry[register];
        ensure!(is_kept(&I::STACK_POINTER), "it does not restore the stack pointer");
        ensure!(I::CALLEE_SAVED.iter().all(is_kept), "it changes a register that its caller owns");
        Ok(())
    }

    /// Executes one instruction, or one whole call to the C library.
    pub(crate) fn step(&mut self) -> Result<()> {
        let (program, address) = (self.program, self.pc);
        self.steps += 1;
        ensure!(
            self.steps <= W::MAX_STEPS,
            "it has not returned after {} instructions",
            W::MAX_STEPS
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

    fn execute(&mut self, instruction: &I::Instruction) -> Result<()> {
        self.program.check_feature(instruction)?;
        ensure!(
            I::execute(self, instruction)?,
            help = "if its timing does not depend on its data, add it to the prover",
            "the instruction is not in the model"
        );
        self.memory.slack = 0;
        Ok(())
    }

    /// Returns the caller-saved registers, which a callee may change.
    pub(crate) fn scratch_registers() -> impl Iterator<Item = usize> {
        (0..I::REGISTERS).filter(|r| *r != I::STACK_POINTER && !I::CALLEE_SAVED.contains(r))
    }

    /// Returns from the current function without running it. Every caller-saved register and flag
    /// is then taken to hold a secret.
    pub(crate) fn skip_function(&mut self) -> Result<()> {
        self.skip_with(Flag::Undefined, |words| words.unknown(64))
    }

    /// Returns from a function that reads no secret from memory, without running it. The
    /// caller-saved registers are then secret only if some register held a secret before.
    pub(crate) fn skip_function_without_secrets(&mut self) -> Result<()> {
        let before = self.registers.clone();
        let is_clean = before.iter().all(|word| self.words.is_public(word))
            && self.flags.are_public(&mut self.words);
        let flag = if is_clean { Flag::Unset } else { Flag::Undefined };
        self.skip_with(flag, |words| words.derived_from(&before))
    }

    fn skip_with(
        &mut self,
        flag: Flag<W::Word>,
        mut word: impl FnMut(&mut W) -> W::Word,
    ) -> Result<()> {
        I::ret(self)?;
        Self::scratch_registers().for_each(|r| self.registers[r] = word(&mut self.words));
        self.flags = Flags::all(flag);
        Ok(())
    }

    /// Returns the value of a word that must be the same for all inputs, such as a branch condition
    /// or a shift count. Otherwise fails with a message that calls the word `what`.
    pub(crate) fn known(&self, word: &W::Word, what: &str) -> Result<u64> {
        self.words.known(word).ok_or_else(|| miette!("{what} depends on {WHAT_VARIES}"))
    }

    /// Returns the address in the modelled memory that a word points to. Fails if the address
    /// depends on an input.
    pub(crate) fn address(&self, word: &W::Word) -> Result<u64> {
        match self.words.known(word) {
            Some(number) => self.memory.fixed_address(number),
            None => self
                .words
                .address(word)
                .ok_or_else(|| miette!("an address depends on {WHAT_VARIES}")),
        }
    }

    /// Returns the address of a memory operand in the modelled memory. If `may_index` is set, the
    /// address may depend on an input. The result is then its lowest possible value, and the
    /// instruction is taken to access any address up to the highest.
    pub(crate) fn address_of_operand(&mut self, word: &W::Word) -> Result<u64> {
        let addresses = self.may_index.then(|| self.words.addresses(word)).flatten();
        let Some((lowest, highest)) = addresses else { return self.address(word) };
        self.check_depends_only_on_inputs(word, "an address")?;
        self.memory.slack = self.memory.slack.max(highest - lowest);
        Ok(lowest)
    }

    fn check_depends_only_on_inputs(&self, word: &W::Word, what: &str) -> Result<()> {
        ensure!(
            !self.words.depends_on_uninitialised(word),
            "{what} depends on what the caller has left behind"
        );
        Ok(())
    }

    /// Returns whether a word is a multiple of `alignment`, which is a power of two, wherever the
    /// program and the buffers are loaded.
    pub(crate) fn is_aligned(&mut self, word: &W::Word, alignment: usize) -> bool {
        let offset = self.words.low(word, alignment.ilog2() as usize);
        self.words.known(&offset) == Some(0)
    }

    /// Converts `address`, as the ELF file gives it, to a pointer to the same code or data in the
    /// loaded program.
    pub(crate) fn pointer_into_program(&mut self, address: u64) -> Result<W::Word> {
        self.memory.pointer_into_program(&mut self.words, address)
    }

    /// Reads `size` bytes, from 1 to 8, as a little-endian word.
    pub(crate) fn load(&mut self, address: u64, size: usize) -> Result<W::Word> {
        self.memory.load(&mut self.words, address, size)
    }

    /// Writes `value` as `size` little-endian bytes, from 1 to 8.
    pub(crate) fn store(&mut self, address: u64, size: usize, value: &W::Word) -> Result<()> {
        if self.may_index && !self.stack.contains(&address) {
            self.check_depends_only_on_inputs(value, "a result")?;
        }
        self.memory.store(&mut self.words, address, size, value)
    }
}

const WHAT_VARIES: &str = "a secret, another input, or where something is loaded";
