//! Turns the summary of a run into a table, a CSV file and a page.
//!
//! This crate is a part of the `keyshare` command and has no stable interface of its own.

#![forbid(unsafe_code)]

mod conclusion;
mod page;
mod spreadsheet;
mod terminal;
#[cfg(test)]
mod tests;
mod warnings;
mod words;

use std::fs;
use std::path::Path;

use keyshare_lab::{REPORT_FILE, SUMMARY_FILE, Summary};
use miette::{Context, IntoDiagnostic, Result};

pub use terminal::table;
pub use words::thousands;

/// Writes `summary.csv` and `report.html`.
pub fn save(summary: &Summary, directory: &Path) -> Result<()> {
    let csv = spreadsheet::render(summary).into_diagnostic()?;
    for (name, bytes) in [(SUMMARY_FILE, csv), (REPORT_FILE, page::render(summary).into_bytes())] {
        let path = directory.join(name);
        fs::write(&path, bytes)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
