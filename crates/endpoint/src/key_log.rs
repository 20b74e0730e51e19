//! A log of session secrets, with which Wireshark can decrypt a capture.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use miette::{Report, Result, miette};
use zeroize::Zeroizing;

use crate::{Spool, locked};

/// An open key log. rustls has one too, but lets other users read the file.
pub struct KeyLog(Store);

enum Store {
    File(File),
    Spooled(Arc<Spool>),
    /// The lines are kept apart, since a string that grows leaves copies of itself behind.
    Memory(Mutex<Vec<Zeroizing<String>>>),
}

impl KeyLog {
    /// The file that `SSLKEYLOGFILE` names, if it is set.
    pub fn from_environment() -> Result<Option<Arc<Self>>> {
        named_file().map(|path| Self::open(&path)).transpose()
    }

    /// The same for a server, which must not wait if that file is a pipe whose reader stalls.
    pub fn spooled_from_environment() -> Result<Option<Arc<Self>>> {
        let Some(path) = named_file() else { return Ok(None) };
        let report = |lines| tracing::error!(lines, "dropped lines of the key log");
        let store = open_private(&path).and_then(|file| match file.metadata()?.is_file() {
            true => Ok(Store::File(file)),
            false => Spool::queued(file, report).map(Store::Spooled),
        });
        Ok(Some(Arc::new(Self(store.map_err(|error| cannot_write(&path, &error))?))))
    }

    /// Gives the queue of its lines, if it has one, which must be drained before the program ends.
    pub fn spool(&self) -> Option<&Spool> {
        if let Store::Spooled(spool) = &self.0 { Some(spool) } else { None }
    }

    /// Keeps the secrets for [`Self::text`], and writes them nowhere.
    pub fn in_memory() -> Arc<Self> {
        Arc::new(Self(Store::Memory(Mutex::default())))
    }

    /// Gives the lines so far in the format of NSS, or nothing if they went to a file.
    pub fn text(&self) -> Zeroizing<String> {
        let Store::Memory(lines) = &self.0 else { return Zeroizing::default() };
        Zeroizing::new(Vec::from_iter(locked(lines).iter().map(|line| line.as_str())).concat())
    }

    /// Appends to the file, which only its owner can read from now on.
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
    // A device such as /dev/null is not ours to change.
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
                // In one write, so that the lines of two connections do not mix.
                if let Err(error) = { file }.write_all(line.as_bytes()) {
                    tracing::warn!("cannot write the key log: {error}");
                }
            }
        }
    }
}

/// Shows none of the secrets.
impl fmt::Debug for KeyLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("KeyLog").finish_non_exhaustive()
    }
}
