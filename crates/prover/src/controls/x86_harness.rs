//! Implements `Testable` for x86-64, so that its model can be tested and its code mutated. Most of
//! this file builds the harness: a Linux program that runs one instruction at a time, to test the
//! model against.

use iced_x86::code_asm::registers::{gpr64::get_gpr64, ymm::get_ymm};
use iced_x86::code_asm::{CodeAssembler, al, byte_ptr, eax, edi, edx, esi, ptr, qword_ptr, rax};
use iced_x86::{
    BlockEncoderOptions, Code, EncodingKind, FlowControl, IcedError, Instruction, Mnemonic, OpKind,
    Register,
};
use miette::{IntoDiagnostic, Result};
use rand::RngExt;

use super::{Edit, Fault, Harness, Random, State, Testable};
use crate::machine::Isa;
use crate::x86::X86;
use crate::x86::register::{RSP, VECTORS};

const CODE: u64 = 0x40_1000;
const MEMORY: u64 = 0x80_1000;
const REGISTERS: u64 = MEMORY - 8 * X86::REGISTERS as u64;
const FLAGS: u64 = REGISTERS - 32;
const ENTRY: u64 = FLAGS - 8;
const END: u64 = MEMORY + 8 * State::MEMORY_WORDS as u64;
/// The index of the word in a test state's memory that the stack pointer points to.
const STACK_WORD: usize = 20;
/// The index of the word in a test state's memory that a memory operand points to.
const OPERAND_WORD: usize = 8;

impl Testable for X86 {
    fn form(instruction: &Instruction) -> Option<String> {
        let kinds: Vec<_> = instruction.op_kinds().collect();
        let repeats = (1..instruction.op_count())
            .any(|i| instruction.op_register(i) == instruction.op_register(i - 1));
        let is_indexed = instruction.memory_index() != Register::None;
        (!matches!(instruction.mnemonic(), Mnemonic::Cpuid | Mnemonic::Xgetbv))
            .then(|| format!("{:?} {kinds:?} {repeats} {is_indexed}", instruction.code()))
    }

    /// Returns `false` for an AVX-512 instruction that this CPU lacks. QEMU can emulate every other
    /// extension in the model.
    fn runs_here(instruction: &Instruction) -> bool {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vl") {
            let needs_ifma =
                instruction.cpuid_features().contains(&iced_x86::CpuidFeature::AVX512_IFMA);
            return !needs_ifma || is_x86_feature_detected!("avx512ifma");
        }
        instruction.encoding() != EncodingKind::EVEX
    }

    fn harness(instructions: &[Instruction]) -> Result<Harness<Self>> {
        let (code, addresses) = assemble(instructions).into_diagnostic()?;
        let slots = addresses.into_iter().map(|address| {
            Ok((Self::decode(&code[(address - CODE) as usize..], address)?.0, address))
        });
        let slots = slots.collect::<Result<_>>()?;
        Ok(Harness {
            file: super::elf::executable(object::elf::EM_X86_64, CODE, &code, ENTRY..END)?,
            slots,
            memory: MEMORY,
            landing: LANDING,
        })
    }

    fn prepare(
        instruction: &Instruction,
        state: &mut State,
        harness: &Harness<Self>,
        random: &mut Random,
    ) {
        state.registers[RSP] = MEMORY + 8 * STACK_WORD as u64;
        let base = instruction.memory_base();
        if touches_memory(instruction) && base != Register::RSP {
            let mut offset = instruction.memory_displacement64();
            if instruction.memory_index() != Register::None {
                let index = random.random_range(0..1000);
                state.registers[instruction.memory_index().number()] = index;
                offset = offset.wrapping_add(index * u64::from(instruction.memory_index_scale()));
            }
            let may_misalign = instruction.memory_size().size() < 16
                && instruction.flow_control() == FlowControl::Next
                || matches!(
                    instruction.mnemonic(),
                    Mnemonic::Movups | Mnemonic::Movdqu | Mnemonic::Vmovdqu | Mnemonic::Vmovdqu64
                );
            let skew = if may_misalign { random.random_range(0..8) } else { 0 };
            state.registers[base.number()] =
                (MEMORY + 8 * OPERAND_WORD as u64 + skew).wrapping_sub(offset);
        }
        match (instruction.flow_control(), instruction.op0_kind()) {
            (FlowControl::Return, _) => state.memory[STACK_WORD] = harness.landing,
            (FlowControl::IndirectBranch | FlowControl::IndirectCall, OpKind::Memory) => {
                state.memory[OPERAND_WORD] = harness.landing
            }
            (FlowControl::IndirectBranch | FlowControl::IndirectCall, _) => {
                state.registers[instruction.op0_register().number()] = harness.landing
            }
            _ => {}
        }
    }

    fn mutate(
        instruction: &Instruction,
        fault: Fault,
        secret: Option<usize>,
        random: &mut Random,
    ) -> Option<Vec<Instruction>> {
        super::x86_faults::mutate(instruction, fault, secret, random)
    }

    fn assemble(edit: Edit, next: &Instruction) -> Vec<Instruction> {
        super::x86_faults::edit(edit, next).expect("each edit has an encoding")
    }

    fn return_instruction() -> Instruction {
        Instruction::with(Code::Retnq)
    }
}

