//! Puts faults into the machine code, one at a time, to show that the proofs can fail.
//!
//! If a faulty copy (a mutant) is still proved, its fault should be harmless. Such a copy is also
//! run beside the original, on inputs near the limits of their ranges, so that a hole in the prover
//! does not pass for a harmless fault.

pub(crate) mod lattice;
pub(crate) mod targeted;

use keyshare_prover::controls::{self, Fault, Mutant, Random, Testable, edge_word};
use keyshare_prover::machine::Program;
use keyshare_prover::verify::secrecy::Trace;
use miette::{Result, WrapErr, bail, ensure, miette};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::backends::{Backend, Routine};
use crate::contracts::types::p;
use crate::operations::prove_result;
use crate::operations::secrets::CurveOperation;

const ROUTINE_TRIALS: usize = 500;
const OPERATION_TRIALS: usize = 10;

/// A proved backend into which faults are put to test the proofs. It comes with the instructions
/// that each X25519 or Ed25519 operation executes on it.
pub(crate) struct Subject<'a, I: Testable> {
    pub(crate) program: &'a Program<'a, I>,
    pub(crate) backend: &'a Backend<I>,
    pub(crate) traces: Vec<(CurveOperation, Trace)>,
}

/// A job that puts one fault into a copy of the machine code, and tries to prove the copy. The job
/// fails if the proofs miss the fault.
pub(crate) type MutantJob<'a> = Box<dyn Fn() -> Result<Verdict> + Send + Sync + 'a>;

pub(crate) struct Verdict {
    pub(crate) kind: String,
    pub(crate) description: String,
    /// The error with which the proofs rejected the faulty copy of the code, or `None` if they
    /// accepted it and the fault is harmless.
    pub(crate) rejection: Option<String>,
}

impl<I: Testable> Subject<'_, I> {
    /// Puts one random fault, chosen by `seed` and `number`, into a copy of the machine code, and
    /// tries to prove the copy. Fails if the proofs accept a fault that is not harmless.
    pub(crate) fn mutant(&self, seed: u64, number: u64) -> Result<Verdict> {
        let mut random = Random::seed_from_u64(seed << 8 | u64::from(self.backend.number));
        random.set_stream(number);
        // The portable backend's results are not proved, so it gets no faults in its arithmetic.
        let share = if self.backend.routines.is_empty() { 0 } else { 2 };
        let faults = [&Fault::SILENT[..], &Fault::IN_ARITHMETIC.repeat(share)].concat();
        let fault = faults[number as usize % faults.len()];
        let attempts = std::iter::repeat_with(|| match self.backend.routines.choose(&mut random) {
            Some(routine) if random.random_bool(0.8) => {
                self.in_routine(routine, fault, &mut random)
            }
            _ => self.in_compiled_code(fault, &mut random),
        });
        attempts
            .take(100)
            .find_map(Result::transpose)
            .ok_or_else(|| miette!("no instruction lends itself to {fault:?}"))?
    }

    fn in_routine(
        &self,
        routine: &Routine<I>,
        fault: Fault,
        random: &mut Random,
    ) -> Result<Option<Verdict>> {
        let function = self.backend.function(self.program.binary, routine)?;
        let secret = |address| {
            self.traces.iter().find_map(|(_, trace)| *trace.instructions.get(&address)?)
        };
        let sites: Vec<_> = self
            .program
            .listing(function)?
            .into_iter()
            .map(|address| (address, secret(address)))
            .collect();
        let Some(mutant) = Mutant::new(self.program, &sites, fault, random) else {
            return Ok(None);
        };
        let mut users = self
            .traces
            .iter()
            .filter(|(_, trace)| trace.instructions.contains_key(&mutant.address));
        let outcome = self.backend.prove(&mutant.program, routine).and_then(|()| {
            users.next().map_or(Ok(()), |(operation, _)| {
                operation.prove(&mutant.program, self.backend).map(drop)
            })
        });
        judge(&mutant, fault, outcome, || {
            (0..ROUTINE_TRIALS).try_for_each(|_| {
                let mut inputs = controls::edge_inputs(&routine.contract, random);
                if routine.contract.name == "divsteps" {
                    inputs[2] |= 1; // f must be odd
                }
                let [ours, theirs] = [self.program, &mutant.program].map(|program| {
                    controls::evaluate(program, function, &routine.contract, &inputs)
                });
                ensure!(
                    ours?.iter().zip(theirs?).all(|(a, b)| ((a - b) % p()).is_zero()),
                    "it differs on {inputs:#x?}"
                );
                Ok(())
            })
        })
        .map(Some)
    }

    fn in_compiled_code(&self, fault: Fault, random: &mut Random) -> Result<Option<Verdict>> {
        let is_silent = Fault::SILENT.contains(&fault);
        let (operation, trace) =
            self.traces.choose(random).ok_or_else(|| miette!("no operation ran"))?;
        // A fault in arithmetic must be in the kernels. The stack wipe is outside them, and has no
        // part in a result.
        let is_site = |function: &str| {
            !function.contains("::routines::")
                && (is_silent || function.starts_with("keyshare_kernels::"))
        };
        let functions = self.program.binary.functions().iter().filter(|function| {
            trace.instructions.contains_key(&function.start) && is_site(&function.name)
        });
        let sites: Vec<_> = functions
            .flat_map(|function| function.start..function.end)
            .filter_map(|address| Some((address, *trace.instructions.get(&address)?)))
            .collect();
        let Some(mutant) = Mutant::new(self.program, &sites, fault, random) else {
            return Ok(None);
        };

        let outcome = match is_silent {
            true => operation.prove(&mutant.program, self.backend).map(drop),
            false => prove_result(*operation, &mutant.program, self.backend),
        };
        judge(&mutant, fault, outcome, || {
            (0..OPERATION_TRIALS).try_for_each(|_| {
                let [key, other] =
                    [(); 2].map(|()| [(); 4].map(|()| edge_word(random).to_le_bytes()).concat());
                let key = operation.key_from(self.program, self.backend, &key)?;
                let [ours, theirs] = [self.program, &mutant.program]
                    .map(|program| operation.evaluate(program, self.backend, &key, &other));
                ensure!(ours? == theirs?, "it differs on {key:02x?} and {other:02x?}");
                Ok(())
            })
        })
        .map(Some)
    }
}

