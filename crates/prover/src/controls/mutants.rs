//! Programs with one fault put in.

use rand::seq::IndexedRandom;

use super::{Random, Testable};
use crate::machine::{Function, Program};

/// A kind of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A carry or borrow is not taken in.
    DroppedCarry,
    /// Another register, or the neighbouring word of memory.
    WrongOperand,
    /// One bit of a constant is flipped.
    WrongConstant,
    /// A shift is one place too far or too short.
    WrongShift,
    /// A branch on a secret bit, which changes no result.
    SecretBranch,
    /// A load at an offset that is a secret byte, which changes no result.
    SecretIndex,
    /// A store is repeated past the end of any buffer or frame.
    StrayWrite,
}

impl Fault {
    /// The faults that may change a result.
    pub const IN_ARITHMETIC: [Self; 4] =
        [Self::DroppedCarry, Self::WrongOperand, Self::WrongConstant, Self::WrongShift];
    /// The faults that no test of results can find.
    pub const SILENT: [Self; 3] = [Self::SecretBranch, Self::SecretIndex, Self::StrayWrite];
}

/// A program with a fault.
pub struct Mutant<'a, I: Testable> {
    /// The program.
    pub program: Program<'a, I>,
    /// Where the fault is.
    pub address: u64,
    /// What was changed into what.
    pub description: String,
}

impl<'a, I: Testable> Mutant<'a, I> {
    /// Commits `fault` at one of `sites`, each an address with a register that is secret there.
    pub fn new(
        original: &Program<'a, I>,
        sites: &[(u64, Option<usize>)],
        fault: Fault,
        random: &mut Random,
    ) -> Option<Self> {
        let shuffled: Vec<_> = sites.sample(random, sites.len()).collect();
        shuffled.into_iter().find_map(|&(address, secret)| {
            let replacement = I::mutate(&original.decode(address).ok()?.0, fault, secret, random)?;
            let text: Vec<_> = replacement.iter().map(ToString::to_string).collect();
            let description = format!("{} as `{}`", original.describe(address), text.join("; "));
            let mut program = Program::new(original.binary);
            program.mutations.insert(address, replacement);
            Some(Self { program, address, description })
        })
    }
}

/// The program with `functions` emptied.
pub fn returning_at_once<'a, 'b, I: Testable>(
    original: &Program<'a, I>,
    functions: impl Iterator<Item = &'b Function>,
) -> Program<'a, I> {
    let mutations =
        functions.map(|function| (function.start, vec![I::return_instruction()])).collect();
    Program { binary: original.binary, mutations }
}
