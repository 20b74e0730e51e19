//! Tests that the prover rejects faulty register-clearing functions and faulty hash functions, each
//! of which leaks a secret only on some CPUs or for some callers.

use iced_x86::code_asm::*;

use super::fixture::{self, Code, GLOBAL, START};
use crate::machine::{Cpu, Program};
use crate::verify::outlined::Outlined;
use crate::x86::X86;
use crate::x86::features::AVX;

const CACHE: u64 = GLOBAL;
const FUNCTION_BYTES: usize = 256;
const CPUID_1_OSXSAVE_AND_AVX: u32 = 3 << 27;
const CPUID_7_ADX: u32 = 1 << 19;

/// Runs `check` on a program with these bodies for three functions: `enter` and `leave`, which run
/// before and after code that handles secrets in order to clear the registers, and SHA-512. Returns
/// "proved" or the error message.
fn verdict(bodies: [Code; 3], check: fn(Outlined, &Program<X86>) -> miette::Result<()>) -> String {
    let mut bytes = Vec::new();
    let [enter, leave, sha512] = bodies.map(|body| {
        let start = START + bytes.len() as u64;
        let code = fixture::assemble(start, body);
        bytes.extend_from_slice(&code);
        bytes.resize(bytes.len().next_multiple_of(FUNCTION_BYTES), 0);
        fixture::function("outlined", start, code.len())
    });
    let mut binary = fixture::binary(object::elf::EM_X86_64, &bytes);
    binary.caches.push(CACHE);
    let outlined = Outlined { enter: &enter, leave: &leave, sha512: &sha512 };
    fixture::verdict(check(outlined, &Program::new(&binary)))
}

fn ask_cpu(code: &mut CodeAssembler, leaf: u32) -> Result<(), IcedError> {
    code.push(rbx)?;
    code.mov(eax, leaf)?;
    code.xor(ecx, ecx)?;
    code.cpuid()?;
    code.mov(eax, ebx)?;
    code.pop(rbx)
}

fn unless_carry(code: &mut CodeAssembler, body: Code) -> Result<(), IcedError> {
    let mut end = code.create_label();
    code.jc(end)?;
    body(code)?;
    code.set_label(&mut end)?;
    code.nop()
}

/// Emits a correct `enter` function, which runs before code that handles secrets and tells `leave`
/// which registers to clear. It returns 1 if the CPU has AVX and the operating system saves the AVX
/// registers.
fn enter(code: &mut CodeAssembler) -> Result<(), IcedError> {
    let mut end = code.create_label();
    ask_cpu(code, 1)?;
    code.xor(eax, eax)?;
    code.not(ecx)?;
    code.test(ecx, CPUID_1_OSXSAVE_AND_AVX)?;
    code.jnz(end)?;
    code.xor(ecx, ecx)?;
    code.xgetbv()?;
    code.not(eax)?;
    code.test(eax, 6)?;
    code.mov(eax, 0)?;
    code.sete(al)?;
    code.set_label(&mut end)?;
    code.nop()
}

fn leave(code: &mut CodeAssembler) -> Result<(), IcedError> {
    for number in 0..16 {
        let vector = registers::xmm::get_xmm(iced_x86::Register::XMM0 + number).unwrap();
        code.pxor(vector, vector)?;
    }
    code.cmp(edi, 1)?;
    unless_carry(code, |code| code.vzeroall())?;
    [eax, ecx, edx, esi, edi, r8d, r9d, r10d].into_iter().try_for_each(|r| code.xor(r, r))
}

fn leave_clean(code: &mut CodeAssembler) -> Result<(), IcedError> {
    leave(code).and_then(|()| code.xor(r11d, r11d))
}

#[test]
fn each_wrong_guard_is_rejected() {
    let cases: [(Code, Code, &str); 8] = [
        (enter, leave_clean, "proved"),
        (
            enter,
            |code| {
                leave(code).and_then(|()| code.imul_2(r11, r11)).and_then(|()| code.mov(r11d, 0))
            },
            "stays in the flags",
        ),
        // Only the parity flag keeps anything of r11 here.
        (
            enter,
            |code| {
                leave(code).and_then(|()| code.or(r11d, i32::MIN)).and_then(|()| code.mov(r11d, 0))
            },
            "stays in the flags",
        ),
        // This guard skips the vectors' upper halves unless the CPU has more CPUID leaves than any
        // real CPU.
        (
            |code| {
                code.push(rbx)?;
                code.xor(eax, eax)?;
                code.xor(ecx, ecx)?;
                code.cpuid()?;
                code.pop(rbx)?;
                code.cmp(eax, 0x100)?;
                code.mov(eax, 0)?;
                unless_carry(code, enter)
            },
            leave_clean,
            "stays in the register ymm0",
        ),
        (
            |code| code.mov(al, byte_ptr(CACHE)).and_then(|()| enter(code)),
            leave_clean,
            "does not fill",
        ),
        (
            enter,
            |code| code.mov(ptr(rsp - 8), rdi).and_then(|()| leave_clean(code)),
            "below the stack pointer",
        ),
        (
            |code| {
                code.cmp(edi, 66)
                    .and_then(|()| unless_carry(code, enter))
                    .and_then(|()| enter(code))
            },
            leave_clean,
            "a branch depends",
        ),
        // This guard skips the upper halves of the vector registers on a CPU that lacks ADX.
        (
            |code| {
                ask_cpu(code, 7)?;
                code.and(eax, CPUID_7_ADX)?;
                code.cmp(eax, 1)?;
                code.mov(eax, 0)?;
                unless_carry(code, enter)
            },
            leave_clean,
            "stays in the register ymm0",
        ),
    ];
    for (enter, leave, expected) in cases {
        let outcome = verdict([enter, leave, |_| Ok(())], |outlined, program| {
            outlined.check_guard(program, &[Cpu::with(AVX.iter().copied())]).map(drop)
        });
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

#[test]
fn hash_may_not_ask_about_the_cpu_after_its_first_call() {
    let outcome = |sha512| {
        verdict([enter, leave_clean, sha512], |outlined, program| {
            let (states, _) = outlined.check_first_sha512(program)?;
            outlined.check_sha512(program, &states[0], [32, 130]).map(drop)
        })
    };
    assert_eq!(outcome(|_| Ok(())), "proved");
    let leak_with_adx = |code: &mut CodeAssembler| {
        code.cmp(r8, 1)?;
        unless_carry(code, |code| {
            ask_cpu(code, 7)?;
            code.and(eax, CPUID_7_ADX)?;
            code.cmp(eax, 1)?;
            unless_carry(code, |code| {
                code.cmp(byte_ptr(rsi), 1).and_then(|()| unless_carry(code, |code| code.nop()))
            })
        })
    };
    assert!(outcome(leak_with_adx).contains("asks what the CPU is"));
}
