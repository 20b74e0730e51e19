//! Builds the release binary as a user would, and has the prover read it.

use std::process::Stdio;

use crate::run::{cargo, failed, succeed, succeed_or_quote};
use crate::{Outcome, Shortfall, tools};

pub(crate) fn run(options: &[String]) -> Outcome {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        return Err(Shortfall::NoHardware("the prover reads only x86-64 Linux binaries"));
    }
    // Apart, so that the prover's dependencies add no features to the binary's.
    let binary = release_binary()?;
    succeed(&mut cargo("build --locked --release --package keyshare-proofs"))?;

    let mut prover = cargo("run --quiet --locked --release --package keyshare-proofs --");
    prover.arg(binary).args(options);
    if let Ok(valgrind) = tools::valgrind() {
        prover.args(["--valgrind", valgrind]);
    }
    if !tools::cpu_runs_our_assembly() {
        prover.arg("--qemu").arg(tools::qemu()?);
    }
    succeed_or_quote(&mut prover)
}

/// Cargo says where it is, since a stale one from another target folder must not be proved.
fn release_binary() -> Outcome<String> {
    let mut build = cargo(
        "build --locked --release --package keyshare --message-format json-render-diagnostics",
    );
    let output = build.stderr(Stdio::inherit()).output().map_err(failed)?;
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut executables =
        messages.flatten().filter_map(|message| Some(message["executable"].as_str()?.to_owned()));
    executables
        .next()
        .filter(|_| output.status.success())
        .ok_or_else(|| failed("keyshare does not build"))
}
