//! Loads the samples of one results folder, or of the several folders of a run that was split with
//! `--shard`, and merges such folders.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use miette::{Result, bail, miette};

use super::{ResultsFolder, SAMPLES_FILE, run_file, sample_file, timeline_file};
use crate::Summary;
use crate::accumulator::CellAccumulator;
use crate::grid::{Grid, SampleId};
use crate::record::RunRecord;
use crate::timeline::Timeline;

/// The samples of a run, loaded from one or more folders. Only each sample's timings and its
/// location in a file are kept in memory.
pub struct Results {
    pub(crate) run: RunRecord,
    grid: Grid,
    /// The open sample files. They stay open because a file may be replaced on disk before its
    /// lines are copied.
    files: Vec<File>,
    accumulators: BTreeMap<usize, CellAccumulator>,
    /// Whether each sample of the run is present, indexed by `Grid::position`.
    taken: Vec<bool>,
    /// The location of each sample's line, initially in the order in which the lines were read.
    locations: Vec<LineLocation>,
    pub(crate) timelines: Vec<Timeline>,
}

struct LineLocation {
    position: usize,
    file: usize,
    bytes: Range<u64>,
}

impl Results {
    /// Reads the results in `first`, and pools them with other parts of the same run in `others`.
    /// Fails if the folders differ in their scenario or in how the network was emulated, or if any
    /// sample appears twice.
    pub fn read(first: &Path, others: &[PathBuf]) -> Result<Self> {
        let mut run = run_file::read(first)?;
        for folder in others {
            let part = run_file::read(folder)?;
            if let Some(what) = run.difference(&part.scenario, part.engine) {
                bail!(
                    help = "report on each by itself; only the shards of one run can be pooled",
                    "{} and {} differ in their {what}",
                    first.display(),
                    folder.display()
                );
            }
            if run.scenario.extended_from != part.scenario.extended_from {
                bail!(
                    help = "run one of them again, with the same series of --samples as the other",
                    "{} and {} were extended in different steps, so they split the samples differently",
                    first.display(),
                    folder.display()
                );
            }
            run.merged = true;
            run.other_setups.extend(part.setups().cloned());
        }

        let folders = std::iter::once(first).chain(others.iter().map(PathBuf::as_path));
        // A cluster may have more shards than the usual limit of open files.
        drop(rlimit::increase_nofile_limit(1 << 16));
        let (mut paths, mut files) = (Vec::new(), Vec::new());
        for path in folders.map(|folder| folder.join(SAMPLES_FILE)) {
            if let Some(file) = sample_file::open(&path)? {
                paths.push(path);
                files.push(file);
            }
        }
        let grid = run.scenario.grid();
        let mut taken = vec![false; grid.total_samples()];
        let (mut accumulators, mut locations) =
            (BTreeMap::<usize, CellAccumulator>::new(), Vec::<LineLocation>::new());
        for (file, path) in paths.iter().enumerate() {
            sample_file::read(&files[file], path, &run.scenario, |line| {
                let position = grid.position(line.sample_id);
                if std::mem::replace(&mut taken[position], true) {
                    let first = locations.iter().find(|location| location.position == position);
                    return Err(miette!(
                        help = "name each shard once; two whole runs, or repeated lines, cannot be pooled",
                        "{}:{}: this sample is in {} already",
                        path.display(),
                        line.number,
                        paths[first.map_or(file, |location| location.file)].display()
                    ));
                }
                let first_of_its_cell = || CellAccumulator::new(&run.scenario, line.sample_id.cell);
                accumulators
                    .entry(line.sample_id.cell)
                    .or_insert_with(first_of_its_cell)
                    .add(&line.sample);
                locations.push(LineLocation { position, file, bytes: line.bytes });
                Ok(())
            })?;
        }
        // The time lines of one part would not show the medians of the merged run.
        let timelines = if others.is_empty() { timeline_file::read(first)? } else { Vec::new() };
        Ok(Self { run, grid, files, accumulators, taken, locations, timelines })
    }

    /// Writes all the samples to `folder` as one merged run. The folder must hold either no results
    /// or an earlier merge of the same parts of the run.
    pub fn merge_into(&mut self, folder: &ResultsFolder) -> Result<()> {
        if let Some(earlier) = folder.existing_run()? {
            let same_run = earlier
                .extended_to(self.run.scenario.samples)
                .difference(&self.run.scenario, self.run.engine)
                .is_none()
                && self.run.scenario.extended_from.starts_with(&earlier.scenario.extended_from);
            let same_parts =
                earlier.setups().all(|setup| self.run.setups().any(|own| own == setup));
            let nothing_lost = || {
                let is_kept =
                    |location: &LineLocation| self.taken.get(location.position) == Some(&true);
                Self::read(folder.path(), &[]).map(|merge| merge.locations.iter().all(is_kept))
            };
            if !(earlier.merged && same_run && same_parts && nothing_lost()?) {
                return Err(folder.occupied_error("it is not a merge of these folders", None));
            }
        }
        self.run.merged = true;
        run_file::write(folder, &self.run)?;
        if !self.timelines.is_empty() {
            timeline_file::write(folder, &self.timelines)?;
        }
        self.write_in_order(folder)
    }

    /// Writes `samples.jsonl` in a fixed order, so that the same samples always produce the same
    /// file. It sorts by round (one pass over a network's combinations of HTTP workload and TLS
    /// configuration), and then by combination.
    pub(crate) fn write_in_order(&mut self, folder: &ResultsFolder) -> Result<()> {
        self.locations.sort_unstable_by_key(|location| location.position);
        folder.replace(SAMPLES_FILE, |output| self.copy_lines(output))
    }

    fn copy_lines(&self, output: &mut dyn Write) -> io::Result<()> {
        self.files.iter().try_for_each(|mut file| file.rewind())?;
        let mut inputs: Vec<_> = self.files.iter().map(|file| (BufReader::new(file), 0)).collect();
        let mut line = Vec::new();
        for LineLocation { file, bytes, .. } in &self.locations {
            let (input, offset) = &mut inputs[*file];
            input.seek_relative(bytes.start as i64 - *offset as i64)?;
            line.resize((bytes.end - bytes.start) as usize, 0);
            input.read_exact(&mut line)?;
            *offset = bytes.end;
            line.push(b'\n');
            output.write_all(&line)?;
        }
        Ok(())
    }

    pub(crate) fn has(&self, sample_id: SampleId) -> bool {
        sample_id.round < self.grid.samples && self.taken[self.grid.position(sample_id)]
    }

    /// Returns the ID and the time to last byte of the median sample of each combination of
    /// network, HTTP workload and TLS configuration. A combination whose median sample failed is
    /// left out.
    pub(crate) fn medians(&self) -> Vec<(SampleId, f64)> {
        let median = |(&cell, accumulator): (&usize, &CellAccumulator)| {
            accumulator.median().map(|(round, ttlb_ms)| (SampleId { cell, round }, ttlb_ms))
        };
        self.accumulators.iter().filter_map(median).collect()
    }

    /// Returns the byte offset in `samples.jsonl` at which the last sample ends. This is meaningful
    /// only for results read from a single folder.
    pub(super) fn end(&self) -> u64 {
        self.locations.last().map_or(0, |location| location.bytes.end)
    }

    /// Computes the statistics of each combination of network, HTTP workload and TLS configuration.
    pub fn summarize(self) -> Summary {
        Summary::new(self.run, self.accumulators, self.timelines)
    }
}
