//! Runs Keyshare's end of each interop connection, with `keyshare serve` or `keyshare get`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::process::fetched;
use crate::support::{Folder, Running, keyshare, wait_until};
use crate::table::{ALL_GROUPS, ConnectionReport};

/// The size of the response that the tests download. The body spans several TLS records, so that a
/// test covers more than the handshake.
pub(crate) const BODY_BYTES: usize = 40_000;

/// Starts `keyshare serve` with the chain in the folder's `a/`, and returns the process and its
/// port. The server accepts every group, so the client's offer decides which is used.
pub(crate) fn server(folder: &Folder) -> (Running, u16) {
    folder.serve(&format!("--groups {}", ALL_GROUPS.join(",")))
}

/// Fetches `path` with `keyshare get`, trusting the folder's `a/ca.pem`.
pub(crate) fn client(folder: &Folder, port: u16, path: &str, options: &str) -> ConnectionReport {
    let arguments = format!("get --json --ca a/ca.pem https://localhost:{port}{path} {options}");
    fetched(&mut folder.command(keyshare(), &arguments))
}

/// Fetches `/bytes/N` with `keyshare get`, and checks that the whole body arrived.
pub(crate) fn download(folder: &Folder, port: u16, options: &str) -> ConnectionReport {
    client(folder, port, &format!("/bytes/{BODY_BYTES}"), options).and_then(whole)
}

/// Returns `seen`, a client's JSON description of a download, or an error unless the body had
/// exactly `BODY_BYTES` bytes.
pub(crate) fn whole(seen: serde_json::Value) -> ConnectionReport {
    if seen["body_bytes"] == BODY_BYTES { Ok(seen) } else { Err(format!("wrong length: {seen}")) }
}

/// A `keyshare serve` that was started without `--cert`, and so has a temporary certificate.
pub(crate) struct Temporary {
    _server: Running,
    /// The URL of the server's home page.
    pub(crate) url: String,
    /// The `curl` command that the server suggested at startup, split into arguments.
    pub(crate) curl_line: Vec<String>,
}

impl Temporary {
    pub(crate) fn start(folder: &Folder) -> Self {
        let mut serve = folder.command(keyshare(), "serve --listen 127.0.0.1:0");
        // The test kills the server, which then cannot remove its CA file, so the file goes in the
        // test's folder.
        serve.env("TMPDIR", folder.path(""));
        serve.stdout(Stdio::piped()).stderr(File::create(folder.path("notes")).unwrap());
        let mut server = Running(serve.spawn().unwrap());
        let mut first = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
        let url = first.trim().strip_prefix("Listening on ").map(String::from);
        let url = url.unwrap_or_else(|| panic!("{}", folder.read("notes")));

        let curl_line = || {
            let notes = folder.read("notes");
            let mut lines = notes.split_inclusive('\n');
            shlex::split(lines.find(|line| line.starts_with("  curl ") && line.ends_with('\n'))?)
        };
        wait_until("the server printed a curl line", || curl_line().is_some());
        Self { _server: server, url, curl_line: curl_line().unwrap() }
    }

    pub(crate) fn ca(&self) -> &str {
        self.curl_line.iter().skip_while(|word| *word != "--cacert").nth(1).unwrap()
    }
}
