//! Runs the proofs of X25519 and Ed25519 on one backend, and records the results in the report.

use std::collections::BTreeSet;

use keyshare_prover::controls::Testable;
use keyshare_prover::machine::Program;
use rayon::prelude::*;

use crate::backends::Backend;
use crate::features;
use crate::mutation::Subject;
use crate::operations::prove_result;
use crate::operations::secrets::CurveOperation;
use crate::report::{Report, verdict};

/// Proves one backend's assembly routines for X25519 and Ed25519, and the whole operations that
/// call them, such as signing. Records the results in `report`. Routines that are already in
/// `proved` are skipped, and newly proved routines are added to that set.
pub(crate) fn run<'a, I: Testable>(
    program: &'a Program<I>,
    backend: &'a Backend<I>,
    proved: &mut BTreeSet<String>,
    shared_code_passed: bool,
    report: &mut Report,
) -> Subject<'a, I> {
    let has_assembly = !backend.routines.is_empty();
    let routines = || {
        let new = backend
            .routines
            .par_iter()
            .filter(|routine| !proved.contains(&backend.symbol(routine)));
        new.map(|routine| (routine, backend.prove(program, routine))).collect()
    };
    let compositions = || {
        let operations = CurveOperation::ALL.par_iter().filter(|_| has_assembly);
        operations
            .map(|&operation| (operation, prove_result(operation, program, backend)))
            .collect()
    };
    let secrets = || {
        CurveOperation::ALL
            .par_iter()
            .map(|&operation| (operation, operation.prove(program, backend)))
            .collect()
    };
    let (((routines, features), compositions), secrets): (((Vec<_>, _), Vec<_>), Vec<_>) =
        rayon::join(
            || {
                rayon::join(
                    || rayon::join(routines, || features::check_routines(program, backend)),
                    compositions,
                )
            },
            secrets,
        );
    proved.extend(
        routines
            .iter()
            .filter(|(_, outcome)| outcome.is_ok())
            .map(|(routine, _)| backend.symbol(routine)),
    );

    let routines_passed =
        report.passed(routines.iter().map(|(routine, outcome)| (routine.contract.name, outcome)));
    report.cell("Routines", backend.routines.len());
    report.cell("Results", if has_assembly { verdict(routines_passed) } else { "not proved" });
    report.cell("Memory, ABI", if has_assembly { verdict(routines_passed) } else { "-" });
    for (heading, is_ed25519) in [("X25519 whole", false), ("Ed25519 signing", true)] {
        let proofs =
            compositions.iter().filter(|(operation, _)| operation.is_ed25519() == is_ed25519);
        let passed = report.passed(proofs.map(|(operation, outcome)| (operation.name(), outcome)));
        // The proof of an operation assumes the routines' contracts and the shared code's checks,
        // so it counts only if those passed.
        let passed = passed && routines_passed && shared_code_passed;
        report.cell(heading, if has_assembly { verdict(passed) } else { "not proved" });
    }
    let passed =
        report.passed(secrets.iter().map(|(operation, outcome)| (operation.name(), outcome)));
    report.cell("Constant time", verdict(passed && shared_code_passed));
    report.cell("Secrets wiped", verdict(passed && shared_code_passed));
    let passed = report.passed([("CPU features", &features)]);
    report.cell("CPU features", verdict(passed && shared_code_passed));
    let traces =
        secrets.into_iter().filter_map(|(operation, trace)| Some((operation, trace.ok()?)));
    Subject { program, backend, traces: traces.collect() }
}
