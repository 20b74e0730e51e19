//! Turns the summary of a run into a table, a CSV file, charts and a page.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod cost;
pub mod fleet;

mod chart;
mod conclusion;
mod families;
mod figures;
mod method;
mod names;
mod page;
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

/// No one reads a longer table. The CSV has every row.
const MAX_ROWS: usize = 2000;

/// Writes `summary.csv`, `report.html` and the charts, and removes an earlier report's other charts.
pub fn save(summary: &Summary, folder: &ResultsFolder) -> Result<()> {
    folder.replace(SUMMARY_FILE, |file| Ok(spreadsheet::write(summary, file)?))?;
    let names = Names::of(summary);
    let charts = chart::Charts::of(summary, &names).into_diagnostic()?;
    chart::save(&charts, folder)?;
    let page = page::render(summary, &names, &charts);
    folder.replace(REPORT_FILE, |file| file.write_all(page.as_bytes()))
}

/// The comparisons that a table has room for, and a remark if that is not all.
fn tabled(summary: &Summary) -> (&[Comparison], Option<String>) {
    let (all, variants) = (&summary.comparisons, summary.run.scenario.tls.len());
    let room = (MAX_ROWS / variants).max(1);
    let remark = (all.len() * variants > MAX_ROWS)
        .then(|| format!("The table stops here; {SUMMARY_FILE} has every row."));
    (&all[..room.min(all.len())], remark)
}
