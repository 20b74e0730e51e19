//! Tests of the prover for assembly routines on arrays. They use small routines that are correct or
//! have one fault that ordinary tests would seldom find.

use iced_x86::code_asm::*;

use super::fixture::{self, Code};
use crate::logic::Range;
use crate::machine::Bitwise::{And, Xor};
use crate::machine::{Function, Program, Words};
use crate::verify::{self, Array, ArrayContract, Contract, Postcondition, Type};
use crate::x86::X86;

const Q: i32 = 3329;

fn verdict(
    body: impl Fn(&mut CodeAssembler) -> Result<(), IcedError>,
    prove: impl Fn(&Program<X86>, &Function) -> miette::Result<()>,
) -> String {
    let (binary, function) = fixture::x86_program("small", body);
    fixture::verdict(prove(&Program::new(&binary), &function))
}

/// Returns whether `body`, which maps xmm0 to xmm0, is proved to meet the postcondition. The arrays
/// have eight 16-bit numbers, whose magnitudes are bounded by `input` and `output`.
fn is_proved(
    body: impl Fn(&mut CodeAssembler) -> Result<(), IcedError>,
    postcondition: Postcondition,
    [input, output]: [i64; 2],
) -> bool {
    let words = |most: i64| Array { length: 8, bits: 16, range: -most..=most, bytes: 16 };
    let contract =
        ArrayContract::of("small", postcondition).writes(words(output)).reads(words(input));
    let whole = |code: &mut CodeAssembler| {
        code.vmovdqu(xmm0, ptr(rsi))?;
        body(code)?;
        code.vmovdqu(ptr(rdi), xmm0)
    };
    match &*verdict(whole, |program, function| contract.prove(program, function)) {
        "proved" => true,
        other if other.starts_with("cannot prove that the result is right") => false,
        other => panic!("{other}"),
    }
}

fn splat(code: &mut CodeAssembler, register: AsmRegisterXmm, value: i32) -> Result<(), IcedError> {
    code.mov(eax, value * 0x1_0001)?;
    code.vmovd(register, eax)?;
    code.vpbroadcastd(register, register)
}

/// Emits a Barrett reduction of xmm0 by `modulus`, where `estimate` approximates 2^15 / q.
fn reduce(code: &mut CodeAssembler, estimate: i32, modulus: i32) -> Result<(), IcedError> {
    splat(code, xmm1, estimate)?;
    splat(code, xmm2, modulus)?;
    code.vpmulhrsw(xmm1, xmm0, xmm1)?;
    code.vpmullw(xmm1, xmm1, xmm2)?;
    code.vpsubw(xmm0, xmm0, xmm1)
}

#[test]
fn reduction_needs_the_right_modulus_and_gets_exactly_its_bound() {
    let unchanged = || Postcondition::Congruent(Q, |inputs| inputs.into());
    let reduced = |x: i64| x - ((10 * x + (1 << 14)) >> 15) * i64::from(Q);
    let bound = (-32767..=32767).map(|x| reduced(x).abs()).max().unwrap();
    assert!(is_proved(|code| reduce(code, 10, Q), unchanged(), [32767, bound]));
    assert!(!is_proved(|code| reduce(code, 10, Q), unchanged(), [32767, bound - 1]));
    assert!(!is_proved(|code| reduce(code, 10, Q - 1), unchanged(), [32767, 32767]));
    let doubled = Postcondition::Congruent(Q, |inputs| inputs.iter().map(|x| x * 2).collect());
    assert!(!is_proved(|code| reduce(code, 10, Q), doubled, [32767, 32767]));
}

#[test]
fn routine_may_not_take_its_buffer_to_be_aligned() {
    let copy = |mask: i32| {
        let words = || Array { length: 8, bits: 16, range: -1..=1, bytes: 16 };
        let contract = ArrayContract::of("small", Postcondition::Each(Box::new(|x| x)));
        let contract = contract.writes(words()).reads(words());
        let body = |code: &mut CodeAssembler| {
            if mask != -1 {
                code.and(rsi, mask)?;
            }
            code.vmovdqu(xmm0, ptr(rsi))?;
            code.vmovdqu(ptr(rdi), xmm0)
        };
        verdict(body, |program, function| contract.prove(program, function))
    };
    assert_eq!(copy(-1), "proved");
    assert_ne!(copy(-2), "proved");
}

