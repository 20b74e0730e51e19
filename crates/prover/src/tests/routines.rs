//! Tests that the prover names the fault in a small routine that is wrong or leaks a secret.

use iced_x86::code_asm::*;
use iced_x86::{Instruction, MemoryOperand, Register};

use super::fixture::{self, Code, GLOBAL, START, verdict};
use crate::logic::{Claim, Poly, Range, pow2};
use crate::machine::{Access, Binary, Function, Program};
use crate::verify::secrecy::{self, Argument, Byte, Operation};
use crate::verify::{self, Contract, Held, Invariant, Place, Proof, Type};
use crate::x86::X86;
use crate::x86::register::RAX;

/// Builds a function that doubles the word at RDI, with the code `extra` between its load and its
/// addition.
fn doubling(extra: Code) -> (Binary, Function) {
    fixture::x86_program("double", |code| {
        code.mov(rax, ptr(rdi))?;
        extra(code)?;
        code.add(ptr(rdi), rax)
    })
}

fn proof(extra: Code, method: fn(&mut Proof<X86>) -> miette::Result<()>) -> String {
    let contract = Contract::of("double")
        .updates([Type::word("a word", Range::below(pow2(64)))])
        .requires(|[x]| vec![Claim::at_most(x, pow2(62))])
        .ensures(|[x], [out]| vec![Claim::equal(out, x * 2)]);
    let (binary, function) = doubling(extra);
    verdict(verify::prove(&Program::new(&binary), &function, &contract, method))
}

fn point_at(code: &mut CodeAssembler, address: u64) -> Result<(), IcedError> {
    let place = MemoryOperand::with_base_displ(Register::RIP, address as i64);
    code.add_instruction(Instruction::with2(iced_x86::Code::Lea_r64_m, Register::RCX, place)?)
}

/// Emits code that adds `pointer >> lowest` to the result in RAX. The result is therefore unchanged
/// only if the pointer is below 2^`lowest`.
fn add_bits_of(
    code: &mut CodeAssembler,
    pointer: AsmRegister64,
    lowest: u32,
) -> Result<(), IcedError> {
    code.mov(rdx, pointer)?;
    code.shr(rdx, lowest)?;
    code.add(rax, rdx)
}

