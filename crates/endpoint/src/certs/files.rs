//! Saves a newly issued certificate chain and its private key as PEM files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use miette::{Result, bail, miette};

use super::Issued;

impl Issued {
    /// Writes `ca.pem`, `chain.pem` and `key.pem` into `directory`. Fails if any of the three files
    /// exists already. After a failure, no new file or folder is left behind.
    pub fn save(&self, directory: &Path) -> Result<()> {
        // Some file systems report a full disk only when the data is flushed.
        self.save_by(directory, |mut file, text| {
            file.write_all(text.as_bytes()).and_then(|()| file.sync_data())
        })
    }

    fn save_by(
        &self,
        directory: &Path,
        write: impl Fn(File, &str) -> io::Result<()>,
    ) -> Result<()> {
        let files = [
            ("key.pem", &*self.key, 0o600),
            ("chain.pem", &self.chain, 0o644),
            ("ca.pem", &self.ca, 0o644),
        ]
        .map(|(name, text, mode)| (directory.join(name), text, mode));
        if let Some((path, ..)) = files.iter().find(|(path, ..)| exists(path)) {
            bail!(
                help = "choose another folder with --out, or remove the old files",
                "{} exists already",
                path.display()
            );
        }
        let new_folders = Vec::from_iter(directory.ancestors().take_while(|path| !exists(path)));
        let mut new_files = Vec::new();
        let saved = fs::create_dir_all(directory).and_then(|()| {
            files.iter().try_for_each(|(path, text, mode)| {
                let file = create_new(path, *mode)?;
                new_files.push(path);
                write(file, text)
            })
        });
        saved.map_err(|error| {
            // Errors of the clean-up are ignored, because the original error matters more.
            new_files.iter().for_each(|path| drop(fs::remove_file(path)));
            new_folders.iter().for_each(|path| drop(fs::remove_dir(path)));
            let help = match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    "free some space, or choose a folder on another disk"
                }
                _ => "choose a folder that you can write to",
            };
            miette!(help = help, "cannot write to {}: {error}", directory.display())
        })
    }
}

/// Returns whether anything exists at `path`. A dangling symbolic link counts, because a new file
/// cannot take the link's name.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create_new(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options.write(true).create_new(true).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ChainSpec, Name};

    #[test]
    fn disk_that_fills_at_any_file_is_left_as_it_was() {
        let issued = ChainSpec::default().issue(&Name::loopback()).unwrap();
        for failing_text in [&*issued.key, &issued.chain, &issued.ca] {
            let scratch = tempfile::tempdir().unwrap();
            fs::write(scratch.path().join("notes"), "mine").unwrap();
            let write = |mut file: File, text: &str| match text == failing_text {
                true => Err(ErrorKind::StorageFull.into()),
                false => file.write_all(text.as_bytes()),
            };
            for folder in [scratch.path(), &scratch.path().join("new/certs")] {
                let error = issued.save_by(folder, write).unwrap_err();
                assert!(error.help().unwrap().to_string().contains("free some space"));
                assert_eq!(scratch.path().read_dir().unwrap().count(), 1);
            }
            issued.save(scratch.path()).unwrap();
        }
    }
}
