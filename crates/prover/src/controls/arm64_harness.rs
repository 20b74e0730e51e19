//! Implements `Testable` for Arm64, so that its model can be tested and its code mutated. Most of
//! this file builds the harness: a Linux program that runs one instruction at a time, to test the
//! model against.

use disarm64_defn::InsnClass;
use miette::{Result, miette};
use rand::RngExt;

use super::{Edit, Fault, Harness, Random, State, Testable};
use crate::arm64::{Arm64, Instruction, LINK, Offset, SP, Structures, Transfer, VECTORS};
use crate::machine::{Isa, ones};

const CODE: u64 = 0x40_0000;
/// The address to which the tested branches jump. The program's first instruction branches over it.
const LANDING: u64 = CODE + 4;
const DATA: u32 = 0x80_0000;
/// The offset from `DATA` of the test state, which holds the flags, registers and memory for one
/// instruction. Starting at 8 aligns the state's vector registers to 16 bytes.
const ENTRY: u32 = 8;
const FLAGS: u32 = ENTRY + 8;
const REGISTERS: u32 = FLAGS + 32;
const MEMORY: u32 = REGISTERS + 8 * Arm64::REGISTERS as u32;
const END: u32 = MEMORY + 8 * State::MEMORY_WORDS as u32;
/// The positions in NZCV of the carry, zero, sign and overflow flags. A test state stores the zero
/// flag inverted.
const FLAG_BITS: [u32; 4] = [29, 30, 31, 28];

impl Testable for Arm64 {
    fn form(i: &Instruction) -> Option<String> {
        let text = i.to_string();
        let operands = text.split_once(' ').map_or("", |(_, operands)| operands);
        let shape = operands.split(',').map(|operand| match operand.split_once("0x") {
            Some((before, after)) => {
                format!("{before}{}", after.trim_start_matches(|c: char| c.is_ascii_hexdigit()))
            }
            None => operand.replace(|c: char| c.is_ascii_digit(), ""),
        });
        let variant = match i.class() {
            InsnClass::BITFIELD => usize::from(i.field(10, 6) < i.field(16, 6)),
            InsnClass::CONDBRANCH => i.field(0, 4),
            InsnClass::BRANCH_IMM | InsnClass::PCRELADDR => 0,
            InsnClass::ASIMDIMM => i.field(29, 2) << 4 | i.field(12, 4),
            _ => i.field(30, 1),
        };
        let form = format!("{} {} {variant}", i.mnemonic(), shape.collect::<String>());
        (!i.uses_dit()).then_some(form)
    }

    fn harness(instructions: &[Instruction]) -> Result<Harness<Self>> {
        let (mut code, fell_through) = driver();
        let mut slots = Vec::new();
        for instruction in instructions {
            code.push(RESTORE_LINK);
            let address = CODE + 4 * code.len() as u64;
            let placed = Instruction::new(placed(instruction, address), address)
                .ok_or_else(|| miette!("`{instruction}` cannot be moved"))?;
            code.push(placed.word());
            code.push(branch(code.len(), fell_through));
            slots.push((placed, address));
        }
        let bytes: Vec<_> = code.into_iter().flat_map(u32::to_le_bytes).collect();
        let data = u64::from(DATA)..u64::from(DATA + END);
        Ok(Harness {
            file: super::elf::executable(object::elf::EM_AARCH64, CODE, &bytes, data)?,
            slots,
            memory: (DATA + MEMORY).into(),
            landing: LANDING,
        })
    }

    fn prepare(i: &Instruction, state: &mut State, harness: &Harness<Self>, random: &mut Random) {
        let [_, n, m, _] = i.registers();
        if let Some(transfer) = Transfer::of(i) {
            let offset = match transfer.offset {
                Offset::Fixed(by) | Offset::Before(by) => by,
                Offset::After(_) => 0,
                Offset::Register(count) => {
                    state.registers[m] = random.random_range(0..1000);
                    state.registers[m] << count
                }
            };
            let base = (harness.memory + random.random_range(64..80)).wrapping_sub(offset);
            state.registers[n] = if n == SP { base & !15 } else { base };
        } else if Structures::of(i).is_some() {
            state.registers[n] =
                harness.memory + if n == SP { 64 } else { random.random_range(64..80) };
        } else if i.class() == InsnClass::BRANCH_REG {
            state.registers[n] = harness.landing;
        }
    }

    fn mutate(
        instruction: &Instruction,
        fault: Fault,
        secret: Option<usize>,
        random: &mut Random,
    ) -> Option<Vec<Instruction>> {
        let words = super::arm64_faults::mutate(instruction, fault, secret, random)?;
        words.into_iter().map(|word| Instruction::new(word, instruction.address)).collect()
    }

    fn assemble(edit: Edit, next: &Instruction) -> Vec<Instruction> {
        let decoded = |word| Instruction::new(word, next.address).expect("it is an instruction");
        super::arm64_faults::edit(edit).into_iter().map(decoded).collect()
    }

