//! Reads `samples.jsonl`, a line at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use keyshare_netsim::Conditions;
use miette::{Result, miette};

use super::{BYTE_ORDER_MARK, cannot_read};
use crate::grid::Turn;
use crate::record::{Network, ScenarioRecord};
use crate::sample::Digest;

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

/// Hands over each sample. A last line that a kill has cut short is not one, and neither is a
/// file that a kill has left unmade.
pub(super) fn read(
    path: &Path,
    scenario: &ScenarioRecord,
    mut take: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => {
            BufReader::with_capacity(1 << 16, other.map_err(|error| cannot_read(path, &error))?)
        }
    };
    let cells = Cells::of(scenario);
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
                help = "restore the line, or remove it and run the scenario again to replace it",
                "{}:{number}: {why}",
                path.display()
            )
        };

        match parse(text) {
            Ok((network, sample)) => {
                let turn = cells.find(&network, &sample);
                let turn = turn
                    .ok_or_else(|| damaged("this is no sample of the folder's scenario".into()))?;
                take(Line { number, bytes: start..start + text.len() as u64, turn, sample })?;
            }
            Err(error) if !is_last && !text.is_empty() => {
                return Err(damaged(format!("this is not a sample: {error}")));
            }
            Err(_) => {}
        }
        if is_last {
            break;
        }
    }
    Ok(())
}

fn parse(text: &[u8]) -> Result<(Network, Digest), Box<dyn std::error::Error>> {
    let text = str::from_utf8(text)?;
    Ok((serde_json::from_str(text)?, serde_json::from_str(text)?))
}

/// Finds a sample's place in the scenario.
struct Cells<'a> {
    scenario: &'a ScenarioRecord,
    networks: HashMap<Conditions, usize>,
}

impl<'a> Cells<'a> {
    fn of(scenario: &'a ScenarioRecord) -> Self {
        Self {
            scenario,
            networks: scenario.networks.iter().filter_map(Network::conditions).zip(0..).collect(),
        }
    }

    fn find(&self, network: &Network, sample: &Digest) -> Option<Turn> {
        let scenario = self.scenario;
        let cell = scenario.cell_number(
            *self.networks.get(&network.conditions()?)?,
            scenario.response_bytes.iter().position(|&bytes| bytes == sample.response_bytes)?,
            scenario.tls.iter().position(|variant| variant.name == sample.tls)?,
        );
        let possible = [sample.handshake_ms, sample.ttlb_ms]
            .iter()
            .flatten()
            .all(|time| (0.0..1e12).contains(time));
        (possible && sample.round < scenario.samples).then_some(Turn { cell, round: sample.round })
    }
}
