//! Encodes each kind of deliberate fault as x86-64 instructions.

use iced_x86::code_asm::registers::{gpr64::get_gpr64, xmm::get_xmm};
use iced_x86::code_asm::{CodeAssembler, al, ax, byte_ptr, eax, ptr, rax, rsp, xmm6, xmm15};
use iced_x86::{
    Code, Encoder, IcedError, Instruction, InstructionInfoFactory, MemoryOperand, Mnemonic,
    OpAccess, OpKind, Register,
};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Edit, Fault, Random};
use crate::machine::Isa;
use crate::x86::X86;
use crate::x86::register::{RSP, VECTORS};

/// How far a stray write lands from the original store, in bytes. This is more than the stack size
/// of any function under proof.
const STRAY_OFFSET: u64 = 1 << 17;

pub(super) fn mutate(
    original: &Instruction,
    fault: Fault,
    secret: Option<usize>,
    random: &mut Random,
) -> Option<Vec<Instruction>> {
    let is_shift = matches!(
        original.mnemonic(),
        Mnemonic::Shl
            | Mnemonic::Shr
            | Mnemonic::Sar
            | Mnemonic::Shld
            | Mnemonic::Shrd
            | Mnemonic::Btr
    );
    let changed = match fault {
        Fault::DroppedCarry => return without_carry(original),
        Fault::SecretBranch | Fault::SecretIndex => return leaking(original, fault, secret?),
        Fault::StrayWrite => return stray(original).map(|stray| vec![*original, stray]),
        Fault::ProgramAddress | Fault::StackAddress => return adding_address(original, fault),
        Fault::MissingFeature => {
            return Some([assemble(|code| code.pblendw(xmm6, xmm6, 0))?, vec![*original]].concat());
        }
        Fault::WrongOperand => with_other_operand(original, random)?,
        Fault::WrongConstant if !is_shift => {
            with_constant(original, |value| value ^ 1 << random.random_range(0..6))?
        }
        Fault::WrongShift if is_shift => with_constant(original, |count| {
            if count > 1 && random.random() { count - 1 } else { count + 1 }
        })?,
        Fault::WrongConstant | Fault::WrongShift => return None,
    };
    Encoder::new(64).encode(&changed, changed.ip()).is_ok().then(|| vec![changed])
}

/// Returns code that clears the instruction's incoming carry, followed by the instruction. For ADCX
/// and ADOX, the flag of the other carry chain is preserved.
fn without_carry(original: &Instruction) -> Option<Vec<Instruction>> {
    let clear = match original.mnemonic() {
        // ADC and SBB overwrite every flag anyway, and their backend may lack ADX.
        Mnemonic::Adc | Mnemonic::Sbb => {
            return Some([assemble(|code| code.test(eax, eax))?, vec![*original]].concat());
        }
        Mnemonic::Adcx => Code::Adcx_r64_rm64,
        Mnemonic::Adox => Code::Adox_r64_rm64,
        _ => return None,
    };
    let prefix = preserving_rax(|code| {
        code.mov(rax, 0u64)?;
        code.add_instruction(Instruction::with2(clear, Register::RAX, Register::RAX)?)
    });
    Some([prefix?, vec![*original]].concat())
}

/// Returns an addition with carry, followed by code that adds the top 16 bits of an address to its
/// result. The added code changes no flag.
fn adding_address(original: &Instruction, fault: Fault) -> Option<Vec<Instruction>> {
    let adds = matches!(original.mnemonic(), Mnemonic::Adc | Mnemonic::Adcx | Mnemonic::Adox);
    let result = get_gpr64(original.op0_register()).filter(|&result| adds && result != rax)?;
    let suffix = preserving_rax(|code| {
        if fault == Fault::ProgramAddress {
            let here = MemoryOperand::with_base_displ(Register::RIP, original.ip() as i64);
            code.add_instruction(Instruction::with2(Code::Lea_r64_m, Register::RAX, here)?)?;
        } else {
            code.mov(rax, rsp)?;
        }
        code.bswap(rax)?;
        code.movzx(eax, ax)?;
        code.lea(result, ptr(result + rax))
    });
    Some([vec![*original], suffix?].concat())
}

