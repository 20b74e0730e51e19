//! Presents results as terminal text, CSV files, charts and HTML pages. The crate's root reports on
//! a lab run, [`cost`] on what post-quantum TLS would cost a service, and [`fleet`] on a list of
//! probed endpoints.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod cost;
pub mod fleet;

mod chart;
mod conclusion;
mod document;
mod families;
mod formulas;
mod layout;
mod method;
mod names;
mod page;
mod selection;
mod spreadsheet;
mod terminal;
#[cfg(test)]
mod tests;
mod ticks;
mod timeline;
mod warnings;
mod words;

use keyshare_lab::{Comparison, REPORT_FILE, ResultsFolder, SUMMARY_FILE, Summary};
use miette::{IntoDiagnostic, Result};

use names::Names;
pub use terminal::table;

/// The most rows that a table in the terminal or on the page shows. The CSV file has every row.
const MAX_ROWS: usize = 2000;

/// Writes a lab run's `summary.csv`, `report.html` and charts into `folder`, and removes any stale
/// charts that an earlier report left there.
pub fn save(summary: &Summary, folder: &ResultsFolder) -> Result<()> {
    folder.replace(SUMMARY_FILE, |file| Ok(spreadsheet::write(summary, file)?))?;
    let names = Names::of(summary);
    let charts = chart::Charts::of(summary, &names).into_diagnostic()?;
    chart::save(&charts, folder)?;
    let page = page::render(summary, &names, &charts);
    folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))
}

/// Returns as many of the run's first results as fit in a table of `MAX_ROWS` rows, and a remark
/// for the reader if any were left out. Each `Comparison` covers one network and workload, and
/// takes one row for each TLS configuration.
fn comparisons_in_table(summary: &Summary) -> (&[Comparison], Option<String>) {
    let (all, variants) = (&summary.comparisons, summary.run.scenario.tls.len());
    let room = (MAX_ROWS / variants).max(1);
    let remark = (all.len() * variants > MAX_ROWS)
        .then(|| format!("The table stops here; {SUMMARY_FILE} has every row."));
    (&all[..room.min(all.len())], remark)
}
