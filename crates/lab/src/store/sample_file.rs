//! Reads `samples.jsonl`, a line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use miette::{Result, miette};
use serde::de::IgnoredAny;

use super::line_parser::LineParser;
use super::{BYTE_ORDER_MARK, REPORT_FILE, SUMMARY_FILE, cannot_read};
use crate::grid::Turn;
use crate::record::{Digest, ScenarioRecord};

/// A hundred times a real one.
const LINE_LIMIT_BYTES: u64 = 1 << 16;

pub(super) struct Line {
    /// From 1.
    pub(super) number: usize,
    /// In the file, without the space around it.
    pub(super) bytes: Range<u64>,
    pub(super) turn: Turn,
    pub(super) sample: Digest,
}

/// `None` if a kill came between `run.json` and this file.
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

/// Hands over each sample. A last line that a crash has cut short is not one.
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
            Ok((turn, sample)) => {
                let turn = turn
                    .ok_or_else(|| damaged("this is no sample of the folder's scenario".into()))?;
                take(Line { number, bytes: start..start + text.len() as u64, turn, sample })?;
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

/// After a power cut, the end of a file may read as zeros.
fn is_cut_short(text: &[u8]) -> bool {
    let written = text.split(|&byte| byte == 0).next().unwrap_or_default();
    let zeros_follow = text[written.len()..].iter().all(|&byte| byte == 0);
    zeros_follow
        && serde_json::from_slice::<IgnoredAny>(written)
            .map_or_else(|error| error.is_eof(), |_| written.len() < text.len())
}
