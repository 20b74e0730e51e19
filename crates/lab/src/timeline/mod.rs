//! A *time line* lists the packets of one connection, what each packet carried, and where a sender
//! had to wait.
//!
//! These types are stored in `timelines.json`. As in the `record` module, a field may be added with
//! a default, but may not change its name or meaning.

mod bodies;
mod flights;
mod quic;
mod recording;
mod tcp;

use serde::{Deserialize, Serialize};

use crate::record::HandshakeRecord;
pub(crate) use recording::Recording;

/// The most packets that are kept for the chart of one connection. A chart of more packets would be
/// unreadable.
pub(crate) const MAX_PACKETS: usize = 600;

/// The packets captured by running a median sample again, for one combination of network, workload
/// and TLS configuration. Times are in milliseconds from the first packet. For a page load, only
/// the first connection's packets are included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timeline {
    pub(crate) cell: usize,
    /// The number of the median sample, from 0, among the samples of its combination of network,
    /// HTTP workload and TLS configuration.
    round: u32,
    /// The handshake as measured when the sample was run again to capture its packets, and not as
    /// measured the first time.
    pub handshake: HandshakeRecord,
    /// The time to last byte in milliseconds, as measured when the median sample was run again to
    /// capture its packets. It is usually close to the original sample's time.
    pub ttlb_ms: f64,
    /// The connection's packets, in the order in which they were sent.
    pub packets: Vec<Packet>,
    /// Whether the connection had more packets than `packets` keeps.
    pub is_cut_short: bool,
    /// The periods in which either side was blocked from sending, in order of their start.
    pub waits: Vec<Wait>,
    /// Whether the sample counted more retransmissions than `packets` shows. With netem, the
    /// capture never sees a dropped packet, so its retransmission looks like a first transmission.
    #[serde(default)]
    hides_loss: bool,
    /// Whether the packets are QUIC datagrams. If not, they are TCP segments.
    #[serde(default)]
    pub is_quic: bool,
    /// The timing of each HTTP request. The list is empty unless the sample made several requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RequestSpan>,
    /// Whether a pcap file was saved and reached its frame limit before the connection ended.
    #[serde(default)]
    pub capture_is_cut_short: bool,
}

/// The timing of one HTTP request, in milliseconds from the start of its sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestSpan {
    /// The number of the origin, counted from 0, whose connection carried the request.
    pub origin: usize,
    /// The time at which the request became due, which is when the request that it depends on
    /// finished.
    pub wanted_ms: f64,
    /// The time at which the request's connection was ready. This is later than `wanted_ms` only if
    /// the request waited for a handshake.
    pub connected_ms: f64,
    /// The time at which the response's headers had arrived.
    pub first_byte_ms: f64,
    /// The time at which the whole response body had arrived.
    pub last_byte_ms: f64,
    /// The size of the response body in bytes, as the client counted it.
    pub response_bytes: u64,
}

/// One TCP segment or QUIC datagram of a captured connection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packet {
    /// Whether the client sent the packet. If not, the server did.
    pub from_client: bool,
    /// The time at which the packet was sent, in milliseconds from the connection's first packet.
    pub sent_ms: f64,
    /// The time at which the packet arrived, or `None` if it was lost or still in flight when the
    /// capture ended.
    pub arrived_ms: Option<f64>,
    /// The packet's payload in bytes: TLS records over TCP, or TLS messages and request stream data
    /// over QUIC.
    pub bytes: u32,
    /// The kind of data in the packet. A TCP segment takes the kind of the TLS record that fills
    /// most of it, except that any part of a ServerHello takes priority. A QUIC datagram takes the
    /// kind of the first handshake or HTTP data in it.
    pub content: Content,
    /// Whether the packet's data had been sent before.
    pub is_retransmission: bool,
}

/// The kind of data that a captured packet carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The packet is TCP's SYN or SYN-ACK.
    Connect,
    /// The packet is a QUIC Retry, with which a server makes the client prove its address.
    Retry,
    /// The packet carries only an acknowledgement, TLS's dummy ChangeCipherSpec, or QUIC or HTTP/3
    /// control data.
    Acknowledgement,
    /// The packet carries part of a ClientHello, either the first ClientHello or its repeat after a
    /// retry.
    ClientHello,
    /// The packet carries the server's request for a different key share.
    HelloRetryRequest,
    /// The packet carries part of the ServerHello, which holds the server's key share.
    ServerHello,
    /// The packet carries encrypted handshake messages: any certificates and signature, and
    /// Finished.
    Authentication,
    /// The packet carries an HTTP request or response, or session tickets that precede the
    /// response.
    Application,
}

/// A period in which one side of a connection had more data to send, but a transport limit blocked
/// it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    /// Whether the client was the side that waited. If not, the server was.
    pub of_client: bool,
    /// The time at which the last packet before the wait was sent, in milliseconds.
    pub from_ms: f64,
    /// The time at which the first packet after the wait was sent, in milliseconds.
    pub until_ms: f64,
    /// Whether the wait delayed a handshake flight, or a request queued behind that flight. If not,
    /// the wait was in the middle of an HTTP body.
    pub in_handshake: bool,
    /// Whether the congestion window or QUIC's amplification limit blocked the sender.
    #[serde(default)]
    pub limit: Limit,
}

/// A transport limit that can block a sender until it hears from its peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The sender has as much unacknowledged data in flight as its congestion window allows.
    #[default]
    CongestionWindow,
    /// A QUIC server has sent three times what it has received, and cannot yet tell that the
    /// client's address is real (RFC 9000, section 8.1).
    Amplification,
}

impl Timeline {
    /// Returns the number of packets, and their total payload bytes, that one side sent with any of
    /// the given `contents`. Retransmissions are not counted.
    pub fn flight(&self, from_client: bool, contents: &[Content]) -> (u64, u64) {
        let own = self.packets.iter().filter(|packet| {
            packet.from_client == from_client
                && !packet.is_retransmission
                && contents.contains(&packet.content)
        });
        own.fold((0, 0), |(packets, bytes), packet| (packets + 1, bytes + u64::from(packet.bytes)))
    }

    /// Returns how many round trips the handshake spent waiting for the congestion window or the
    /// amplification limit. Returns `None` if the handshake may have lost a packet, since loss
    /// makes the count unreliable.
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
