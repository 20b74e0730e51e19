//! Proofs about compiled code that calls assembly routines. Each call is replaced by the routine's
//! specification: the proof shows the precondition, and then assumes the postcondition.

use std::ops::Range;

use dashu_int::IBig;
use miette::{Result, WrapErr, bail, ensure, miette};

use super::contract::{laid_out, size};
use super::operation::STACK_BYTES;
use super::outlined::{DIGEST_BYTES, GUARD_FRAME_BYTES, Outlined, SHA512_FRAME_BYTES};
use super::{Contract, FRAME_BYTES, Facts, Form, Role, Type, prove_all};
use crate::logic::{self, Claim, Poly, Theory};
use crate::machine::{Access, Algebra, Function, Isa, Machine, Program, StackAlignment, Words};

/// The symbolic execution of a compiled function. Hand-written proof code advances it from one call
/// of an assembly routine to the next.
#[derive(Clone)]
pub struct Caller<'a, I: Isa> {
    machine: Machine<'a, I, Algebra>,
    /// The functions at whose entry execution pauses, so that the proof can use the function's pre-
    /// and postconditions in place of its code.
    callees: Vec<&'a Function>,
    outlined: Outlined<'a>,
    /// The word that `enter` returned, which the code must pass to `leave`. These two functions run
    /// before and after code that handles secrets, in order to clear the registers.
    ticket: Option<Poly>,
}

/// The symbolic inputs and outputs of one call to an assembly routine, in the order in which its
/// specification lists them.
pub struct Call {
    callee: &'static str,
    layout: Vec<(Role, Vec<usize>)>,
    /// The values that the routine was given, without the ghost variables.
    pub inputs: Vec<Poly>,
    /// The values that the routine wrote to its output fields.
    pub outputs: Vec<Poly>,
}

/// A buffer that is passed to the compiled function under proof.
pub struct Buffer {
    address: u64,
    /// The symbolic pointer to the buffer, to pass as an argument.
    pub pointer: Poly,
}

impl<'a, I: Isa> Caller<'a, I> {
    /// Prepares a symbolic execution that pauses at each of `callees`, and at SHA-512.
    pub fn new(
        program: &'a Program<I>,
        callees: Vec<&'a Function>,
        outlined: Outlined<'a>,
    ) -> Self {
        let callees = callees.into_iter().chain([outlined.sha512]).collect();
        Self { machine: Machine::new(program, Algebra::default()), callees, outlined, ticket: None }
    }

    /// Returns an arbitrary value of this type, with a variable for each bit.
    pub fn any(&mut self, kind: &Type) -> Poly {
        kind.any(&mut self.machine.words, Form::Bits)
    }

    /// Returns the state that represents machine words as polynomials. A proof can use it to
    /// introduce variables for quotients and remainders.
    pub fn algebra(&mut self) -> &mut Algebra {
        &mut self.machine.words
    }

