//! Builds the kernels for macOS and Windows, and compares their assembly with what is proved for
//! Linux. Building a library needs no linker, so the check needs no SDK for either system.

use crate::run::{cross_cargo, succeed_or_quote};
use crate::{Outcome, prove, tools};

/// The targets for which conda-forge has a prebuilt Rust standard library.
pub(crate) const PREBUILT: [&str; 3] =
    ["aarch64-apple-darwin", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"];
/// The target that has no prebuilt standard library on conda-forge, so `core` is built from source.
const FROM_SOURCE: &str = "aarch64-pc-windows-msvc";

pub(crate) fn check() -> Outcome {
    tools::x86_64_linux_host()?;
    let mut comparison = prove::prover()?;
    comparison.args([prove::release_binary()?, prove::arm64_subject()?]);
    for target in PREBUILT.into_iter().chain([FROM_SOURCE]) {
        comparison.arg("--compare").arg(library(target)?);
    }
    succeed_or_quote(&mut comparison)
}

fn library(target: &str) -> Outcome<String> {
    let mut build = cross_cargo(&tools::ports_rustc()?, "cargo", "target/ports");
    build.args("build --locked --release --package keyshare-kernels --target".split(' '));
    build.arg(target);
    if target == FROM_SOURCE {
        build.arg("-Zbuild-std=core").env("RUSTC_BOOTSTRAP", "1");
    }
    prove::kernels_library(build)
}
