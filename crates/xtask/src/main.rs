//! `cargo xtask` runs the workspace's linters, tests, proofs and measurements.

#![forbid(unsafe_code)]

mod apt;
mod arm64;
mod assembly;
mod checks;
mod estimate;
mod features;
mod fetch;
mod go;
mod interop;
mod lint;
mod mathematics;
mod parts;
mod ports;
mod prove;
mod run;
mod schedule;
mod seeded_netem;
mod semver;
mod serve_speed;
mod tools;
mod transcript;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use crate::schedule::Finished;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the linters and all tests, fetching peers and emulators into target/
    Test {
        /// Fail when a check cannot run, unless it needs another CPU or the internet
        #[arg(long)]
        strict: bool,
        /// Run only the fast checks, for use between commits
        #[arg(long)]
        quick: bool,
        /// Run only the checks whose names contain TEXT
        #[arg(long, value_name = "TEXT")]
        only: Option<String>,
    },
    /// Build the release binary and a program for Arm64, and prove the kernels in them
    ///
    /// The Arm64 proofs and the valgrind check need system packages. If one is missing, the task
    /// fails unless you pass `--skip arm64` or `--skip valgrind`.
    Prove {
        /// `--skip PART`, and options for the prover, such as `--mutants 500 --seed 2 --verbose`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        options: Vec<String>,
    },
    /// Have HOL Light check the mathematics that the kernels' pre- and postconditions rest on
    ///
    /// This task needs Debian 12's hol-light and libnum-ocaml-dev, and takes about half an hour.
    Mathematics,
    /// Print an assembly routine of the kernels, with every macro expanded
    Assembly {
        /// The backend, such as x86-64-adx or arm64-karatsuba
        backend: String,
        /// The routine, such as mul. Leave it out to list the backend's routines
        routine: Option<String>,
    },
    /// Estimate the cycle counts of the Arm64 backends on Neoverse N1 and V1, with llvm-mca
    Estimate,
    /// Measure handshakes per second of server CPU time, for Keyshare, aws-lc-rs and nginx
    ServeSpeed,
}

/// The reason why a check did not pass. Each variant holds the message for the user.
#[derive(Clone, Debug, PartialEq)]
enum Shortfall {
    /// The check ran and found a fault.
    Failed(String),
    /// The check needs a program or a permission that this host lacks. `--strict` counts that as a
    /// failure.
    NotRun(String),
    /// The check needs another kind of CPU or internet access, which no package can supply. Even
    /// `--strict` does not count that as a failure.
    Unavailable(&'static str),
}

type Outcome<T = ()> = Result<T, Shortfall>;

impl Shortfall {
    fn fails(&self, strict: bool) -> bool {
        match self {
            Self::Failed(_) => true,
            Self::NotRun(_) => strict,
            Self::Unavailable(_) => false,
        }
    }
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test { strict, quick, only } => {
            return test(strict, quick, &only.unwrap_or_default());
        }
        Task::Prove { options } => prove::run(&options),
        Task::Mathematics => mathematics::run(),
        Task::Assembly { backend, routine } => assembly::run(&backend, routine.as_deref()),
        Task::Estimate => estimate::run(),
        Task::ServeSpeed => serve_speed::run(),
    };
    exit_code(outcome)
}

/// Converts a task's outcome to the exit status. A task that could not run counts as failed,
/// because the user asked for that task by name.
fn exit_code(outcome: Outcome) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Shortfall::Failed(why) | Shortfall::NotRun(why)) => failure(&why),
        Err(Shortfall::Unavailable(why)) => failure(why),
    }
}

fn failure(why: &str) -> ExitCode {
    eprintln!("error: {why}");
    ExitCode::FAILURE
}

fn test(strict: bool, quick: bool, only: &str) -> ExitCode {
    let checks = match schedule::select(checks::ALL, only, quick.then_some(checks::QUICK)) {
        Ok(checks) => checks,
        Err(why) => return failure(&why),
    };
    let start = Instant::now();
    let results = schedule::run(&checks, &run::workspace().join("target/checks"));

    println!();
    for Finished { name, outcome, time } in &results {
        match outcome {
            Ok(()) => println!("passed   {name} ({} s)", time.as_secs()),
            Err(Shortfall::Failed(why)) => println!("FAILED   {name}: {why}"),
            Err(Shortfall::NotRun(why)) => println!("not run  {name}: {why}"),
            Err(Shortfall::Unavailable(why)) => println!("not run  {name}: {why}"),
        }
    }
    let shortfalls: Vec<_> =
        results.iter().filter_map(|done| done.outcome.as_ref().err()).collect();
    let failed = shortfalls.iter().filter(|shortfall| shortfall.fails(strict)).count();
    let (passed, skipped) = (results.len() - shortfalls.len(), shortfalls.len() - failed);
    let seconds = start.elapsed().as_secs();
    println!("\n{passed} passed, {failed} failed, {skipped} skipped, in {seconds} s");
    if let Some(warning) = not_the_whole_gate(checks.len(), checks::ALL.len()) {
        println!("{warning}");
    }
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn not_the_whole_gate(chosen: usize, all: usize) -> Option<String> {
    let left_out = all - chosen;
    (left_out > 0).then(|| {
        format!(
            "This is not the whole gate: {left_out} of its {all} checks were left out. \
             `cargo xtask test` runs them all."
        )
    })
}

#[cfg(test)]
mod tests {
    use super::Shortfall::{Failed, NotRun, Unavailable};
    use super::*;

    #[test]
    fn task_that_did_not_run_does_not_exit_with_0() {
        assert_eq!(exit_code(Ok(())), ExitCode::SUCCESS);
        for shortfall in [Failed(String::new()), NotRun(String::new()), Unavailable("")] {
            assert_eq!(exit_code(Err(shortfall)), ExitCode::FAILURE);
        }
    }

    #[test]
    fn summary_says_when_checks_were_left_out() {
        assert_eq!(not_the_whole_gate(9, 9), None);
        assert!(not_the_whole_gate(2, 9).unwrap().contains("not the whole gate: 7 of its 9"));
    }

    #[test]
    fn strict_fails_what_did_not_run_unless_no_package_would_help() {
        let shortfalls = [Failed(String::new()), NotRun(String::new()), Unavailable("")];
        assert_eq!(shortfalls.each_ref().map(|s| s.fails(false)), [true, false, false]);
        assert_eq!(shortfalls.each_ref().map(|s| s.fails(true)), [true, true, false]);
    }
}
