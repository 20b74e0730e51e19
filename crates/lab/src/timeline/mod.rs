//! The packets of one connection, with what they carried and what held them up. These shapes are
//! stored in `timelines.json`, under the same rules as those of `record`.

mod bodies;
mod quic;
mod recording;
mod tcp;

use serde::{Deserialize, Serialize};

use crate::record::HandshakeRecord;
pub(crate) use recording::Recording;

/// More would be a blur.
pub(crate) const MAX_PACKETS: usize = 600;

/// A repeat of a cell's median sample. Times are from its first packet. Of a page's connections,
/// it has the packets of the first.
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
    /// Whether more was sent again than the packets show.
    #[serde(default)]
    hides_loss: bool,
    /// Whether its packets are QUIC's datagrams, and not TCP's segments.
    #[serde(default)]
    pub is_quic: bool,
    /// When each request was under way, if there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RequestSpan>,
    /// Whether its pcap file was saved, and ends before the connection does.
    #[serde(default)]
    pub capture_is_cut_short: bool,
}

/// One of the requests of a sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestSpan {
    /// The number of the connection that carried it, from 0.
    pub origin: usize,
    /// When the client wanted it, which is when the request that it waited for had ended.
    pub wanted_ms: f64,
    /// When its connection was ready for it. That is later only if it waited for the handshake.
    pub connected_ms: f64,
    /// When the response's headers had arrived.
    pub first_byte_ms: f64,
    /// When the response's body had arrived.
    pub last_byte_ms: f64,
    /// The size of that body, as the client counted it.
    pub response_bytes: u64,
}

/// A TCP segment, or a UDP datagram of QUIC.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    /// Or else from the server.
    pub from_client: bool,
    /// When it left.
    pub sent_ms: f64,
    /// `None` if it was lost, or still on its way at the end.
    pub arrived_ms: Option<f64>,
    /// How many bytes of TLS it carries, or over QUIC how many of TLS and of streams.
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
    /// QUIC's Retry, with which a server makes the client prove its address.
    Retry,
    /// Nothing but an acknowledgement, TLS's empty ChangeCipherSpec, or QUIC's own housekeeping.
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

/// A time in which a side had more to send, but was not allowed to.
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
    /// What held the packets back.
    #[serde(default)]
    pub limit: Limit,
}

/// A reason for which a side may send no more for now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// It has as much unacknowledged as its congestion window allows.
    #[default]
    CongestionWindow,
    /// A QUIC server has sent three times what it has received, and cannot yet tell that the
    /// client's address is real (RFC 9000, section 8.1).
    Amplification,
}

impl Timeline {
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

    /// The round trips that the handshake spent waiting for a limit. `None` if it may have met
    /// loss, which hides that.
    pub fn handshake_waits(&self) -> Option<usize> {
        let mut during =
            self.packets.iter().filter(|packet| packet.content != Content::Application);
        // QUIC may make up for a lost acknowledgement with a packet that repeats no data.
        let is_early_loss = |packet: &Packet| {
            self.is_quic
                && packet.arrived_ms.is_none()
                && packet.sent_ms < self.handshake.handshake_ms
        };
        let met_loss = self.hides_loss
            || during.any(|packet| packet.is_retransmission || is_early_loss(packet));
        (!met_loss).then(|| self.waits.iter().filter(|wait| wait.in_handshake).count())
    }
}
