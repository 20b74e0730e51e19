//! Test helpers that run the `keyshare` binary in a temporary folder.

// Each test binary uses only a part of this module.
#![allow(dead_code)]

pub(crate) mod client;
pub(crate) mod cost;
pub(crate) mod lab;
pub(crate) mod server;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Returns the path of the binary under test: `KEYSHARE_BINARY` if that is set, and otherwise the
/// binary that cargo built for the tests.
pub(crate) fn keyshare() -> &'static str {
    static NAMED: LazyLock<Option<String>> =
        LazyLock::new(|| std::env::var("KEYSHARE_BINARY").ok());
    NAMED.as_deref().unwrap_or(env!("CARGO_BIN_EXE_keyshare"))
}

/// A temporary folder in which a test runs its commands. Dropping it deletes the folder.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Creates a folder with a new CA, chain and key in `a/`. Further flags of `keyshare cert` may
    /// follow the name in `algorithm`.
    pub(crate) fn with_chain(algorithm: &str) -> Self {
        let folder = Self::new();
        folder.succeeds(&format!("cert --out a --algorithm {algorithm}"));
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    /// Runs `keyshare`, asserts that it succeeds, and returns its standard output.
    #[track_caller]
    pub(crate) fn succeeds(&self, arguments: &str) -> String {
        stdout_of(self.command(keyshare(), arguments).output().unwrap())
    }

    /// Runs `keyshare`, and asserts that it exits with `status`, prints nothing to standard output,
    /// and prints an error that contains `cause` and a `help:` line.
    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, status: i32, cause: &str) {
        let output = self.command(keyshare(), arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments}: {error}");
        assert!(error.contains(cause) && error.contains("help: "), "{arguments}: {error}");
        assert!(output.stdout.is_empty());
    }

    /// Starts `keyshare serve` with the chain in `a/`, and returns the process and its port.
    pub(crate) fn serve(&self, options: &str) -> (Running, u16) {
        self.serve_files(&format!("--cert a/chain.pem --key a/key.pem {options}"))
    }

    pub(crate) fn serve_files(&self, options: &str) -> (Running, u16) {
        Running::listening(
            self.command(keyshare(), &format!("serve --listen 127.0.0.1:0 {options}")),
        )
    }

    #[track_caller]
    pub(crate) fn get(&self, port: u16, path_and_options: &str) -> Value {
        let arguments =
            format!("get --json --ca a/ca.pem https://localhost:{port}{path_and_options}");
        serde_json::from_str(&self.succeeds(&arguments)).unwrap()
    }
}

#[track_caller]
pub(crate) fn stdout_of(output: Output) -> String {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

/// A child process that is killed when this value is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    /// Starts a server with its standard error discarded, and returns the process and its port.
    pub(crate) fn listening(mut command: Command) -> (Self, u16) {
        command.stderr(Stdio::null());
        Self::announcing(command)
    }

    /// Returns the process's peak resident memory in KiB, or `None` if the process has exited or
    /// the system is not Linux.
    pub(crate) fn peak_kib(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        line.trim().trim_end_matches(" kB").parse().ok()
    }

    /// Starts a server, and reads its port from the address that it prints to standard output.
    pub(crate) fn announcing(mut command: Command) -> (Self, u16) {
        let mut server = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
        let port = lines.find_map(|line| {
            line.ok()?.split_once("127.0.0.1:")?.1.trim_end_matches('/').parse().ok()
        });
        (server, port.expect("the server did not start"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
