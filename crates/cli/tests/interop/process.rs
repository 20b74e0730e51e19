//! Runs the program of another TLS stack, and collects its output.

use std::ffi::OsString;
use std::fs::File;
use std::process::Command;

use crate::support::{Folder, Running, wait_until};
use crate::table::ConnectionReport;

pub(crate) fn program(variable: &str) -> OsString {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"))
}

/// Runs `command`, and returns its standard output. If the command fails, the error holds both its
/// standard output and its standard error.
pub(crate) fn output(command: &mut Command) -> Result<String, String> {
    both_outputs(command).map(|(stdout, _)| stdout)
}

/// Runs `command`, and returns its standard output and standard error, joined as the error if the
/// command fails. A command that hangs fails the test.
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

pub(crate) fn json(text: &str) -> ConnectionReport {
    serde_json::from_str(text).map_err(|error| format!("{error}: {text}"))
}

/// Runs a client that prints JSON like that of `keyshare get --json`. Returns the JSON if the HTTP
/// status was 200.
pub(crate) fn fetched(client: &mut Command) -> ConnectionReport {
    let seen = json(&output(client)?)?;
    if seen["status"] == 200 { Ok(seen) } else { Err(format!("not 200: {seen}")) }
}