fn judge<I: Testable>(
    mutant: &Mutant<I>,
    fault: Fault,
    proof: Result<()>,
    behaves_alike: impl FnOnce() -> Result<()>,
) -> Result<Verdict> {
    let description = mutant.description.clone();
    if proof.is_ok() {
        ensure!(!Fault::SILENT.contains(&fault), "{description} is accepted");
        behaves_alike()
            .wrap_err_with(|| format!("{description} is accepted, but is not harmless"))?;
    }
    Ok(Verdict {
        kind: format!("{fault:?}"),
        description,
        rejection: proof.err().map(|error| format!("{error:#}")),
    })
}

/// Fails unless `outcome`, the proof of a faulty copy, is an error that contains `reason`.
fn rejected<T>(kind: &str, change: &str, outcome: Result<T>, reason: &str) -> Result<Verdict> {
    let Err(error) = outcome else { bail!("{kind} is accepted: {change}") };
    let rejection = format!("{error:#}");
    ensure!(rejection.contains(reason), "{kind} is rejected for another reason: {rejection}");
    Ok(Verdict { kind: kind.into(), description: change.into(), rejection: Some(rejection) })
}

/// Checks that `prove` rejects a copy of the program that never wipes the stack.
fn without_wipes<I: Testable>(
    kind: &str,
    program: &Program<I>,
    prove: impl FnOnce(&Program<I>) -> Result<Trace>,
) -> Result<Verdict> {
    let functions = program.binary.functions().iter();
    let wipes = functions.filter(|function| function.name.ends_with("::zeroize_stack"));
    let outcome = prove(&controls::returning_at_once(program, wipes));
    rejected(kind, "`zeroize_stack` returns at once", outcome, "on the stack")
}

/// Puts `fault` at one of `sites`, which are in the code called `name`. Fails if it suits none.
fn with_fault<'a, I: Testable>(
    program: &Program<'a, I>,
    name: &str,
    sites: &[(u64, Option<usize>)],
    fault: Fault,
    random: &mut Random,
) -> Result<Mutant<'a, I>> {
    Mutant::new(program, sites, fault, random)
        .ok_or_else(|| miette!("{name} does not lend itself to {fault:?}"))
}
