//! `run.json`. These shapes are the stored format: fields may be added, with a default for older
//! files, but none may change its name or its meaning without a new `FORMAT`.

use std::time::Duration;

use keyshare_endpoint::{Provider, milliseconds};
use keyshare_netsim::{BitRate, Calibration, Conditions, DropMode, Probability};
use serde::{Deserialize, Serialize};

use crate::{Engine, Shard};

/// The version of `run.json` and `samples.jsonl`.
pub const FORMAT: u32 = 1;

pub(crate) const DROP_MODES: [(DropMode, &str); 2] =
    [(DropMode::Packet, "packet"), (DropMode::GsoBundle, "gso-bundle")];

pub(crate) fn drop_mode_named(text: &str) -> Option<DropMode> {
    let known = DROP_MODES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
    known.map(|(mode, _)| *mode)
}

/// The whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// See [`FORMAT`].
    pub format: u32,
    /// With every default filled in.
    pub scenario: ScenarioRecord,
    /// What emulated the network.
    pub engine: Engine,
    /// Whether `lab report` put it together from other folders.
    #[serde(default)]
    pub merged: bool,
    /// Where the run began.
    #[serde(flatten)]
    pub setup: Setup,
    /// One for each time that it was resumed, and for each further part of a merge.
    #[serde(default)]
    pub other_setups: Vec<Setup>,
}

impl RunRecord {
    /// All that took samples.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> + Clone {
        std::iter::once(&self.setup).chain(&self.other_setups)
    }

    /// The share of the scenario that this folder is meant to hold, if not all of it.
    pub fn shard(&self) -> Option<Shard> {
        self.setup.shard.filter(|_| !self.merged)
    }
}

/// A machine that took samples, and how it found the paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The release.
    pub keyshare: String,
    /// Its share of the run, if not all of it.
    pub shard: Option<Shard>,
    /// The Linux release.
    pub kernel: String,
    /// The processor's model.
    pub cpu: String,
    /// The backend of the 25519 kernels.
    pub backend: String,
    /// For the `vm` engine, a hash of all that the guest ran.
    pub guest: Option<String>,
    /// Whether loss and jitter followed the seed.
    #[serde(default = "defaults::seeded")]
    pub seeded: bool,
    /// One for each network, in the same order.
    pub calibration: Vec<CalibrationRecord>,
}

/// A scenario with every default filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioRecord {
    /// The user's text.
    pub name: String,
    /// In each cell.
    pub samples: u32,
    /// Of loss, jitter and the order of the cells.
    pub seed: u64,
    /// Of a sample. Without it, each cell has one that suits its path and size.
    pub timeout_ms: Option<f64>,
    /// Every combination of the network keys.
    pub networks: Vec<Network>,
    /// The sizes of the bodies.
    pub response_bytes: Vec<u64>,
    /// The baseline first.
    pub tls: Vec<VariantRecord>,
}

impl ScenarioRecord {
    /// The first thing that sets two scenarios apart. New chains may differ by a few bytes.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let asked = |scenario: &Self| -> Vec<VariantRecord> {
            scenario
                .tls
                .iter()
                .map(|variant| VariantRecord { chain_bytes: 0, ..variant.clone() })
                .collect()
        };
        let differences = [
            (self.name != other.name, "name"),
            (self.networks != other.networks, "[network]"),
            (self.response_bytes != other.response_bytes, "[transfer]"),
            (asked(self) != asked(other), "[[tls]]"),
            (self.samples != other.samples, "number of samples"),
            (self.seed != other.seed, "seed"),
            (self.timeout_ms != other.timeout_ms, "timeout"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}

/// One emulated path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Toward the client, and toward the server unless `uplink_bps` is set.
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
    /// Toward the server, if it differs.
    pub uplink_bps: Option<u64>,
    /// Of the round trip.
    #[serde(default)]
    pub jitter_ms: f64,
    /// In bytes.
    #[serde(default = "defaults::mtu")]
    pub mtu: u32,
    /// In packets.
    #[serde(default = "defaults::queue")]
    pub queue: u32,
    /// The mean run of losses, in packets. With 1 they are independent.
    #[serde(default = "defaults::burst")]
    pub burst: u32,
}

