//! The model of the Arm64 instruction set, with the AAPCS64 calling convention. The proofs trust
//! this model, and it is tested against QEMU.
//!
//! Only instructions whose time does not depend on their data are modelled, so there is no
//! division.

mod control;
mod elementwise;
pub mod features;
mod instruction;
mod integer;
mod memory;
mod operands;
mod sha512;
mod structures;
mod vector;

use miette::{Result, WrapErr, miette};

use crate::machine::{Cpu, Isa, Machine, Words};
pub use instruction::Instruction;
pub(crate) use memory::{Offset, Transfer};
pub(crate) use structures::Structures;

/// The modelled Arm64 instruction set: Armv8.0, with the SHA-512 instructions and the DIT register.
#[derive(Clone)]
pub struct Arm64;

/// The index of the link register in the machine's state, where X0 to X30 have the indexes 0 to 30.
pub(crate) const LINK: usize = 30;
pub(crate) const SP: usize = 31;
/// The index of the first word of the vector registers. The 64-bit vector lane `l` of V`n` has the
/// index `VECTORS + 2 * n + l`.
pub(crate) const VECTORS: usize = 32;

impl Isa for Arm64 {
    type Instruction = Instruction;

    const REGISTERS: usize = VECTORS + 32 * 2;
    const ARGUMENTS: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7];
    const RESULT: usize = 0;
    const RESULT_ADDRESS: Option<usize> = Some(8);
    const STACK_POINTER: usize = SP;
    /// The callee-saved registers are X19 to X29, and D8 to D15. On Linux, X18 is an ordinary
    /// caller-saved register.
    const CALLEE_SAVED: &[usize] =
        &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 48, 50, 52, 54, 56, 58, 60, 62];
    const RED_ZONE: u64 = 0;
    const FEATURES: &[&'static str] = &features::ALL;

    fn missing_feature(instruction: &Instruction, cpu: &Cpu) -> Option<String> {
        features::missing(instruction, cpu)
    }

    fn hardware_capabilities(cpu: &Cpu) -> u64 {
        features::hardware_capabilities(cpu)
    }

    fn register_name(register: usize) -> String {
        register
            .checked_sub(VECTORS)
            .map_or(format!("x{register}"), |word| format!("v{}", word / 2))
    }

    fn decode(bytes: &[u8], address: u64) -> Result<(Instruction, usize)> {
        let word = bytes.first_chunk().filter(|_| address.is_multiple_of(4));
        word.and_then(|&word| Instruction::new(u32::from_le_bytes(word), address))
            .map(|instruction| (instruction, 4))
            .ok_or_else(|| miette!("the bytes are not an instruction"))
    }

    fn execute<W: Words>(
        machine: &mut Machine<Self, W>,
        instruction: &Instruction,
    ) -> Result<bool> {
        let mut step = Step { machine, instruction };
        Ok(step.integer()?
            || step.memory()?
            || step.control()?
            || step.structures()?
            || step.vector()?)
    }

    fn call<W: Words>(
        machine: &mut Machine<Self, W>,
        target: u64,
        return_to: W::Word,
    ) -> Result<()> {
        (machine.pc, machine.registers[LINK]) = (target, return_to);
        Ok(())
    }

    fn ret<W: Words>(machine: &mut Machine<Self, W>) -> Result<()> {
        machine.pc =
            machine.address(&machine.registers[LINK]).wrap_err("the return address is lost")?;
        Ok(())
    }
}

/// The context for executing one Arm64 instruction: the instruction and the machine that it
/// changes.
struct Step<'a, 'b, W: Words> {
    machine: &'a mut Machine<'b, Arm64, W>,
    instruction: &'a Instruction,
}
