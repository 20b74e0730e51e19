//! Writes the charts to a results folder, and removes stale charts that an earlier report left
//! there.

use std::collections::HashSet;
use std::fs::{self, DirEntry, File};
use std::io::Read;

use keyshare_endpoint::Protocol;
use keyshare_lab::{CHARTS_FOLDER, ResultsFolder};
use miette::Result;

use super::Charts;
use super::curve::Measure;
use super::dimensions::{CHAIN_SIZE, OF_PATHS_AND_TRANSFERS};
use super::draw::SVG_PREFIX;
use crate::selection::Percentile;

/// The subfolder of the charts folder that holds the versions for printing in a paper.
pub(crate) const PAPER_FOLDER: &str = "paper";

pub(crate) fn save(charts: &Charts, results: &ResultsFolder) -> Result<()> {
    let for_screens = charts.all.iter().map(|chart| (&chart.name, &chart.svg));
    let for_paper = charts.all.iter().filter_map(|one| Some((&one.name, one.paper.as_ref()?)));
    let mut is_behind_link = false;
    for (folder, versions) in [
        (CHARTS_FOLDER.into(), Vec::from_iter(for_screens)),
        (format!("{CHARTS_FOLDER}/{PAPER_FOLDER}"), Vec::from_iter(for_paper)),
    ] {
        let mut current = HashSet::new();
        for (name, svg) in versions {
            results
                .replace(&format!("{folder}/{name}.svg"), |file| file.write_all(svg.as_bytes()))?;
            current.insert(name.as_str());
        }
        // Nothing is removed behind a symbolic link, because a results folder may come from anyone
        // and could link to the charts of another run.
        let path = results.path().join(folder);
        is_behind_link |= path.is_symlink();
        if let (false, Ok(entries)) = (is_behind_link, path.read_dir()) {
            remove_stale(entries.flatten(), &current);
        }
    }
    Ok(())
}

/// Removes the charts that are not in `current`. A file is removed only if both its name and its
/// first bytes are those of a generated chart, so a copy that the user renamed is kept.
fn remove_stale(entries: impl Iterator<Item = DirEntry>, current: &HashSet<&str>) {
    let patterns = name_patterns();
    for entry in entries {
        let file_name = entry.file_name();
        let name = file_name.to_str().and_then(|name| name.strip_suffix(".svg"));
        let is_stale =
            name.is_some_and(|name| !current.contains(name) && patterns.contains(&pattern(name)));
        if is_stale && begins_like_a_chart(&entry) {
            // The new report is complete even if an old chart cannot be removed, so errors are
            // ignored.
            drop(fs::remove_file(entry.path()));
        }
    }
}

fn begins_like_a_chart(entry: &DirEntry) -> bool {
    let mut beginning = [0; SVG_PREFIX.len()];
    entry.file_type().is_ok_and(|kind| kind.is_file())
        && File::open(entry.path()).and_then(|mut file| file.read_exact(&mut beginning)).is_ok()
        && beginning == SVG_PREFIX.as_bytes()
}

/// Replaces each number in a name with `#`.
fn pattern(name: &str) -> String {
    let mut characters =
        Vec::from_iter(name.chars().map(|one| if one.is_ascii_digit() { '#' } else { one }));
    characters.dedup_by(|one, previous| *one == '#' && *previous == '#');
    characters.into_iter().collect()
}

/// Returns every file name that a chart can have, with `#` in place of each number.
fn name_patterns() -> HashSet<String> {
    let mut patterns = HashSet::from(
        ["path-#-increase-p#", "path-#-round-trips", "path-#-last-byte"].map(String::from),
    );
    for of_one_protocol in [
        "path-#-handshake",
        "path-#-distribution",
        "path-#-tail",
        "handshake-pooled",
        "distribution-variant-#",
        "across-paths",
    ] {
        patterns.insert(of_one_protocol.into());
        patterns
            .extend(Protocol::ALL.map(|one| pattern(&format!("{of_one_protocol}-{}", one.name()))));
    }
    for dimension in OF_PATHS_AND_TRANSFERS.iter().chain([&CHAIN_SIZE]) {
        patterns.extend(Measure::ALL.map(|one| {
            pattern(&format!("along-{}-1-{}", dimension.file, one.file(Percentile::MEDIAN)))
        }));
    }
    patterns
}
