//! Checks that a backend uses an optional instruction only if CPU detection has found the feature
//! that provides it.
//!
//! Each backend states the features that it needs, and its proofs run on a modelled CPU with just
//! those. The checks here cover the code that no proof reaches, and show that the compiled CPU
//! detection demands the stated features.

use std::collections::BTreeSet;

use keyshare_prover::machine::{Cpu, Isa, Program};
use keyshare_prover::verify::detection::{answers, lacking_each_feature, on_a_cpu_without};
use miette::{Result, WrapErr, bail, ensure};
use rayon::prelude::*;

use crate::backends::{Backend, symbols};

const PORTABLE: u8 = 0;

/// Checks that the backend's routines use no instruction that the modelled CPU of `program` lacks.
/// The caller must give `program` a CPU with just the backend's stated features.
pub(crate) fn check_routines<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<()> {
    let symbols = backend.symbols();
    symbols.iter().try_for_each(|symbol| program.check_features(program.binary.function(symbol)?))
}

/// Checks that the compiled CPU detection selects no assembly backend outside `listed`, and never
/// selects one on a CPU that lacks a feature it needs. Each entry of `listed` is a backend's number
/// and required features. Returns the addresses of the instructions that ran.
pub(crate) fn check_detection<I: Isa>(
    program: &Program<I>,
    backends: &[Backend<I>],
    listed: &[(u8, &Cpu)],
) -> Result<BTreeSet<u64>> {
    let detection = backends[0].platform.detection(program.binary)?;
    let runs = Vec::from_iter(lacking_each_feature::<I>()).into_par_iter().map(|(absent, cpu)| {
        let on_this_cpu = || on_a_cpu_without(absent);
        let (answers, instructions) = answers(&program.on(cpu), detection).wrap_err_with(on_this_cpu)?;
        for (number, offered) in (0..=u8::MAX).zip(answers) {
            let needs = listed.iter().find(|(listed, _)| *listed == number).map(|(_, cpu)| cpu.features());
            let may_run = needs.is_some_and(|needs| absent.is_none_or(|absent| !needs.contains(&absent)));
            let allowed = BTreeSet::from([PORTABLE, if may_run { number } else { PORTABLE }]);
            if let Some(other) = offered.difference(&allowed).next() {
                let backend = backends.iter().find(|backend| backend.number == *other);
                let name = backend.map_or("a backend that is not proved", |backend| backend.name);
                bail!(
                    help = "list each backend in kernels/proofs/src/backends, and detect all that it needs",
                    "for the number {number}, it offers {name} {}", on_this_cpu()
                );
            }
            let is_missing = absent.is_none() && may_run && !offered.contains(&number);
            ensure!(!is_missing, "it offers backend number {number} on no CPU");
        }
        Ok(instructions)
    });
    runs.try_reduce(BTreeSet::new, |some, others| Ok(&some | &others))
}

/// Returns each backend's number, with the CPU features that the backend is stated to need.
pub(crate) fn stated<I: Isa>(backends: &[Backend<I>]) -> Vec<(u8, &Cpu)> {
    backends.iter().map(|backend| (backend.number, &backend.cpu)).collect()
}

/// Checks that the kernels' compiled Rust needs no optional CPU feature, since every backend runs
/// that code. This includes signature verification, which no proof executes.
pub(crate) fn check_compiled_code<I: Isa>(
    program: &Program<I>,
    backends: &[Backend<I>],
) -> Result<()> {
    let (plain, routines) = (program.on(Cpu::default()), symbols(backends));
    let functions = program.binary.functions().iter();
    functions
        .filter(|function| {
            function.name.contains("keyshare_kernels::") && !routines.contains(&function.name)
        })
        .try_for_each(|function| plain.check_features(function))
}
