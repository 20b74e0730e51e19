//! Reads and writes `run.json`.

use std::collections::HashSet;
use std::path::Path;

use miette::{Result, bail, miette};
use serde::Deserialize;

use super::{RUN_FILE, ResultsFolder, cannot_read, read_capped};
use crate::MAX_SAMPLES;
use crate::record::{FORMAT, RunRecord};

/// The most bytes of `run.json` that are read. This is enough for a run of a thousand emulated
/// networks that was split among a thousand machines.
const LIMIT_BYTES: u64 = 256 << 20;

/// The most times that a run may be extended with more samples. Each extension slows down the
/// lookup of a sample's position a little.
pub(super) const MAX_EXTENSIONS: usize = 1000;

pub(super) fn write(folder: &ResultsFolder, run: &RunRecord) -> Result<()> {
    folder.replace(RUN_FILE, |file| writeln!(file, "{}", serde_json::to_string_pretty(run)?))
}

pub(super) fn read(folder: &Path) -> Result<RunRecord> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }

    let path = folder.join(RUN_FILE);
    let bytes = &read_capped(&path, LIMIT_BYTES).map_err(|error| cannot_read(&path, &error))?;
    let damaged = |why: &dyn std::fmt::Display| {
        miette!(
            help = "restore the file as `keyshare lab run` wrote it, in UTF-8",
            "{} is damaged: {why}",
            path.display()
        )
    };

    let Version { format } = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
    if format > FORMAT {
        bail!(
            help = "use a newer release of Keyshare",
            "{} is in format {format}, and this release reads up to {FORMAT}",
            path.display()
        );
    }
    let run: RunRecord = serde_json::from_slice(bytes).map_err(|error| damaged(&error))?;
    flaw(&run).map_or(Ok(run), |why| Err(damaged(&why)))
}

fn flaw(run: &RunRecord) -> Option<&'static str> {
    let scenario = &run.scenario;
    let possible = scenario.networks.iter().filter(|path| path.conditions().is_some());
    // A path has floating-point fields and cannot be hashed, so its debug text is hashed instead.
    let paths: HashSet<_> = possible.map(|path| format!("{path:?}")).collect();
    let transfers: HashSet<_> = scenario.transfers.iter().collect();
    let names: HashSet<_> = scenario.tls.iter().map(|variant| &variant.name).collect();
    if !(1..=MAX_SAMPLES as usize).contains(&scenario.grid().total_samples()) {
        Some("its scenario has no samples, or too many")
    } else if scenario.extended_from.len() > MAX_EXTENSIONS
        || scenario.grid().stages().any(|stage| stage.is_empty())
    {
        Some("its numbers of samples do not rise with each extension")
    } else if paths.len() != scenario.networks.len()
        || transfers.len() != scenario.transfers.len()
        || names.len() != scenario.tls.len()
    {
        Some("its scenario has an impossible or repeated entry")
    } else if run.setups().any(|setup| setup.calibration.len() != scenario.networks.len()) {
        Some("it has not one calibration for each network")
    } else {
        None
    }
}
