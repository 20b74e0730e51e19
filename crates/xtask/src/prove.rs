//! `cargo xtask prove` builds the release binary as a user would, builds a small program for Arm64,
//! and runs the prover on the machine code of both.

use std::io;
use std::process::Command;
use std::sync::OnceLock;

use crate::parts::{Part, Parts};
use crate::run::{artifact, cargo, command, executable, succeed_or_quote};
use crate::{Outcome, arm64, tools, transcript};

const BUILD_RELEASE_BINARY: &str = "build --locked --release --package keyshare";
const BUILD_SUBJECT: &str = "build --package keyshare-subject";

pub(crate) fn run(options: &[String]) -> Outcome {
    tools::x86_64_linux_host()?;
    let (mut parts, options) = Parts::from_options(options)?;
    let binary = release_binary()?;
    let mut prover = prover()?;
    prover.arg(binary).arg("--library").arg(kernels_library(cargo(BUILD_RELEASE_BINARY))?);
    let arm64 = || tools::arm64_qemu().and_then(|qemu| Ok((arm64_subject()?, qemu)));
    if let Some((subject, qemu)) = parts.prepare(Part::Arm64, arm64)? {
        let library = kernels_library(arm64::cargo(BUILD_SUBJECT)?)?;
        prover.arg(subject).arg("--library").arg(library).arg("--qemu-arm64").arg(qemu);
    }
    // A `--valgrind` or `--qemu` option from the user overrides the program on PATH.
    let is_given = |flag| options.iter().any(|option| option.split('=').next() == Some(flag));
    if !is_given("--valgrind")
        && let Some(valgrind) = parts.prepare(Part::Valgrind, tools::valgrind)?
    {
        prover.args(["--valgrind", valgrind]);
    }
    // QEMU is not optional here, since the prover fails if it cannot test its model of the CPU.
    if !tools::cpu_runs_our_assembly() && !is_given("--qemu") {
        prover.arg("--qemu").arg(tools::qemu()?);
    }
    succeed_or_quote(prover.args(options))?;
    parts.left_out.iter().for_each(|line| transcript::line(io::stdout(), line));
    parts.verdict()
}

/// Builds the release `keyshare` binary once, and returns its path. The binary is built separately
/// from the prover, so that the prover's dependencies turn on no extra features in it.
pub(crate) fn release_binary() -> Outcome<String> {
    static BUILT: OnceLock<Outcome<String>> = OnceLock::new();
    BUILT.get_or_init(|| executable(cargo(BUILD_RELEASE_BINARY))).clone()
}

/// Builds the prover and its helper `under-valgrind`, and returns a command that runs the prover.
///
/// Selecting the `keyshare` package too gives shared dependencies the same features as in the
/// release binary, so most are not built again. The `--bin` options keep cargo from rebuilding the
/// release binary itself.
pub(crate) fn prover() -> Outcome<Command> {
    let packages = "--package keyshare --package keyshare-proofs";
    let programs = "--bin keyshare-proofs --bin under-valgrind";
    artifact(cargo(&format!("build --locked --release {packages} {programs}")), |message| {
        message["executable"].as_str().filter(|path| path.ends_with("keyshare-proofs"))
    })
    .map(command)
}

pub(crate) fn arm64_subject() -> Outcome<String> {
    executable(arm64::cargo(BUILD_SUBJECT)?)
}

/// Runs the cargo command `build`, and returns the path of the keyshare-kernels .rlib that the
/// build produced or reused.
pub(crate) fn kernels_library(build: Command) -> Outcome<String> {
    artifact(build, |message| {
        message["filenames"][0].as_str().filter(|_| message["target"]["name"] == "keyshare_kernels")
    })
}
