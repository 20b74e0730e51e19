//! A folder that one process at a time may write results to.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use miette::{Report, Result, bail, miette};

use super::{REPORT_FILE, RUN_FILE, SAMPLES_FILE, SUMMARY_FILE, TIMELINES_FILE, run_file};
use crate::record::RunRecord;

/// If it was made for a run that wrote nothing, it goes again.
pub struct ResultsFolder {
    path: PathBuf,
    made: bool,
    _lock: Option<File>,
}

impl ResultsFolder {
    /// Call this before opening the lab: root that enters a user namespace can no longer make a
    /// folder inside another user's.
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

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The run whose results it holds, if any.
    pub(super) fn occupant(&self) -> Result<Option<RunRecord>> {
        if self.has(RUN_FILE) {
            return run_file::read(&self.path)
                .map(Some)
                .map_err(|error| self.taken(&error.to_string(), None));
        }
        for name in [SAMPLES_FILE, SUMMARY_FILE, REPORT_FILE, TIMELINES_FILE] {
            self.refuse_lone(name, RUN_FILE)?;
        }
        Ok(None)
    }

    /// `to_resume` says what the command would have to be to go on with that run.
    pub(super) fn taken(&self, evidence: &str, to_resume: Option<String>) -> Report {
        let resume =
            to_resume.map(|change| format!(", or resume that run {change}")).unwrap_or_default();
        miette!(
            help = format!("choose another folder with --out{resume}"),
            "{} holds the results of another run: {evidence}",
            self.path.display()
        )
    }

    /// Writes a file that the user may go on to change, and so never replaces one that differs.
    pub fn keep_or_write(&self, name: &str, contents: &[u8]) -> Result<()> {
        match fs::read(self.path.join(name)) {
            Ok(found) if found == contents => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.replace(name, |file| file.write_all(contents))
            }
            Ok(_) => Err(self.taken(&format!("its {name} differs"), None)),
            Err(error) => Err(cannot_write(&self.path, &error)),
        }
    }

    /// A file `name` is not ours to replace unless it has its `companion`.
    pub fn refuse_lone(&self, name: &str, companion: &str) -> Result<()> {
        if self.has(name) && !self.has(companion) {
            return Err(self.taken(&format!("it has a {name} and no {companion}"), None));
        }
        Ok(())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path.join(name).symlink_metadata().is_ok()
    }

    /// Replaces a file whole or not at all.
    pub fn replace(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let (path, partial) = (self.path.join(name), self.path.join(format!("{name}.partial")));
        // A folder may come from anyone, with a link that leads to other files of the user's.
        let mut folders =
            Path::new(name).ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        if let Some(link) = folders.find(|folder| self.path.join(folder).is_symlink()) {
            bail!(
                help = "remove the link, and a folder will be made in its place",
                "{} is a link, and results are not written through one",
                self.path.join(link).display()
            );
        }
        let replace = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
            // A folder may come from anyone, with a link of this name to a file of the user's.
            drop(fs::remove_file(&partial));
            let mut file = BufWriter::with_capacity(1 << 16, File::create_new(&partial)?);
            write(&mut file)?;
            let file = file.into_inner()?;
            // Samples cannot be made again, so the old ones must not go before the new are safe.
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

/// A run that has just been killed takes a moment to let go.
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
