//! Runs a peer's program, and reads what it says.

use std::ffi::OsString;
use std::fs::File;
use std::process::Command;

use crate::support::{Folder, Running, wait_until};
use crate::table::Seen;

pub(crate) fn program(variable: &str) -> OsString {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"))
}

/// Standard output, or all that it printed if it failed.
pub(crate) fn output(command: &mut Command) -> Result<String, String> {
    both_outputs(command).map(|(stdout, _)| stdout)
}

/// Like `output`, with standard error too. A program that hangs fails the test.
pub(crate) fn both_outputs(command: &mut Command) -> Result<(String, String), String> {
    let folder = Folder::new();
    let [stdout, stderr] = ["out", "err"].map(|name| File::create(folder.path(name)).unwrap());
    let mut running = Running(command.stdout(stdout).stderr(stderr).spawn().unwrap());
    wait_until(&format!("{command:?} ended"), || running.0.try_wait().unwrap().is_some());
    if running.0.wait().unwrap().success() {
        Ok((folder.read("out"), folder.read("err")))
    } else {
        Err(folder.read("out") + &folder.read("err"))
    }
}

pub(crate) fn json(text: &str) -> Seen {
    serde_json::from_str(text).map_err(|error| format!("{error}: {text}"))
}

/// The report of a client that prints what `keyshare get --json` does, if the status was 200.
pub(crate) fn fetched(client: &mut Command) -> Seen {
    let seen = json(&output(client)?)?;
    if seen["status"] == 200 { Ok(seen) } else { Err(format!("not 200: {seen}")) }
}
