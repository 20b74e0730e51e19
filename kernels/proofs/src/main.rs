//! Proves the kernels in a linked binary. Run it with `cargo xtask prove`; `SOUNDNESS.md` says what
//! a pass means.

#![forbid(unsafe_code)]

mod backends;
mod checks;
mod contracts;
mod coverage;
mod curve_checks;
mod features;
mod kem_checks;
mod library;
mod methods;
mod mutation;
mod operations;
mod outlined;
mod ports;
mod report;
mod routine_list;
mod source;
mod statements;
mod valgrind;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use keyshare_prover::machine::{Architecture, Binary, Program};
use miette::{Result, bail};

use checks::{Target, check};
use report::{FAILED, Report};

#[derive(Parser)]
struct Options {
    /// The Linux programs to check, for x86-64 or Arm64. Each must use all of the kernels, and must
    /// not be stripped
    #[arg(required_unless_present_any = ["statements", "routines"])]
    binaries: Vec<PathBuf>,
    /// The .rlib of the kernels that a program was linked from. Each assembly routine in it, even
    /// an unused one, must have pre- and postconditions. It may be given several times
    #[arg(long)]
    library: Vec<PathBuf>,
    /// Prove nothing, and show that this build of the kernels (an .rlib for any system) has the
    /// same assembly as the programs. It may be given several times
    #[arg(long, value_name = "LIBRARY")]
    compare: Vec<PathBuf>,
    /// Prove nothing, and print the routines' pre- and postconditions as definitions for HOL Light
    #[arg(long)]
    statements: bool,
    /// Prove nothing, and print the symbols of this backend's assembly routines
    #[arg(long, value_name = "BACKEND")]
    routines: Option<String>,
    /// How many random faults to put into each backend, one at a time, to test the proofs. A
    /// backend gets a quarter as many if it shares all its X25519 and Ed25519 assembly with
    /// backends that were already tested. A fixed list of faults is tried as well, unless this is 0
    #[arg(long, default_value_t = 22)]
    mutants: u64,
    /// The seed for choosing the random faults that test the proofs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print each fault that was put in to test the proofs, and why it was rejected
    #[arg(long)]
    verbose: bool,
    /// The path of valgrind, for an independent test of constant time
    #[arg(long)]
    valgrind: Option<PathBuf>,
    /// The QEMU command that runs x86-64 instructions, to test the prover's model of them. It is
    /// needed only if this CPU lacks some of them
    #[arg(long)]
    qemu: Option<String>,
    /// The QEMU command that runs Arm64 instructions, to test the prover's model of them
    #[arg(long, default_value = "qemu-aarch64")]
    qemu_arm64: String,
}

fn main() -> ExitCode {
    let (options, start, mut report) = (Options::parse(), Instant::now(), Report::default());
    if options.statements {
        print!("{}", statements::all());
        return ExitCode::SUCCESS;
    }
    if let Some(backend) = &options.routines {
        return routine_list::print(backend);
    }
    if !options.compare.is_empty() {
        return compare(&options);
    }
    for path in &options.binaries {
        if let Err(error) = check_binary(path, &options, &mut report) {
            eprintln!("{}", report::explain("the binary", &error));
            return ExitCode::FAILURE;
        }
    }
    report.line(
        "600 divsteps are enough",
        operations::divsteps_are_enough().map(|()| "proved, by a convex hull".into()),
    );
    report.print();
    let verdict = if report.has_failed() { FAILED } else { "Passed" };
    println!("\n{verdict} in {} s. SOUNDNESS.md says what is assumed.", start.elapsed().as_secs());
    if report.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn compare(options: &Options) -> ExitCode {
    match ports::check(&options.binaries, &options.compare) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", report::explain("the comparison", &error));
            ExitCode::FAILURE
        }
    }
}

fn check_binary(path: &Path, options: &Options, report: &mut Report) -> Result<()> {
    let binary = Binary::read(path)?;
    match binary.architecture() {
        Architecture::X86_64 => {
            let valgrind = options.valgrind.as_deref().ok_or("valgrind was not given");
            let target = Target { emulator: options.qemu.as_deref(), valgrind };
            check(&Program::new(&binary), &backends::x86_64(), &target, options, report);
        }
        Architecture::Aarch64 => {
            let emulator = Some(options.qemu_arm64.as_str());
            let target = Target { emulator, valgrind: Err("valgrind runs only x86-64 here") };
            check(&Program::new(&binary), &backends::arm64(), &target, options, report);
        }
        other => bail!("{} is for {other:?}, and not x86-64 or Arm64", path.display()),
    }
    Ok(())
}