#[test]
fn each_breach_of_a_contract_is_named() {
    let cases: [(Code, &str); 23] = [
        (|_| Ok(()), "proved"),
        (|code| code.inc(rax), "the result is right"),
        (|code| code.div(rcx), "not in the model"),
        (|code| code.adc(rax, 0), "flag that is undefined"),
        (|code| code.xor(ebx, ebx), "register that its caller owns"),
        (|code| code.push(rax), "return address"),
        (|code| code.mov(ptr(rsp - 8), rax), "below the stack pointer"),
        (|code| code.mov(rcx, ptr(rdi + 1)), "reads outside"),
        (|code| code.mov(ptr(rdi - 8), rax), "writes outside"),
        (|code| code.mov(rcx, ptr(rdi + rax)), "address depends"),
        (|code| code.movaps(xmm0, ptr(rdi)), "misaligned"),
        (|code| code.mov(ecx, ptr(rsp)).and_then(|()| code.add(rax, rcx)), "the result is right"),
        (|code| code.xchg(rsp, rdi).and_then(|()| code.xchg(rsp, rdi)), "leaves the frame"),
        (|code| code.mov(rcx, ptr(GLOBAL)), "fixed address"),
        (|code| point_at(code, GLOBAL), "global variable"),
        (|code| point_at(code, START).and_then(|()| code.mov(cl, ptr(rcx))), "reads outside"),
        (
            |code| point_at(code, START).and_then(|()| add_bits_of(code, rcx, 32)),
            "the result is right",
        ),
        (|code| add_bits_of(code, rdi, 63), "the result is right"),
        (|code| code.and(rdi, -8), "address depends"),
        (|code| code.cpuid(), "asks what the CPU is"),
        (|code| code.pblendw(xmm6, xmm6, 0), "needs SSE4_1"),
        (
            |code| {
                code.push(rbx)?;
                code.add(rsp, 8)?;
                code.sub(rsp, 8)?;
                code.pop(rbx)
            },
            "register that its caller owns",
        ),
        (|code| code.jmp(START), "has not returned"),
    ];
    for (extra, expected) in cases {
        let outcome = proof(extra, |_| Ok(()));
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

#[test]
fn proof_by_cases_allows_no_branch_or_address_to_tell_them_apart() {
    let contract = Contract::of("double")
        .updates([Type::word("a word", Range::below(pow2(62)))])
        .takes(Type::word("a bit", Range::new(0, 1)))
        .for_each_value_of(1);
    let contract = contract.requires(|[x, _]| vec![Claim::at_most(x, pow2(60))]);
    let cases: [(Code, &str); 3] = [
        (|code| code.test(esi, 1).and_then(|()| code.cmovz(rcx, rax)), "proved"),
        (|code| code.mov(cl, ptr(rdi + rsi)), "address depends"),
        (
            |code| {
                let mut next = code.create_label();
                code.test(esi, 1)?;
                code.jz(next)?;
                code.set_label(&mut next)
            },
            "branch depends",
        ),
    ];
    for (extra, expected) in cases {
        let (binary, function) = doubling(extra);
        let outcome =
            verdict(verify::prove(&Program::<X86>::new(&binary), &function, &contract, |_| Ok(())));
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

#[test]
fn cut_proves_its_invariant_and_keeps_nothing_else() {
    fn cut(proof: &mut Proof<X86>, witness: i32, is_remembered: bool) -> miette::Result<()> {
        let x = proof.inputs()[0].clone();
        let advance = |proof: &mut Proof<X86>, _| {
            proof.run_until_change(Place::Register(RAX)).map(|()| [&x + witness])
        };
        let invariant = |[y]: &[Poly; 1]| Invariant {
            held: vec![Held::Register(RAX, y.clone(), 64)],
            claims: is_remembered.then(|| Claim::equal(y, &x)).into_iter().collect(),
        };
        proof.cut([&(&x - 5)], advance, [Range::below(pow2(63))], invariant).map(drop)
    }
    assert_eq!(proof(|_| Ok(()), |proof| cut(proof, 0, true)), "proved");
    assert!(proof(|_| Ok(()), |proof| cut(proof, 1, false)).contains("the values are right"));
    assert!(proof(|_| Ok(()), |proof| cut(proof, 0, false)).contains("the result is right"));
}

/// Emits code that clears the secret in RAX and in the flags, and returns.
fn tidy(code: &mut CodeAssembler) -> Result<(), IcedError> {
    code.xor(eax, eax)?;
    code.ret()
}

#[test]
fn taint_finds_each_way_to_leak() {
    let cases: [(Code, &str); 15] = [
        (tidy, "proved"),
        (
            |code| code.mov(ptr(rsp - 64), eax).and_then(|()| tidy(code)),
            "4 bytes that depend on a secret",
        ),
        (|code| code.movq(xmm9, rax).and_then(|()| tidy(code)), "in the register ymm9"),
        (
            |code| code.cmp(eax, 1).and_then(|()| code.mov(eax, 0)).and_then(|()| code.ret()),
            "in the flags",
        ),
        (|code| code.test(eax, 4).and_then(|()| code.jz(START)), "branch depends"),
        (|code| code.and(eax, 1).and_then(|()| code.mov(cl, ptr(rdi + rax))), "address depends"),
        (|code| code.mov(ecx, eax).and_then(|()| code.shl(rdx, cl)), "shift count depends"),
        (|code| code.jmp(rax), "target of a jump"),
        (|code| code.div(rcx), "not in the model"),
        (|code| code.bt(rdi, 40).and_then(|()| code.jc(START)), "branch depends"),
        (|code| code.cmp(rdi, rsp).and_then(|()| code.jb(START)), "branch depends"),
        (|code| code.mov(ecx, ptr(GLOBAL)), "global variable"),
        (|code| code.xor(ebx, ebx).and_then(|()| tidy(code)), "register that its caller owns"),
        (|code| in_aligned_frame(code, |_| Ok(())), "proved"),
        // This function leaks only if aligning the frame has moved the stack pointer.
        (
            |code| {
                in_aligned_frame(code, |code| {
                    code.lea(rcx, ptr(rsp + 8))?;
                    code.cmp(rcx, rdx)?;
                    code.cmovne(rsi, rax)
                })
            },
            "in the register rsi",
        ),
    ];
    for (extra, expected) in cases {
        let (binary, function) = doubling(extra);
        let arguments = vec![Argument::Buffer(vec![Byte::Secret; 8], 8, Access::Write)];
        let operation = Operation::new(&function, arguments);
        let outcome = verdict(secrecy::prove(&Program::<X86>::new(&binary), &operation, None));
        assert!(outcome.contains(expected), "{outcome}, and not {expected}");
    }
}

fn in_aligned_frame(code: &mut CodeAssembler, body: Code) -> Result<(), IcedError> {
    code.mov(rdx, rsp)?;
    code.and(rsp, -32)?;
    body(code)?;
    code.mov(rsp, rdx)?;
    tidy(code)
}