    fn return_instruction() -> Instruction {
        Instruction::new(0xd65f_03c0, 0).expect("it is RET")
    }
}

/// Adapts an instruction for the harness. A branch is retargeted to `LANDING`, and an index
/// register is made distinct from the base register, so that `prepare` can set both.
fn placed(i: &Instruction, address: u64) -> u32 {
    let [_, n, m, _] = i.registers();
    let with = |from: usize, bits: usize, value: u64| {
        i.word() & !((ones(bits) << from) as u32) | ((value & ones(bits)) << from) as u32
    };
    match (i.distance_field(), Transfer::of(i).map(|transfer| transfer.offset)) {
        (Some((from, bits)), _) => with(from, bits, LANDING.wrapping_sub(address) >> 2),
        (_, Some(Offset::Register(_))) if m == n || m == SP => with(16, 5, (n as u64 + 1) % 31),
        _ => i.word(),
    }
}

// The driver keeps `DATA` in X30, and parks the test state's X30 in the thread pointer register.
const SAVE_LINK: u32 = 0xd51b_d05e; // msr tpidr_el0, x30
const RESTORE_LINK: u32 = 0xd53b_d05e; // mrs x30, tpidr_el0
const POINT_AT_DATA: u32 = 0xd2a0_001e | DATA >> 16 << 5; // movz x30, DATA
const SYSTEM_CALL: u32 = 0xd400_0001;

/// Returns the harness's driver code, which reads, loads, saves and writes test states. The second
/// result is the index in that code at which a tested instruction continues if it does not jump.
fn driver() -> (Vec<u32>, usize) {
    let slot = |register: usize| REGISTERS + 8 * register as u32;
    let general = |access: fn(u32, u32) -> u32| (0..30).map(move |r| access(r, slot(r as usize)));
    let vectors =
        |opcode: u32| (0..32).map(move |v| opcode | (slot(VECTORS) / 16 + v) << 10 | 30 << 5 | v);
    let flags = || (FLAGS..).step_by(8).zip(FLAG_BITS);
    let leave = |entry| [SAVE_LINK, POINT_AT_DATA, store(0, slot(0)), set(0, entry)];
    let transfer = |call, stream| {
        let buffer = 0x9100_03c1 | ENTRY << 10; // add x1, x30, ENTRY
        [set(8, call), set(0, stream), buffer, set(2, END - ENTRY), SYSTEM_CALL]
    };

    let mut code = vec![0];
    code.extend(leave(1));
    code.push(branch(0, 5));
    let fell_through = code.len();
    code.extend(leave(0));
    code.push(store(0, ENTRY));
    code.extend(general(store).skip(1));
    code.extend([0xd53b_d040, store(0, slot(LINK))]); // mrs x0, tpidr_el0
    code.extend([0x9100_03e0, store(0, slot(SP))]); // mov x0, sp
    code.extend(vectors(0x3d80_0000)); // str q
    code.extend([0xd53b_4200, 0xd262_0000]); // mrs x0, nzcv; eor x0, x0, 1 << 30
    for (flag, bit) in flags() {
        code.extend([0xd340_0001 | bit << 16 | bit << 10, store(1, flag)]); // ubfx x1, x0, bit, 1
    }
    code.extend(transfer(64, 1)); // write

    code[0] = branch(0, code.len());
    code.push(POINT_AT_DATA);
    code.extend(transfer(63, 0)); // read
    code.extend([0xb500_0060, set(8, 93), SYSTEM_CALL]); // cbnz x0, +12; exit
    code.push(0xd2a8_0000); // mov x0, 1 << 30
    for (flag, bit) in flags() {
        code.extend([load(1, flag), 0xca01_0000 | bit << 10]); // eor x0, x0, x1, lsl bit
    }
    code.push(0xd51b_4200); // msr nzcv, x0
    code.extend([load(0, slot(LINK)), 0xd51b_d040]); // msr tpidr_el0, x0
    code.extend([load(0, slot(SP)), 0x9100_001f]); // mov sp, x0
    code.extend(vectors(0x3dc0_0000)); // ldr q
    code.extend(general(load));
    // The driver jumps to the `RESTORE_LINK` that comes just before the tested instruction.
    code.extend([load(30, ENTRY), 0xd100_13de, 0xd61f_03c0]); // sub x30, x30, 4; br x30
    (code, fell_through)
}

fn set(register: u32, value: u32) -> u32 {
    0xd280_0000 | value << 5 | register
}

fn load(register: u32, offset: u32) -> u32 {
    store(register, offset) | 1 << 22
}

fn store(register: u32, offset: u32) -> u32 {
    0xf900_03c0 | (offset / 8) << 10 | register
}

fn branch(from: usize, to: usize) -> u32 {
    0x1400_0000 | to.wrapping_sub(from) as u32 & 0x03ff_ffff
}
