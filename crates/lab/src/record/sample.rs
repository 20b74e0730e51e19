//! A line of `samples.jsonl`.

use keyshare_basics::milliseconds;
use keyshare_endpoint::{Handshake, HandshakeKind};
use keyshare_netsim::Counters;
use serde::{Deserialize, Serialize};
use serde_aux::serde_introspection::serde_introspect;

use super::{Features, Network, TransferRecord};

/// A sample is late if the link was ever behind by more than this share of its TTLB.
const TOLERATED_LATENESS: f64 = 0.02;

/// A whole line, as it is written.
#[derive(Serialize)]
pub(crate) struct Sample<'a> {
    pub(crate) tls: &'a str,
    #[serde(flatten)]
    pub(crate) features: &'a Features,
    #[serde(flatten)]
    pub(crate) network: &'a Network,
    #[serde(flatten)]
    pub(crate) transfer: &'a TransferRecord,
    /// Counts from 0 in each cell.
    pub(crate) round: u32,
    #[serde(flatten)]
    pub(crate) measurement: &'a Measurement,
}

/// What the client saw, and what the link did meanwhile. A failure keeps the parts that finished.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    #[serde(flatten)]
    pub(crate) handshake: Option<HandshakeRecord>,
    pub(crate) ttfb_ms: Option<f64>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) bytes_sent: Option<u64>,
    pub(crate) bytes_received: Option<u64>,
    pub(crate) error: Option<String>,
    /// The packets that either end had to send again.
    pub(crate) retransmissions: u64,
    /// How often either end's timer ran out for want of an acknowledgement.
    pub(crate) timeouts: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quic_initial_window_bytes: Option<u64>,
    pub(crate) link: LinkRecord,
}

/// A finished handshake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandshakeRecord {
    /// The IANA name of the key exchange group.
    pub group: String,
    /// Whether that group resists a quantum computer.
    pub post_quantum: bool,
    /// The IANA name of the cipher suite.
    pub cipher_suite: String,
    /// Whether it was `full`, `hello-retry` or `resumed`.
    pub handshake_kind: String,
    /// The time until TCP was connected, which is zero over QUIC.
    pub connect_ms: f64,
    /// The time until the client could send its request.
    pub handshake_ms: f64,
    /// The bytes that the client had sent by then.
    pub handshake_bytes_sent: u64,
    /// The bytes that the client had received by then.
    pub handshake_bytes_received: u64,
    /// The size of the server's certificates in DER.
    pub chain_bytes: u64,
    /// Over QUIC, the bytes of TLS in the ClientHello, the server's flight and the client's last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_flight_bytes: Option<[u64; 3]>,
}

impl HandshakeRecord {
    /// Whether the server went by a ticket, and so sent no certificate.
    pub fn is_resumed(&self) -> bool {
        self.handshake_kind == HandshakeKind::Resumed.name()
    }
}

impl From<&Handshake> for HandshakeRecord {
    fn from(handshake: &Handshake) -> Self {
        let negotiated = &handshake.negotiated;
        Self {
            group: negotiated.group.clone(),
            post_quantum: negotiated.post_quantum,
            cipher_suite: negotiated.cipher_suite.clone(),
            handshake_kind: negotiated.handshake_kind.name().into(),
            connect_ms: handshake.connect_ms,
            handshake_ms: handshake.handshake_ms,
            handshake_bytes_sent: handshake.handshake_bytes_sent,
            handshake_bytes_received: handshake.handshake_bytes_received,
            chain_bytes: handshake.chain_bytes,
            tls_flight_bytes: handshake.tls_flights,
        }
    }
}

/// What the link did during one sample.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LinkRecord {
    delivered: u64,
    pub(crate) lost: u64,
    pub(crate) queue_drops: u64,
    pub(crate) missed: u64,
    max_lateness_ms: f64,
    lanes: Option<usize>,
}

impl LinkRecord {
    /// `lanes` is how many were at work.
    pub(crate) fn new(counters: Counters, lanes: usize) -> Self {
        Self {
            delivered: counters.delivered,
            lost: counters.lost,
            queue_drops: counters.queue_drops,
            missed: counters.missed,
            max_lateness_ms: milliseconds(counters.max_lateness),
            lanes: Some(lanes),
        }
    }

    pub(crate) fn was_late(&self, ttlb_ms: Option<f64>) -> bool {
        ttlb_ms.is_some_and(|ttlb| self.max_lateness_ms > TOLERATED_LATENESS * ttlb)
    }
}

/// The part of a line that names its cell.
#[derive(Deserialize)]
pub(crate) struct CellKey {
    pub(crate) tls: String,
    #[serde(flatten)]
    pub(crate) network: Network,
    #[serde(flatten)]
    pub(crate) transfer: TransferRecord,
}

impl CellKey {
    /// The names of the fields that it is read from.
    pub(crate) fn fields() -> Vec<&'static str> {
        [&["tls"], serde_introspect::<Network>(), serde_introspect::<TransferRecord>()].concat()
    }
}

/// What a summary needs of the rest of a line.
#[derive(Deserialize)]
pub(crate) struct Digest {
    pub(crate) round: u32,
    pub(crate) handshake_ms: Option<f64>,
    pub(crate) handshake_bytes_sent: Option<u64>,
    pub(crate) handshake_bytes_received: Option<u64>,
    pub(crate) ttfb_ms: Option<f64>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) retransmissions: Option<u64>,
    pub(crate) timeouts: Option<u64>,
    pub(crate) link: LinkRecord,
}
