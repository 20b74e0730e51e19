//! Makes copies of a program with one deliberate fault (mutants), which the prover must reject.

use miette::Result;
use rand::seq::IndexedRandom;

use super::{Random, Testable};
use crate::machine::{Function, Program};

/// A kind of deliberate mistake that is put into machine code, to check that the prover rejects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// An addition or subtraction ignores its incoming carry or borrow.
    DroppedCarry,
    /// An instruction uses another register, or the neighbouring word of memory.
    WrongOperand,
    /// One bit of an instruction's immediate is flipped.
    WrongConstant,
    /// The injected fault makes a shift instruction's count off by one.
    WrongShift,
    /// A branch on a secret bit is inserted. No result changes.
    SecretBranch,
    /// A load whose offset is a secret byte is inserted. No result changes.
    SecretIndex,
    /// A store is repeated at an address past the end of any buffer or stack frame.
    StrayWrite,
    /// The injected fault adds the top bits of the program's address to an instruction's result.
    /// Those bits are zero in most tests, which therefore miss the fault.
    ProgramAddress,
    /// The injected fault adds the top bits of the stack's address to an instruction's result.
    /// Those bits are zero in most tests, which therefore miss the fault.
    StackAddress,
    /// An instruction is inserted that changes no result, but needs a feature that the CPU may
    /// lack.
    MissingFeature,
}

impl Fault {
    /// The faults that may change a routine's result.
    pub const IN_ARITHMETIC: [Self; 6] = [
        Self::ProgramAddress,
        Self::DroppedCarry,
        Self::WrongOperand,
        Self::WrongConstant,
        Self::WrongShift,
        Self::StackAddress,
    ];
    /// The faults that change no result on a modern CPU, so that no test of results can find them.
    pub const SILENT: [Self; 4] =
        [Self::SecretBranch, Self::SecretIndex, Self::StrayWrite, Self::MissingFeature];
}

/// One operation of a hand-written fault, which is inserted where the code calls a function. A
/// field that refers to an argument of that call holds the argument's index, from 0.
#[derive(Clone, Copy)]
pub enum Edit {
    /// `Load(vector, pointer, offset)` reads 16 bytes at an offset from a pointer argument into one
    /// of the first four vector registers.
    Load(u32, usize, u32),
    /// `Store(vector, pointer, offset)` writes a 16-byte vector register at an offset from a
    /// pointer argument.
    Store(u32, usize, u32),
    /// `FlipBit(pointer, offset)` flips the low bit of the byte at an offset from a pointer
    /// argument.
    FlipBit(usize, u32),
    /// `LeakIf(pointer, length, value)` adds a branch that depends on the first bit of the data at
    /// the argument `pointer`, but only when the argument `length` equals `value`.
    LeakIf(usize, usize, u32),
    /// Loads a vector register from just below the stack pointer, where earlier calls have left
    /// data.
    ReadDeadStack,
}

/// A copy of a program with one deliberate fault, which the proofs should reject.
pub struct Mutant<'a, I: Testable> {
    /// The copy of the program into which the deliberate fault was injected.
    pub program: Program<'a, I>,
    /// The address of the instruction that was replaced.
    pub address: u64,
    /// The original instruction, its location and its replacement, as text for a report.
    pub description: String,
}

impl<'a, I: Testable> Mutant<'a, I> {
    /// Introduces `fault` at one of `sites`, chosen at random among those where it applies. Returns
    /// `None` if it applies at none. A site is an instruction's address, paired with a register
    /// that holds a secret at that instruction, if there is one.
    pub fn new(
        original: &Program<'a, I>,
        sites: &[(u64, Option<usize>)],
        fault: Fault,
        random: &mut Random,
    ) -> Option<Self> {
        let shuffled: Vec<_> = sites.sample(random, sites.len()).collect();
        shuffled.into_iter().find_map(|&(address, secret)| {
            let replacement = I::mutate(&original.decode(address).ok()?.0, fault, secret, random)?;
            Some(Self::replacing(original, address, replacement))
        })
    }

    /// Inserts `edits` before the instruction at `address` if `keeps_original` is set, and
    /// otherwise replaces that instruction by them.
    pub fn edited(
        original: &Program<'a, I>,
        address: u64,
        edits: &[Edit],
        keeps_original: bool,
    ) -> Result<Self> {
        let instruction = original.decode(address)?.0;
        let mut replacement: Vec<_> =
            edits.iter().flat_map(|&edit| I::assemble(edit, &instruction)).collect();
        replacement.extend(keeps_original.then_some(instruction));
        Ok(Self::replacing(original, address, replacement))
    }

    fn replacing(
        original: &Program<'a, I>,
        address: u64,
        replacement: Vec<I::Instruction>,
    ) -> Self {
        let text: Vec<_> = replacement.iter().map(ToString::to_string).collect();
        let description = format!("{} as `{}`", original.describe(address), text.join("; "));
        let mut program = original.clone();
        program.mutations.insert(address, replacement);
        Self { program, address, description }
    }
}

/// Returns a copy of the program in which each of `functions` returns immediately.
pub fn returning_at_once<'a, 'b, I: Testable>(
    original: &Program<'a, I>,
    functions: impl Iterator<Item = &'b Function>,
) -> Program<'a, I> {
    let mutations =
        functions.map(|function| (function.start, vec![I::return_instruction()])).collect();
    Program { mutations, ..original.clone() }
}
