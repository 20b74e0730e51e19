//! `run.json` and `samples.jsonl`. These shapes are the stored format: fields may be added, with a default for older
//! files, but none may change its name or its meaning without a new `FORMAT`.

mod network;
mod sample;
mod transfer;
mod variant;

use std::time::Duration;

use keyshare_basics::milliseconds;
use keyshare_netsim::{BitRate, Calibration, Probability};
use serde::{Deserialize, Serialize};

use crate::grid::Grid;
use crate::{Engine, Shard};
pub(crate) use network::{DROP_MODES, drop_mode_named, paths};
pub use network::{Ip, Network, TraceRecord};
pub use sample::HandshakeRecord;
pub(crate) use sample::{CellKey, Digest, LinkRecord, Measurement, Sample};
pub use transfer::{PageRecord, PageRequestRecord, TransferRecord};
pub use variant::{Features, VariantRecord};

/// The version of `run.json` and `samples.jsonl`.
pub(crate) const FORMAT: u32 = 1;

/// The whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// The version of this file and of the samples.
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
    /// A run that begins on this set-up.
    pub fn new(scenario: ScenarioRecord, engine: Engine, setup: Setup) -> Self {
        Self { format: FORMAT, scenario, engine, merged: false, setup, other_setups: Vec::new() }
    }

    /// All that took samples.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> + Clone {
        std::iter::once(&self.setup).chain(&self.other_setups)
    }

    /// The share of the scenario that this folder is meant to hold, if not all of it.
    pub fn shard(&self) -> Option<Shard> {
        self.setup.shard.filter(|_| !self.merged)
    }

    /// The same run with at least this many samples in each cell.
    pub(crate) fn extended_to(&self, samples: u32) -> Self {
        let mut run = self.clone();
        if samples > run.scenario.samples {
            run.scenario.extended_from.push(std::mem::replace(&mut run.scenario.samples, samples));
        }
        run
    }

    /// The first thing that sets this run apart from one of `other` on `engine`. New chains may
    /// differ by a few bytes.
    pub(crate) fn difference(
        &self,
        other: &ScenarioRecord,
        engine: Engine,
    ) -> Option<&'static str> {
        let own = &self.scenario;
        let asked = |scenario: &ScenarioRecord| -> Vec<VariantRecord> {
            let sizeless = |variant| VariantRecord { chain_bytes: 0, ..variant };
            scenario.tls.iter().cloned().map(sizeless).collect()
        };
        let differences = [
            (own.name != other.name, "name"),
            (own.networks != other.networks, "[network]"),
            (own.transfers != other.transfers || own.pages != other.pages, "[transfer]"),
            (asked(own) != asked(other), "[[tls]]"),
            (own.samples != other.samples, "number of samples"),
            (own.seed != other.seed, "seed"),
            (own.timeout_ms != other.timeout_ms, "timeout"),
            (self.engine != engine, "engine"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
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
    /// The backend of the kernels.
    pub backend: String,
    /// The ML-KEM library of our provider, in variants that name none. Older files lack it, so
    /// read it with [`Setup::default_ml_kem`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ml_kem: Option<String>,
    /// For the `vm` engine, a hash of all that the guest ran.
    pub guest: Option<String>,
    /// Whether loss and jitter followed the seed.
    #[serde(default = "always_seeded")]
    pub seeded: bool,
    /// One for each network, in the same order.
    pub calibration: Vec<CalibrationRecord>,
}

impl Setup {
    /// The ML-KEM library that our provider ran in variants that name none.
    ///
    /// A file without the field is from before our own ML-KEM. The binary then ran pqcrypto-mlkem
    /// on x86-64 with AVX2 and BMI2, and aws-lc-rs elsewhere, so the backend nearly always tells.
    pub fn default_ml_kem(&self) -> &str {
        match (&self.ml_kem, &self.backend) {
            (Some(recorded), _) => recorded,
            (None, backend) if backend.starts_with("x86-64-") => "pqcrypto",
            (None, backend) if backend.starts_with("arm64-") => "aws-lc",
            // A CPU that lacks ADX gets the same backend whether or not it has AVX2.
            (None, _) => "pqcrypto or aws-lc",
        }
    }
}

/// What held in files that lack the field.
fn always_seeded() -> bool {
    true
}

/// A scenario with every default filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioRecord {
    /// The user's text.
    pub name: String,
    /// In each cell.
    pub samples: u32,
    /// What that number was before each time that the run was extended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extended_from: Vec<u32>,
    /// Of loss, jitter and the order of the cells.
    pub seed: u64,
    /// Of a sample. Without it, each cell has one that suits its path and size.
    pub timeout_ms: Option<f64>,
    /// Every combination of the network keys.
    pub networks: Vec<Network>,
    /// Every combination of the transfer keys.
    #[serde(flatten, with = "transfer::list")]
    pub transfers: Vec<TransferRecord>,
    /// The pages that the transfers name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<PageRecord>,
    /// The baseline first.
    pub tls: Vec<VariantRecord>,
}

impl ScenarioRecord {
    pub(crate) fn grid(&self) -> Grid {
        Grid {
            networks: self.networks.len(),
            transfers: self.transfers.len(),
            variants: self.tls.len(),
            samples: self.samples,
            extended_from: self.extended_from.clone(),
            seed: self.seed,
        }
    }
}

fn duration(milliseconds: f64) -> Duration {
    Duration::from_micros((milliseconds * 1e3).round() as u64)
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
