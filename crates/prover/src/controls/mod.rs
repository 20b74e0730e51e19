//! Checks of the prover itself. One tests its model of each instruction against a CPU. The other
//! puts deliberate faults into machine code, which the prover must then reject.

mod arm64_faults;
mod arm64_harness;
mod arrays;
mod concrete;
mod elf;
mod model;
mod mutants;
mod wires;
mod x86_faults;
mod x86_harness;

use miette::Result;
use rand::RngExt;
pub use rand_chacha::ChaCha8Rng as Random;

use crate::machine::Isa;
pub use arrays::agree_on_arrays;
pub use concrete::{edge_inputs, evaluate};
pub use model::{Harness, State, can_test, test_model};
pub use mutants::{Edit, Fault, Mutant, returning_at_once};
#[cfg(test)]
pub(crate) use {concrete::Assignment, elf::executable, model::compare};

/// What an instruction set must supply so that its model can be tested and its code mutated.
pub trait Testable: Isa {
    /// Returns a string that groups similar instructions for testing: those with the same operation
    /// and the same pattern of operands. Returns `None` for an instruction such as `cpuid`, whose
    /// result depends on the CPU and so cannot be compared with the model's.
    fn form(instruction: &Self::Instruction) -> Option<String>;
    /// Returns whether this machine, or an emulator on it, can run the instruction.
    fn runs_here(_: &Self::Instruction) -> bool {
        true
    }
    /// Builds a test program that reads values for the registers, flags and memory, and runs one of
    /// `instructions` on each set of values.
    fn harness(instructions: &[Self::Instruction]) -> Result<Harness<Self>>;
    /// Overwrites the parts of a random test state that the instruction needs to be valid, such as
    /// its pointers.
    fn prepare(
        instruction: &Self::Instruction,
        state: &mut State,
        harness: &Harness<Self>,
        random: &mut Random,
    );

    /// Returns the instructions to run in place of `instruction` to introduce `fault`, or `None` if
    /// the fault does not apply there. `secret` is a register that holds a secret at that point.
    fn mutate(
        instruction: &Self::Instruction,
        fault: Fault,
        secret: Option<usize>,
        random: &mut Random,
    ) -> Option<Vec<Self::Instruction>>;
    /// Returns the instructions that carry out `edit`, to be inserted just before `next`.
    fn assemble(edit: Edit, next: &Self::Instruction) -> Vec<Self::Instruction>;
    /// Returns this instruction set's plain return instruction.
    fn return_instruction() -> Self::Instruction;
}

/// Returns a random word that is often near a power of two, where carries and signs change.
pub fn edge_word(random: &mut Random) -> u64 {
    let power = 1u64 << random.random_range(0..64);
    let landmark = match random.random_range(0..10) {
        0..3 => return random.random(),
        3 => return [0xffff_ffff, 0xffff_ffff_0000_0000][random.random_range(0..2)],
        4 => power,
        5 => power.wrapping_neg(),
        6 => 1 << [7, 8, 15, 31, 32, 63, 63, 63][random.random_range(0..8)],
        _ => 0,
    };
    landmark.wrapping_add_signed([0, 0, -1, -1, 1, -2, 19, -38][random.random_range(0..8)])
}
