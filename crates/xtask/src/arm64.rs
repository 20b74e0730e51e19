//! Cross-compiles for Arm64 Linux, and runs the result under QEMU.

use std::process::Command;

use crate::run::{cross_cargo, succeed, tests_pass};
use crate::{Outcome, tools};

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// The folder in which Debian's libc6-arm64-cross package installs the Arm64 C library.
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";

/// The dependencies that are built without optimisation. They are slow to optimise, and the Arm64
/// checks neither test nor prove them.
const UNOPTIMISED: [&str; 5] = ["aws-lc-sys", "rcgen", "rustls", "rustls-webpki", "time"];

/// QEMU's name for a core with a slow 64-bit multiplier, which gets the Karatsuba backend.
const SLOW: &str = "neoverse-n1";
/// QEMU's name for a core that is not known to multiply slowly, which gets the schoolbook backend.
const FAST: &str = "max";

/// Runs the kernel tests, which cover both Arm64 backends on any core. Then checks that each
/// emulated core gets the backend that suits its multiplier.
pub(crate) fn kernel_tests() -> Outcome {
    // rustls turns `prebuilt-nasm` on, so doing the same here saves a slow second build of aws-lc.
    let tests = "test --package keyshare-kernels --features aws-lc-rs/prebuilt-nasm";
    tests_pass(on_core(SLOW, tests)?.arg("--tests"))?;
    for (core, test) in [(SLOW, "slow_"), ("cortex-a72", "slow_"), (FAST, "fast_")] {
        tests_pass(on_core(core, tests)?.args([
            "--test",
            "backends_arm64",
            "--",
            "--ignored",
            test,
        ]))?;
    }
    Ok(())
}

pub(crate) fn handshakes() -> Outcome {
    let test = "test --package keyshare-provider --test runs_on_our_kernels";
    [SLOW, FAST].into_iter().try_for_each(|core| tests_pass(&mut on_core(core, test)?))
}

pub(crate) fn clippy() -> Outcome {
    succeed(cargo("clippy --package keyshare-kernels")?.args(["--", "--deny", "warnings"]))
}

/// Returns a cargo command that cross-compiles for Arm64 Linux in release mode, into
/// `target/arm64`.
pub(crate) fn cargo(arguments: &str) -> Outcome<Command> {
    tools::x86_64_linux_host()?;
    let (linker, rustc) = (tools::arm64_linker()?, tools::arm64_rustc()?);
    // `cargo clippy` would run the host toolchain's clippy, so the cross toolchain's is run
    // directly.
    let program = if arguments.starts_with("clippy ") { "cargo-clippy" } else { "cargo" };
    let mut cargo = cross_cargo(&rustc, program, "target/arm64");
    cargo.args(arguments.split(' ')).args(["--locked", "--release", "--target", TARGET]);
    for name in UNOPTIMISED {
        cargo.arg("--config").arg(format!("profile.release.package.{name}.opt-level = 0"));
    }
    cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", linker);
    Ok(cargo)
}

fn on_core(core: &str, arguments: &str) -> Outcome<Command> {
    let mut cargo = cargo(arguments)?;
    let runner = format!("[{:?}, '-L', '{LIBRARIES}', '-cpu', '{core}']", tools::arm64_qemu()?);
    cargo.arg("--config").arg(format!("target.{TARGET}.runner = {runner}"));
    Ok(cargo)
}
