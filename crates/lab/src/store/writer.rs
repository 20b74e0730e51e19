//! Appends samples to `samples.jsonl` as they arrive, after any samples that were saved before the
//! run was resumed.

use std::fs::File;
use std::io::{self, Write};

use miette::Result;

use super::folder::cannot_write;
use super::{Results, ResultsFolder, SAMPLES_FILE, run_file, timeline_file};
use crate::grid::SampleId;
use crate::record::{Measurement, RunRecord, Sample, ScenarioRecord};
use crate::{Engine, Shard};

/// Writes a run's record and samples to its results folder. Nothing is written until the first
/// sample, so that a run that fails to start can be changed and retried in the same folder.
pub(crate) struct Writer<'a> {
    folder: &'a ResultsFolder,
    run: RunRecord,
    /// The length in bytes of the samples that `samples.jsonl` already holds. Anything after them
    /// is truncated.
    keep_bytes: u64,
    samples: Option<File>,
}

impl<'a> Writer<'a> {
    /// Returns the results that the folder already holds for this run, or `None` if the folder has
    /// no results. The saved run may have asked for fewer samples than this one does. Results of
    /// any other run are an error.
    pub(crate) fn earlier(
        folder: &ResultsFolder,
        scenario: &ScenarioRecord,
        engine: Engine,
        shard: Option<Shard>,
    ) -> Result<Option<Results>> {
        let Some(run) = folder.existing_run()? else { return Ok(None) };
        let extended = run.extended_to(scenario.samples);
        let evidence = if run.merged {
            return Err(folder.occupied_error("it is a merge of other folders", None));
        } else if let Some(what) = extended.difference(scenario, engine) {
            format!("its {what} differs")
        } else if extended.scenario.extended_from.len() > run_file::MAX_EXTENSIONS {
            format!("it has been extended {} times, which is the limit", run_file::MAX_EXTENSIONS)
        } else if run.shard() != shard {
            run.shard().map_or("it had no --shard".into(), |shard| format!("it is shard {shard}"))
        } else {
            return Results::read(folder.path(), &[]).map(Some);
        };
        let shard = run.shard().map(|shard| format!(" --shard {shard}")).unwrap_or_default();
        let options = format!("--engine {} --samples {}{shard}", run.engine, run.scenario.samples);
        Err(folder.occupied_error(&evidence, Some(format!("with its scenario and `{options}`"))))
    }

    pub(crate) fn new(
        folder: &'a ResultsFolder,
        run: RunRecord,
        earlier: Option<&Results>,
    ) -> Self {
        let Some(earlier) = earlier else {
            return Self { folder, run, keep_bytes: 0, samples: None };
        };
        let mut resumed = earlier.run.extended_to(run.scenario.samples);
        if !resumed.setups().any(|setup| *setup == run.setup) {
            resumed.other_setups.push(run.setup);
        }
        Self { folder, run: resumed, keep_bytes: earlier.end(), samples: None }
    }

    pub(crate) fn append(&mut self, sample_id: SampleId, measurement: &Measurement) -> Result<()> {
        let (scenario, path) = (&self.run.scenario, self.folder.path());
        let cell = scenario.grid().cell(sample_id.cell);
        let line = serde_json::to_string(&Sample {
            tls: &scenario.tls[cell.variant].name,
            features: &scenario.tls[cell.variant].features,
            network: &scenario.networks[cell.network],
            transfer: &scenario.transfers[cell.transfer],
            round: sample_id.round,
            measurement,
        });
        let file = self.samples()?;
        // Each line is written in one call, so that a killed run leaves whole lines.
        let written =
            line.map_err(io::Error::from).and_then(|line| file.write_all((line + "\n").as_bytes()));
        written.map_err(|error| cannot_write(path, &error))
    }

    /// Syncs the samples to disk. This creates `run.json` and `samples.jsonl` even if no sample was
    /// taken.
    pub(crate) fn finish(mut self) -> Result<()> {
        let path = self.folder.path();
        self.samples()?.sync_data().map_err(|error| cannot_write(path, &error))
    }

    fn samples(&mut self) -> Result<&mut File> {
        let file = match self.samples.take() {
            Some(file) => file,
            None => {
                let help = "put the file that it points to in its place, or remove the link";
                self.folder.refuse_link(SAMPLES_FILE.as_ref(), help)?;
                // New samples move the medians, so the old time lines must go even if this run is
                // stopped early.
                timeline_file::remove(self.folder)?;
                run_file::write(self.folder, &self.run)?;
                self.open().map_err(|error| cannot_write(self.folder.path(), &error))?
            }
        };
        Ok(self.samples.insert(file))
    }

    /// Opens `samples.jsonl` for appending, and truncates any line that a crash left unfinished.
    fn open(&self) -> io::Result<File> {
        let path = self.folder.path().join(SAMPLES_FILE);
        let mut file = File::options().create(true).append(true).open(path)?;
        file.set_len(self.keep_bytes)?;
        if self.keep_bytes > 0 {
            file.write_all(b"\n")?;
        }
        Ok(file)
    }
}
