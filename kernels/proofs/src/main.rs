//! Proves the kernels in a linked binary. Run it with `cargo xtask prove`; `SOUNDNESS.md` says what
//! a pass means.

#![forbid(unsafe_code)]

mod backends;
mod contracts;
mod coverage;
mod methods;
mod mutation;
mod operations;
mod report;
mod valgrind;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use keyshare_prover::controls::{self, Testable};
use keyshare_prover::machine::{Architecture, Binary, Program};
use miette::{Result, bail};
use rayon::prelude::*;

use backends::Backend;
use mutation::Subject;
use operations::secrets::Secret;
use operations::x25519;
use report::{FAILED, Report};

#[derive(Parser)]
struct Options {
    /// Linux programs, for x86-64 or Arm64, that use all of the kernels and are not stripped
    #[arg(required = true)]
    binaries: Vec<PathBuf>,
    /// Mutants of a backend with assembly; one without gets a quarter as many
    #[arg(long, default_value_t = 88)]
    mutants: u64,
    /// Chooses the mutants
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print each mutant, and why it was rejected
    #[arg(long)]
    verbose: bool,
    /// The valgrind program, for its second opinion
    #[arg(long)]
    valgrind: Option<PathBuf>,
    /// QEMU, to test the instruction model on where this CPU lacks some instructions
    #[arg(long)]
    qemu: Option<String>,
    /// The same for Arm64
    #[arg(long, default_value = "qemu-aarch64")]
    qemu_arm64: String,
}

/// The instruction set of a binary, and how its code can be run here.
struct Target<'a> {
    name: &'static str,
    emulator: Option<&'a str>,
    /// The program, or why it does not run.
    valgrind: Result<&'a Path, &'static str>,
}

fn main() -> ExitCode {
    let (options, start, mut report) = (Options::parse(), Instant::now(), Report::default());
    for path in &options.binaries {
        if let Err(error) = check_binary(path, &options, &mut report) {
            eprintln!("{}", report::explain("the binary", &error));
            return ExitCode::FAILURE;
        }
    }
    report.line(
        "600 divsteps are enough",
        x25519::divsteps_are_enough().map(|()| "proved, by a convex hull".into()),
    );
    report.print();
    let verdict = if report.has_failed() { FAILED } else { "Passed" };
    println!("\n{verdict} in {} s. SOUNDNESS.md says what is assumed.", start.elapsed().as_secs());
    if report.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn check_binary(path: &Path, options: &Options, report: &mut Report) -> Result<()> {
    let binary = Binary::read(path)?;
    match binary.architecture() {
        Architecture::X86_64 => {
            let valgrind = options.valgrind.as_deref().ok_or("no valgrind");
            let target = Target { name: "x86-64", emulator: options.qemu.as_deref(), valgrind };
            check(&Program::new(&binary), &backends::x86_64(), &target, options, report);
        }
        Architecture::Aarch64 => {
            let emulator = Some(options.qemu_arm64.as_str());
            let target = Target { name: "arm64", emulator, valgrind: Err("x86-64 only") };
            check(&Program::new(&binary), &backends::arm64(), &target, options, report);
        }
        other => bail!("{} is for {other:?}, and not x86-64 or Arm64", path.display()),
    }
    Ok(())
}

fn check<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
    target: &Target,
    options: &Options,
    report: &mut Report,
) {
    let mut instructions = BTreeSet::new();
    for backend in backends {
        let name = match backend.routines[..] {
            [] => format!("{} on {}", backend.name, target.name),
            _ => backend.name.into(),
        };
        eprintln!("proving {name}");
        report.start_backend(name);
        let subject = prove(program, backend, report);
        second_opinion(backend, target, report);
        mutate(&subject, options, report);

        let functions =
            backend.routines.iter().flat_map(|routine| backend.function(program.binary, routine));
        instructions.extend(functions.flat_map(|function| program.listing(function)).flatten());
        instructions.extend(subject.traces.into_iter().flat_map(|(_, trace)| trace.into_keys()));
    }

    let listed = coverage::check(program.binary, backends);
    let subject = format!("Assembly routines with no contract, on {}", target.name);
    report.line(&subject, listed.map(|()| "none".into()));

    eprintln!("testing the instruction model");
    let emulator: Vec<_> = target
        .emulator
        .into_iter()
        .flat_map(|qemu| [qemu, "-cpu", "max"])
        .map(String::from)
        .collect();
    let forms = controls::test_model(program, &Vec::from_iter(instructions), &emulator);
    let cpu = if emulator.is_empty() { "this CPU" } else { "QEMU" };
    report.line(
        &format!("Instruction model of {}", target.name),
        forms.map(|forms| format!("tested, {forms} forms against {cpu}")),
    );
}

