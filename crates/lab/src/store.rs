//! The raw files of a results folder. Samples are saved as they come.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use miette::{Report, Result, bail, miette};

use crate::record::{RunRecord, Sample};

/// The file that says how a run was made.
pub const RUN_FILE: &str = "run.json";
/// The file that has a line for each connection.
pub const SAMPLES_FILE: &str = "samples.jsonl";
/// The file that has a row for each cell.
pub const SUMMARY_FILE: &str = "summary.csv";
/// The page.
pub const REPORT_FILE: &str = "report.html";
const RESULT_FILES: [&str; 4] = [RUN_FILE, SAMPLES_FILE, SUMMARY_FILE, REPORT_FILE];

/// A folder that holds no results yet. If it was made for a run that wrote none, it goes again.
pub struct ResultsFolder {
    path: PathBuf,
    made: bool,
}

impl ResultsFolder {
    /// Call this before opening the lab: root that enters a user namespace can no longer make a
    /// folder inside another user's.
    pub fn claim(path: &Path) -> Result<Self> {
        if RESULT_FILES.iter().any(|name| path.join(name).symlink_metadata().is_ok()) {
            bail!(
                help = "choose another folder with --out",
                "{} holds the results of another run",
                path.display()
            );
        }
        let made = !path.exists();
        fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        Ok(Self { path: path.into(), made })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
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

/// Writes nothing until the first sample, so that a run that fails to start can be tried again.
pub(crate) struct Store<'a> {
    directory: &'a Path,
    run: &'a RunRecord,
    samples: Option<File>,
}

impl<'a> Store<'a> {
    pub(crate) fn new(folder: &'a ResultsFolder, run: &'a RunRecord) -> Self {
        Self { directory: folder.path(), run, samples: None }
    }

    pub(crate) fn append(&mut self, sample: &Sample) -> Result<()> {
        self.write(sample).map_err(|error| cannot_write(self.directory, &error))
    }

    fn write(&mut self, sample: &Sample) -> io::Result<()> {
        let samples = match &mut self.samples {
            Some(samples) => samples,
            None => {
                let run = serde_json::to_string_pretty(self.run)? + "\n";
                File::create_new(self.directory.join(RUN_FILE))?.write_all(run.as_bytes())?;
                self.samples.insert(File::create_new(self.directory.join(SAMPLES_FILE))?)
            }
        };
        // One write for each line, so that a killed run leaves whole lines.
        samples.write_all((serde_json::to_string(sample)? + "\n").as_bytes())
    }
}

fn cannot_write(directory: &Path, error: &io::Error) -> Report {
    miette!(
        help = "give --out a folder of your own, on a disk with room",
        "cannot write to {}: {error}",
        directory.display()
    )
}
