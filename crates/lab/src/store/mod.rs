//! Reads and writes the raw files of a results folder. The files are written as samples arrive, and
//! are read to resume a run, to merge the parts of a split run or to make a report.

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

/// The name of the file that records a run's scenario, machine and calibration.
pub const RUN_FILE: &str = "run.json";
/// The name of the file that has one line of JSON for each sample.
pub const SAMPLES_FILE: &str = "samples.jsonl";
/// The name of the CSV file that has one row of statistics for each combination of network, HTTP
/// workload and TLS configuration.
pub const SUMMARY_FILE: &str = "summary.csv";
/// The name of the HTML report in a results folder.
pub const REPORT_FILE: &str = "report.html";
/// The name of the subfolder that holds the report's charts as SVG files.
pub const CHARTS_FOLDER: &str = "charts";

/// The name of the file that lists the packets of the median sample of each combination of network,
/// HTTP workload and TLS configuration.
pub(crate) const TIMELINES_FILE: &str = "timelines.json";
/// The name of the subfolder that holds pcap files and TLS key logs.
pub const CAPTURES_FOLDER: &str = "captures";

/// The UTF-8 byte order mark, which a text editor may have added at the start of a result file.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads up to `limit` bytes of a file, and removes any leading byte order mark.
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
