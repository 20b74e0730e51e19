//! Repeats the median measurement of one combination of network, HTTP workload and TLS
//! configuration, with the same random seed, and captures its packets.
//!
//! The repetition is needed because the median is known only at the end of the run, and capturing
//! every measurement would disturb the timings.

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_endpoint::KeyLog;
use keyshare_netsim::{End, Frame};
use miette::{IntoDiagnostic, Result};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{CaptureTarget, Lane, MAX_FRAMES, Testbed};
use crate::grid::SampleId;
use crate::timeline::{Recording, Timeline};

/// The most attempts at repeating a sample with packet capture. An attempt can differ from the
/// original, because the same random seed drops the same packets only if they are sent in the same
/// order.
const TRIES: usize = 4;
/// When the median measurement is repeated to capture its packets, the attempts stop as soon as one
/// has a time to last byte within this fraction of the original's.
const CLOSE_ENOUGH: f64 = 0.05;

/// A request to repeat one sample with its packets captured. The sample is the median one of its
/// combination of network, workload and TLS configuration.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub(crate) sample_id: SampleId,
    pub(crate) median_ms: f64,
    /// Whether repeating the measurement also produces a pcap file and a TLS key log. A list of
    /// packet times is produced either way.
    pub(crate) keeps_capture: bool,
}

/// The result of repeating a measurement with packet capture. It is serializable so that a QEMU
/// virtual machine can send it to the host.
#[derive(Serialize, Deserialize)]
pub(crate) struct Replayed {
    pub(crate) timeline: Timeline,
    pub(crate) capture: Option<Capture>,
}

/// A pcap file and a TLS key log, with which Wireshark can decrypt and show a connection.
#[derive(Serialize, Deserialize)]
pub(crate) struct Capture {
    #[serde(with = "hex")]
    pub(crate) pcap: Vec<u8>,
    pub(crate) key_log: Zeroizing<String>,
}

impl Replay {
    /// Repeats the sample up to `TRIES` times, and returns the attempt whose time to last byte is
    /// nearest to `median_ms`. Returns `None` if the connection fails in every attempt.
    pub(crate) fn run(self, testbed: Testbed<'_>) -> Result<Option<Replayed>> {
        let (sample_id, cell, key_log) =
            (self.sample_id, testbed.plan.grid.cell(self.sample_id.cell), KeyLog::in_memory());
        let capture_target = CaptureTarget { variant: cell.variant, key_log: key_log.clone() };
        let mut lane = Lane::open(testbed, cell.network, Some(capture_target))?;

        let miss = |timeline: &Timeline| (timeline.ttlb_ms / self.median_ms - 1.0).abs();
        let mut best: Option<(Timeline, Vec<Frame>)> = None;
        for _ in 0..TRIES {
            let (sample, requests, frames) = lane.capture(sample_id)?;
            let recording = Recording {
                sample_id,
                sample: &sample,
                requests,
                frames: &frames,
                key_log: &key_log.text(),
            };
            let Some(timeline) = Timeline::new(recording, testbed.plan, testbed.link) else {
                continue;
            };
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

/// Encodes the TCP and UDP frames that were seen at the client as a pcap file.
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

/// Returns whether a frame carries TCP or UDP. This filters out the ICMPv6 packets with which a new
/// link's devices announce themselves.
fn is_tcp_or_udp(frame: &Frame) -> bool {
    let transport =
        SlicedPacket::from_ethernet(&frame.bytes).ok().and_then(|packet| packet.transport);
    matches!(transport, Some(TransportSlice::Tcp(_) | TransportSlice::Udp(_)))
}
