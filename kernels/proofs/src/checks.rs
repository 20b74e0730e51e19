//! Runs every proof on one binary, and the tests of the prover itself, such as faulty copies of the
//! code that it must reject. Records the results in the report.

use std::collections::BTreeSet;
use std::path::Path;

use keyshare_prover::controls::{self, Testable};
use keyshare_prover::machine::Program;
use miette::Result;
use rayon::prelude::*;

use crate::backends::{Backend, Platform};
use crate::kem_checks::KemChecks;
use crate::mutation::{MutantJob, Subject, Verdict, targeted};
use crate::report::{FAILED, NOT_RUN, Report};
use crate::{Options, coverage, curve_checks, features, outlined, valgrind};

/// The tools with which this machine can run a binary's code.
pub(crate) struct Target<'a> {
    pub(crate) emulator: Option<&'a str>,
    /// The path of valgrind, or the reason why valgrind is not run.
    pub(crate) valgrind: Result<&'a Path, &'static str>,
}

pub(crate) fn check<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
    target: &Target,
    options: &Options,
    report: &mut Report,
) {
    let platform = backends[0].platform;
    let (mut instructions, shared_code_passed) = check_shared_code(program, backends, report);
    let mut proved = BTreeSet::new();
    for backend in backends {
        let name = match backend.routines[..] {
            [] => format!("{} on {}", backend.name, platform.name),
            _ => backend.name.into(),
        };
        eprintln!("proving {name}");
        report.start_backend(name);
        let (program, proved_before) = (&program.on(backend.cpu.clone()), proved.len());
        let subject = curve_checks::run(program, backend, &mut proved, shared_code_passed, report);
        let has_new_assembly = proved.len() > proved_before;
        let kem = KemChecks::run(program, backend, &mut proved, shared_code_passed, report);
        check_with_valgrind(backend, target, report);
        let mutants = if has_new_assembly { options.mutants } else { options.mutants / 4 };
        mutate_backend(&subject, &kem, mutants, options, report);

        instructions.extend(kem.instructions());
        let symbols = backend.symbols();
        let functions = symbols.iter().flat_map(|symbol| program.binary.function(symbol));
        instructions.extend(functions.flat_map(|function| program.listing(function)).flatten());
        instructions.extend(
            subject.traces.into_iter().flat_map(|(_, trace)| trace.instructions.into_keys()),
        );
    }

    mutate_shared_code(program, backends, options, report);
    let listed = coverage::check(program.binary, &options.library, backends);
    report.line(
        &format!("Assembly routines with no contract, on {}", platform.name),
        listed.map(|()| "none".into()),
    );
    test_model(program, instructions, platform, target, report);
}

/// Checks the code that all backends share: the clearing of registers after an operation on
/// secrets, SHA-512, CPU detection, and the compiled Rust's use of CPU features. Returns the
/// addresses of the instructions that ran, and whether every check passed.
fn check_shared_code<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
    report: &mut Report,
) -> (BTreeSet<u64>, bool) {
    let platform = backends[0].platform;
    eprintln!("proving detection, the guard and SHA-512 on {}", platform.name);
    let lengths = outlined::message_lengths();
    let guard = outlined::check_guard(program, platform);
    let hash = outlined::check_sha512(program, platform, &lengths)
        .and_then(|trace| outlined::test_sha512(program, platform).map(|()| trace));
    let compiled = features::check_compiled_code(program, backends);
    let detection = features::check_detection(program, backends, &features::stated(backends));

    let passed = guard.is_ok() && hash.is_ok() && compiled.is_ok() && detection.is_ok();
    let traces = [&guard, &hash].into_iter().flatten();
    let instructions = traces.flat_map(|trace| trace.instructions.keys());
    let instructions = instructions.chain(detection.iter().flatten()).copied().collect();
    let mut line = |name: &str, outcome: Result<()>, text: String| {
        report.line(&format!("{name}, on {}", platform.name), outcome.map(|()| text));
    };
    line("The guard", guard.map(drop), "proved to clear every register that the CPU has".into());
    line(
        "SHA-512 in Ed25519 signing",
        hash.map(drop),
        format!("proved constant time for {} message lengths", lengths.len()),
    );
    line(
        "CPU detection",
        detection.map(drop),
        "proved to offer only these backends, and only with their features".into(),
    );
    line("Optional instructions in the compiled Rust", compiled, "none".into());
    (instructions, passed)
}

