//! Tests constant time with valgrind, which shares no code with the prover and so is an independent
//! check.

use std::path::Path;
use std::process::Command;

use keyshare_prover::machine::Isa;
use miette::{IntoDiagnostic, Result, WrapErr, ensure};

use crate::backends::Backend;

const FOUND_ERRORS: i32 = 99;

pub(crate) fn check<I: Isa>(valgrind: &Path, backend: &Backend<I>) -> Result<()> {
    let run = |flags: &[&str]| {
        let subject = std::env::current_exe()?.with_file_name("under-valgrind");
        Command::new(valgrind)
            .args(["--quiet", &format!("--error-exitcode={FOUND_ERRORS}")])
            .arg(concat!("--suppressions=", env!("CARGO_MANIFEST_DIR"), "/valgrind.supp"))
            .arg(subject)
            .args([backend.name, &backend.number.to_string()])
            .args(flags)
            .output()
    };
    let [output, control] = [&[][..], &["--leak"]]
        .map(|flags| run(flags).into_diagnostic().wrap_err("cannot run valgrind"));
    let output = output?;
    ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    ensure!(control?.status.code() == Some(FOUND_ERRORS), "valgrind missed a deliberate leak");
    Ok(())
}
