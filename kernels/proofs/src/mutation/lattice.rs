//! Puts faults into copies of ML-KEM's assembly routines, and of the compiled code around them, to
//! test that the proofs notice.

use keyshare_prover::controls::{self, Fault, Random, Testable};
use keyshare_prover::machine::Program;
use keyshare_prover::verify::secrecy::{Operation, Trace};
use miette::Result;
use rand::SeedableRng;

use super::{MutantJob, Verdict, judge, rejected, with_fault, without_wipes};
use crate::backends::{Backend, LatticeRoutine};
use crate::operations::kem::Kem;

const TRIALS: usize = 20;

/// Returns jobs that each put one fault into an ML-KEM assembly routine, to test that the proofs
/// notice. Each routine gets a stray write, and each except the rejection sampler also gets a wrong
/// operand and a wrong constant.
pub(crate) fn of_routines<'a, I: Testable>(
    program: &'a Program<I>,
    routines: &[&'a LatticeRoutine],
    seed: u64,
) -> Vec<MutantJob<'a>> {
    let mut all = Vec::<MutantJob>::new();
    for &routine in routines {
        let faults = match routine {
            LatticeRoutine::OnArrays(_) => {
                &[Fault::StrayWrite, Fault::WrongOperand, Fault::WrongConstant][..]
            }
            LatticeRoutine::Sampler(_) => &[Fault::StrayWrite],
        };
        for &fault in faults {
            let mut random = Random::seed_from_u64(seed);
            random.set_stream(all.len() as u64);
            all.push(Box::new(move || in_routine(program, routine, fault, &mut random.clone())));
        }
    }
    all
}

fn in_routine<I: Testable>(
    program: &Program<I>,
    routine: &LatticeRoutine,
    fault: Fault,
    random: &mut Random,
) -> Result<Verdict> {
    let function = program.binary.function(&routine.symbol())?;
    let sites =
        Vec::from_iter(program.listing(function)?.into_iter().map(|address| (address, None)));
    let mutant = with_fault(program, routine.name(), &sites, fault, random)?;
    judge(&mutant, fault, routine.prove(&mutant.program), || match routine {
        LatticeRoutine::OnArrays(contract) => (0..TRIALS).try_for_each(|_| {
            controls::agree_on_arrays([program, &mutant.program], function, contract, random)
        }),
        LatticeRoutine::Sampler(_) => Ok(()),
    })
}

/// Returns jobs that each put one fault into ML-KEM's key generation, encapsulation or
/// decapsulation, to test that the proofs notice. The faults are a secret index or branch in each
/// of the three, a missing wipe of the stack, and a matrix seed that is not declassified.
pub(crate) fn of_operations<'a, I: Testable>(
    program: &'a Program<I>,
    backend: &'a Backend<I>,
    traces: &'a [(Kem, Trace)],
    seed: u64,
) -> Vec<MutantJob<'a>> {
    let faults = [Fault::SecretIndex, Fault::SecretIndex, Fault::SecretBranch];
    let leaks = traces.iter().zip(faults).map(|((kem, trace), fault)| {
        Box::new(move || leak(program, backend, (*kem, trace), fault, seed)) as MutantJob
    });
    let without_wipe = move || {
        without_wipes("no wipe after decapsulation", program, |program| {
            Kem::Decapsulation.prove(program, backend)
        })
    };
    let without_declassifying = move || {
        let operation = Kem::Generation.on_any_input(program.binary, backend.number)?;
        let outcome = Kem::Generation.prove_call(
            program,
            backend,
            &Operation { seed_declassifier: None, ..operation },
        );
        rejected(
            "rejection sampling on a secret",
            "the seed of the matrix is not declassified",
            outcome,
            "depends on a secret",
        )
    };
    leaks.chain([Box::new(without_wipe) as MutantJob, Box::new(without_declassifying)]).collect()
}

fn leak<I: Testable>(
    program: &Program<I>,
    backend: &Backend<I>,
    (kem, trace): (Kem, &Trace),
    fault: Fault,
    seed: u64,
) -> Result<Verdict> {
    let mut sites =
        Vec::from_iter(trace.instructions.iter().map(|(address, secret)| (*address, *secret)));
    sites.retain(|(address, _)| program.binary.import_at(*address).is_none());
    sites.sort_unstable();
    let mutant = with_fault(program, kem.name(), &sites, fault, &mut Random::seed_from_u64(seed))?;
    rejected(
        &format!("{fault:?}"),
        &mutant.description,
        kem.prove(&mutant.program, backend),
        "depends on a secret",
    )
}