    /// Returns the facts known so far, from which a proof can deduce more.
    pub fn facts(&mut self) -> Facts<'_> {
        Facts(&mut self.machine.words.theory)
    }

    /// Allocates a buffer of `size` bytes, whose address is an unknown multiple of `alignment`. Its
    /// first bytes hold the values of `fields`, and its other bytes are arbitrary.
    pub fn buffer(
        &mut self,
        (size, alignment): (usize, u64),
        access: Access,
        fields: &[(&Type, &Poly)],
    ) -> Buffer {
        let (address, pointer) = self.machine.buffer(size, alignment, access);
        // Each byte gets a separate variable, so that stores to single bytes stay exact in any
        // order.
        for cell in (address..address + size as u64).step_by(8) {
            let word =
                (0..8).fold(Poly::default(), |high, _| high * 256 + self.algebra().unknown(8));
            self.machine.memory.cells.insert(cell, word);
        }
        fields.iter().fold(address, |address, (kind, value)| {
            kind.put(&mut self.machine, address, value);
            address + 8 * kind.limbs as u64
        });
        Buffer { address, pointer }
    }

    /// Starts executing `function`, which must return its result through a pointer. That pointer
    /// comes first in `arguments`, ahead of the function's own arguments.
    pub fn enter(
        &mut self,
        function: &Function,
        stack: StackAlignment,
        arguments: &[&Poly],
    ) -> Result<()> {
        let mut arguments = arguments.iter().copied().cloned().collect();
        self.machine.pass_result_address(&mut arguments);
        self.machine.enter(function, (STACK_BYTES, stack), arguments)
    }

    /// Runs to the next call, which must be to the assembly routine that `contract` specifies. The
    /// call's first inputs must equal `expected`. Proves the routine's precondition (`requires`)
    /// and the hypothesis of its postcondition (`given`), and then assumes the postcondition.
    /// `form` says whether each output gets one variable, or one for each byte or bit.
    pub fn call(
        &mut self,
        contract: &Contract,
        ghosts: &[Poly],
        expected: &[Poly],
        form: Form,
    ) -> Result<Call> {
        let call = self.replace_call(contract, expected, form)?;
        self.learn_from(&call, contract, ghosts).map(|()| call)
    }

    /// Runs to the next call like `call`, for a routine whose pre- and postconditions are stated
    /// separately for each value of one input.
    ///
    /// `define` maps each value of that input to `N` integers. This method returns `N` new
    /// variables that are congruent, mod `modulus`, to the integers for the input's actual value.
    /// `conclusion` builds claims about these variables and the call's outputs. The claims are
    /// proved for every value of the input, and are then assumed.
    pub fn call_by_cases<const N: usize>(
        &mut self,
        contract: &Contract,
        (ghosts, expected): (&[Poly], &[Poly]),
        (modulus, define): (&IBig, impl Fn(&IBig) -> [Poly; N]),
        conclusion: impl FnOnce(&[Poly; N], &[Poly]) -> Vec<Claim>,
    ) -> Result<(Call, [Poly; N])> {
        let call = self.replace_call(contract, expected, Form::Whole)?;
        let theory = &mut self.machine.words.theory;
        let defined = [(); N].map(|()| theory.any(logic::Range::below(modulus.clone())));
        let (conclusion, all) =
            (conclusion(&defined, &call.outputs), [ghosts, &call.inputs].concat());
        let proof = contract.for_each_case(|value| {
            let (mut all, position) = (all.clone(), contract.enumerated.unwrap_or_default());
            let mut case = theory.with(Claim::equal(&all[position], &value));
            all[position] = (&value).into();
            apply(&mut case, contract, ghosts.len(), &all, &call.outputs)?;
            for (name, integer) in defined.iter().zip(define(&value)) {
                case.assume(Claim::congruent(name, integer, modulus.clone()));
            }
            prove_all(&case, conclusion.clone(), "the invariant holds after it")
        });
        proof.wrap_err_with(|| format!("at a call to {}", contract.name))?;
        conclusion.into_iter().for_each(|claim| theory.assume(claim));
        Ok((call, defined))
    }

    /// Applies the specification `contract` to a call that has already been made: proves the
    /// precondition and assumes the postcondition. This lets a proof use several specifications of
    /// one routine.
    pub fn learn_from(&mut self, call: &Call, contract: &Contract, ghosts: &[Poly]) -> Result<()> {
        assert!(contract.enumerated.is_none(), "{} must be called by cases", contract.name);
        assert!(
            call.callee == contract.name && call.layout == contract.layout(),
            "it is for another routine"
        );
        let (theory, all) = (&mut self.machine.words.theory, [ghosts, &call.inputs].concat());
        let types = contract.inputs().zip(&all).skip(ghosts.len());
        prove_all(
            theory,
            types.flat_map(|(kind, input)| kind.range.holds(input)),
            "its arguments have their types",
        )
        .and_then(|()| apply(theory, contract, ghosts.len(), &all, &call.outputs))
        .wrap_err_with(|| format!("at a call to {}", contract.name))
    }

    /// Runs to the next call, which must be to SHA-512, and returns the digest as an arbitrary
    /// 512-bit number.
    ///
    /// The hash's first input must be the little-endian number `head`, in `head_bytes` bytes. Its
    /// second input must be the pointer and the length in `message`, or be empty if `message` is
    /// `None`.
    pub fn hash(
        &mut self,
        head: &Poly,
        head_bytes: usize,
        message: Option<&[Poly; 2]>,
    ) -> Result<Poly> {
        self.run_to(self.outlined.sha512.name.rsplit("::").next())?;
        let [digest, start, size, pointer, length] =
            [0, 1, 2, 3, 4].map(|i| self.machine.registers[I::ARGUMENTS[i]].clone());
        let is_message = match message {
            Some(message) => *message == [pointer, length],
            None => self.machine.words.known(&length) == Some(0),
        };
        ensure!(
            is_message && self.machine.words.known(&size) == Some(head_bytes as u64),
            "SHA-512 is given the wrong message, or a head of the wrong length"
        );
        let (digest, start) = (self.machine.address(&digest)?, self.machine.address(&start)?);
        let given = self.bytes_at(start, head_bytes)?;
        self.facts().prove([Claim::equal(given, head)], "SHA-512 is given the right bytes")?;

        let frame = self.skip_callee(SHA512_FRAME_BYTES)?;
        let digest = digest..digest + DIGEST_BYTES as u64;
        check_no_overlap(&[
            (frame, true),
            (digest.clone(), true),
            (start..start + head_bytes as u64, false),
        ])?;
        let kind = Type::new("a digest", logic::Range::below(logic::pow2(512)), 8, 64);
        let value = self.any(&kind);
        let words = kind.encode(self.algebra(), &value);
        digest.step_by(8).zip(words).try_for_each(|(at, word)| self.machine.store(at, 8, &word))?;
        Ok(value)
    }

    /// Runs to the next call, which must be to the function `name`, and enters it under the
    /// assumption that the low bit of its first argument is `bit`. The proof that calls this must
    /// also cover the bit's other value.
    pub fn suppose(&mut self, name: &str, bit: u64) -> Result<()> {
        self.run_to(Some(name))?;
        let (words, argument) =
            (&mut self.machine.words, &mut self.machine.registers[I::ARGUMENTS[0]]);
        let (bit, [rest, actual]) = (words.constant(bit), words.split(argument, 1));
        words.theory.assume(Claim::equal(actual, &bit));
        *argument = words.join(&rest, &bit, 1);
        self.step()
    }

    /// Runs until the function returns, and checks the calling convention. Fails if the code calls
    /// another routine first.
    pub fn finish(&mut self) -> Result<()> {
        self.run_to(None)?;
        self.machine.check_convention()
    }

    /// Reads `size` bytes at `offset` in a buffer, as a little-endian number.
    pub fn bytes(&mut self, buffer: &Buffer, offset: u64, size: usize) -> Result<Poly> {
        self.bytes_at(buffer.address + offset, size)
    }

    fn bytes_at(&mut self, address: u64, size: usize) -> Result<Poly> {
        (0..size as u64).rev().try_fold(Poly::default(), |high, i| {
            Ok(high * 256 + self.machine.load(address + i, 1)?)
        })
    }

    fn run_to(&mut self, expected: Option<&str>) -> Result<()> {
        let found = loop {
            let callee = self.callees.iter().find(|callee| callee.start == self.machine.pc);
            if callee.is_some() || self.machine.has_returned() {
                break callee.and_then(|callee| callee.name.rsplit("::").next());
            }
            self.step()?;
        };
        if found != expected {
            let [found, expected] = [found, expected].map(|name| name.unwrap_or("the end"));
            bail!("it reaches {found} where the proof expects {expected}");
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if self.machine.pc == self.outlined.enter.start {
            self.skip_callee(GUARD_FRAME_BYTES)?;
            self.ticket = Some(self.machine.registers[I::RESULT].clone());
        } else if self.machine.pc == self.outlined.leave.start {
            let given = &self.machine.registers[I::ARGUMENTS[0]];
            ensure!(
                self.ticket.take().as_ref() == Some(given),
                "the guard is left without its ticket"
            );
            self.skip_callee(GUARD_FRAME_BYTES)?;
        } else {
            let released = self.machine.step_within_stack(I::RED_ZONE)?;
            self.machine.memory.forget(released);
        }
        Ok(())
    }

    /// Skips a called function, and marks the contents of its stack frame as unknown. Returns the
    /// range of stack addresses below the caller's stack pointer.
    fn skip_callee(&mut self, frame_bytes: usize) -> Result<Range<u64>> {
        self.machine.skip_function()?;
        let frame = self.machine.frame_of_callee(frame_bytes)?;
        self.machine.memory.forget(frame.clone());
        Ok(self.machine.stack.start..frame.end)
    }

    /// Runs to the next call of an assembly routine and skips it. Proves that the arguments have
    /// the types that the routine's specification (`contract`) declares, and fills the outputs with
    /// arbitrary values of their types. The caller of this method must go on to prove the routine's
    /// precondition.
    fn replace_call(&mut self, contract: &Contract, expected: &[Poly], form: Form) -> Result<Call> {
        self.run_to(Some(contract.name))?;
        self.replace_routine(contract, expected, form)
            .wrap_err_with(|| format!("at a call to {}", contract.name))
    }

    fn replace_routine(
        &mut self,
        contract: &Contract,
        expected: &[Poly],
        form: Form,
    ) -> Result<Call> {
        let words: Vec<_> =
            I::ARGUMENTS.iter().map(|&r| self.machine.registers[r].clone()).collect();
        let mut buffers = vec![(self.skip_callee(FRAME_BYTES)?, true)];
        let (machine, mut inputs, mut written) = (&mut self.machine, Vec::new(), Vec::new());
        for ((role, fields), word) in contract.arguments.iter().zip(words) {
            if *role == Role::Value {
                inputs.push(fields[0].checked(&mut machine.words, &[word], "an argument")?);
                continue;
            }
            let start = machine.address(&word)?;
            machine.memory.check(start, size(fields), role.access())?;
            buffers.push((start..start + size(fields) as u64, role.may_write()));
            for (address, field) in laid_out(start, fields) {
                if role.is_input() {
                    let words = field.load(machine, address)?;
                    inputs.push(field.checked(&mut machine.words, &words, "an argument")?);
                }
                written.extend(role.is_output().then_some((address, field)));
            }
        }
        check_no_overlap(&buffers)?;

        // From here on the inputs are the script's own expressions, which keeps later claims small.
        let named =
            inputs.get_mut(..expected.len()).ok_or_else(|| miette!("it has fewer inputs"))?;
        let same =
            named.iter().zip(expected).map(|(given, expected)| Claim::equal(given, expected));
        prove_all(&machine.words.theory, same, "it is given the right arguments")?;
        named.clone_from_slice(expected);

        for (buffer, _) in buffers.into_iter().filter(|(_, may_write)| *may_write) {
            machine.memory.forget(buffer);
        }
        let output = |(address, field): (u64, &Type)| {
            let value = field.any(&mut machine.words, form);
            field.put(machine, address, &value);
            value
        };
        let outputs = written.into_iter().map(output).collect();
        Ok(Call { callee: contract.name, layout: contract.layout(), inputs, outputs })
    }
}