/// The address to which the tested jumps go. The program starts with a short jump over it.
const LANDING: u64 = CODE + 2;

/// Assembles the harness, and returns its machine code and the address of each tested instruction.
fn assemble(instructions: &[Instruction]) -> Result<(Vec<u8>, Vec<u64>), IcedError> {
    let mut code = CodeAssembler::new(64)?;
    let [mut next_state, mut fell_through, mut save, mut exit] =
        [(); 4].map(|()| code.create_label());
    let general = (0..VECTORS as u32)
        .filter_map(|i| Some((get_gpr64(Register::RAX + i)?, REGISTERS + 8 * u64::from(i))));
    let vector = |i: u32| {
        Some((get_ymm(Register::YMM0 + i)?, REGISTERS + 8 * VECTORS as u64 + 32 * u64::from(i)))
    };
    // Only AVX-512 can reach the upper 16 vector registers. Without AVX-512, their part of a test
    // state stays unchanged.
    let has_avx512 = instructions.iter().any(|one| one.encoding() == EncodingKind::EVEX);
    let vectors = (0..16).filter_map(vector);
    let upper_vectors = (16..if has_avx512 { 32 } else { 16 }).filter_map(vector);
    let transfer = |code: &mut CodeAssembler, call_and_stream: u32| {
        code.mov(eax, call_and_stream)?; // read(0) or write(1)
        code.mov(edi, call_and_stream)?;
        code.mov(esi, ENTRY as u32)?;
        code.mov(edx, (END - ENTRY) as u32)?;
        code.syscall()
    };

    code.jmp(next_state)?;
    code.mov(qword_ptr(ENTRY), 1)?;
    code.jmp(save)?;

    code.set_label(&mut next_state)?;
    transfer(&mut code, 0)?;
    code.test(eax, eax)?;
    code.jle(exit)?;
    // The carry, zero, sign and overflow flags are bits 0, 6, 7 and 11 of RFLAGS. A test state
    // stores the zero flag inverted.
    code.mov(eax, 1 << 6)?;
    for (flag, bit) in (FLAGS..).step_by(8).zip([0, 6, 7, 11]) {
        code.imul_3(edx, ptr(flag), 1 << bit)?;
        code.xor(eax, edx)?;
    }
    code.mov(iced_x86::code_asm::rsp, ENTRY)?;
    code.push(rax)?;
    code.popfq()?;
    vectors.clone().try_for_each(|(register, address)| code.vmovdqu(register, ptr(address)))?;
    (upper_vectors.clone())
        .try_for_each(|(register, address)| code.vmovdqu64(register, ptr(address)))?;
    general.clone().try_for_each(|(register, address)| code.mov(register, ptr(address)))?;
    code.jmp(qword_ptr(ENTRY))?;

    code.set_label(&mut fell_through)?;
    code.mov(qword_ptr(ENTRY), 0)?;
    code.set_label(&mut save)?;
    general.clone().try_for_each(|(register, address)| code.mov(ptr(address), register))?;
    vectors.clone().try_for_each(|(register, address)| code.vmovdqu(ptr(address), register))?;
    (upper_vectors.clone())
        .try_for_each(|(register, address)| code.vmovdqu64(ptr(address), register))?;
    code.setc(byte_ptr(FLAGS))?;
    code.setnz(byte_ptr(FLAGS + 8))?;
    code.sets(byte_ptr(FLAGS + 16))?;
    code.seto(byte_ptr(FLAGS + 24))?;
    transfer(&mut code, 1)?;
    code.jmp(next_state)?;

    code.set_label(&mut exit)?;
    code.mov(al, 60)?; // exit, once a read has given 0
    code.syscall()?;

    let mut labels = Vec::new();
    for instruction in instructions {
        let mut label = code.create_label();
        code.set_label(&mut label)?;
        code.add_instruction(placed(*instruction))?;
        code.jmp(fell_through)?;
        labels.push(label);
    }
    let result =
        code.assemble_options(CODE, BlockEncoderOptions::RETURN_NEW_INSTRUCTION_OFFSETS)?;
    let addresses = labels.iter().map(|label| result.label_ip(label)).collect::<Result<_, _>>()?;
    Ok((result.inner.code_buffer, addresses))
}

/// Adapts an instruction to run alone in the program that tests it on the CPU. A jump is retargeted
/// to the fixed address `LANDING`. A memory operand whose address the test cannot set through its
/// registers is redirected to the test's scratch memory.
fn placed(mut instruction: Instruction) -> Instruction {
    instruction.set_ip(0);
    if instruction.op0_kind() == OpKind::NearBranch64 {
        instruction.set_near_branch64(LANDING);
    }
    let base = instruction.memory_base();
    if touches_memory(&instruction)
        && (!base.is_gpr64() || base == Register::RSP || base == instruction.memory_index())
    {
        instruction.set_memory_base(Register::RSP);
        instruction.set_memory_index(Register::None);
        instruction.set_memory_index_scale(1);
        instruction.set_memory_displacement64(
            (8 * OPERAND_WORD as u64).wrapping_sub(8 * STACK_WORD as u64),
        );
        instruction.set_memory_displ_size(1);
    }
    instruction
}

fn touches_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
        && !matches!(instruction.mnemonic(), Mnemonic::Lea | Mnemonic::Nop)
}
