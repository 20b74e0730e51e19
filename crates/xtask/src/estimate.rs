//! `cargo xtask estimate` predicts the cycle counts of each Arm64 backend from llvm-mca's models of
//! two cores. Nothing is measured on hardware.

use std::path::Path;

use crate::run::{command, failed, quiet_stdout_of, workspace};
use crate::{Outcome, prove, tools};

const CORES: [&str; 2] = ["neoverse-n1", "neoverse-v1"];
const BACKENDS: [&str; 2] = ["schoolbook", "karatsuba"];
const ITERATIONS: usize = 100;

pub(crate) fn run() -> Outcome {
    let (mca, subject) = (tools::llvm_mca()?, prove::arm64_subject()?);
    println!("Cycles for each of a stream of calls, by llvm-mca 19\n");
    println!("{:26}{:>12}{:>12}", "", BACKENDS[0], BACKENDS[1]);
    for routine in ["mul", "ladder_step"] {
        for core in CORES {
            let [first, second] = BACKENDS.map(|name| cycles(&mca, &subject, name, routine, core));
            println!("{routine:13}{core:13}{:12}{:12}", first?, second?);
        }
    }
    Ok(())
}

fn cycles(mca: &Path, subject: &str, backend: &str, routine: &str, core: &str) -> Outcome<usize> {
    let symbol = format!("keyshare_kernels::backend::arm64::{backend}::routines::{routine}");
    let mut objdump = command("aarch64-linux-gnu-objdump");
    objdump.args(["--demangle", "--no-addresses", "--no-show-raw-insn", subject]);
    let listing = quiet_stdout_of(objdump.arg(format!("--disassemble={symbol}")))?;
    let body = listing.lines().filter(|line| line.starts_with('\t') && line.trim() != "ret");
    let file = workspace().join("target/arm64/estimate.s");
    std::fs::write(&file, body.collect::<Vec<_>>().join("\n")).map_err(failed)?;

    let options = [format!("-mcpu={core}"), format!("-iterations={ITERATIONS}")];
    let report = quiet_stdout_of(command(mca).arg("-mtriple=aarch64").args(options).arg(file))?;
    let total = report.lines().find_map(|line| line.strip_prefix("Total Cycles:"));
    let total = total.and_then(|total| total.trim().parse::<usize>().ok());
    total.map(|total| total / ITERATIONS).ok_or_else(|| failed("llvm-mca gave no total"))
}
