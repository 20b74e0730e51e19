//! A file of session secrets, with which Wireshark can decrypt a capture.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use miette::{Result, miette};
use zeroize::Zeroizing;

/// An open key log. rustls has one too, but lets other users read the file.
#[derive(Debug)]
pub struct KeyLog(File);

impl KeyLog {
    /// The file that `SSLKEYLOGFILE` names, if it is set.
    pub fn from_environment() -> Result<Option<Arc<Self>>> {
        let path = std::env::var_os("SSLKEYLOGFILE").filter(|path| !path.is_empty());
        path.map(|path| Self::open(path.as_ref())).transpose()
    }

    /// Appends to the file, which only its owner can read from now on.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        open_private(path).map(|file| Arc::new(Self(file))).map_err(|error| {
            miette!(
                help = "name a file of your own in SSLKEYLOGFILE, or unset it",
                "cannot write the key log {}: {error}",
                path.display()
            )
        })
    }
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
        // In one write, so that the lines of two connections do not mix.
        if let Err(error) = (&self.0).write_all(Zeroizing::new(parts.concat()).as_bytes()) {
            tracing::warn!("cannot write the key log: {error}");
        }
    }
}
