//! The types that are stored in `run.json` and `samples.jsonl`.
//!
//! These types define the stored format. A field may be added, with a default for older files. No
//! field may change its name or its meaning unless `FORMAT` is increased.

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
pub(crate) use sample::{CellKey, LinkRecord, Measurement, Sample, SampleMetrics};
pub use transfer::{PageRecord, PageRequestRecord, TransferRecord};
pub use variant::{Features, VariantRecord};

/// The format version of `run.json` and `samples.jsonl`.
pub(crate) const FORMAT: u32 = 1;

/// The contents of `run.json`, which describes how a run was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// The format version of `run.json` and of the run's `samples.jsonl`.
    pub format: u32,
    /// The scenario that was run, with every default filled in.
    pub scenario: ScenarioRecord,
    /// What emulated the network: the host's netem, netem in a QEMU virtual machine, or a thread in
    /// user space.
    pub engine: Engine,
    /// Whether `keyshare lab report` produced this record by merging several results folders.
    #[serde(default)]
    pub merged: bool,
    /// The machine and software on which the run began.
    #[serde(flatten)]
    pub setup: Setup,
    /// Any other machines and software that took samples for this run. There can be some if the run
    /// was resumed, or if it was merged from several results folders.
    #[serde(default)]
    pub other_setups: Vec<Setup>,
}

impl RunRecord {
    /// Returns the record of a new run that begins on the machine that `setup` describes.
    pub fn new(scenario: ScenarioRecord, engine: Engine, setup: Setup) -> Self {
        Self { format: FORMAT, scenario, engine, merged: false, setup, other_setups: Vec::new() }
    }

    /// Returns every set-up (machine and software) that took samples for this run.
    pub fn setups(&self) -> impl Iterator<Item = &Setup> + Clone {
        std::iter::once(&self.setup).chain(&self.other_setups)
    }

    /// Returns which part of a split run this results folder holds, such as part 1 of 4. Returns
    /// `None` if the folder is meant to hold the whole run.
    pub fn shard(&self) -> Option<Shard> {
        self.setup.shard.filter(|_| !self.merged)
    }

    /// Returns a copy of this record with its `samples` count raised to `samples`. The copy is
    /// unchanged if the run already has that many.
    pub(crate) fn extended_to(&self, samples: u32) -> Self {
        let mut run = self.clone();
        if samples > run.scenario.samples {
            run.scenario.extended_from.push(std::mem::replace(&mut run.scenario.samples, samples));
        }
        run
    }

    /// Names the first setting in which this run differs from a run of `other` on `engine`, or
    /// returns `None` if the runs match. Chain sizes are ignored, since newly generated chains may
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

/// The machine and software that took samples, and the round-trip time, bandwidth and loss that
/// each emulated network was measured to have on that machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The version of Keyshare that took the samples.
    pub keyshare: String,
    /// Which part of a split run this machine measured, such as part 1 of 4, or `None` if the run
    /// was not split.
    pub shard: Option<Shard>,
    /// The release of the Linux kernel, as `uname -r` prints it.
    pub kernel: String,
    /// The model name of the processor.
    pub cpu: String,
    /// The name of the CPU-specific backend that Keyshare's cryptographic kernels used.
    pub backend: String,
    /// The ML-KEM library that Keyshare's provider used in TLS configurations that did not choose
    /// one. Older files lack this field, so read it with [`Setup::default_ml_kem`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ml_kem: Option<String>,
    /// The hash of the kernel and files of the QEMU virtual machine that took the samples, or
    /// `None` if the samples were taken directly on the host.
    pub guest: Option<String>,
    /// Whether packet loss and jitter were determined by the scenario's seed. An old netem cannot
    /// be seeded.
    #[serde(default = "always_seeded")]
    pub seeded: bool,
    /// The round-trip time, bandwidth and loss that each emulated network was measured to have
    /// before the run, in the order of the scenario's networks.
    pub calibration: Vec<CalibrationRecord>,
}

impl Setup {
    /// Returns the ML-KEM library that Keyshare's provider used in TLS configurations that did not
    /// choose one.
    ///
    /// A file without the `ml_kem` field comes from a release that had no ML-KEM of its own. Such a
    /// release used pqcrypto-mlkem on x86-64 with AVX2 and BMI2, and aws-lc-rs elsewhere. The CPU
    /// features named in the `backend` field therefore nearly always identify the library.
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

/// Returns the value of `seeded` for older files that lack the field.
fn always_seeded() -> bool {
    true
}

/// A scenario as `run.json` stores it, with every default filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioRecord {
    /// The name that the user gave the scenario, which may be any printable text.
    pub name: String,
    /// How many samples (timed connections or page loads) the run takes of each combination of
    /// network, HTTP workload and TLS configuration.
    pub samples: u32,
    /// The values that the `samples` count had before each extension of the run, oldest first. A
    /// run that grew from 100 to 300 samples per combination of settings has `[100]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extended_from: Vec<u32>,
    /// The seed that determines packet loss, jitter and the order in which the measurements are
    /// taken.
    pub seed: u64,
    /// The timeout of each measured connection or page load, in milliseconds. If it is `None`, the
    /// timeout is derived from the emulated network and the number and size of the HTTP requests
    /// and responses.
    pub timeout_ms: Option<f64>,
    /// The emulated networks, one for each combination of the values in the scenario's `[network]`
    /// tables.
    pub networks: Vec<Network>,
    /// The HTTP workloads, one for each combination of the values in the scenario's `[transfer]`
    /// table.
    #[serde(flatten, with = "transfer::list")]
    pub transfers: Vec<TransferRecord>,
    /// The requests of each page load, as read from a HAR file. An entry of `transfers` refers to a
    /// page load by the name of that file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<PageRecord>,
    /// The scenario's TLS configurations. The first is the baseline with which the others are
    /// compared.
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

/// The round-trip time, bandwidth and loss of an emulated network, as measured with UDP packets
/// before the run. A field is `None` if it was not measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CalibrationRecord {
    /// The median round-trip time of small packets with jitter turned off, in milliseconds.
    pub rtt_ms: Option<f64>,
    /// The rate at which a burst of full-size packets reached the client, in bits per second.
    pub bandwidth_bps: Option<u64>,
    /// The rate at which a burst of full-size packets reached the server, in bits per second.
    pub uplink_bps: Option<u64>,
    /// The percentage of small probe packets that were lost, over both directions.
    pub loss_percent: Option<f64>,
    /// How many copies of the emulated network ran in parallel when its measurements began.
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
