//! Runs an external program, such as nginx, as the server for one TLS configuration of a scenario.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use keyshare_netsim::{End, Path};
use miette::{Report, Result, miette};
use tempfile::TempDir;

use crate::explain;
use crate::plan::Plan;
use crate::variant::OtherServer;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);
const OUTPUT_FILE: &str = "output";
const QUOTED_BYTES: u64 = 2000;

/// A running external server. Dropping this value kills the program and removes its temporary
/// folder.
pub(super) struct Running {
    name: String,
    process: Child,
    folder: TempDir,
}

impl Running {
    /// Starts the external server at the server's end of `path`, and waits until it listens on
    /// `address`.
    pub(super) fn start(
        path: &Path,
        plan: &Plan,
        variant: usize,
        server: &OtherServer,
        address: SocketAddr,
    ) -> Result<Self> {
        let name = plan.variants[variant].name.clone();
        let (folder, command) = prepare(plan, variant, server, address).map_err(|error| {
            miette!(
                help = "set TMPDIR to a folder of your own, on a disk with room",
                "cannot write the files for the server of [[tls]] {name:?}: {error}"
            )
        })?;
        let program = command.get_program().to_owned();
        let process = path.spawn(End::Server, command).map_err(|error| {
            miette!(
                help = "install or build it; a name with no slash must be on PATH, and {here} is the scenario's folder",
                "the server of [[tls]] {name:?} did not start: {}: {}",
                program.display(),
                explain(error)
            )
        })?;
        let (mut running, start) = (Self { name, process, folder }, Instant::now());
        // The test connection comes from the server's end, so that nothing crosses the link.
        while !path.enter(End::Server, || TcpStream::connect(address).is_ok()).map_err(explain)? {
            running.is_alive()?;
            if start.elapsed() > START_TIMEOUT {
                return Err(
                    running.failure(&format!("did not listen on {address} in {START_TIMEOUT:?}"))
                );
            }
            thread::sleep(POLL);
        }
        Ok(running)
    }

    pub(super) fn is_alive(&mut self) -> Result<()> {
        match self.process.try_wait() {
            Ok(Some(status)) => Err(self.failure(&format!("stopped ({status})"))),
            _ => Ok(()),
        }
    }

    /// Builds an error that states `problem` and quotes the end of the server's output.
    pub(super) fn failure(&self, problem: &str) -> Report {
        // The server may not yet have logged the failure that the client has just seen.
        thread::sleep(10 * POLL);
        let output = self.last_output().unwrap_or_default();
        let lines = Vec::from_iter(output.lines().map(str::trim).filter(|line| !line.is_empty()));
        let said = if lines.is_empty() { "nothing".into() } else { lines.join(" | ") };
        miette!(
            help = "the command must stay in the foreground, and serve TLS 1.3 on {address} with {cert}, {key} and {group}; see docs/scenarios.md",
            "the server of [[tls]] {:?} {problem}. It printed: {said}",
            self.name
        )
    }

    fn last_output(&self) -> io::Result<String> {
        let (mut file, mut bytes) = (File::open(self.folder.path().join(OUTPUT_FILE))?, Vec::new());
        file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(QUOTED_BYTES)))?;
        file.take(QUOTED_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}

/// Writes the server's certificates, configuration and response bodies to a temporary folder that
/// only this user can enter. Returns the folder and the command that starts the server there.
fn prepare(
    plan: &Plan,
    variant: usize,
    server: &OtherServer,
    address: SocketAddr,
) -> io::Result<(TempDir, Command)> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("keyshare-server-").tempdir()?;
    let (file, prepared) = (|name: &str| folder.path().join(name), &plan.variants[variant]);
    let shown = |name| file(name).display().to_string();
    let fields = [
        ("address", address.to_string()),
        ("host", address.ip().to_string()),
        ("port", address.port().to_string()),
        ("group", prepared.tls.group.name().into()),
        ("cert", shown("chain.pem")),
        ("key", shown("key.pem")),
        ("client_ca", shown("client-ca.pem")),
        ("template", shown("template")),
        ("folder", folder.path().display().to_string()),
        ("here", server.here.display().to_string()),
    ];

    fs::write(file("chain.pem"), &prepared.chain.chain)?;
    fs::write(file("key.pem"), &*prepared.chain.key)?;
    fs::write(file("client-ca.pem"), prepared.client_chain.as_ref().map_or("", |chain| &chain.ca))?;
    fs::write(file("template"), fill(server.template.as_deref().unwrap_or_default(), &fields))?;
    fs::create_dir(file("bytes"))?;
    // The warm-up asks for one byte.
    let requests = plan.transfers.iter().flat_map(|transfer| transfer.workload.requests());
    for size in BTreeSet::from_iter(requests.map(|request| request.response_bytes).chain([1])) {
        File::create(file(&format!("bytes/{size}")))?.set_len(size)?;
    }

    let mut words = server.command.iter().map(|word| fill(word, &fields));
    let mut command = Command::new(words.next().unwrap_or_default());
    let output = File::create(file(OUTPUT_FILE))?;
    command.args(words).current_dir(folder.path());
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    Ok((folder, command))
}

/// Replaces each `{name}` in `text` by its value in `fields`. Unknown names are left as they are,
/// and placeholders inside a substituted value are not expanded.
fn fill(text: &str, fields: &[(&str, String)]) -> String {
    let mut pieces = text.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |filled, piece| {
        let field = piece.split_once('}').and_then(|(name, rest)| {
            fields.iter().find(|(known, _)| *known == name).map(|(_, value)| (value, rest))
        });
        match field {
            Some((value, rest)) => filled + value + rest,
            None => filled + "{" + piece,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_known_names_are_filled_in_and_only_once() {
        let fields = [("here", "/a {key}".to_owned()), ("key", "k".to_owned())];
        assert_eq!(
            super::fill("x { {here}/{key} {} {other}{", &fields),
            "x { /a {key}/k {} {other}{"
        );
    }
}
