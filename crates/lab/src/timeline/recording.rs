//! Turns the Ethernet frames that were captured during one sample into a list of packets with their
//! times and contents, and of the periods in which a sender had to wait.

use etherparse::NetSlice;
use keyshare_basics::milliseconds;
use keyshare_netsim::{End, Engine, Frame, IpVersion};

use super::bodies::Exchange;
use super::{MAX_PACKETS, RequestSpan, Timeline, quic, tcp};
use crate::grid::SampleId;
use crate::plan::Plan;
use crate::record::{HandshakeRecord, Measurement};

/// The measurement, request timings, captured frames and key log of one replayed sample.
pub(crate) struct Recording<'a> {
    pub(crate) sample_id: SampleId,
    pub(crate) sample: &'a Measurement,
    pub(crate) requests: Vec<RequestSpan>,
    pub(crate) frames: &'a [Frame],
    /// The lines of the client's key log, without which QUIC's packets cannot be read.
    pub(crate) key_log: &'a str,
}

/// The facts about a sample that are needed to interpret its captured TCP or QUIC packets.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) handshake: &'a HandshakeRecord,
    /// Whether the server sends a HelloRetryRequest.
    pub(super) retried: bool,
    /// How long after a frame is sent the capture at its sender sees it, in milliseconds. This is
    /// the one-way delay on netem, and zero on the userspace link.
    pub(super) capture_delay_ms: f64,
    /// How many of the client's and of the server's first packets in a flight never count as
    /// waiting for the congestion window.
    ///
    /// With netem, capture times include time in the link's queue, which can look like a wait. So
    /// there the two counts are the initial congestion windows. With the userspace link emulator
    /// they are zero.
    pub(super) exempt_packets: [u32; 2],
}

impl Timeline {
    /// Lists the packets of a captured sample, and the periods in which a sender had to wait.
    /// Returns `None` if the sample failed.
    pub(crate) fn new(recording: Recording<'_>, plan: &Plan, link: Engine) -> Option<Self> {
        let Recording { sample_id, sample, mut requests, frames, key_log } = recording;
        let (handshake, ttlb_ms) = (sample.handshake.as_ref()?, sample.ttlb_ms?);
        let cell = plan.grid.cell(sample_id.cell);
        let (path, transfer) = (&plan.paths[cell.network], &plan.transfers[cell.transfer]);
        let rtt_ms = milliseconds(path.rtt);
        // On netem, a capture sees a frame only after its delay and queueing, and never sees a lost
        // frame.
        let on_netem = link == Engine::Netem;
        let context = Context {
            handshake,
            retried: plan.variants[cell.variant].tls.retry,
            capture_delay_ms: if on_netem { rtt_ms / 2.0 } else { 0.0 },
            exempt_packets: if on_netem { path.initial_windows() } else { [0; 2] },
        };
        let is_quic = transfer.protocol.is_quic();
        let (mut packets, mut waits) =
            if is_quic { quic::read(frames, key_log, context) } else { tcp::read(frames, context) };

        let planned = transfer.workload.requests();
        let on_this_connection = requests.iter().zip(&planned).filter(|(span, _)| span.origin == 0);
        let exchanges = on_this_connection
            .map(|(span, request)| Exchange { span, request_bytes: request.request_bytes });
        waits.retain(|wait| {
            wait.in_handshake
                || exchanges.clone().any(|exchange| exchange.was_held_up_by(wait, &packets, rtt_ms))
        });
        waits.sort_by(|one, other| one.from_ms.total_cmp(&other.from_ms));
        let resent = packets.iter().filter(|packet| packet.is_retransmission).count();
        let is_cut_short = packets.len() > MAX_PACKETS;
        packets.truncate(MAX_PACKETS);
        if requests.len() == 1 {
            requests.clear();
        }
        Some(Self {
            cell: sample_id.cell,
            round: sample_id.round,
            handshake: handshake.clone(),
            ttlb_ms,
            packets,
            is_cut_short,
            waits,
            hides_loss: on_netem && sample.retransmissions > resent as u64,
            is_quic,
            requests,
            capture_is_cut_short: false,
        })
    }
}

/// Returns whether the client sent an IP packet, and the packet's IPv4 identification field, which
/// is given as zero for IPv6. Returns `None` for ARP.
pub(super) fn sender(ip: &NetSlice<'_>) -> Option<(bool, u16)> {
    match ip {
        NetSlice::Ipv4(ip) => {
            Some((ip.header().source_addr() == End::Client.address(), ip.header().identification()))
        }
        NetSlice::Ipv6(ip) => {
            Some((ip.header().source_addr() == End::Client.address_in(IpVersion::V6), 0))
        }
        NetSlice::Arp(_) => None,
    }
}
