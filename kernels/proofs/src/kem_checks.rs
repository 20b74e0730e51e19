//! Runs the proofs of ML-KEM on one backend, and records the results in the report.

use std::collections::BTreeSet;

use keyshare_prover::controls::Testable;
use keyshare_prover::machine::Program;
use keyshare_prover::verify::secrecy::Trace;
use rayon::prelude::*;

use crate::backends::{Backend, LatticeRoutine};
use crate::mutation::{MutantJob, lattice};
use crate::operations::kem::{self, Kem};
use crate::report::{Report, verdict};

/// A record of the code that the ML-KEM proofs of one backend executed. It is used to choose where
/// to put faults that test the proofs, and to list the instructions on which the prover's model of
/// the CPU is tested.
pub(crate) struct KemChecks<'a, I: Testable> {
    program: &'a Program<'a, I>,
    backend: &'a Backend<I>,
    /// The backend's ML-KEM routines that were not already proved for an earlier backend.
    new_routines: Vec<&'a LatticeRoutine>,
    proofs: Vec<(Kem, Trace)>,
    on_numbers: Trace,
}

impl<'a, I: Testable> KemChecks<'a, I> {
    /// Proves the backend's ML-KEM assembly routines, and that key generation, encapsulation and
    /// decapsulation are constant time and wipe their secrets. Records the results in `report`.
    /// Routines that are already in `proved` are skipped, and newly proved routines are added to
    /// that set.
    pub(crate) fn run(
        program: &'a Program<I>,
        backend: &'a Backend<I>,
        proved: &mut BTreeSet<String>,
        shared_code_passed: bool,
        report: &mut Report,
    ) -> Self {
        let new_routines = Vec::from_iter(
            backend.lattice.iter().filter(|routine| !proved.contains(&routine.symbol())),
        );
        let (routines, operations): (Vec<_>, Vec<_>) = rayon::join(
            || {
                new_routines
                    .par_iter()
                    .with_max_len(1)
                    .map(|&routine| (routine, routine.prove(program)))
                    .collect()
            },
            || Kem::ALL.par_iter().map(|&kem| (kem, kem.prove(program, backend))).collect(),
        );
        proved.extend(
            routines
                .iter()
                .filter(|(_, outcome)| outcome.is_ok())
                .map(|(routine, _)| routine.symbol()),
        );
        let passed =
            report.passed(routines.iter().map(|(routine, outcome)| (routine.name(), outcome)));
        report.cell(
            "ML-KEM routines",
            match backend.lattice.len() {
                0 => "not proved".into(),
                count => format!("{count} {}", verdict(passed)),
            },
        );

        let passed = report.passed(operations.iter().map(|(kem, outcome)| (kem.name(), outcome)));
        let proofs = Vec::from_iter(
            operations.into_iter().filter_map(|(kem, trace)| Some((kem, trace.ok()?))),
        );
        let on_numbers = kem::check_calls(program, backend);
        let passed = report.passed([("ML-KEM on numbers", &on_numbers)]) && passed;
        report.cell("ML-KEM constant time, wiped", verdict(passed && shared_code_passed));
        Self { program, backend, new_routines, proofs, on_numbers: on_numbers.unwrap_or_default() }
    }

    /// Returns jobs that each put one fault into this backend's ML-KEM code, to test that the
    /// proofs notice. An assembly backend gets none if all its ML-KEM routines were proved for an
    /// earlier backend, because the same compiled code then gets its faults under another backend.
    pub(crate) fn mutants(&self, seed: u64) -> Vec<MutantJob<'_>> {
        let mut all = lattice::of_routines(self.program, &self.new_routines, seed);
        if !self.new_routines.is_empty() || self.backend.routines.is_empty() {
            all.extend(lattice::of_operations(self.program, self.backend, &self.proofs, seed));
        }
        all
    }

    /// Returns the addresses of the instructions that the ML-KEM operations executed.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = u64> {
        let traces = self.proofs.iter().map(|(_, trace)| trace).chain([&self.on_numbers]);
        traces.flat_map(|trace| trace.instructions.keys().copied())
    }
}
