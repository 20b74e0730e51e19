//! The samples of one folder, or of the shards of one run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use miette::{Result, bail, miette};

use super::{ResultsFolder, SAMPLES_FILE, run_file, sample_file, timeline_file};
use crate::Summary;
use crate::grid::{Grid, Turn};
use crate::record::RunRecord;
use crate::tally::Tally;
use crate::timeline::Timeline;

/// Keeps three times and a place for each sample, and leaves the rest on disk.
pub struct Results {
    pub(crate) run: RunRecord,
    grid: Grid,
    /// Kept open, since a run may replace one before its lines are copied.
    files: Vec<File>,
    tallies: BTreeMap<usize, Tally>,
    /// By position in the run.
    taken: Vec<bool>,
    /// In the order in which they were read.
    places: Vec<Place>,
    pub(crate) timelines: Vec<Timeline>,
}

struct Place {
    position: usize,
    file: usize,
    bytes: Range<u64>,
}

impl Results {
    /// Refuses folders of different engines or scenarios, and any sample that is there twice.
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
        let (mut tallies, mut places) = (BTreeMap::<usize, Tally>::new(), Vec::<Place>::new());
        for (file, path) in paths.iter().enumerate() {
            sample_file::read(&files[file], path, &run.scenario, |line| {
                let position = grid.position(line.turn);
                if std::mem::replace(&mut taken[position], true) {
                    let first = places.iter().find(|place| place.position == position);
                    return Err(miette!(
                        help = "name each shard once; two whole runs, or repeated lines, cannot be pooled",
                        "{}:{}: this sample is in {} already",
                        path.display(),
                        line.number,
                        paths[first.map_or(file, |place| place.file)].display()
                    ));
                }
                let first_of_its_cell = || Tally::new(&run.scenario, line.turn.cell);
                tallies.entry(line.turn.cell).or_insert_with(first_of_its_cell).add(&line.sample);
                places.push(Place { position, file, bytes: line.bytes });
                Ok(())
            })?;
        }
        // Those of a part would not show the medians of the whole.
        let timelines = if others.is_empty() { timeline_file::read(first)? } else { Vec::new() };
        Ok(Self { run, grid, files, tallies, taken, places, timelines })
    }

    /// Writes them all to another folder. That may hold an earlier merge of the same parts, and
    /// no other results.
    pub fn merge_into(&mut self, folder: &ResultsFolder) -> Result<()> {
        if let Some(earlier) = folder.occupant()? {
            let same_run = earlier
                .extended_to(self.run.scenario.samples)
                .difference(&self.run.scenario, self.run.engine)
                .is_none()
                && self.run.scenario.extended_from.starts_with(&earlier.scenario.extended_from);
            let same_parts =
                earlier.setups().all(|setup| self.run.setups().any(|own| own == setup));
            let nothing_lost = || {
                let is_kept = |place: &Place| self.taken.get(place.position) == Some(&true);
                Self::read(folder.path(), &[]).map(|merge| merge.places.iter().all(is_kept))
            };
            if !(earlier.merged && same_run && same_parts && nothing_lost()?) {
                return Err(folder.taken("it is not a merge of these folders", None));
            }
        }
        self.run.merged = true;
        run_file::write(folder, &self.run)?;
        if !self.timelines.is_empty() {
            timeline_file::write(folder, &self.timelines)?;
        }
        self.write_in_order(folder)
    }

    /// By round and cell, so that the same samples always make the same file.
    pub(crate) fn write_in_order(&mut self, folder: &ResultsFolder) -> Result<()> {
        self.places.sort_unstable_by_key(|place| place.position);
        folder.replace(SAMPLES_FILE, |output| self.copy_lines(output))
    }

    fn copy_lines(&self, output: &mut dyn Write) -> io::Result<()> {
        self.files.iter().try_for_each(|mut file| file.rewind())?;
        let mut inputs: Vec<_> = self.files.iter().map(|file| (BufReader::new(file), 0)).collect();
        let mut line = Vec::new();
        for Place { file, bytes, .. } in &self.places {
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

    pub(crate) fn has(&self, turn: Turn) -> bool {
        turn.round < self.grid.samples && self.taken[self.grid.position(turn)]
    }

    /// Each cell's median sample with its TTLB, unless that one failed.
    pub(crate) fn medians(&self) -> Vec<(Turn, f64)> {
        let median = |(&cell, tally): (&usize, &Tally)| {
            tally.median().map(|(round, ttlb_ms)| (Turn { cell, round }, ttlb_ms))
        };
        self.tallies.iter().filter_map(median).collect()
    }

    /// Where the last sample of a single folder ends.
    pub(super) fn end(&self) -> u64 {
        self.places.last().map_or(0, |place| place.bytes.end)
    }

    /// The statistics of each cell.
    pub fn summarize(self) -> Summary {
        Summary::new(self.run, self.tallies, self.timelines)
    }
}
