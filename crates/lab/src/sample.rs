//! A line of `samples.jsonl`. Its shape is part of the stored format, as in `record`.

use keyshare_basics::milliseconds;
use keyshare_endpoint::Handshake;
use keyshare_netsim::Counters;
use serde::{Deserialize, Serialize};

use crate::record::{Features, Ip, Network, defaults};

/// A sample is late if the link was ever behind by more than this share of its TTLB.
const TOLERATED_LATENESS: f64 = 0.02;

#[derive(Serialize)]
pub(crate) struct Sample<'a> {
    pub(crate) tls: &'a str,
    #[serde(flatten)]
    pub(crate) features: &'a Features,
    #[serde(flatten)]
    pub(crate) network: &'a Network,
    pub(crate) response_bytes: u64,
    /// Counts from 0 in each cell.
    pub(crate) round: u32,
    #[serde(flatten)]
    pub(crate) measurement: &'a Measurement,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    /// By both ends.
    pub(crate) retransmissions: u64,
    pub(crate) link: LinkRecord,
}

impl Measurement {
    pub(crate) fn new(outcome: Outcome, counters: Counters, lanes: usize) -> Self {
        let link = LinkRecord {
            delivered: counters.delivered,
            lost: counters.lost,
            queue_drops: counters.queue_drops,
            missed: counters.missed,
            max_lateness_ms: milliseconds(counters.max_lateness),
            lanes: Some(lanes),
        };
        Self { outcome, retransmissions: counters.retransmissions, link }
    }
}

/// What the client saw. A failure keeps the parts that finished.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outcome {
    #[serde(flatten)]
    pub(crate) handshake: Option<Handshake>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) bytes_sent: Option<u64>,
    pub(crate) bytes_received: Option<u64>,
    pub(crate) error: Option<String>,
}

impl Outcome {
    pub(crate) fn finish(&mut self, ttlb_ms: f64, bytes_sent: u64, bytes_received: u64) {
        self.ttlb_ms = Some(ttlb_ms);
        self.bytes_sent = Some(bytes_sent);
        self.bytes_received = Some(bytes_received);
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
    pub(crate) fn was_late(&self, ttlb_ms: Option<f64>) -> bool {
        ttlb_ms.is_some_and(|ttlb| self.max_lateness_ms > TOLERATED_LATENESS * ttlb)
    }
}

/// What a summary needs of a line. It spells out the fields of `Network`, because reading
/// flattened ones takes several times as long.
#[derive(Deserialize)]
pub(crate) struct Digest {
    pub(crate) tls: String,
    bandwidth_bps: u64,
    rtt_ms: f64,
    loss_percent: f64,
    initcwnd: u32,
    congestion: String,
    drop: String,
    uplink_bps: Option<u64>,
    jitter_ms: Option<f64>,
    mtu: Option<u32>,
    queue: Option<u32>,
    burst: Option<u32>,
    ip: Option<Ip>,
    client_initcwnd: Option<u32>,
    pub(crate) response_bytes: u64,
    pub(crate) round: u32,
    pub(crate) handshake_ms: Option<f64>,
    pub(crate) ttlb_ms: Option<f64>,
    pub(crate) retransmissions: Option<u64>,
    pub(crate) link: LinkRecord,
}

impl Digest {
    pub(crate) fn network(&self) -> Network {
        Network {
            bandwidth_bps: self.bandwidth_bps,
            rtt_ms: self.rtt_ms,
            loss_percent: self.loss_percent,
            initcwnd: self.initcwnd,
            congestion: self.congestion.clone(),
            drop: self.drop.clone(),
            uplink_bps: self.uplink_bps,
            jitter_ms: self.jitter_ms.unwrap_or_default(),
            mtu: self.mtu.unwrap_or_else(defaults::mtu),
            queue: self.queue.unwrap_or_else(defaults::queue),
            burst: self.burst.unwrap_or_else(defaults::burst),
            ip: self.ip.unwrap_or_default(),
            client_initcwnd: self.client_initcwnd,
        }
    }
}
