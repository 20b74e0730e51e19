//! Where a check's output goes: to the terminal, or to a file while other checks run beside it.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

thread_local! {
    static FILE: RefCell<Option<File>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns what it and its programs printed too. It is in `path` as it comes.
pub(crate) fn record<T>(path: &Path, work: impl FnOnce() -> T) -> io::Result<(T, String)> {
    fs::write(path, "")?;
    FILE.set(Some(File::options().append(true).open(path)?));
    let result = work();
    FILE.set(None);
    Ok((result, String::from_utf8_lossy(&fs::read(path)?).into_owned()))
}

/// For a program's standard output or standard error.
pub(crate) fn stream() -> Stdio {
    file().map_or_else(Stdio::inherit, Stdio::from)
}

/// Writes to `terminal` unless this thread is being recorded.
pub(crate) fn line(mut terminal: impl Write, text: &str) {
    let text = format!("{text}\n");
    // A check's outcome does not depend on whether anyone is reading.
    drop(match file() {
        Some(mut file) => file.write_all(text.as_bytes()),
        None => terminal.write_all(text.as_bytes()),
    });
}

fn file() -> Option<File> {
    FILE.with_borrow(|file| file.as_ref()?.try_clone().ok())
}