fn prove<'a, I: Testable>(
    program: &'a Program<I>,
    backend: &'a Backend<I>,
    report: &mut Report,
) -> Subject<'a, I> {
    let has_assembly = !backend.routines.is_empty();
    let routines = || {
        backend
            .routines
            .par_iter()
            .map(|routine| (routine.contract.name, backend.prove(program, routine)))
            .collect()
    };
    let compositions = || {
        let proofs = Secret::ALL
            .par_iter()
            .filter_map(|&operation| Some((operation, x25519::proof_of(operation)?)));
        proofs
            .filter(|_| has_assembly)
            .map(|(operation, proof)| (operation.name(), proof(program, backend)))
            .collect()
    };
    let secrets = || {
        Secret::ALL
            .par_iter()
            .map(|&operation| (operation, operation.prove(program, backend)))
            .collect()
    };
    let (routines, (compositions, secrets)): (Vec<_>, (Vec<_>, Vec<_>)) =
        rayon::join(routines, || rayon::join(compositions, secrets));

    let proved =
        |passed, what: String| if passed { format!("proved, {what}") } else { FAILED.into() };
    let of_assembly =
        |text: String, otherwise: &str| if has_assembly { text } else { otherwise.into() };
    let passed = report.passed(routines.iter().map(|(name, outcome)| (*name, outcome)));
    let text = proved(passed, format!("{} routines", routines.len()));
    report.cell("Results of the arithmetic", of_assembly(text.clone(), "not proved: tests only"));
    report.cell("Assembly's memory and convention", of_assembly(text, "no assembly"));
    let passed = report.passed(compositions.iter().map(|(name, outcome)| (*name, outcome)));
    let text = proved(passed, format!("{} operations", compositions.len()));
    report.cell("Composition into X25519", of_assembly(text, "not proved: types, tests"));
    let passed =
        report.passed(secrets.iter().map(|(operation, outcome)| (operation.name(), outcome)));
    for property in ["Constant time", "Stack wiped"] {
        report.cell(property, proved(passed, format!("{} operations", secrets.len())));
    }
    let traces =
        secrets.into_iter().filter_map(|(operation, trace)| Some((operation, trace.ok()?)));
    Subject { program, backend, traces: traces.collect() }
}

fn second_opinion<I: Testable>(backend: &Backend<I>, target: &Target, report: &mut Report) {
    let text = match target.valgrind {
        Err(why) => format!("not run: {why}"),
        Ok(valgrind) if report.passed([("valgrind", &valgrind::check(valgrind, backend))]) => {
            "tested".into()
        }
        Ok(_) => FAILED.into(),
    };
    report.cell("Constant time, by valgrind", text);
}

fn mutate<I: Testable>(subject: &Subject<I>, options: &Options, report: &mut Report) {
    if report.has_failed() {
        return report.cell("Mutants", "not run: a check failed");
    }
    let count =
        if subject.backend.routines.is_empty() { options.mutants / 4 } else { options.mutants };
    eprintln!("trying {count} mutants");
    let verdicts: Vec<Result<_>> =
        (0..count).into_par_iter().map(|number| subject.mutant(options.seed, number)).collect();
    for verdict in verdicts.iter().flatten().filter(|_| options.verbose) {
        println!(
            "{:?}: {}\n    {}",
            verdict.fault,
            verdict.description,
            verdict.rejection.as_deref().unwrap_or("harmless")
        );
    }
    let rejected = verdicts.iter().flatten().filter(|verdict| verdict.rejection.is_some()).count();
    let passed = report.passed(verdicts.iter().map(|verdict| ("a mutant", verdict)))
        & report.passed([("a mutant", &subject.without_wipe())]);
    let text = format!("{rejected} rejected, {} harmless", verdicts.len() - rejected);
    report.cell("Mutants", if passed { &text } else { FAILED });
}
