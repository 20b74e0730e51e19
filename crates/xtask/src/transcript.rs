//! Directs a check's output to the terminal, or to a log file when checks run in parallel.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;

thread_local! {
    static FILE: RefCell<Option<File>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns its result together with everything that `work` and its child processes
/// printed. The output is written to the file `path` as it is produced.
pub(crate) fn record<T>(path: &Path, work: impl FnOnce() -> T) -> io::Result<(T, String)> {
    fs::write(path, "")?;
    FILE.set(Some(File::options().append(true).open(path)?));
    let result = work();
    FILE.set(None);
    Ok((result, String::from_utf8_lossy(&fs::read(path)?).into_owned()))
}

/// Returns the destination for a child process's output: this thread's log file if the thread is
/// being recorded, and the terminal otherwise.
pub(crate) fn stream() -> Stdio {
    file().map_or_else(Stdio::inherit, Stdio::from)
}

/// Writes a line to this thread's log file if the thread is being recorded, and to `terminal`
/// otherwise.
pub(crate) fn line(mut terminal: impl Write, text: &str) {
    let text = format!("{text}\n");
    // Write errors are ignored, so that a closed pipe does not fail a check.
    drop(match file() {
        Some(mut file) => file.write_all(text.as_bytes()),
        None => terminal.write_all(text.as_bytes()),
    });
}

fn file() -> Option<File> {
    FILE.with_borrow(|file| file.as_ref()?.try_clone().ok())
}
