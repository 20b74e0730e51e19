//! Tests of the prover for compiled functions that call proved routines.

use dashu_int::IBig;
use iced_x86::code_asm::*;

use super::fixture::{self, START};
use crate::logic::{Claim, Poly, Range, pow2};
use crate::machine::{Access, Program, StackAlignment};
use crate::verify::outlined::Outlined;
use crate::verify::{Caller, Contract, Form, Type};
use crate::x86::X86;

const ROUTINE: u64 = START + 0x800;

fn word() -> Type {
    Type::word("a word", Range::below(pow2(64)))
}

/// Runs the proof steps in `proof` on a function that takes two arguments, and passes both to each
/// of two calls of one routine. Returns "proved" or the error message.
fn outcome(proof: impl Fn(&mut Caller<X86>, Poly, Poly) -> miette::Result<()>) -> String {
    let (binary, function) = fixture::x86_program("caller", |code| {
        code.sub(rsp, 24)?;
        code.mov(ptr(rsp), rdi)?;
        code.mov(ptr(rsp + 8), rsi)?;
        code.call(ROUTINE)?;
        code.mov(rdi, ptr(rsp))?;
        code.mov(rsi, ptr(rsp + 8))?;
        code.call(ROUTINE)?;
        code.add(rsp, 24)
    });
    let (routine, unused) =
        (fixture::function("step", ROUTINE, 1), fixture::function("unused", 0, 1));

    let program = Program::new(&binary);
    let outlined = Outlined { enter: &unused, leave: &unused, sha512: &unused };
    let mut caller = Caller::new(&program, vec![&routine], outlined);
    let [x, bit] = [pow2(64), 2.into()].map(|limit| caller.facts().any(Range::below(limit)));
    let buffer = caller.buffer((8, 8), Access::Write, &[(&word(), &x)]);
    caller.enter(&function, StackAlignment::WIDEST, &[&buffer.pointer, &bit]).unwrap();
    fixture::verdict(proof(&mut caller, x, bit).and_then(|()| caller.finish()))
}

/// Returns the specification of a routine that adds a bit to a word mod 7, or adds twice the bit if
/// `adds_twice` is set. A ghost variable, which the code never sees, holds the word's residue mod
/// 7.
fn step(adds_twice: bool) -> Contract {
    Contract::of("step")
        .ghosts([Type::word("a residue", Range::new(0, 6))])
        .updates([word()])
        .takes(Type::word("the bit", Range::new(0, 1)))
        .for_each_value_of(2)
        .given(|[ghost, x, _]| vec![Claim::congruent(x, ghost, 7.into())])
        .ensures_of_all(move |inputs, outputs| {
            let added = &inputs[2] * (1 + i32::from(adds_twice));
            vec![Claim::congruent(&outputs[0], &inputs[0] + added, 7.into())]
        })
}

#[test]
fn induction_needs_each_case_of_a_step_and_carries_nothing_but_its_invariant() {
    let induction = |adds_twice, keeps_invariant| {
        outcome(move |caller, mut held, bit| {
            let (seven, mark) = (IBig::from(7), caller.facts().mark());
            let mut expected = caller.facts().residue(&held, &seven);
            for _ in 0..2 {
                let holds = |[next]: &[Poly; 1], out: &[Poly]| {
                    vec![Claim::congruent(&out[0], next, 7.into())]
                };
                let (call, next) = caller.call_by_cases(
                    &step(adds_twice),
                    (&[expected.clone()], &[held, bit.clone()]),
                    (&seven, |bit| [&expected + bit]),
                    holds,
                )?;
                let invariant =
                    if keeps_invariant { holds(&next, &call.outputs) } else { Vec::new() };
                caller.facts().forget_since(mark, &invariant);
                (held, [expected]) = (call.outputs[0].clone(), next);
            }
            Ok(())
        })
    };
    assert_eq!(induction(false, true), "proved");
    assert!(induction(true, true).contains("the bit is 1: cannot prove that the invariant holds"));
    assert!(induction(false, false).contains("cannot prove that its conditions are met"));
}

#[test]
fn condition_of_a_contract_is_proved_before_its_promise_is_used() {
    let only_for_zero = || {
        let contract = Contract::of("step").updates([word()]).takes(word());
        contract.given(|[_, bit]| vec![Claim::equal(bit, 0)])
    };
    let call = |caller: &mut Caller<X86>, _, _| {
        caller.call(&only_for_zero(), &[], &[], Form::Whole).map(drop)
    };
    assert!(outcome(call).contains("cannot prove that its conditions are met"));
}

#[test]
fn deduction_needs_true_premises_that_add_up_to_its_goal() {
    let deduce = |premise: i32, factor: i32| {
        outcome(move |caller, x, _| {
            let residue = caller.facts().residue(&x, &7.into());
            let parts = [(&residue - &x + premise, (&residue + &x) * factor)];
            let goal = &residue * &residue - &x * &x + (&residue + &x) * premise;
            caller.facts().deduce(goal, &7.into(), &parts, "the squares agree")?;
            miette::bail!("deduced")
        })
    };
    assert_eq!(deduce(0, 1), "deduced");
    assert!(deduce(1, 1).contains("cannot prove"));
    assert!(deduce(0, 2).contains("false certificate"));
}