impl From<&Conditions> for Network {
    fn from(conditions: &Conditions) -> Self {
        let drop = DROP_MODES.iter().find(|(mode, _)| *mode == conditions.drop);
        Self {
            bandwidth_bps: conditions.bandwidth.bits_per_second(),
            rtt_ms: milliseconds(conditions.rtt),
            loss_percent: conditions.loss.percent(),
            initcwnd: conditions.initcwnd,
            congestion: conditions.congestion.clone(),
            drop: drop.map_or("unknown", |(_, name)| name).into(),
            uplink_bps: conditions.uplink.map(BitRate::bits_per_second),
            jitter_ms: milliseconds(conditions.jitter),
            mtu: conditions.mtu,
            queue: conditions.queue,
            burst: conditions.burst,
        }
    }
}

impl Network {
    /// `None` if no path could be like this.
    pub(crate) fn conditions(&self) -> Option<Conditions> {
        let bandwidth = BitRate::from_bits_per_second(self.bandwidth_bps)?;
        let mut conditions = Conditions::new(bandwidth, duration(self.rtt_ms));
        conditions.loss = Probability::from_percent(self.loss_percent)?;
        conditions.initcwnd = self.initcwnd;
        conditions.congestion.clone_from(&self.congestion);
        conditions.drop = drop_mode_named(&self.drop)?;
        conditions.uplink = self.uplink_bps.and_then(BitRate::from_bits_per_second);
        conditions.jitter = duration(self.jitter_ms);
        (conditions.mtu, conditions.queue, conditions.burst) = (self.mtu, self.queue, self.burst);
        Some(conditions)
    }
}

pub(crate) fn duration(milliseconds: f64) -> Duration {
    Duration::from_micros((milliseconds * 1e3).round() as u64)
}

/// One `[[tls]]` entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantRecord {
    /// The user's text.
    pub name: String,
    /// The key exchange.
    pub group: String,
    /// Whose cryptography ran at both ends.
    #[serde(default = "defaults::provider")]
    pub provider: String,
    /// Of the leaf's key, and of the others unless `mixed_algorithms` is there.
    pub algorithm: String,
    /// The size that was asked for, if one was.
    pub padded_to_bytes: Option<u64>,
    /// The size that the chain has.
    pub chain_bytes: u64,
    /// Whatever else sets it apart.
    #[serde(flatten)]
    pub features: Features,
}

/// How a variant departs from a full handshake with our server on a plain chain. Each sample
/// repeats these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Features {
    /// Of each key from the leaf's to the root's, if they are not all the same.
    pub mixed_algorithms: Option<Vec<String>>,
    /// The SHA-256 of the chain that this one stands in for.
    pub stand_in: Option<String>,
    /// Whether the server leaves out the intermediates.
    pub leaf_only: bool,
    /// Of the client's chain, if it has one.
    pub client_algorithm: Option<String>,
    /// The size that was asked for that chain.
    pub client_padded_to_bytes: Option<u64>,
    /// Whether the client resumes a session.
    pub resumption: bool,
    /// Whether the client's first key share is of no use to the server.
    pub retry: bool,
    /// The algorithm that the client offers for compressing certificates.
    pub compression: Option<String>,
    /// The server's command, if it is not ours.
    pub command: Option<Vec<String>>,
}

/// A path as probes found it before the run. A figure is missing if it was not measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CalibrationRecord {
    /// The median of small packets, without jitter.
    pub rtt_ms: Option<f64>,
    /// Of a burst of full packets toward the client.
    pub bandwidth_bps: Option<u64>,
    /// The same toward the server.
    pub uplink_bps: Option<u64>,
    /// Of small packets, in both directions together.
    pub loss_percent: Option<f64>,
    /// How many copies of the path began to take samples at once.
    pub lanes: usize,
}

impl CalibrationRecord {
    pub(crate) fn new(measured: Calibration, lanes: usize) -> Self {
        Self {
            rtt_ms: measured.rtt.map(milliseconds),
            bandwidth_bps: measured.bandwidth.map(BitRate::bits_per_second),
            uplink_bps: measured.uplink.map(BitRate::bits_per_second),
            loss_percent: measured.loss.map(Probability::percent),
            lanes,
        }
    }
}

/// What held in files that lack the field.
pub(crate) mod defaults {
    pub(super) fn seeded() -> bool {
        true
    }

    pub(crate) fn mtu() -> u32 {
        1500
    }

    pub(crate) fn burst() -> u32 {
        1
    }

    pub(crate) fn queue() -> u32 {
        1000
    }

    pub(super) fn provider() -> String {
        super::Provider::Keyshare.name().into()
    }
}