#[test]
fn sum_that_overflows_for_one_input_is_rejected() {
    let add_neighbours = |code: &mut CodeAssembler| {
        code.vpshufd(xmm1, xmm0, 0xb1).and_then(|()| code.vpaddw(xmm0, xmm0, xmm1))
    };
    let sums = || Postcondition::Congruent(Q, |x| (0..8).map(|at| &x[at] + &x[at ^ 2]).collect());
    assert!(is_proved(add_neighbours, sums(), [16383, 32767]));
    assert!(!is_proved(add_neighbours, sums(), [16384, 32767]));
}

#[test]
fn function_that_is_wrong_for_one_input_or_takes_the_neighbour_is_rejected() {
    let halve: Code = |code| code.vpsraw(xmm0, xmm0, 1);
    let halved_but_for =
        |odd_one| Postcondition::Each(Box::new(move |x| (x >> 1) + i64::from(x == odd_one)));
    assert!(is_proved(halve, halved_but_for(1001), [1000, 501]));
    for odd_one in [-1000, 0, 24, 1000] {
        assert!(!is_proved(halve, halved_but_for(odd_one), [1000, 501]), "{odd_one}");
    }
    let misplaced =
        |code: &mut CodeAssembler| halve(code).and_then(|()| code.vpshufd(xmm0, xmm0, 0xa4));
    assert!(!is_proved(misplaced, halved_but_for(1001), [1000, 501]));
    assert!(!is_proved(|code| code.vmovdqa(xmm0, xmm5), halved_but_for(1001), [1000, 501]));
}

#[test]
fn bits_must_be_those_of_the_circuit_and_never_unknown() {
    let on_words = |postcondition| {
        let words =
            |length| Array { length, bits: 64, range: i64::MIN..=i64::MAX, bytes: 8 * length };
        ArrayContract::of("small", Postcondition::Bits(postcondition))
            .writes(words(1))
            .reads(words(3))
    };
    let chi = on_words(|circuit, x| {
        let not_b = circuit.not(&x[1], 64);
        let product = circuit.bitwise(And, &not_b, &x[2]);
        vec![circuit.bitwise(Xor, &x[0], &product)]
    });
    for table in 0..256 {
        let body = |code: &mut CodeAssembler| {
            for (at, register) in (0..).step_by(8).zip([xmm0, xmm1, xmm2]) {
                code.vmovq(register, ptr(rsi + at))?;
            }
            code.vpternlogq(xmm0, xmm1, xmm2, table)?;
            code.vmovq(ptr(rdi), xmm0)
        };
        let outcome = verdict(body, |program, function| chi.prove(program, function));
        assert_eq!(outcome == "proved", table == 0xd2, "{table:#x}: {outcome}");
    }
    let opaque = on_words(|circuit, x| vec![circuit.sum(&x[0], &x[1], 64)]);
    assert!(
        verdict(|_| Ok(()), |program, function| opaque.prove(program, function))
            .contains("cannot prove")
    );
}

#[test]
fn index_may_vary_only_if_the_contract_says_so_and_only_within_its_buffer() {
    let contract = |words| {
        Contract::of("small").scratch(words).takes(Type::word("an index", Range::new(0, 3)))
    };
    let outcome = |body: Code, contract: Contract| {
        verdict(body, |program, function| verify::prove(program, function, &contract, |_| Ok(())))
    };
    let store: Code = |code| code.mov(ptr(rdi + rsi * 8), rsi);
    assert_eq!(outcome(store, contract(4).in_variable_time()), "proved");
    assert!(outcome(store, contract(3).in_variable_time()).contains("writes outside"));
    assert!(outcome(store, contract(4)).contains("an address depends"));
    assert!(
        outcome(|code| code.mov(rax, ptr(rdi + rsi * 8 - 1)), contract(4).in_variable_time())
            .contains("reads outside")
    );

    let leftovers: [Code; 3] = [
        |code| code.and(r11, 3).and_then(|()| code.mov(ptr(rdi + r11 * 8), rsi)),
        |code| code.and(r11, rsi).and_then(|()| code.mov(ptr(rdi), r11)),
        |code| code.mov(rax, ptr(rdi + rsi * 8)),
    ];
    for (body, expected) in
        leftovers.into_iter().zip(["left behind", "left behind", "neither an input"])
    {
        assert!(outcome(body, contract(4).in_variable_time()).contains(expected));
    }

    // A store to a varying address may have overwritten the word, so the word is no safe index.
    let stale: Code = |code| {
        code.mov(qword_ptr(rdi + 24), 0)?;
        code.mov(qword_ptr(rdi + rsi * 8), 4)?;
        code.mov(rax, ptr(rdi + 24))?;
        code.mov(ptr(rdi + rax * 8), rax)
    };
    assert!(outcome(stale, contract(4).in_variable_time()).contains("an address depends"));
}
