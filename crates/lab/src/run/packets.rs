//! Saves the time line of each cell's median sample, and its capture if that is wanted.

use keyshare_endpoint::{KeyLog, Protocol};
use miette::Result;

use super::job::Sampler;
use crate::lane::replay::{Capture, Replay, Replayed};
use crate::record::{ScenarioRecord, TransferRecord};
use crate::store::timeline_file;
use crate::timeline::Timeline;
use crate::{CAPTURES_FOLDER, Results, ResultsFolder};

/// No one looks at more, and each takes as long as a few samples.
pub const MAX_TIMELINES: usize = 48;

pub(super) fn replay_medians(
    sampler: &dyn Sampler,
    results: &Results,
    folder: &ResultsFolder,
    keeps_capture: bool,
) -> Result<Vec<Timeline>> {
    let medians = results.medians().into_iter().take(MAX_TIMELINES);
    let replays = medians.map(|(turn, median_ms)| Replay { turn, median_ms, keeps_capture });
    let mut timelines = Vec::new();
    sampler.replay(&Vec::from_iter(replays), &mut |Replayed { timeline, capture }| {
        if let Some(capture) = capture {
            save(folder, &capture_name(&results.run.scenario, timeline.cell), &capture)?;
        }
        timelines.push(timeline);
        Ok(())
    })?;
    timelines.sort_by_key(|timeline| timeline.cell);
    timeline_file::write(folder, &timelines).map(|()| timelines)
}

fn save(folder: &ResultsFolder, name: &str, capture: &Capture) -> Result<()> {
    let [pcap, keys] = ["pcap", "keys"].map(|ending| format!("{CAPTURES_FOLDER}/{name}.{ending}"));
    folder.replace(&pcap, |file| file.write_all(&capture.pcap))?;
    folder.replace(&keys, |file| file.write_all(capture.key_log.as_bytes()))?;
    // Opening a key log makes it private to its owner.
    KeyLog::open(&folder.path().join(keys)).map(drop)
}

/// The name has a part for each way in which the transfer is not a plain download.
fn capture_name(scenario: &ScenarioRecord, cell: usize) -> String {
    let cell = scenario.grid().cell(cell);
    let TransferRecord { response_bytes, protocol, request_bytes, requests, page } =
        &scenario.transfers[cell.transfer];
    let mut parts = vec![format!("path-{}", cell.network + 1)];
    parts.extend((*protocol != Protocol::Http1).then(|| protocol.name().into()));
    match scenario.pages.iter().position(|known| Some(&known.name) == page.as_ref()) {
        Some(index) => parts.push(format!("page-{}", index + 1)),
        None => {
            parts.push(format!("response-{response_bytes}"));
            parts.extend((*request_bytes > 0).then(|| format!("request-{request_bytes}")));
            parts.extend((*requests > 1).then(|| format!("requests-{requests}")));
        }
    }
    format!("{}-variant-{}", parts.join("-"), cell.variant + 1)
}
