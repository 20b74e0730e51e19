//! Writes TLS secrets in the `SSLKEYLOGFILE` format, with which Wireshark can decrypt a capture.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use miette::{Report, Result, miette};
use zeroize::Zeroizing;

use crate::spool::needs_queue;
use crate::{Spool, locked};

/// A log of TLS session secrets. rustls's `KeyLogFile` is not used, because it lets other users
/// read the file.
pub struct KeyLog(Store);

enum Store {
    File(File),
    Spooled(Arc<Spool>),
    /// The lines are kept in memory as separate strings, because a single growing string would
    /// leave copies of the secrets in freed memory.
    Memory(Mutex<Vec<Zeroizing<String>>>),
}

impl KeyLog {
    /// Opens the key log that `SSLKEYLOGFILE` names, or returns `None` if the variable is unset or
    /// empty.
    pub fn from_environment() -> Result<Option<Arc<Self>>> {
        named_file().map(|path| Self::open(&path)).transpose()
    }

    /// Opens the key log that `SSLKEYLOGFILE` names, for a server. If the log may be a pipe, a
    /// background thread writes the lines, so that a stalled reader cannot block the server.
    pub fn spooled_from_environment() -> Result<Option<Arc<Self>>> {
        let Some(path) = named_file() else { return Ok(None) };
        let report = |lines| tracing::error!(lines, "dropped lines of the key log");
        let store = open_private(&path).and_then(|file| match needs_queue(&file) {
            true => Spool::queued(file, report).map(Store::Spooled),
            false => Ok(Store::File(file)),
        });
        Ok(Some(Arc::new(Self(store.map_err(|error| cannot_write(&path, &error))?))))
    }

    /// Returns the queue of unwritten lines, if a background thread writes this log. The queue must
    /// be drained before the program exits.
    pub fn spool(&self) -> Option<&Spool> {
        if let Store::Spooled(spool) = &self.0 { Some(spool) } else { None }
    }

    /// Makes a key log that keeps the secrets in memory, where [`Self::text`] can read them.
    pub fn in_memory() -> Arc<Self> {
        Arc::new(Self(Store::Memory(Mutex::default())))
    }

    /// Returns the lines of an in-memory log in the NSS key log format. The text is empty for a log
    /// that writes to a file.
    pub fn text(&self) -> Zeroizing<String> {
        let Store::Memory(lines) = &self.0 else { return Zeroizing::default() };
        Zeroizing::new(Vec::from_iter(locked(lines).iter().map(|line| line.as_str())).concat())
    }

    /// Opens the key log at `path` for appending. On Unix, the file's mode is set to 0600.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let file = open_private(path).map_err(|error| cannot_write(path, &error))?;
        Ok(Arc::new(Self(Store::File(file))))
    }
}

fn named_file() -> Option<PathBuf> {
    std::env::var_os("SSLKEYLOGFILE").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn cannot_write(path: &Path, error: &io::Error) -> Report {
    miette!(
        help = "name a file of your own in SSLKEYLOGFILE, or unset it",
        "cannot write the key log {}: {error}",
        path.display()
    )
}

#[cfg(unix)]
fn open_private(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    // The permissions of a device such as /dev/null must not be changed.
    if file.metadata()?.is_file() {
        file.set_permissions(PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let secret = Zeroizing::new(hex::encode(secret));
        let parts = [label, " ", &hex::encode(client_random), " ", &secret, "\n"];
        let line = Zeroizing::new(parts.concat());
        match &self.0 {
            Store::Memory(lines) => locked(lines).push(line),
            Store::Spooled(spool) => spool.push(line.as_bytes()),
            Store::File(file) => {
                // The line goes out in a single write, so that the lines of two connections do not
                // mix.
                if let Err(error) = { file }.write_all(line.as_bytes()) {
                    tracing::warn!("cannot write the key log: {error}");
                }
            }
        }
    }
}

/// Formats the key log without showing any secret.
impl fmt::Debug for KeyLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("KeyLog").finish_non_exhaustive()
    }
}
