//! Takes each cell's median sample again with its packets captured.
//!
//! Which sample is the median is known only at the end, and capturing them all would disturb
//! their times.

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_endpoint::KeyLog;
use keyshare_netsim::{End, Frame};
use miette::{IntoDiagnostic, Result};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Focus, Lane, MAX_FRAMES, Rig};
use crate::grid::Turn;
use crate::timeline::{Recording, Timeline};

/// The same seed loses the same packets only while they are sent in the same order.
const TRIES: usize = 4;
const CLOSE_ENOUGH: f64 = 0.05;

/// A cell's median sample, to be taken again.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub(crate) turn: Turn,
    pub(crate) median_ms: f64,
    /// Whether a pcap file and a key log are wanted, and not only the time line.
    pub(crate) keeps_capture: bool,
}

/// What a replay found. It can be serialised, so that it can travel from a guest.
#[derive(Serialize, Deserialize)]
pub(crate) struct Replayed {
    pub(crate) timeline: Timeline,
    pub(crate) capture: Option<Capture>,
}

/// The two files with which Wireshark can show a connection.
#[derive(Serialize, Deserialize)]
pub(crate) struct Capture {
    #[serde(with = "hex")]
    pub(crate) pcap: Vec<u8>,
    pub(crate) key_log: Zeroizing<String>,
}

impl Replay {
    /// `None` if every try fails.
    pub(crate) fn run(self, rig: Rig<'_>) -> Result<Option<Replayed>> {
        let (turn, cell, key_log) =
            (self.turn, rig.plan.grid.cell(self.turn.cell), KeyLog::in_memory());
        let focus = Focus { variant: cell.variant, key_log: key_log.clone() };
        let mut lane = Lane::open(rig, cell.network, Some(focus))?;

        let miss = |timeline: &Timeline| (timeline.ttlb_ms / self.median_ms - 1.0).abs();
        let mut best: Option<(Timeline, Vec<Frame>)> = None;
        for _ in 0..TRIES {
            let (sample, requests, frames) = lane.capture(turn)?;
            let recording = Recording {
                turn,
                sample: &sample,
                requests,
                frames: &frames,
                key_log: &key_log.text(),
            };
            let Some(timeline) = Timeline::new(recording, rig.plan, rig.link) else { continue };
            let nearer = best.into_iter().chain([(timeline, frames)]);
            best = nearer.min_by(|one, other| miss(&one.0).total_cmp(&miss(&other.0)));
            if best.as_ref().is_some_and(|(timeline, _)| miss(timeline) < CLOSE_ENOUGH) {
                break;
            }
        }
        let Some((mut timeline, frames)) = best else { return Ok(None) };
        timeline.capture_is_cut_short = self.keeps_capture && frames.len() >= MAX_FRAMES;
        let pcap = self.keeps_capture.then(|| pcap(&frames)).transpose()?;
        let capture = pcap.map(|pcap| Capture { pcap, key_log: key_log.text() });
        Ok(Some(Replayed { timeline, capture }))
    }
}

/// What tcpdump would have seen at the client.
fn pcap(frames: &[Frame]) -> Result<Vec<u8>> {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let start = frames.first().map(|frame| (frame.time, now.saturating_sub(frame.time.elapsed())));
    let header = PcapHeader { snaplen: 1 << 18, ..PcapHeader::default() };
    let mut writer = PcapWriter::with_header(Vec::new(), header).into_diagnostic()?;
    for frame in frames.iter().filter(|frame| frame.end == End::Client && is_tcp_or_udp(frame)) {
        let time = start.map_or(now, |(first, then)| then + (frame.time - first));
        let packet = PcapPacket::new(time, frame.bytes.len() as u32, &frame.bytes[..]);
        writer.write_packet(&packet.into_diagnostic()?).into_diagnostic()?;
    }
    Ok(writer.into_inner())
}

/// A new link's devices announce themselves over ICMPv6, which is no part of a connection.
fn is_tcp_or_udp(frame: &Frame) -> bool {
    let transport =
        SlicedPacket::from_ethernet(&frame.bytes).ok().and_then(|packet| packet.transport);
    matches!(transport, Some(TransportSlice::Tcp(_) | TransportSlice::Udp(_)))
}
