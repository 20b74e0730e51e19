//! Locks a results folder so that only one process writes to it, and replaces the folder's files
//! atomically.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use miette::{Report, Result, bail, miette};

use super::{REPORT_FILE, RUN_FILE, SAMPLES_FILE, SUMMARY_FILE, TIMELINES_FILE, run_file};
use crate::record::RunRecord;

/// A results folder that this process has locked for writing. If the folder was created for this
/// run and is still empty, dropping this value removes the folder.
pub struct ResultsFolder {
    path: PathBuf,
    made: bool,
    _lock: Option<File>,
}

impl ResultsFolder {
    /// Creates the folder if necessary, and locks it. Call this before setting up the emulated
    /// network, which enters a user namespace. From there, even root cannot create a folder inside
    /// another user's folder.
    pub fn claim(path: &Path) -> Result<Self> {
        let made = !path.exists();
        fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        // Some file systems have no locks, and there the user must keep runs apart.
        let lock = File::open(path).ok();
        if lock.as_ref().is_some_and(stays_locked) {
            bail!(
                help = "wait for it, or choose another folder with --out; each shard needs its own",
                "another run is writing to {}",
                path.display()
            );
        }
        Ok(Self { path: path.into(), made, _lock: lock })
    }

    /// Creates the subfolder `name` if necessary, and locks it as a results folder of its own.
    pub fn claim_subfolder(&self, name: &str) -> Result<Self> {
        self.refuse_linked_folders(Path::new(name))?;
        Self::claim(&self.path.join(name))
    }

    /// Returns the path of the results folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the record of the run whose results are in this folder, or `None` if the folder has
    /// no results. Result files without a `run.json` are an error.
    pub(super) fn existing_run(&self) -> Result<Option<RunRecord>> {
        if self.has(RUN_FILE) {
            return run_file::read(&self.path)
                .map(Some)
                .map_err(|error| self.occupied_error(&error.to_string(), None));
        }
        for name in [SAMPLES_FILE, SUMMARY_FILE, REPORT_FILE, TIMELINES_FILE] {
            self.refuse_lone(name, RUN_FILE)?;
        }
        Ok(None)
    }

    /// Builds the error for a folder that holds another run's results. `evidence` says how that run
    /// differs, and `to_resume` says how to change the command in order to resume that run.
    pub(super) fn occupied_error(&self, evidence: &str, to_resume: Option<String>) -> Report {
        let resume =
            to_resume.map(|change| format!(", or resume that run {change}")).unwrap_or_default();
        miette!(
            help = format!("choose another folder with --out{resume}"),
            "{} holds the results of another run: {evidence}",
            self.path.display()
        )
    }

    /// Writes a file that the user may edit later. If the file already exists with other contents,
    /// this fails and leaves the file unchanged.
    pub fn keep_or_write(&self, name: &str, contents: &[u8]) -> Result<()> {
        match fs::read(self.path.join(name)) {
            Ok(found) if found == contents => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.replace(name, |file| file.write_all(contents))
            }
            Ok(_) => Err(self.occupied_error(&format!("its {name} differs"), None)),
            Err(error) => Err(cannot_write(&self.path, &error)),
        }
    }

    /// Fails if the folder has the file `name` but not the file `companion`, which the current
    /// command writes along with it. In that case something else wrote `name`, so it must not be
    /// replaced.
    pub fn refuse_lone(&self, name: &str, companion: &str) -> Result<()> {
        if self.has(name) && !self.has(companion) {
            return Err(self.occupied_error(&format!("it has a {name} and no {companion}"), None));
        }
        Ok(())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path.join(name).symlink_metadata().is_ok()
    }

    /// Fails if `name` is a symbolic link. A results folder may come from anyone, and could hold a
    /// link to the user's other files.
    pub(super) fn refuse_link(&self, name: &Path, help: &str) -> Result<()> {
        let path = self.path.join(name);
        if path.is_symlink() {
            bail!(
                help = help,
                "{} is a link, and results are not written through one",
                path.display()
            );
        }
        Ok(())
    }

    /// Fails if `subfolder`, or a folder between it and the results folder, is a symbolic link.
    fn refuse_linked_folders(&self, subfolder: &Path) -> Result<()> {
        let help = "remove the link, and a folder will be made in its place";
        let mut folders = subfolder.ancestors().filter(|folder| folder.file_name().is_some());
        folders.try_for_each(|folder| self.refuse_link(folder, help))
    }

    /// Writes the file `name` atomically: `write` fills a temporary file, which is then renamed
    /// over any existing file.
    pub fn replace(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.replace_with(&mut File::options(), name, write)
    }

    /// Does the same as `replace` for a file of secrets. On Unix, only the file's owner can read
    /// it, from the moment that it is created.
    pub(crate) fn replace_private(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        self.replace_with(&mut options, name, write)
    }

    fn replace_with(
        &self,
        options: &mut OpenOptions,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        options.write(true).create_new(true);
        let (path, partial) = (self.path.join(name), self.path.join(format!("{name}.partial")));
        self.refuse_linked_folders(Path::new(name).parent().unwrap_or(Path::new("")))?;
        let replace = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            // The temporary name could be a symbolic link to one of the user's files, so it is
            // removed first.
            drop(fs::remove_file(&partial));
            let mut file = BufWriter::with_capacity(1 << 16, options.open(&partial)?);
            write(&mut file)?;
            let file = file.into_inner()?;
            // Samples cannot be regenerated, so the new file must be on disk before it replaces the
            // old file.
            if [RUN_FILE, SAMPLES_FILE].contains(&name) && path.exists() {
                file.sync_data()?;
            }
            fs::rename(&partial, &path)
        };
        replace().map_err(|error| {
            drop(fs::remove_file(&partial));
            cannot_write(&self.path, &error)
        })
    }
}

impl Drop for ResultsFolder {
    fn drop(&mut self) {
        if self.made {
            // This fails, as it should, unless the folder is empty.
            drop(fs::remove_dir(&self.path));
        }
    }
}

/// Tries to lock `folder` for two seconds, and returns whether another process still holds the
/// lock. A run that has just been killed takes a moment to release its lock.
fn stays_locked(folder: &File) -> bool {
    (0..20).all(|_| {
        let locked = matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        if locked {
            thread::sleep(Duration::from_millis(100));
        }
        locked
    })
}

pub(super) fn cannot_write(directory: &Path, error: &io::Error) -> Report {
    miette!(
        help = "give --out a folder of your own, on a disk with room",
        "cannot write to {}: {error}",
        directory.display()
    )
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn private_file_is_private_before_anything_is_written_to_it() {
        let results = tempfile::tempdir().unwrap();
        let mode = |name: &str| results.path().join(name).metadata().unwrap().mode() & 0o777;
        let folder = ResultsFolder::claim(results.path()).unwrap();
        let written = folder.replace_private("a.keys", |file| {
            assert_eq!(mode("a.keys.partial"), 0o600);
            file.write_all(b"secret")
        });
        written.unwrap();
        assert_eq!(mode("a.keys"), 0o600);
    }

    #[test]
    fn subfolder_that_is_a_link_is_refused() {
        let [results, elsewhere] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(elsewhere.path(), results.path().join("linked")).unwrap();
        let folder = ResultsFolder::claim(results.path()).unwrap();
        for name in ["linked", "linked/below"] {
            let error = folder.claim_subfolder(name).err().unwrap();
            assert!(error.to_string().contains("linked is a link"), "{error}");
        }
        assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
        assert!(folder.claim_subfolder("plain").is_ok());
    }
}
