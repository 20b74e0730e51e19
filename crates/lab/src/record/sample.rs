//! The types for writing and reading one line of `samples.jsonl`, which records one sample.

use keyshare_basics::milliseconds;
use keyshare_endpoint::{Handshake, HandshakeKind};
use keyshare_netsim::Counters;
use serde::{Deserialize, Serialize};
use serde_aux::serde_introspection::serde_introspect;

use super::{Features, Network, TransferRecord};

/// The threshold for marking a sample as late, as a fraction of its time to last byte. A sample is
/// late if the emulator delivered any packet more than this much behind schedule.
const TOLERATED_LATENESS: f64 = 0.02;

/// One complete line of `samples.jsonl`: a measurement, with the network, HTTP workload and TLS
/// configuration that it used.
#[derive(Serialize)]
pub(crate) struct Sample<'a> {
    pub(crate) tls: &'a str,
    #[serde(flatten)]
    pub(crate) features: &'a Features,
    #[serde(flatten)]
    pub(crate) network: &'a Network,
    #[serde(flatten)]
    pub(crate) transfer: &'a TransferRecord,
    /// The sample's number, counted from 0, among the samples with the same network, HTTP workload
    /// and TLS configuration.
    pub(crate) round: u32,
    #[serde(flatten)]
    pub(crate) measurement: &'a Measurement,
}

/// The client's timings and the link's packet counts for one sample. If the sample failed, the
/// parts that finished are still filled in.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    #[serde(flatten)]
    pub(crate) handshake: Option<HandshakeRecord>,
    pub(crate) ttfb_ms: Option<f64>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) bytes_sent: Option<u64>,
    pub(crate) bytes_received: Option<u64>,
    pub(crate) error: Option<String>,
    /// The number of packets that either end had to retransmit.
    pub(crate) retransmissions: u64,
    /// The number of TCP retransmission timeouts or QUIC probe timeouts, at both ends together.
    pub(crate) timeouts: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quic_initial_window_bytes: Option<u64>,
    pub(crate) link: LinkRecord,
}

/// The negotiated parameters, timings and sizes of a completed TLS handshake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandshakeRecord {
    /// The IANA name of the key exchange group.
    pub group: String,
    /// Whether the key exchange group resists a quantum computer.
    pub post_quantum: bool,
    /// The IANA name of the cipher suite.
    pub cipher_suite: String,
    /// The kind of handshake: `full`, `hello-retry` or `resumed`.
    pub handshake_kind: String,
    /// The time until the TCP connection was established, in milliseconds. It is zero over QUIC.
    pub connect_ms: f64,
    /// The time until the client could send its request, in milliseconds.
    pub handshake_ms: f64,
    /// The number of bytes that the client had sent by the end of the handshake.
    pub handshake_bytes_sent: u64,
    /// The number of bytes that the client had received by the end of the handshake.
    pub handshake_bytes_received: u64,
    /// The total size of the server's DER-encoded certificates, in bytes.
    pub chain_bytes: u64,
    /// The sizes in bytes of the three TLS flights: the ClientHello, the server's flight and the
    /// client's final flight. They are recorded only over QUIC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_flight_bytes: Option<[u64; 3]>,
}

impl HandshakeRecord {
    /// Returns whether the server accepted a session ticket, and so sent no certificate.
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

/// The packet counts of the emulated link during one sample, and the longest that any packet was
/// delivered behind schedule.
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
    /// Builds the record from the link's counters. `lanes` is how many copies of the emulated
    /// network were running in parallel during the sample.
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

/// The fields of a line of `samples.jsonl` that identify the sample's combination of network,
/// workload and TLS configuration.
#[derive(Deserialize)]
pub(crate) struct CellKey {
    pub(crate) tls: String,
    #[serde(flatten)]
    pub(crate) network: Network,
    #[serde(flatten)]
    pub(crate) transfer: TransferRecord,
}

impl CellKey {
    /// Returns the names of the JSON fields that make up a `CellKey`.
    pub(crate) fn fields() -> Vec<&'static str> {
        [&["tls"], serde_introspect::<Network>(), serde_introspect::<TransferRecord>()].concat()
    }
}

/// The measured fields of a line of `samples.jsonl` that are needed for the summary statistics.
#[derive(Deserialize)]
pub(crate) struct SampleMetrics {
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
