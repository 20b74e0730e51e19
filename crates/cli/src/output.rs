//! Helpers for printing. Results go to standard output, and all other messages to standard error.

use std::io::{self, Write};
use std::path::Path;

use keyshare_basics::{is_invisible, printable};
use miette::{IntoDiagnostic, Report, Result, miette};
use serde::Serialize;

/// Prints a line to standard output. A broken pipe, as after `| head`, is not an error.
pub(crate) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(miette!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

/// Prints a line of progress or diagnostics to standard error.
pub(crate) fn note(text: &str) {
    // If standard error is closed, there is nowhere to report that.
    drop(writeln!(io::stderr(), "{text}"));
}

/// Formats an error with its causes, and adds its `help:` text on a second line if it has any.
/// Control characters and invisible characters are escaped.
pub(crate) fn explained(error: &Report) -> String {
    let help = error.help().map(|help| format!("\n  help: {}", printable(&help.to_string())));
    printable(&format!("{error:#}")) + &help.unwrap_or_default()
}

pub(crate) fn warn(warning: &Report) {
    note(&format!("warning: {}", explained(warning)));
}

/// Serializes `value` as one line of JSON that is safe to show on a terminal. The characters that
/// [`printable`] escapes are written as `\uXXXX`, so parsing the JSON gives the original text.
pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    let plain = serde_json::to_string(value).into_diagnostic()?;
    let mut safe = String::with_capacity(plain.len());
    for c in plain.chars() {
        match is_invisible(c) {
            true => {
                safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
            false => safe.push(c),
        }
    }
    Ok(safe)
}

/// Quotes a file path for the shell, so that the user can paste a command that contains it.
pub(crate) fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    // Quoting fails only on a NUL byte, which no file path contains.
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

/// Returns the shell-quoted path of this executable, for commands that are suggested to the user.
pub(crate) fn this_program() -> String {
    shell_word(&std::env::current_exe().unwrap_or_else(|_| "keyshare".into()))
}
