//! Separate checks of the only functions that may query the CPU's features during a computation on
//! secrets, such as signing. They are SHA-512, and the entry and exit of the wrapper that clears
//! the registers afterwards.
//!
//! Each function is checked here alone, for every CPU. The proof of the whole computation then
//! skips these functions and assumes only what was checked, so that the proof holds for every CPU
//! and message length.

use std::collections::BTreeSet;

use miette::{Result, WrapErr, ensure};

use super::detection::{
    Caches, caches_after, detecting, explore, lacking_each_feature, on_a_cpu_without,
};
use super::operation::{Byte, Trace};
use super::run::Run;
use crate::machine::{
    Access, Answers, Cpu, Flag, Flags, Function, Isa, Machine, Program, StackAlignment, Taint,
    Tainted, Words, on_every_stack,
};

/// The most stack, in bytes, that `enter` or `leave` may use. These two functions run before and
/// after code that handles secrets, in order to clear the registers.
pub(super) const GUARD_FRAME_BYTES: usize = 128;
/// The most stack, in bytes, that SHA-512 may use.
pub(super) const SHA512_FRAME_BYTES: usize = 2560;
/// The lengths in bytes of the *head* that Ed25519 hashes before the message: 32 for a seed or a
/// prefix, and 64 for R and A.
pub const HEAD_LENGTHS: [usize; 2] = [32, 64];
pub(super) const DIGEST_BYTES: usize = 64;

/// The functions that are checked separately, and that the proofs of their callers skip. They are
/// SHA-512, and the pair that wraps code that handles secrets in order to clear the registers.
#[derive(Clone, Copy)]
pub struct Outlined<'a> {
    /// The function that runs before code that handles secrets, to prepare for `leave` to clear the
    /// registers afterwards. It takes no arguments, and returns a word (the *ticket*) to pass to
    /// `leave`.
    pub enter: &'a Function,
    /// The function that clears the registers after code that handles secrets. It takes the word
    /// that `enter` returned, and leaves no secret in a caller-saved register or a flag.
    pub leave: &'a Function,
    /// The SHA-512 function. It takes a pointer for the digest, and then two inputs to concatenate,
    /// each as a pointer and a length.
    pub sha512: &'a Function,
}

/// The values that a SHA-512 call can leave in the globals that cache the detected CPU features,
/// and the features that a CPU must have to produce those values.
pub struct Detected(Caches, Cpu);

