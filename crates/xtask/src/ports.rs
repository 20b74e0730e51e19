//! Builds the kernels for macOS and Windows, and compares their assembly with what is proved for
//! Linux. Building a library needs no linker, so the check needs no SDK for either system.

use crate::run::{command, succeed_or_quote, workspace};
use crate::{Outcome, Shortfall, prove, tools};

/// The targets for which conda-forge has a prebuilt Rust standard library.
pub(crate) const PREBUILT: [&str; 3] =
    ["aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"];
/// The target that has no prebuilt standard library on conda-forge, so `core` is built from source.
const FROM_SOURCE: &str = "aarch64-pc-windows-msvc";

pub(crate) fn check() -> Outcome {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        return Err(Shortfall::Unavailable("the host is not x86-64 Linux"));
    }
    let mut comparison = prove::prover()?;
    comparison.args([prove::release_binary()?, prove::arm64_subject()?]);
    for target in PREBUILT.into_iter().chain([FROM_SOURCE]) {
        comparison.arg("--compare").arg(library(target)?);
    }
    succeed_or_quote(&mut comparison)
}

fn library(target: &str) -> Outcome<String> {
    let rustc = tools::ports_rustc()?;
    let mut build = command(rustc.with_file_name("cargo"));
    build.args("build --locked --release --package keyshare-kernels --target".split(' '));
    build.arg(target);
    if target == FROM_SOURCE {
        build.arg("-Zbuild-std=core").env("RUSTC_BOOTSTRAP", "1");
    }
    build.env("CARGO", rustc.with_file_name("cargo")).env("RUSTC", rustc);
    build.env("CARGO_TARGET_DIR", workspace().join("target/ports"));
    build.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    prove::kernels_library(build)
}
