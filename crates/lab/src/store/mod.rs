//! The raw files of a results folder: written as samples come, and read to resume, merge or report.

mod folder;
mod line_parser;
mod results;
mod run_file;
mod sample_file;
pub(crate) mod timeline_file;
mod writer;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use folder::ResultsFolder;
pub use results::Results;
pub(crate) use writer::Writer;

/// The file that says how a run was made.
pub const RUN_FILE: &str = "run.json";
/// The file that has a line for each connection.
pub const SAMPLES_FILE: &str = "samples.jsonl";
/// The file that has a row for each cell.
pub const SUMMARY_FILE: &str = "summary.csv";
/// The page.
pub const REPORT_FILE: &str = "report.html";
/// The folder that has the page's charts as files.
pub const CHARTS_FOLDER: &str = "charts";

/// The file that has the packets of each cell's median sample.
pub(crate) const TIMELINES_FILE: &str = "timelines.json";
/// The folder for pcap files and key logs.
pub const CAPTURES_FOLDER: &str = "captures";

/// An editor may have put this in front of a file.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Up to `limit` bytes of a file, without that mark.
fn read_capped(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, error: &io::Error) -> miette::Report {
    miette::miette!(
        help = "name a folder that `keyshare lab run` wrote",
        "cannot read {}: {error}",
        path.display()
    )
}
