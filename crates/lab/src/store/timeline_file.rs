//! Reads and writes `timelines.json`, the optional file that lists the captured packets of a run's
//! median samples, with their times and contents.

use std::path::Path;
use std::{fs, io};

use miette::{Result, miette};

use super::folder::cannot_write;
use super::{ResultsFolder, TIMELINES_FILE, cannot_read, read_capped};
use crate::timeline::{MAX_PACKETS, Timeline};

/// The most bytes of `timelines.json` that are read. The largest page loads produce a file of about
/// a third of this size.
const LIMIT_BYTES: u64 = 64 << 20;

pub(crate) fn write(folder: &ResultsFolder, timelines: &[Timeline]) -> Result<()> {
    folder.replace(TIMELINES_FILE, |file| Ok(serde_json::to_writer(file, timelines)?))
}

/// Removes the file, if there is one. A run that finds no such file replays its median samples.
pub(crate) fn remove(folder: &ResultsFolder) -> Result<()> {
    match fs::remove_file(folder.path().join(TIMELINES_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(|error| cannot_write(folder.path(), &error)),
    }
}

pub(super) fn read(folder: &Path) -> Result<Vec<Timeline>> {
    let path = folder.join(TIMELINES_FILE);
    let bytes = match read_capped(&path, LIMIT_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.map_err(|error| cannot_read(&path, &error))?,
    };
    let damaged = |why: &dyn std::fmt::Display| {
        miette!(
            help = "restore it, or remove it to get a report with no time lines",
            "{} is damaged: {why}",
            path.display()
        )
    };
    let timelines: Vec<Timeline> =
        serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    match timelines.iter().any(|timeline| timeline.packets.len() > MAX_PACKETS) {
        true => Err(damaged(&format!("a time line has over {MAX_PACKETS} packets"))),
        false => Ok(timelines),
    }
}
