//! Records the hashes of the proof scripts, and of the kernels' pre- and postconditions, that HOL
//! Light last accepted. HOL Light is too slow for `cargo xtask test`, which only checks that the
//! hashes still match.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{SCRIPTS, STATEMENTS_FILE, read, scripts_folder};
use crate::Outcome;
use crate::run::failed;

/// The name of the file that holds the hashes, in the format that `sha256sum --check` reads.
pub(super) const FILE: &str = "passed.sha256";
/// The OCaml features that a proof script may not use. They bypass the type system, which is what
/// keeps a script from forging a theorem.
const FORBIDDEN: [&str; 5] = ["Obj.", "Marshal", "input_value", "external ", "unsafe_"];

pub(crate) fn check() -> Outcome {
    check_folder(&scripts_folder())
}

fn check_folder(folder: &Path) -> Outcome {
    if hashes(folder)? == read(&folder.join(FILE))? {
        return Ok(());
    }
    Err(failed("the statements or scripts have changed, so run `cargo xtask mathematics`"))
}

/// Returns a `sha256sum` line for each HOL Light proof script in `folder`, and for the file there
/// that states the kernels' pre- and postconditions. Fails if the folder has a script that is never
/// run, or a script that could forge a theorem.
pub(super) fn hashes(folder: &Path) -> Outcome<String> {
    let mut names = fs::read_dir(folder)
        .map_err(failed)?
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    if let Some(name) = names.find(|name| name.ends_with(".ml") && !SCRIPTS.contains(&&name[..])) {
        return Err(failed(format!("{name} is not among the scripts that are run")));
    }
    let line = |name: &str| {
        let text = read(&folder.join(name))?;
        match FORBIDDEN.iter().find(|word| text.contains(*word)) {
            Some(word) => {
                Err(failed(format!("{name} uses \"{word}\", with which it could forge a theorem")))
            }
            None => Ok(format!("{}  {name}\n", sha256(text.as_bytes()))),
        }
    };
    [STATEMENTS_FILE].into_iter().chain(SCRIPTS).map(line).collect()
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn record_holds_only_for_the_very_files_that_passed() {
        let changes = [
            (STATEMENTS_FILE, "changed"),
            ("x25519.ml", "changed"),
            ("new.ml", "not among the scripts"),
            ("hull.ml", "forge"),
        ];
        for (name, cause) in changes {
            let folder = tempfile::tempdir().unwrap();
            let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
            SCRIPTS.into_iter().chain([STATEMENTS_FILE]).for_each(|name| write(name, "T"));
            write(FILE, &hashes(folder.path()).unwrap());
            assert_eq!(check_folder(folder.path()), Ok(()));
            write(name, if cause == "forge" { "Obj.magic ()" } else { "F" });
            assert!(format!("{:?}", check_folder(folder.path())).contains(cause), "{name}");
        }
    }
}
