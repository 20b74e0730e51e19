//! What a run writes down. These shapes are the stored format: fields may be added, but none
//! may change its name or its meaning without a new `FORMAT`.

use keyshare_endpoint::{Handshake, milliseconds};
use keyshare_netsim::{Conditions, Counters};
use serde::{Deserialize, Serialize};

/// The version of `run.json` and `samples.jsonl`.
pub const FORMAT: u32 = 1;

/// `run.json`.
#[derive(Clone, Debug, Serialize)]
pub struct RunRecord {
    /// See [`FORMAT`].
    pub format: u32,
    /// The release that made it.
    pub keyshare: String,
    /// With every default filled in.
    pub scenario: ScenarioRecord,
    /// What emulated the network.
    pub engine: String,
    /// The Linux release.
    pub kernel: String,
    /// The processor's model.
    pub cpu: String,
    /// The backend of the 25519 kernels.
    pub backend: String,
    /// One for each network, in the same order.
    pub calibration: Vec<CalibrationRecord>,
}

/// A scenario with every default filled in.
#[derive(Clone, Debug, Serialize)]
pub struct ScenarioRecord {
    /// The user's text.
    pub name: String,
    /// In each cell.
    pub samples: u32,
    /// Of the random loss.
    pub seed: u64,
    /// Every combination of the network keys.
    pub networks: Vec<Network>,
    /// The sizes of the bodies.
    pub response_bytes: Vec<u64>,
    /// The baseline first.
    pub tls: Vec<VariantRecord>,
}

/// One emulated path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Network {
    /// Each way.
    pub bandwidth_bps: u64,
    /// Before the time that packets take to send.
    pub rtt_ms: f64,
    /// Each way.
    pub loss_percent: f64,
    /// In segments.
    pub initcwnd: u32,
    /// The kernel's name for it.
    pub congestion: String,
    /// What one loss takes.
    pub drop: String,
}

impl From<&Conditions> for Network {
    fn from(conditions: &Conditions) -> Self {
        Self {
            bandwidth_bps: conditions.bandwidth.bits_per_second(),
            rtt_ms: milliseconds(conditions.rtt),
            loss_percent: conditions.loss.percent(),
            initcwnd: conditions.initcwnd,
            congestion: conditions.congestion.clone(),
            drop: "packet".into(),
        }
    }
}

/// One `[[tls]]` entry.
#[derive(Clone, Debug, Serialize)]
pub struct VariantRecord {
    /// The user's text.
    pub name: String,
    /// The key exchange.
    pub group: String,
    /// Of the chain's keys.
    pub algorithm: String,
    /// The size that was asked for, if one was.
    pub padded_to_bytes: Option<u64>,
    /// The size that the chain has.
    pub chain_bytes: u64,
}

/// A path as probes found it before the run. A figure is missing if too few probes arrived.
#[derive(Clone, Debug, Serialize)]
pub struct CalibrationRecord {
    /// The median of small packets.
    pub rtt_ms: Option<f64>,
    /// Of a burst of full packets.
    pub bandwidth_bps: Option<u64>,
    /// How many copies of the path took samples at once.
    pub lanes: usize,
}

/// What sets a cell apart from the others.
#[derive(Clone, Debug, Serialize)]
pub struct CellRecord {
    /// The name of the `[[tls]]` entry.
    pub tls: String,
    /// The path.
    #[serde(flatten)]
    pub network: Network,
    /// The size of the body.
    pub response_bytes: u64,
}

/// A line of `samples.jsonl`.
#[derive(Debug, Serialize)]
pub(crate) struct Sample {
    #[serde(flatten)]
    pub(crate) cell: CellRecord,
    /// Counts from 0 in each cell.
    pub(crate) round: u32,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    pub(crate) link: LinkRecord,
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
#[derive(Debug, Serialize)]
pub(crate) struct LinkRecord {
    delivered: u64,
    lost: u64,
    queue_drops: u64,
    pub(crate) missed: u64,
    pub(crate) max_lateness_ms: f64,
}

impl From<Counters> for LinkRecord {
    fn from(counters: Counters) -> Self {
        Self {
            delivered: counters.delivered,
            lost: counters.lost,
            queue_drops: counters.queue_drops,
            missed: counters.missed,
            max_lateness_ms: milliseconds(counters.max_lateness),
        }
    }
}
