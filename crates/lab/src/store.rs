//! The raw files of a results folder. Samples are saved as they come.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use miette::{Report, Result, bail, miette};

use crate::record::{RunRecord, Sample};

const RUN_FILE: &str = "run.json";
/// The file that has a line for each connection.
pub const SAMPLES_FILE: &str = "samples.jsonl";
const RESULT_FILES: [&str; 4] = [RUN_FILE, SAMPLES_FILE, "summary.csv", "report.html"];

/// Whether a run there would write over something.
pub fn holds_results(directory: &Path) -> bool {
    RESULT_FILES.iter().any(|name| directory.join(name).symlink_metadata().is_ok())
}

pub(crate) struct Store {
    directory: PathBuf,
    samples: File,
}

impl Store {
    /// Fails early for a folder that `create` could not use.
    pub(crate) fn prepare(directory: &Path) -> Result<()> {
        if holds_results(directory) {
            bail!(
                help = "choose another folder with --out",
                "{} holds the results of another run",
                directory.display()
            );
        }
        fs::create_dir_all(directory).map_err(|error| cannot_write(directory, &error))
    }

    pub(crate) fn create(directory: &Path, run: &RunRecord) -> Result<Self> {
        let create = || {
            let text = serde_json::to_string_pretty(run)? + "\n";
            File::create_new(directory.join(RUN_FILE))?.write_all(text.as_bytes())?;
            File::create_new(directory.join(SAMPLES_FILE))
        };
        let samples = create().map_err(|error| cannot_write(directory, &error))?;
        Ok(Self { directory: directory.into(), samples })
    }

    /// One write for each line, so that a killed run leaves whole lines.
    pub(crate) fn append(&mut self, sample: &Sample) -> Result<()> {
        let mut append =
            || self.samples.write_all((serde_json::to_string(sample)? + "\n").as_bytes());
        append().map_err(|error| cannot_write(&self.directory, &error))
    }
}

fn cannot_write(directory: &Path, error: &io::Error) -> Report {
    miette!(
        help = "give --out a folder that you can write to",
        "cannot write to {}: {error}",
        directory.display()
    )
}
