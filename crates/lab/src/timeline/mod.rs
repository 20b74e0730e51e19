//! The packets of one connection, with what they carried and what held them up. These shapes are
//! stored in `timelines.json`, under the same rules as those of `record`.

mod messages;
mod segments;
mod waits;

use keyshare_basics::milliseconds;
use keyshare_netsim::{Conditions, Engine, Frame};
use serde::{Deserialize, Serialize};

use crate::grid::Turn;
use crate::record::{HandshakeRecord, Measurement};

/// More would be a blur.
pub(crate) const MAX_PACKETS: usize = 600;

/// A repeat of a cell's median sample. Times are from the first SYN.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timeline {
    pub(crate) cell: usize,
    /// Of the sample that it repeats.
    round: u32,
    /// Its own.
    pub handshake: HandshakeRecord,
    /// Its own, which is near the median's.
    pub ttlb_ms: f64,
    /// In the order in which they were sent.
    pub packets: Vec<Packet>,
    /// Whether later packets are left out.
    pub is_cut_short: bool,
    /// In order.
    pub waits: Vec<Wait>,
    /// Whether TCP sent more segments again than the packets show.
    #[serde(default)]
    hides_loss: bool,
}

/// A TCP segment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    /// Or else from the server.
    pub from_client: bool,
    /// When it left.
    pub sent_ms: f64,
    /// `None` if it was lost, or still on its way at the end.
    pub arrived_ms: Option<f64>,
    /// Of TLS.
    pub bytes: u32,
    /// What most of those belong to, unless some are of a ServerHello.
    pub content: Content,
    /// Whether they had been sent before.
    pub is_retransmission: bool,
}

/// What a packet carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// TCP's SYN or SYN-ACK.
    Connect,
    /// Nothing but an acknowledgement, or TLS's empty ChangeCipherSpec.
    Acknowledgement,
    /// The first, or the one after a retry.
    ClientHello,
    /// The server's request for another key share.
    HelloRetryRequest,
    /// With the server's key share.
    ServerHello,
    /// The encrypted rest of a side's handshake: any certificates and signature, and Finished.
    Authentication,
    /// The request, or the response with any tickets before it.
    Application,
}

/// A time in which a side had more to send, but TCP's congestion window was full.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    /// Or else the server's.
    pub of_client: bool,
    /// When the last packet that fitted left.
    pub from_ms: f64,
    /// When the next one did.
    pub until_ms: f64,
    /// Whether it held up the handshake or the request, and not the response.
    pub in_handshake: bool,
}

impl Timeline {
    /// `None` for a connection that failed.
    pub(crate) fn new(
        turn: Turn,
        sample: &Measurement,
        frames: &[Frame],
        network: &Conditions,
        link: Engine,
        retried: bool,
    ) -> Option<Self> {
        let (handshake, ttlb_ms) = (sample.handshake.as_ref()?, sample.ttlb_ms?);
        // netem shows a frame only once it has delayed and queued it, and a lost one never.
        let on_netem = link == Engine::Netem;
        let (unseen_ms, unhindered) = if on_netem {
            (
                milliseconds(network.rtt) / 2.0,
                [network.client_initcwnd.unwrap_or(network.initcwnd), network.initcwnd],
            )
        } else {
            (0.0, [0; 2])
        };
        let mut segments = segments::read(frames, unseen_ms);
        messages::label(&mut segments, handshake, retried);
        let resent = segments.iter().filter(|segment| segment.packet.is_retransmission).count();
        let is_cut_short = segments.len() > MAX_PACKETS;
        segments.truncate(MAX_PACKETS);
        Some(Self {
            cell: turn.cell,
            round: turn.round,
            handshake: handshake.clone(),
            ttlb_ms,
            waits: waits::find(&segments, unhindered),
            hides_loss: on_netem && sample.retransmissions > resent as u64,
            packets: segments.into_iter().map(|segment| segment.packet).collect(),
            is_cut_short,
        })
    }

    /// The packets that carried any of this content, and their bytes. A packet that was sent again
    /// counts once.
    pub fn flight(&self, from_client: bool, contents: &[Content]) -> (u64, u64) {
        let own = self.packets.iter().filter(|packet| {
            packet.from_client == from_client
                && !packet.is_retransmission
                && contents.contains(&packet.content)
        });
        own.fold((0, 0), |(packets, bytes), packet| (packets + 1, bytes + u64::from(packet.bytes)))
    }

    /// The round trips that the handshake spent waiting for a window. `None` if it may have met
    /// loss, which hides that.
    pub fn handshake_waits(&self) -> Option<usize> {
        let mut during =
            self.packets.iter().filter(|packet| packet.content != Content::Application);
        let met_loss = self.hides_loss || during.any(|packet| packet.is_retransmission);
        (!met_loss).then(|| self.waits.iter().filter(|wait| wait.in_handshake).count())
    }
}
