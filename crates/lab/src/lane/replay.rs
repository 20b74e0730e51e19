//! Takes each cell's median sample again with its packets captured.
//!
//! Which sample is the median is known only at the end, and capturing them all would disturb
//! their times.

use std::sync::Mutex;
use std::thread;

use keyshare_endpoint::KeyLog;
use keyshare_netsim::{End, Frame};
use miette::{IntoDiagnostic, Result};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};

use super::{Focus, Lane, Rig};
use crate::grid::Turn;
use crate::timeline::Timeline;
use crate::{CAPTURES_FOLDER, ResultsFolder};

/// No one looks at more, and each takes as long as a few samples.
pub const MAX_TIMELINES: usize = 48;
/// The same seed loses the same packets only while TCP sends them in the same order.
const TRIES: usize = 4;
const CLOSE_ENOUGH: f64 = 0.05;
const MAX_AT_ONCE: usize = 16;

pub(crate) struct Replay<'a> {
    pub(crate) rig: Rig<'a>,
    /// Where to save captures, if they are wanted.
    pub(crate) captures: Option<&'a ResultsFolder>,
}

impl Replay<'_> {
    /// `medians` has each turn with its TTLB.
    pub(crate) fn all(&self, medians: &[(Turn, f64)], lanes: usize) -> Result<Vec<Timeline>> {
        let queue = Mutex::new(medians.iter().take(MAX_TIMELINES));
        let next = || queue.lock().ok()?.next();
        let work = || -> Result<Vec<_>> {
            std::iter::from_fn(next).map(|&(turn, ttlb_ms)| self.one(turn, ttlb_ms)).collect()
        };
        let found: Result<Vec<_>> = thread::scope(|scope| {
            let workers =
                Vec::from_iter((0..lanes.clamp(1, MAX_AT_ONCE)).map(|_| scope.spawn(work)));
            let join = |worker: thread::ScopedJoinHandle<'_, _>| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            workers.into_iter().map(join).collect()
        });
        let mut timelines = Vec::from_iter(found?.into_iter().flatten().flatten());
        timelines.sort_by_key(|timeline| timeline.cell);
        Ok(timelines)
    }

    /// `None` if every try fails.
    fn one(&self, turn: Turn, median_ms: f64) -> Result<Option<Timeline>> {
        let (plan, cell) = (self.rig.plan, self.rig.plan.grid.cell(turn.cell));
        let name = format!(
            "{CAPTURES_FOLDER}/path-{}-response-{}-variant-{}",
            cell.network + 1,
            plan.transfers[cell.transfer].workload.bytes(),
            cell.variant + 1
        );
        let open_keys = |folder: &ResultsFolder| {
            let file = format!("{name}.keys");
            folder.replace(&file, |_| Ok(()))?;
            KeyLog::open(&folder.path().join(file))
        };
        let key_log = self.captures.map(open_keys).transpose()?;
        let focus = Focus { variant: cell.variant, key_log };
        let mut lane = Lane::open(self.rig, cell.network, Some(focus))?;

        let miss = |timeline: &Timeline| (timeline.ttlb_ms / median_ms - 1.0).abs();
        let mut best: Option<(Timeline, Vec<Frame>)> = None;
        for _ in 0..TRIES {
            let (sample, frames) = lane.capture(turn)?;
            let (network, retried) =
                (&plan.paths[cell.network], plan.variants[cell.variant].tls.retry);
            let Some(timeline) =
                Timeline::new(turn, &sample, &frames, network, self.rig.link, retried)
            else {
                continue;
            };
            let nearer = best.into_iter().chain([(timeline, frames)]);
            best = nearer.min_by(|one, other| miss(&one.0).total_cmp(&miss(&other.0)));
            if best.as_ref().is_some_and(|(timeline, _)| miss(timeline) < CLOSE_ENOUGH) {
                break;
            }
        }
        if let (Some(folder), Some((_, frames))) = (self.captures, &best) {
            let file = pcap(frames)?;
            folder.replace(&format!("{name}.pcap"), |output| output.write_all(&file))?;
        }
        Ok(best.map(|(timeline, _)| timeline))
    }
}

/// What tcpdump would have seen at the client.
fn pcap(frames: &[Frame]) -> Result<Vec<u8>> {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let start = frames.first().map(|frame| (frame.time, now.saturating_sub(frame.time.elapsed())));
    let header = PcapHeader { snaplen: 1 << 18, ..PcapHeader::default() };
    let mut writer = PcapWriter::with_header(Vec::new(), header).into_diagnostic()?;
    for frame in frames.iter().filter(|frame| frame.end == End::Client) {
        let time = start.map_or(now, |(first, then)| then + (frame.time - first));
        let packet = PcapPacket::new(time, frame.bytes.len() as u32, &frame.bytes[..]);
        writer.write_packet(&packet.into_diagnostic()?).into_diagnostic()?;
    }
    Ok(writer.into_inner())
}
