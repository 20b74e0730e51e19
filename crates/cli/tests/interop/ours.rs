//! Our end of each connection.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::process::fetched;
use crate::support::{Folder, Running, keyshare, wait_until};
use crate::table::{ALL_GROUPS, Seen};

/// Several records long, so that a cell covers more than the handshake.
pub(crate) const BODY_BYTES: usize = 40_000;

/// On the chain in `a/`. It has every group, so the client decides.
pub(crate) fn server(folder: &Folder) -> (Running, u16) {
    folder.serve(&format!("--groups {}", ALL_GROUPS.join(",")))
}

/// Trusts the CA in `a/`.
pub(crate) fn client(folder: &Folder, port: u16, path: &str, options: &str) -> Seen {
    let arguments = format!("get --json --ca a/ca.pem https://localhost:{port}{path} {options}");
    fetched(&mut folder.command(keyshare(), &arguments))
}

/// Like `client`, for a server that has `/bytes/N`.
pub(crate) fn download(folder: &Folder, port: u16, options: &str) -> Seen {
    client(folder, port, &format!("/bytes/{BODY_BYTES}"), options).and_then(whole)
}

pub(crate) fn whole(seen: serde_json::Value) -> Seen {
    if seen["body_bytes"] == BODY_BYTES { Ok(seen) } else { Err(format!("wrong length: {seen}")) }
}

/// `keyshare serve` with no certificate.
pub(crate) struct Temporary {
    _server: Running,
    /// Of its page.
    pub(crate) url: String,
    /// The words of the `curl` line that it printed.
    pub(crate) curl_line: Vec<String>,
}

impl Temporary {
    pub(crate) fn start(folder: &Folder) -> Self {
        let mut serve = folder.command(keyshare(), "serve --listen 127.0.0.1:0");
        // It is killed, and so cannot remove its CA's file.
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