impl Outlined<'_> {
    /// Checks that `enter` and `leave`, which wrap code that handles secrets, run on any CPU and
    /// clear the registers that all CPUs have. Each of the `extensions` is a set of CPU features
    /// that adds registers. On any CPU with those features, the added registers must be cleared
    /// too.
    pub fn check_guard<I: Isa>(&self, program: &Program<I>, extensions: &[Cpu]) -> Result<Trace> {
        let mut trace = Trace::default();
        for cpu in extensions {
            let outcome = self.guard_clears(&program.on_any_with(cpu.clone()));
            trace.extend(
                outcome
                    .wrap_err_with(|| format!("on a CPU with [{}]", cpu.features().join(", ")))?,
            );
        }
        for (absent, cpu) in lacking_each_feature::<I>() {
            let outcome = self.guard_clears(&program.on(cpu));
            trace.extend(outcome.wrap_err_with(|| on_a_cpu_without(absent))?);
        }
        Ok(trace)
    }

    fn guard_clears<I: Isa>(&self, program: &Program<I>) -> Result<Trace> {
        let mut trace = Trace::default();
        let enter = |machine: &mut Machine<I, Taint>, _, stack| {
            enter_over_secrets(machine, self.enter, (GUARD_FRAME_BYTES, stack), Vec::new())
        };
        // An operation may have a peer's key in a register, so the guard may branch on no register.
        let enter_with_inputs = |machine: &mut Machine<I, Taint>, call, stack| {
            fill_registers_with_secrets(machine);
            enter(machine, call, stack)
        };
        explore(program, (1, enter_with_inputs), |_, _| Ok(()))?;
        explore(program, (1, enter), |_, mut entered| {
            entered.check_no_secret_in(0..I::REGISTERS)?;
            check_no_new_secret_on_stack(&mut entered.machine)?;
            // The next machine numbers its regions afresh, so only the ticket's bits are passed on.
            let ticket = Tainted { place: None, ..entered.machine.registers[I::RESULT] };
            trace.extend(entered.trace);

            let mut machine = Machine::new(program, Taint::default());
            machine.allow_asking_cpu(Answers::Unknown);
            machine.memory.may_use_caches = false;
            fill_registers_with_secrets(&mut machine);
            let stack = (GUARD_FRAME_BYTES, StackAlignment::OF_A_CALL);
            enter_over_secrets(&mut machine, self.leave, stack, vec![ticket])?;
            let mut leaving = Run::new(machine);
            // This function is assembly that also runs on Windows, which has no red zone.
            leaving.red_zone = 0;
            let mut left = leaving.finished()?;
            let scratch = Machine::<I, Taint>::scratch_registers();
            left.check_no_secret_in(scratch.filter(|&r| I::has_register(r, &program.reported)))?;
            check_no_new_secret_on_stack(&mut left.machine)?;
            trace.extend(left.trace);
            Ok(())
        })?;
        Ok(trace)
    }

    /// Checks, on every CPU, the SHA-512 call that expands an Ed25519 seed. It is the first SHA-512
    /// call on a secret, so only it can find that the CPU's features are not cached yet. Returns
    /// the values that it can leave in those caches, and a trace of the executed instructions.
    pub fn check_first_sha512<I: Isa>(
        &self,
        program: &Program<I>,
    ) -> Result<(Vec<Detected>, Trace)> {
        let (mut trace, mut reachable) = (Trace::default(), Vec::new());
        for (absent, cpu) in lacking_each_feature::<I>() {
            let (program, mut left) = (program.on(cpu), BTreeSet::new());
            let enter = |machine: &mut Machine<I, Taint>, _, stack| {
                self.enter_sha512(machine, stack, [HEAD_LENGTHS[0], 0])
            };
            let outcome = explore(&program, (1, enter), |_, mut run| {
                left.extend(caches_after(&mut run)?);
                trace.extend(run.trace);
                Ok(())
            });
            outcome.wrap_err_with(|| on_a_cpu_without(absent))?;
            reachable.push((absent, left));
        }
        let detected = |state: &Caches| {
            let certain = reachable.iter().filter(|(_, states)| !states.contains(state));
            Detected(state.clone(), Cpu::with(certain.filter_map(|(feature, _)| *feature)))
        };
        let states: BTreeSet<_> = reachable.iter().flat_map(|(_, states)| states).collect();
        Ok((states.into_iter().map(detected).collect(), trace))
    }

    /// Checks that SHA-512 is constant time for two inputs of these `lengths`, and accesses only
    /// its buffers and its stack frame. SHA-512 may not query the CPU's features here, and must use
    /// the answers that an earlier call cached.
    pub fn check_sha512<I: Isa>(
        &self,
        program: &Program<I>,
        Detected(caches, cpu): &Detected,
        lengths: [usize; 2],
    ) -> Result<Trace> {
        let (program, mut trace) = (program.on(cpu.clone()), Trace::default());
        let outcome = on_every_stack(|stack| {
            let mut machine = detecting(&program, caches)?;
            machine.forbid_asking_cpu();
            self.enter_sha512(&mut machine, stack, lengths)?;
            let mut run = Run::new(machine).finished()?;
            ensure!(caches_after(&mut run)? == [&caches[..]], "it changes a global variable");
            trace.extend(run.trace);
            Ok(())
        });
        outcome.map(|_| trace).wrap_err_with(|| format!("for a message of {} bytes", lengths[1]))
    }

    fn enter_sha512<I: Isa>(
        &self,
        machine: &mut Machine<I, Taint>,
        stack: StackAlignment,
        lengths: [usize; 2],
    ) -> Result<()> {
        fill_registers_with_secrets(machine);
        let mut arguments =
            vec![machine.buffer_of(&[Byte::Secret; DIGEST_BYTES], 1, Access::Write).1];
        for length in lengths {
            // The pointer of an empty slice may be any number.
            arguments.push(match length {
                0 => machine.words.unknown(64),
                _ => machine.buffer_of(&vec![Byte::Secret; length], 1, Access::Read).1,
            });
            arguments.push(machine.words.constant(length as u64));
        }
        enter_over_secrets(machine, self.sha512, (SHA512_FRAME_BYTES, stack), arguments)
    }
}

fn fill_registers_with_secrets<I: Isa>(machine: &mut Machine<I, Taint>) {
    for register in 0..I::REGISTERS {
        machine.registers[register] = machine.words.token(true);
    }
    machine.flags = Flags::all(Flag::Undefined);
}

/// Sets up a call to `function` on a stack that still holds secrets from earlier calls. Each word
/// of the stack gets its own symbolic secret, which equals only its own copies.
fn enter_over_secrets<I: Isa>(
    machine: &mut Machine<I, Taint>,
    function: &Function,
    stack: (usize, StackAlignment),
    arguments: Vec<Tainted>,
) -> Result<()> {
    machine.enter(function, stack, arguments)?;
    for address in (machine.stack.start..machine.stack_pointer()?).step_by(8) {
        let leftover = machine.words.leftover_at(address);
        machine.memory.cells.insert(address, leftover);
    }
    Ok(())
}

fn check_no_new_secret_on_stack<I: Isa>(machine: &mut Machine<I, Taint>) -> Result<()> {
    for address in machine.stack.clone().step_by(8) {
        let word = machine.load(address, 8)?;
        let is_harmless = word.secret == 0 || word == machine.words.leftover_at(address);
        ensure!(is_harmless, "it puts a secret on the stack");
    }
    Ok(())
}