/// Proves an assembly routine's precondition for `inputs`, and assumes its postcondition. The first
/// `ghosts` inputs are the ghost variables, which only the routine's specification mentions.
fn apply(
    theory: &mut Theory,
    contract: &Contract,
    ghosts: usize,
    inputs: &[Poly],
    outputs: &[Poly],
) -> Result<()> {
    assert_eq!(ghosts, contract.ghosts.len(), "{} has other ghosts", contract.name);
    let in_range =
        contract.ghosts.iter().zip(inputs).flat_map(|(kind, ghost)| kind.range.holds(ghost));
    prove_all(
        theory,
        in_range.chain((contract.requires)(inputs, &[])),
        "its requirements are met",
    )?;
    prove_all(theory, (contract.given)(inputs, &[]), "its conditions are met")?;
    (contract.ensures)(inputs, outputs).into_iter().for_each(|claim| theory.assume(claim));
    Ok(())
}

/// Checks that no buffer that is written overlaps another buffer. Each pair is a buffer's addresses
/// and whether the buffer is written.
fn check_no_overlap(buffers: &[(Range<u64>, bool)]) -> Result<()> {
    for (i, (buffer, is_written)) in buffers.iter().enumerate() {
        let clashes = buffers[..i].iter().any(|(other, other_is_written)| {
            (*is_written || *other_is_written)
                && other.start < buffer.end
                && buffer.start < other.end
        });
        ensure!(!clashes, "a buffer overlaps another, or the callee's frame");
    }
    Ok(())
}
