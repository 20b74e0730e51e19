//! Checks that results can be saved in a folder.

use keyshare_lab::ResultsFolder;
use miette::{Result, miette};

/// Returns `folder` if a file can be created in it. Holding the folder's lock does not prove that,
/// because a read-only folder can be locked too.
pub(crate) fn if_writable(folder: ResultsFolder) -> Result<ResultsFolder> {
    // The error's own text would name the temporary file, which means nothing to the user.
    match tempfile::tempfile_in(folder.path()) {
        Ok(_) => Ok(folder),
        Err(error) => Err(miette!(
            help = "choose another folder with --out",
            "cannot write to {} ({})",
            folder.path().display(),
            error.kind()
        )),
    }
}
