//! What to measure, parsed once into types.

mod document;
mod parse;
#[cfg(test)]
mod tests;

use std::path::Path;

use keyshare_endpoint::{ChainSpec, Group, read_text};
use keyshare_netsim::Conditions;
use miette::{Result, bail};

/// The most samples in one run, over all its cells.
pub const MAX_SAMPLES: u32 = 10_000_000;

/// Every combination of a network, a response size and a TLS variant is one cell.
#[derive(Debug, PartialEq)]
pub struct Scenario {
    pub(crate) name: String,
    /// For each cell.
    pub(crate) samples: u32,
    pub(crate) seed: u64,
    pub(crate) networks: Vec<Conditions>,
    pub(crate) responses: Vec<u64>,
    /// The first is the baseline.
    pub(crate) variants: Vec<Variant>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) name: String,
    pub(crate) group: Group,
    pub(crate) chain: ChainSpec,
}

impl Scenario {
    /// Reads a scenario file.
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::from_text(&read_text(path)?, path)
    }

    /// `origin` is for error messages, and names a scenario that has no name.
    pub fn from_text(text: &str, origin: &Path) -> Result<Self> {
        parse::scenario(text, origin)
    }

    /// Sets the number of samples in each cell.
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

    /// Over all cells.
    pub fn total_samples(&self) -> u64 {
        (self.networks.len() * self.cells_per_network()) as u64 * u64::from(self.samples)
    }

    pub(crate) fn cells_per_network(&self) -> usize {
        self.responses.len() * self.variants.len()
    }

    /// The cell with this number. Variants change fastest, then responses, then networks.
    pub(crate) fn cell(&self, number: usize) -> Cell {
        Cell {
            network: number / self.cells_per_network(),
            response_bytes: self.responses[number / self.variants.len() % self.responses.len()],
            variant: number % self.variants.len(),
        }
    }
}

/// With indexes into a scenario's lists.
pub(crate) struct Cell {
    pub(crate) network: usize,
    pub(crate) response_bytes: u64,
    pub(crate) variant: usize,
}