fn check_with_valgrind<I: Testable>(backend: &Backend<I>, target: &Target, report: &mut Report) {
    let text = match if backend.cpu.features().contains(&"avx512f") {
        Err("valgrind has no AVX-512")
    } else {
        target.valgrind
    } {
        Err(why) => {
            report.not_run(why);
            NOT_RUN
        }
        Ok(valgrind) if report.passed([("valgrind", &valgrind::check(valgrind, backend))]) => {
            "clean"
        }
        Ok(_) => FAILED,
    };
    report.cell("valgrind", text);
}

const AFTER_A_FAILURE: &str = "mutants are not tried once a check has failed";

fn mutate_backend<I: Testable>(
    subject: &Subject<I>,
    kem: &KemChecks<I>,
    count: u64,
    options: &Options,
    report: &mut Report,
) {
    const HEADING: &str = "Mutants rejected + harmless";
    if report.has_failed() {
        report.not_run(AFTER_A_FAILURE);
        return report.cell(HEADING, NOT_RUN);
    }
    let mut mutants = Vec::new();
    if options.mutants > 0 {
        mutants.extend(subject.targeted().into_iter().chain(kem.mutants(options.seed)));
    }
    mutants.extend(
        (0..count)
            .map(|number| Box::new(move || subject.mutant(options.seed, number)) as MutantJob),
    );
    let verdicts = try_each(&mutants, options);
    let rejected = verdicts.iter().flatten().filter(|verdict| verdict.rejection.is_some()).count();
    let passed = report.passed(verdicts.iter().map(|verdict| ("a mutant", verdict)));
    let text = format!("{rejected} + {}", verdicts.len() - rejected);
    report.cell(HEADING, if passed { &text } else { FAILED });
}

fn mutate_shared_code<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
    options: &Options,
    report: &mut Report,
) {
    if options.mutants == 0 || report.has_failed() {
        return;
    }
    let verdicts: Result<Vec<_>> =
        try_each(&targeted::shared(program, backends), options).into_iter().collect();
    report.line(
        &format!("Mutants of the shared code, on {}", backends[0].platform.name),
        verdicts.map(|verdicts| format!("{} rejected", verdicts.len())),
    );
}

fn try_each(mutants: &[MutantJob], options: &Options) -> Vec<Result<Verdict>> {
    let verdicts: Vec<_> = mutants.par_iter().with_max_len(1).map(|mutant| mutant()).collect();
    for Verdict { kind, description, rejection } in
        verdicts.iter().flatten().filter(|_| options.verbose)
    {
        println!("{kind}: {description}\n    {}", rejection.as_deref().unwrap_or("harmless"));
    }
    verdicts
}

fn test_model<I: Testable>(
    program: &Program<I>,
    mut instructions: BTreeSet<u64>,
    platform: &Platform,
    target: &Target,
    report: &mut Report,
) {
    eprintln!("testing the instruction model");
    let all = instructions.len();
    instructions.retain(|&address| controls::can_test(program, address));
    if instructions.len() < all {
        report.not_run("the test of each AVX-512 instruction needs a CPU that has it");
    }
    let emulator: Vec<_> = target
        .emulator
        .into_iter()
        .flat_map(|qemu| [qemu, "-cpu", "max"])
        .map(String::from)
        .collect();
    let forms = controls::test_model(program, &Vec::from_iter(instructions), &emulator);
    let cpu = if emulator.is_empty() { "this CPU" } else { "QEMU" };
    report.line(
        &format!("Instruction model of {}", platform.name),
        forms.map(|forms| format!("tested, {forms} forms against {cpu}")),
    );
}
