//! Turns the summary of a run into a table, a CSV file, charts and a page.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

pub mod cost;

mod chart;
mod conclusion;
mod method;
mod page;
mod spreadsheet;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod warnings;
mod words;

use keyshare_lab::{CHARTS_FOLDER, Comparison, REPORT_FILE, ResultsFolder, SUMMARY_FILE, Summary};
use miette::{IntoDiagnostic, Result};

pub use terminal::table;

/// No one reads a longer table. The CSV has every row.
const MAX_ROWS: usize = 2000;

/// Writes `summary.csv`, `report.html` and its charts.
pub fn save(summary: &Summary, folder: &ResultsFolder) -> Result<()> {
    folder.replace(SUMMARY_FILE, |file| Ok(spreadsheet::write(summary, file)?))?;
    let charts = chart::Charts::of(summary).into_diagnostic()?;
    for chart in charts.all() {
        folder.replace(&format!("{CHARTS_FOLDER}/{}.svg", chart.name), |file| {
            file.write_all(chart.svg.as_bytes())
        })?;
    }
    folder.replace(REPORT_FILE, |file| file.write_all(page::render(summary, &charts).as_bytes()))
}

/// The comparisons that a table has room for, and a remark if that is not all.
fn tabled(summary: &Summary) -> (&[Comparison], Option<String>) {
    let room = (MAX_ROWS / summary.run.scenario.tls.len()).max(1);
    match summary.comparisons.get(..room).filter(|first| first.len() < summary.comparisons.len()) {
        Some(first) => {
            (first, Some(format!("The table stops here; {SUMMARY_FILE} has every row.")))
        }
        None => (&summary.comparisons, None),
    }
}
