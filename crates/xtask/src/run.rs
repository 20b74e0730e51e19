//! Runs programs from the root of the workspace, and turns their results into check outcomes.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use serde_json::Value;

use crate::{Outcome, Shortfall, transcript};

pub(crate) fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(workspace()).stdin(Stdio::null());
    // `cargo run` sets these variables for xtask. If they were inherited, build scripts that watch
    // them would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

pub(crate) fn cargo(arguments: &str) -> Command {
    let mut cargo = command(env!("CARGO"));
    cargo.args(arguments.split(' '));
    cargo
}

/// Returns a command that runs `program`, such as cargo, from the toolchain of the cross compiler
/// `rustc`. It builds into `folder`, and links build scripts with this host's C compiler.
pub(crate) fn cross_cargo(rustc: &Path, program: &str, folder: &str) -> Command {
    let mut cargo = command(rustc.with_file_name(program));
    cargo.env("CARGO", rustc.with_file_name("cargo")).env("RUSTC", rustc);
    cargo.env("CARGO_TARGET_DIR", workspace().join(folder));
    cargo.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    cargo
}

/// Returns this process's `PATH` with `folder` put first.
pub(crate) fn path_starting_with(folder: &Path) -> Outcome<OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [folder.to_path_buf()].into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders).map_err(failed)
}

pub(crate) fn succeed(command: &mut Command) -> Outcome {
    let status = status(command)?;
    if status.success() { Ok(()) } else { Err(failed(status)) }
}

/// Runs a test program that can report that this host does not allow its tests. The outcome is then
/// `NotRun` with the message `why_not`, and any other failure has the message `failure`.
pub(crate) fn succeed_if_allowed(command: &mut Command, why_not: &str, failure: &str) -> Outcome {
    const NOT_ALLOWED: i32 = 77;
    match status(command)?.code() {
        Some(0) => Ok(()),
        Some(NOT_ALLOWED) => Err(Shortfall::NotRun(why_not.into())),
        _ => Err(failed(failure)),
    }
}

/// Runs `command` like `Command::status`, but sends the program's output to the current check's
/// transcript.
pub(crate) fn status(command: &mut Command) -> Outcome<ExitStatus> {
    command.stdout(transcript::stream()).stderr(transcript::stream()).status().map_err(failed)
}

pub(crate) fn stdout_of(command: &mut Command) -> Outcome<String> {
    let output = command.stderr(transcript::stream()).output().map_err(failed)?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() { Ok(text) } else { Err(failed(output.status)) }
}

/// Like `stdout_of`, but adds nothing to the transcript. If the program fails, what it printed to
/// standard error is the failure's message.
pub(crate) fn quiet_stdout_of(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(failed)?;
    if !output.status.success() {
        let why = String::from_utf8_lossy(&output.stderr);
        return Err(failed(why.trim().trim_start_matches("error: ")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs a build, and returns the first path that `path_in` finds in cargo's JSON messages. Asking
/// cargo for the path ensures that a stale file in another target folder is never checked.
pub(crate) fn artifact(mut build: Command, path_in: fn(&Value) -> Option<&str>) -> Outcome<String> {
    build.args(["--message-format", "json-render-diagnostics"]);
    let output = stdout_of(&mut build).map_err(|_| failed("the code does not build"))?;
    let mut messages = serde_json::Deserializer::from_str(&output).into_iter::<Value>().flatten();
    let path = messages.find_map(|message| path_in(&message).map(String::from));
    path.ok_or_else(|| failed("cargo did not build the file that was asked for"))
}

/// Runs a build of one program, and returns the program's path.
pub(crate) fn executable(build: Command) -> Outcome<String> {
    artifact(build, |message| message["executable"].as_str())
}

/// Runs a `cargo test` command, and fails if a test fails or if no test ran at all.
pub(crate) fn tests_pass(command: &mut Command) -> Outcome {
    let mut child =
        command.stdout(Stdio::piped()).stderr(transcript::stream()).spawn().map_err(failed)?;
    let passed: usize = echoed(child.stdout.take(), |line| transcript::line(io::stdout(), line))
        .filter_map(|line| {
            line.strip_prefix("test result: ok. ")?.split(' ').next()?.parse::<usize>().ok()
        })
        .sum();
    match child.wait().map_err(failed)? {
        status if !status.success() => Err(failed(status)),
        _ if passed == 0 => Err(failed("no test ran")),
        _ => Ok(()),
    }
}

/// Runs `command`. If the program fails, the failure's message is the first `error:` line that the
/// program printed.
pub(crate) fn succeed_or_quote(command: &mut Command) -> Outcome {
    let mut child =
        command.stdout(transcript::stream()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let errors: Vec<_> = echoed(child.stderr.take(), |line| transcript::line(io::stderr(), line))
        .filter_map(|line| line.strip_prefix("error: ").map(String::from))
        .collect();
    match child.wait().map_err(failed)? {
        status if status.success() => Ok(()),
        status => Err(errors.first().map_or(failed(status), failed)),
    }
}

fn echoed(stream: Option<impl Read>, echo: fn(&String)) -> impl Iterator<Item = String> {
    stream
        .into_iter()
        .flat_map(|stream| BufReader::new(stream).lines())
        .map_while(Result::ok)
        .inspect(echo)
}

pub(crate) fn failed(why: impl ToString) -> Shortfall {
    Shortfall::Failed(why.to_string())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn run_passes_only_with_a_passing_test_and_a_clean_exit() {
        let run = |script| tests_pass(command("sh").args(["-c", script]));
        assert_eq!(run("echo 'test result: ok. 2 passed;'"), Ok(()));
        assert_eq!(run("echo 'test result: ok. 0 passed;'"), Err(failed("no test ran")));
        assert!(run("echo 'test result: ok. 2 passed;'; exit 1").is_err());
    }

    #[test]
    fn failure_quotes_the_first_error() {
        let run = |script| succeed_or_quote(command("sh").args(["-c", script]));
        assert_eq!(
            run("echo 'error: in mul' >&2; echo 'error: later' >&2; exit 1"),
            Err(failed("in mul"))
        );
        assert_eq!(run("echo progress >&2"), Ok(()));
    }
}
