//! `cargo xtask mathematics` runs the HOL Light scripts that derive theorems about X25519, Ed25519
//! and ML-KEM from the pre- and postconditions of the kernels' routines.

mod hol_light;
mod record;
mod statements;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::Outcome;
use crate::run::{failed, workspace};
use hol_light::HolLight;
pub(crate) use record::check as check_record;
use statements::{CONTROLS, Control, Printer};

const STATEMENTS_FILE: &str = "statements.hol";
const MANUAL: &str = "docs/mathematics.md";

/// The HOL Light proof scripts, in the order in which they run. A script may use the theorems of
/// earlier scripts.
const SCRIPTS: [&str; 17] = [
    "runs.ml",
    "definitions.ml",
    "congruences.ml",
    "x25519.ml",
    "edwards.ml",
    "fixed_base.ml",
    "signing.ml",
    "verification.ml",
    "ml_kem_tables.ml",
    "ml_kem_transform.ml",
    "ml_kem_contracts.ml",
    "ml_kem_ring.ml",
    "ml_kem_rounding.ml",
    "divsteps.ml",
    "hull.ml",
    "inversion.ml",
    "summary.ml",
];

/// The line that the script `summary.ml` prints before the list of proved theorems.
const START_OF_RESULTS: &str = "Results:\n";
/// The last line that the script `summary.ml` prints, which shows that the run was complete.
const END_OF_RESULTS: &str = "Every script passed.\n";

fn scripts_folder() -> PathBuf {
    workspace().join("kernels/proofs/mathematics")
}

pub(crate) fn run() -> Outcome {
    let (start, build_folder) = (Instant::now(), workspace().join("target/mathematics"));
    let hol_light = HolLight::find(&build_folder.join("hol-light"))?;
    let printer = Printer::new(&build_folder.join("workspace"))?;
    let statements = printer.print(None)?;
    write(&scripts_folder().join(STATEMENTS_FILE), &statements)?;
    // A copy is hashed and run, so that an edit in the meantime is not recorded as having passed.
    let scripts = build_folder.join("scripts");
    drop(fs::remove_dir_all(&scripts));
    mirror(&scripts_folder(), &scripts)?;
    let hashes = record::hashes(&scripts)?;

    let file_for = |name: &str| build_folder.join(format!("{name}.hol"));
    let mut files = vec![file_for("contracts")];
    write(&files[0], &statements)?;
    for control in &CONTROLS {
        let changed = printer.print(Some(control))?;
        if changed == statements {
            return Err(failed(format!("a wrong {} changes no statement", control.name)));
        }
        files.push(file_for(&format!("wrong-{}", control.name)));
        write(&file_for(&format!("wrong-{}", control.name)), &changed)?;
    }

    let logs = hol_light.run(&SCRIPTS.map(|name| scripts.join(name)), &files)?;
    let results = results(&logs[0])?;
    print!("\n{results}");
    check_manual(&read(&workspace().join(MANUAL))?, results)?;
    for (control, log) in CONTROLS.iter().zip(&logs[1..]) {
        check_rejection(control, log)?;
        println!("With a wrong {}, {} fails, as it must.", control.name, control.script);
    }
    write(&scripts_folder().join(record::FILE), &hashes)?;
    println!("\nPassed in {} s. SOUNDNESS.md says what is assumed.", start.elapsed().as_secs());
    Ok(())
}

fn results(log: &str) -> Outcome<&str> {
    let results =
        log.split_once(START_OF_RESULTS).and_then(|(_, rest)| rest.strip_suffix(END_OF_RESULTS));
    results.ok_or_else(|| {
        let (script, last_line) =
            (hol_light::last_script(log), log.lines().last().unwrap_or_default());
        failed(format!("HOL Light stopped in {}: {last_line}", script.unwrap_or("its library")))
    })
}

/// Fails if a table in `docs/mathematics.md` names a theorem that no script proved. Without this
/// check, a proof could be deleted unnoticed.
fn check_manual(manual: &str, results: &str) -> Outcome {
    let cells = manual.lines().filter_map(|line| line.strip_prefix('|')?.split('|').nth(1));
    let mut names = cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .filter(|name| *name == name.to_uppercase());
    match names.find(|name| !results.lines().any(|line| line == *name)) {
        Some(name) => Err(failed(format!("{MANUAL} lists {name}, which no script proves"))),
        None => Ok(()),
    }
}

/// Checks that HOL Light failed to prove a theorem after the wrong constant in `control` was
/// planted in a routine's specification. `log` must end with a failed proof in the script that
/// `control` names. A crash or a parse error does not count.
fn check_rejection(control: &Control, log: &str) -> Outcome {
    let has_failed_proof =
        log.lines().last().is_some_and(|line| line.contains("exception Failure"));
    if has_failed_proof && hol_light::last_script(log) == Some(control.script) {
        return Ok(());
    }
    Err(failed(format!("{} does not reject a wrong {}", control.script, control.name)))
}

fn read(path: &Path) -> Outcome<String> {
    // A few comments in HOL Light's source are not valid UTF-8.
    let bytes = fs::read(path)
        .map_err(|error| failed(format!("cannot read {}: {error}", path.display())))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Outcome {
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, contents));
    written.map_err(|error| failed(format!("cannot write {}: {error}", path.display())))
}

/// Copies the file or folder `from` to `to`. Files that are already equal are left untouched, so
/// that cargo does not rebuild them.
fn mirror(from: &Path, to: &Path) -> Outcome {
    if from.is_dir() {
        let mut entries = fs::read_dir(from).map_err(failed)?.flatten();
        return entries.try_for_each(|entry| mirror(&entry.path(), &to.join(entry.file_name())));
    }
    let contents = fs::read(from).map_err(failed)?;
    if fs::read(to).is_ok_and(|old| old == contents) { Ok(()) } else { write(to, contents) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manual_may_list_only_theorems_that_were_proved() {
        let manual = "| 1 | `ONE`, `TWO` | `B` is the base point | `one.ml` |\n";
        assert_eq!(check_manual(manual, "ONE\n  |- T\nTWO\n  |- T\n"), Ok(()));
        assert!(check_manual(manual, "ONE\n  |- TWO\n").is_err());
    }

    #[test]
    fn run_passes_only_at_its_end_and_a_control_only_by_a_failed_proof_in_its_script() {
        let passed = format!("-- script x25519.ml\n{START_OF_RESULTS}T\n{END_OF_RESULTS}");
        let rejected = "-- script x25519.ml\nFatal error: exception Failure(\"no\")\n";
        assert_eq!(results(&passed), Ok("T\n"));
        assert!(results(rejected).is_err() && results(START_OF_RESULTS).is_err());
        assert_eq!(check_rejection(&CONTROLS[0], rejected), Ok(()));
        for log in [
            &passed,
            &rejected.replace("x25519", "definitions"),
            &rejected.replace("Failure", "Not_found"),
        ] {
            assert!(check_rejection(&CONTROLS[0], log).is_err(), "{log}");
        }
    }
}
