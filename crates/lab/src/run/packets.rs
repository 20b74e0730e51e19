//! Repeats the median sample of each combination of network, HTTP workload and TLS configuration,
//! to record when each packet was sent and when it arrived. Also saves a pcap file and a key log if
//! they were asked for.

use keyshare_endpoint::Protocol;
use miette::Result;

use crate::lane::replay::{Capture, Replay, Replayed};
use crate::record::{ScenarioRecord, TransferRecord};
use crate::store::timeline_file;
use crate::timeline::Timeline;
use crate::{CAPTURES_FOLDER, Results, ResultsFolder};

/// The most packet-by-packet charts that a run records. Each comes from repeating the median sample
/// of one combination of network, HTTP workload and TLS configuration. That takes as long as a few
/// samples, and nobody would read more charts.
pub const MAX_TIMELINES: usize = 48;

pub(super) type Keep<'a> = dyn FnMut(Replayed) -> Result<()> + 'a;

/// A way of repeating samples: in real time, or in QEMU virtual machines.
pub(super) trait Replayer {
    /// Takes the given samples again with their packets captured, and passes each result to `keep`,
    /// in any order.
    fn replay(&self, replays: &[Replay], keep: &mut Keep<'_>) -> Result<()>;
}

pub(super) fn replay_medians(
    replayer: &dyn Replayer,
    results: &Results,
    folder: &ResultsFolder,
    keeps_capture: bool,
) -> Result<Vec<Timeline>> {
    // Captures are saved one at a time, so only the absence of the time lines shows a later run
    // that this one was stopped before it had saved them all.
    timeline_file::remove(folder)?;
    let medians = results.medians().into_iter().take(MAX_TIMELINES);
    let replays =
        medians.map(|(sample_id, median_ms)| Replay { sample_id, median_ms, keeps_capture });
    let mut timelines = Vec::new();
    replayer.replay(&Vec::from_iter(replays), &mut |Replayed { timeline, capture }| {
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
    folder.replace_private(&keys, |file| file.write_all(capture.key_log.as_bytes()))
}

/// Returns the name, without an extension, of the packet capture for one combination of network,
/// HTTP workload and TLS configuration. For example, `path-1-http3-response-2048-variant-2` is for
/// the first network and the second TLS configuration. Settings that have their default value are
/// left out, except for the response size.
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
