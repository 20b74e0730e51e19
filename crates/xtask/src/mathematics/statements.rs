//! Prints the pre- and postconditions of the kernels' routines as HOL Light definitions. The
//! printer is built in a copy of the workspace, so that a wrong constant can be planted in one of
//! the conditions to test that HOL Light's proofs then fail.

use std::path::{Path, PathBuf};

use super::{mirror, read, write};
use crate::Outcome;
use crate::run::{cargo, failed, stdout_of, workspace};

/// The files and folders of the workspace that cargo needs to build the program that prints the
/// kernels' pre- and postconditions.
const COPIED: [&str; 6] = ["Cargo.toml", "Cargo.lock", "crates", "examples", "kernels", "netsim"];
const CONTRACTS: &str = "kernels/proofs/src/contracts";

/// A deliberate error in a routine's pre- and postconditions: the text `right` in `file` is
/// replaced by `wrong`. A HOL Light proof in `script` must then fail, which shows that the proof
/// depends on those conditions.
pub(super) struct Control {
    pub(super) name: &'static str,
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
    pub(super) script: &'static str,
}

pub(super) const CONTROLS: [Control; 3] = [
    Control {
        name: "a24",
        file: "curve.rs",
        right: "&e * 121665",
        wrong: "&e * 121666",
        script: "x25519.ml",
    },
    Control {
        name: "d",
        file: "curve.rs",
        right: "121666.into()",
        wrong: "121667.into()",
        script: "edwards.ml",
    },
    Control {
        name: "twiddle",
        file: "lattice.rs",
        right: "power * 17 % Q)",
        wrong: "power * 17 % Q) + i32::from(exponent % N == 77)",
        script: "ml_kem_contracts.ml",
    },
];

pub(super) struct Printer(PathBuf);

impl Printer {
    pub(super) fn new(copy: &Path) -> Outcome<Self> {
        COPIED.iter().try_for_each(|name| mirror(&workspace().join(name), &copy.join(name)))?;
        Ok(Self(copy.into()))
    }

    pub(super) fn print(&self, control: Option<&Control>) -> Outcome<String> {
        mirror(&workspace().join(CONTRACTS), &self.0.join(CONTRACTS))?;
        if let Some(control) = control {
            write(&self.0.join(CONTRACTS).join(control.file), control.mutated_source()?)?;
        }
        let mut printer = cargo("run --quiet --locked --package keyshare-proofs -- --statements");
        stdout_of(printer.current_dir(&self.0).env("CARGO_TARGET_DIR", self.0.join("target")))
    }
}

impl Control {
    fn mutated_source(&self) -> Outcome<String> {
        let source = read(&workspace().join(CONTRACTS).join(self.file))?;
        match source.matches(self.right).count() {
            1 => Ok(source.replace(self.right, self.wrong)),
            _ => {
                Err(failed(format!("{} does not have \"{}\" exactly once", self.file, self.right)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_control_still_finds_its_constant() {
        for control in &super::CONTROLS {
            assert!(control.mutated_source().unwrap().contains(control.wrong));
        }
    }
}
