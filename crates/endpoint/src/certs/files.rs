//! Saving a new chain.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use miette::{Result, bail, miette};

use super::Issued;

impl Issued {
    /// Writes `ca.pem`, `chain.pem` and `key.pem` into `directory`, if none is there yet.
    pub fn save(&self, directory: &Path) -> Result<()> {
        let files = [
            ("key.pem", &*self.key, 0o600),
            ("chain.pem", &self.chain, 0o644),
            ("ca.pem", &self.ca, 0o644),
        ]
        .map(|(name, text, mode)| (directory.join(name), text, mode));
        if let Some((path, ..)) = files.iter().find(|(path, ..)| path.symlink_metadata().is_ok()) {
            bail!(
                help = "choose another folder with --out, or remove the old files",
                "{} exists already",
                path.display()
            );
        }
        fs::create_dir_all(directory)
            .and_then(|()| {
                files.iter().try_for_each(|(path, text, mode)| write_new(path, text, *mode))
            })
            .map_err(|error| {
                miette!(
                    help = "choose a folder that you can write to",
                    "cannot write to {}: {error}",
                    directory.display()
                )
            })
    }
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn write_new(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())
}