pub(super) fn edit(edit: Edit, next: &Instruction) -> Option<Vec<Instruction>> {
    let argument = |number: usize| get_gpr64(Register::RAX + X86::ARGUMENTS[number] as u32);
    let vector = |number| get_xmm(Register::XMM0 + number);
    match edit {
        Edit::Load(number, pointer, offset) => {
            let (vector, pointer) = (vector(number)?, argument(pointer)?);
            assemble(|code| code.movups(vector, ptr(pointer + offset)))
        }
        Edit::Store(number, pointer, offset) => {
            let (vector, pointer) = (vector(number)?, argument(pointer)?);
            assemble(|code| code.movups(ptr(pointer + offset), vector))
        }
        Edit::FlipBit(pointer, offset) => {
            let pointer = argument(pointer)?;
            assemble(|code| code.xor(byte_ptr(pointer + offset), 1))
        }
        Edit::ReadDeadStack => assemble(|code| code.movups(xmm6, ptr(rsp - 64))),
        Edit::LeakIf(pointer, length, value) => {
            let (pointer, length) = (argument(pointer)?, argument(length)?);
            assemble(|code| {
                code.xor(eax, eax)?;
                code.cmp(length, value as i32)?;
                code.cmove(rax, ptr(pointer))?;
                code.test(al, 1)?;
                code.jz(next.next_ip())
            })
        }
    }
}

fn leaking(original: &Instruction, fault: Fault, secret: usize) -> Option<Vec<Instruction>> {
    let secret =
        get_gpr64(Register::RAX + Some(secret).filter(|&secret| secret < VECTORS)? as u32)?;
    // The inserted test changes the flags, so it goes only before an instruction that overwrites
    // them.
    let prefix = match fault {
        Fault::SecretBranch
            if !matches!(original.mnemonic(), Mnemonic::Add | Mnemonic::Sub | Mnemonic::Xor) =>
        {
            return None;
        }
        Fault::SecretBranch => assemble(|code| {
            code.test(secret, 1)?;
            code.jz(original.next_ip())
        }),
        _ => preserving_rax(|code| {
            code.mov(rax, secret)?;
            code.movzx(rax, al)?;
            code.mov(al, ptr(rsp + rax))
        }),
    };
    Some([prefix?, vec![*original]].concat())
}

fn stray(original: &Instruction) -> Option<Instruction> {
    let is_store = original.op0_kind() == OpKind::Memory
        && original.op_count() == 2
        && InstructionInfoFactory::new().info(original).op0_access() == OpAccess::Write;
    let mut stray = *original;
    stray.set_memory_displacement64(original.memory_displacement64().wrapping_add(STRAY_OFFSET));
    stray.set_memory_displ_size(8);
    (is_store && !original.is_ip_rel_memory_operand()).then_some(stray)
}

fn with_other_operand(original: &Instruction, random: &mut Random) -> Option<Instruction> {
    let (mut changed, operand) =
        (*original, *(0..original.op_count()).collect::<Vec<_>>().choose(random)?);
    match original.op_kind(operand) {
        OpKind::Memory if original.mnemonic() != Mnemonic::Nop => {
            changed.set_memory_displacement64(
                original.memory_displacement64().wrapping_add_signed(*[8, -8].choose(random)?),
            );
            changed.set_memory_displ_size(8);
        }
        OpKind::Register => {
            let old = original.op_register(operand);
            let others = Register::values()
                .filter(|other| other.base() == old.base() && *other != old && other.number() < 16);
            let others: Vec<_> = others
                .filter(|other| !other.is_gpr() || other.full_register().number() != RSP)
                .collect();
            changed.set_op_register(operand, *others.choose(random)?);
        }
        _ => return None,
    }
    Some(changed)
}

fn with_constant(original: &Instruction, change: impl FnOnce(u64) -> u64) -> Option<Instruction> {
    let (mut changed, operand) = (*original, original.op_count().checked_sub(1)?);
    changed.try_set_immediate_u64(operand, change(original.try_immediate(operand).ok()?)).ok()?;
    Some(changed)
}

/// Assembles the code that `write` emits, between instructions that save RAX in XMM15 and restore
/// it. Saving RAX on the stack would be a second fault, which could hide the intended fault.
fn preserving_rax(
    write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
) -> Option<Vec<Instruction>> {
    assemble(|code| {
        code.movq(xmm15, rax)?;
        write(code)?;
        code.movq(rax, xmm15)
    })
}

fn assemble(
    write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
) -> Option<Vec<Instruction>> {
    let mut code = CodeAssembler::new(64).ok()?;
    write(&mut code).ok()?;
    Some(code.take_instructions())
}
