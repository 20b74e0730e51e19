//! The model of the x86-64 instruction set, with the System V calling convention. The proofs trust
//! this model, and it is tested against a CPU.
//!
//! Only instructions whose time does not depend on their data are modelled, so there is no
//! division.

mod elementwise;
pub mod features;
mod flags;
mod integer;
mod operands;
mod shuffles;
mod vector;

use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic, Register};
use miette::{Result, WrapErr, ensure};

use crate::machine::{Cpu, Isa, Machine, Words};

/// The modelled x86-64 instruction set: up to AVX2, plus a few AVX-512 instructions on registers of
/// at most 256 bits.
#[derive(Clone)]
pub struct X86;

/// The index of each register in the machine's state. R8 to R15 have the indexes 8 to 15.
#[allow(missing_docs)]
pub mod register {
    pub const RAX: usize = 0;
    pub const RCX: usize = 1;
    pub const RDX: usize = 2;
    pub const RBX: usize = 3;
    pub const RSP: usize = 4;
    pub const RBP: usize = 5;
    pub const RSI: usize = 6;
    pub const RDI: usize = 7;
    /// The index of the first word of the vector registers. The 64-bit vector lane `l` of YMM`n`
    /// has the index `VECTORS + 4 * n + l`.
    pub const VECTORS: usize = 16;
}
use register::{RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, VECTORS};

/// The instructions whose EVEX forms are modelled, provided that they use no mask and no broadcast.
const IN_AVX512: [Mnemonic; 12] = {
    use Mnemonic::*;
    [
        Vpmadd52luq,
        Vpmadd52huq,
        Vmovd,
        Vmovdqa64,
        Vmovdqu64,
        Vpaddq,
        Vpbroadcastq,
        Vpermd,
        Vpermq,
        Vprolq,
        Vpternlogq,
        Vpxorq,
    ]
};

impl Isa for X86 {
    type Instruction = Instruction;

    const REGISTERS: usize = VECTORS + 32 * 4;
    const ARGUMENTS: &[usize] = &[RDI, RSI, RDX, RCX, 8, 9];
    const RESULT: usize = RAX;
    const STACK_POINTER: usize = RSP;
    const CALLEE_SAVED: &[usize] = &[RBX, RBP, 12, 13, 14, 15];
    const RED_ZONE: u64 = 128;
    const FEATURES: &[&'static str] = &features::ALL;

    fn missing_feature(instruction: &Instruction, cpu: &Cpu) -> Option<String> {
        features::missing(instruction, cpu)
    }

    /// Returns `true` for TZCNT. A CPU without BMI1 runs it as BSF, which gives the same result for
    /// any operand but zero.
    fn has_older_meaning(instruction: &Instruction) -> bool {
        instruction.mnemonic() == Mnemonic::Tzcnt
    }

    fn has_register(register: usize, cpu: &Cpu) -> bool {
        match register.checked_sub(VECTORS).map(|word| (word / 4, word % 4)) {
            Some((16.., _)) => cpu.first_missing(features::AVX512F).is_none(),
            Some((_, 2..)) => cpu.first_missing(features::AVX).is_none(),
            _ => true,
        }
    }

    fn register_name(register: usize) -> String {
        let register = match register.checked_sub(VECTORS) {
            Some(word) => Register::YMM0 + (word / 4) as u32,
            None => Register::RAX + register as u32,
        };
        format!("{register:?}").to_lowercase()
    }

    fn decode(bytes: &[u8], address: u64) -> Result<(Instruction, usize)> {
        let [instruction, on_amd] = [DecoderOptions::NONE, DecoderOptions::AMD]
            .map(|vendor| Decoder::with_ip(64, bytes, address, vendor).decode());
        ensure!(!instruction.is_invalid(), "the bytes are not an instruction");
        ensure!(instruction.eq_all_bits(&on_amd), "Intel and AMD read these bytes differently");
        Ok((instruction, instruction.len()))
    }

    fn execute<W: Words>(
        machine: &mut Machine<Self, W>,
        instruction: &Instruction,
    ) -> Result<bool> {
        let is_plain_avx512 = IN_AVX512.contains(&instruction.mnemonic())
            && !(instruction.has_op_mask() || instruction.is_broadcast());
        let is_plain = (is_plain_avx512
            || matches!(instruction.encoding(), EncodingKind::Legacy | EncodingKind::VEX))
            && !matches!(instruction.segment_prefix(), Register::FS | Register::GS)
            && !(instruction.has_rep_prefix()
                || instruction.has_repne_prefix()
                || instruction.has_lock_prefix());
        let mut step = Step { machine, instruction };
        Ok(is_plain && (step.integer()? || step.vector()?))
    }

    fn call<W: Words>(
        machine: &mut Machine<Self, W>,
        target: u64,
        return_to: W::Word,
    ) -> Result<()> {
        machine.pc = target;
        push(machine, &return_to)
    }

    fn ret<W: Words>(machine: &mut Machine<Self, W>) -> Result<()> {
        let target = pop(machine)?;
        machine.pc = machine.address(&target).wrap_err("the return address is lost")?;
        Ok(())
    }
}

/// The context for executing one x86-64 instruction: the instruction and the machine that it
/// changes.
struct Step<'a, 'b, W: Words> {
    machine: &'a mut Machine<'b, X86, W>,
    instruction: &'a Instruction,
}

fn push<W: Words>(machine: &mut Machine<X86, W>, word: &W::Word) -> Result<()> {
    move_stack(machine, 8u64.wrapping_neg());
    machine.store(machine.stack_pointer()?, 8, word)
}

fn pop<W: Words>(machine: &mut Machine<X86, W>) -> Result<W::Word> {
    let word = machine.load(machine.stack_pointer()?, 8)?;
    move_stack(machine, 8);
    Ok(word)
}

fn move_stack<W: Words>(machine: &mut Machine<X86, W>, by: u64) {
    machine.registers[RSP] = machine.words.offset(&machine.registers[RSP], by);
}
