//! Results go to standard output, and all else to standard error.

use std::io::{self, Write};
use std::path::Path;

use keyshare_basics::{is_unseen, printable};
use miette::{IntoDiagnostic, Report, Result, miette};
use serde::Serialize;

/// Prints a result. A reader that has gone, such as `head`, is no error.
pub(crate) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(miette!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn note(text: &str) {
    // With standard error gone there is no one to tell.
    drop(writeln!(io::stderr(), "{text}"));
}

/// The cause of an error, and its fix on a line below.
pub(crate) fn explained(error: &Report) -> String {
    let help = error.help().map(|help| format!("\n  help: {}", printable(&help.to_string())));
    printable(&format!("{error:#}")) + &help.unwrap_or_default()
}

pub(crate) fn warn(warning: &Report) {
    note(&format!("warning: {}", explained(warning)));
}

/// One line of JSON that is as safe to show as [`printable`] text, and reads back unchanged.
pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    let plain = serde_json::to_string(value).into_diagnostic()?;
    let mut safe = String::with_capacity(plain.len());
    for c in plain.chars() {
        match is_unseen(c) {
            true => {
                safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
            false => safe.push(c),
        }
    }
    Ok(safe)
}

/// A path as one word of a command that the user can paste.
pub(crate) fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    // Only a NUL cannot be quoted, and no path has one.
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

/// How to start this program again from any folder.
pub(crate) fn this_program() -> String {
    shell_word(&std::env::current_exe().unwrap_or_else(|_| "keyshare".into()))
}
