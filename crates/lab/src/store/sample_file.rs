//! Reads `samples.jsonl`, a line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use miette::{Result, miette};
use serde::de::IgnoredAny;

use super::line_parser::LineParser;
use super::{BYTE_ORDER_MARK, REPORT_FILE, SUMMARY_FILE, cannot_read};
use crate::grid::SampleId;
use crate::record::{SampleMetrics, ScenarioRecord};

/// The longest line of `samples.jsonl` that is accepted, which is about a hundred times the length
/// of a real line.
const LINE_LIMIT_BYTES: u64 = 1 << 16;

pub(super) struct Line {
    /// The line number in the file, counted from 1.
    pub(super) number: usize,
    /// The byte range of the line in the file, without surrounding whitespace.
    pub(super) bytes: Range<u64>,
    pub(super) sample_id: SampleId,
    pub(super) sample: SampleMetrics,
}

/// Opens a `samples.jsonl`. Returns `None` if the file was never created, which happens if a run is
/// killed just after writing `run.json`.
pub(super) fn open(path: &Path) -> Result<Option<File>> {
    let once_had_samples =
        [SUMMARY_FILE, REPORT_FILE].iter().any(|name| path.with_file_name(name).exists());
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !once_had_samples => Ok(None),
        other => other.map(Some).map_err(|error| {
            miette!(
                help = "put the file back, unpacked and readable",
                "cannot read {}: {error}",
                path.display()
            )
        }),
    }
}

/// Parses the file, and calls `take` for each sample. A final line that a crash left incomplete is
/// skipped.
pub(super) fn read(
    file: &File,
    path: &Path,
    scenario: &ScenarioRecord,
    mut take: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut parser = LineParser::new(scenario);
    let (mut line, mut end) = (Vec::new(), 0);
    for number in 1.. {
        line.clear();
        let length = file.by_ref().take(LINE_LIMIT_BYTES).read_until(b'\n', &mut line);
        let length = length.map_err(|error| cannot_read(path, &error))? as u64;
        end += length;
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii_start();
        let start = end - text.len() as u64;
        let text = text.trim_ascii_end();
        let is_last = !line.ends_with(b"\n") && length < LINE_LIMIT_BYTES;
        let damaged = |why: String| {
            miette!(
                help = "the file must be UTF-8 with one sample on each line; restore it, or remove a bad line and resume the run",
                "{}:{number}: {why}",
                path.display()
            )
        };

        match parser.parse(text) {
            Ok((sample_id, sample)) => {
                let sample_id = sample_id
                    .ok_or_else(|| damaged("this is no sample of the folder's scenario".into()))?;
                take(Line { number, bytes: start..start + text.len() as u64, sample_id, sample })?;
            }
            Err(_) if text.is_empty() || (is_last && is_cut_short(text)) => {}
            Err(error) => return Err(damaged(format!("this is not a sample: {error}"))),
        }
        if is_last {
            break;
        }
    }
    Ok(())
}

/// Returns whether `text` is a JSON line whose writing was interrupted. The line may be followed by
/// zero bytes, which a power cut can leave at the end of a file.
fn is_cut_short(text: &[u8]) -> bool {
    let written = text.split(|&byte| byte == 0).next().unwrap_or_default();
    let zeros_follow = text[written.len()..].iter().all(|&byte| byte == 0);
    zeros_follow
        && serde_json::from_slice::<IgnoredAny>(written)
            .map_or_else(|error| error.is_eof(), |_| written.len() < text.len())
}
