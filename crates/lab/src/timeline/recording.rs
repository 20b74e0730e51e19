//! From the frames of one sample to its time line.

use etherparse::NetSlice;
use keyshare_basics::milliseconds;
use keyshare_netsim::{End, Engine, Frame, IpVersion};

use super::bodies::Exchange;
use super::{MAX_PACKETS, RequestSpan, Timeline, quic, tcp};
use crate::grid::Turn;
use crate::plan::Plan;
use crate::record::{HandshakeRecord, Measurement};

/// One sample, with all that was recorded while it ran.
pub(crate) struct Recording<'a> {
    pub(crate) turn: Turn,
    pub(crate) sample: &'a Measurement,
    pub(crate) requests: Vec<RequestSpan>,
    pub(crate) frames: &'a [Frame],
    /// The lines of the client's key log, without which QUIC's packets cannot be read.
    pub(crate) key_log: &'a str,
}

/// What the packets of either transport are read with.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub(super) handshake: &'a HandshakeRecord,
    /// Whether the server sends a HelloRetryRequest.
    pub(super) retried: bool,
    /// How old a frame is when its sender's device shows it.
    pub(super) unseen_ms: f64,
    /// The initial windows of the client and of the server, if the times include the link's queue.
    /// A packet that fitted the window could then seem to have waited. Otherwise they are zero.
    pub(super) unhindered: [u32; 2],
}

impl Timeline {
    /// `None` for a connection that failed.
    pub(crate) fn new(recording: Recording<'_>, plan: &Plan, link: Engine) -> Option<Self> {
        let Recording { turn, sample, mut requests, frames, key_log } = recording;
        let (handshake, ttlb_ms) = (sample.handshake.as_ref()?, sample.ttlb_ms?);
        let cell = plan.grid.cell(turn.cell);
        let (path, transfer) = (&plan.paths[cell.network], &plan.transfers[cell.transfer]);
        let rtt_ms = milliseconds(path.rtt);
        // netem shows a frame only once it has delayed and queued it, and a lost one never.
        let on_netem = link == Engine::Netem;
        let setting = Setting {
            handshake,
            retried: plan.variants[cell.variant].tls.retry,
            unseen_ms: if on_netem { rtt_ms / 2.0 } else { 0.0 },
            unhindered: if on_netem { path.initial_windows() } else { [0; 2] },
        };
        let is_quic = transfer.protocol.is_quic();
        let (mut packets, mut waits) =
            if is_quic { quic::read(frames, key_log, setting) } else { tcp::read(frames, setting) };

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
            cell: turn.cell,
            round: turn.round,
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

/// Whether the client sent a packet, and the number that IPv4 gave it. IPv6 has no such number.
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
