//! Parses a scenario file, which says what the lab is to measure, into validated types.

mod chains;
mod document;
mod networks;
mod parse;
mod presets;
#[cfg(test)]
mod tests;
mod transfers;
pub mod values;
mod variants;

use std::path::Path;
use std::time::Duration;

use keyshare_basics::{milliseconds, read_text};
use keyshare_endpoint::Shape;
use keyshare_netsim::Conditions;
use miette::{Report, Result, bail, miette};

use crate::page::Page;
use crate::record::ScenarioRecord;
use crate::transfer::{Transfer, Workload};
use crate::variant::Variant;
pub(crate) use networks::NamedPath;
pub use presets::Preset;

/// The most samples that one run may have, summed over all its combinations of network, HTTP
/// workload and TLS configuration.
pub const MAX_SAMPLES: u32 = 10_000_000;

/// A parsed scenario: the networks, transfers (HTTP workloads) and TLS configurations to measure.
/// Each combination of the three is one *cell*.
#[derive(Debug, PartialEq)]
pub struct Scenario {
    pub(crate) name: String,
    /// The number of samples to take of each combination of network, HTTP workload and TLS
    /// configuration.
    pub(crate) samples: u32,
    pub(crate) seed: u64,
    pub(crate) timeout: Option<Duration>,
    pub(crate) networks: Vec<NamedPath>,
    pub(crate) transfers: Vec<Transfer>,
    /// The scenario's TLS configurations. The first is the baseline with which the others are
    /// compared.
    pub(crate) variants: Vec<Variant>,
}

impl Scenario {
    /// Reads and parses a scenario file.
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::from_text(&read_text(path)?, path)
    }

    /// Parses the text of a scenario. `origin` is the path of the scenario's file: it appears in
    /// error messages, supplies the default name, and is the base of relative file names.
    pub fn from_text(text: &str, origin: &Path) -> Result<Self> {
        parse::scenario(text, origin)
    }

    /// Sets the number of samples of each combination of network, HTTP workload and TLS
    /// configuration. Fails if the whole run would exceed [`MAX_SAMPLES`].
    pub fn with_samples(self, samples: u32) -> Result<Self> {
        let scenario = Self { samples, ..self };
        let total = scenario.total_samples();
        if total > MAX_SAMPLES.into() {
            bail!(
                help = "take fewer samples, or split the scenario",
                "{total} samples in all is over the limit of {MAX_SAMPLES}"
            );
        }
        Ok(scenario)
    }

    /// Returns a warning for each part of the scenario's certificate files and HAR files that the
    /// lab ignores.
    pub fn warnings(&self) -> Vec<Report> {
        let originals = self.variants.iter().flat_map(Variant::originals);
        let mut all = Vec::from_iter(originals.flat_map(Shape::warnings));
        all.sort_by_key(Report::to_string);
        all.dedup_by_key(|warning| warning.to_string());
        all.extend(self.pages().filter(|page| page.left_out > 0).map(|page| {
            miette!(
                help = "for a first visit, record the page with the browser's cache turned off",
                "{}: {} of its entries failed or never went to the network, and are left out",
                page.name,
                page.left_out
            )
        }));
        all
    }

    /// Returns each of the scenario's page loads once. `self.transfers` lists every page once for
    /// each HTTP version, so only the entries of the first version are searched.
    fn pages(&self) -> impl Iterator<Item = &Page> {
        let first = self.transfers.iter().filter(|one| one.protocol == self.transfers[0].protocol);
        first.filter_map(|transfer| match &transfer.workload {
            Workload::Page(page) => Some(&**page),
            Workload::Series { .. } => None,
        })
    }

    /// Returns whether the bandwidth of any emulated network follows a recorded trace, which only
    /// `--engine userspace` supports.
    pub fn has_traces(&self) -> bool {
        self.paths().any(|path| path.trace.is_some() || path.uplink_trace.is_some())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Conditions> {
        self.networks.iter().map(|path| &path.conditions)
    }

    /// Returns the command line of each external server that the scenario would run, as a list of
    /// arguments.
    pub(crate) fn commands(&self) -> impl Iterator<Item = &[String]> {
        self.variants.iter().filter_map(|variant| Some(&variant.server.as_ref()?.command[..]))
    }

    fn total_samples(&self) -> u64 {
        (self.networks.len() * self.transfers.len() * self.variants.len()) as u64
            * u64::from(self.samples)
    }

    /// Converts the scenario to the form in which results store it. Each `chain_bytes` is zero,
    /// because the chains have not been generated yet.
    pub fn record(&self) -> ScenarioRecord {
        ScenarioRecord {
            name: self.name.clone(),
            samples: self.samples,
            extended_from: Vec::new(),
            seed: self.seed,
            timeout_ms: self.timeout.map(milliseconds),
            networks: self.networks.iter().map(Into::into).collect(),
            transfers: self.transfers.iter().map(Into::into).collect(),
            pages: self.pages().map(Into::into).collect(),
            tls: self.variants.iter().map(Into::into).collect(),
        }
    }
}
