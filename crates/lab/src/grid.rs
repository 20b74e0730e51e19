//! Numbers the cells and rounds of a scenario, and puts its samples in order.
//!
//! A *cell* is one combination of network, transfer (HTTP workload) and TLS configuration. A
//! *round* takes one sample of each cell of one network. Rounds are numbered through the whole run,
//! network after network. Extending a run with more samples adds a *stage* of further rounds after
//! all the existing rounds, so that those keep their numbers.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// The dimensions and the seed of a scenario, which determine the numbering and the order of its
/// samples.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Grid {
    pub(crate) networks: usize,
    pub(crate) transfers: usize,
    pub(crate) variants: usize,
    /// How many samples (timed connections or page loads) the run takes of each combination of
    /// network, HTTP workload and TLS configuration.
    pub(crate) samples: u32,
    /// The values that the `samples` count had before each extension of the run, oldest first. A
    /// run that grew from 100 to 300 samples per combination of settings has `[100]`.
    pub(crate) extended_from: Vec<u32>,
    pub(crate) seed: u64,
}

/// One combination of network, transfer (HTTP workload) and TLS configuration, as indexes into a
/// scenario's lists.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(crate) network: usize,
    pub(crate) transfer: usize,
    pub(crate) variant: usize,
}

/// Identifies one sample (timed connection or page load) of a run. `cell` is the index of its
/// combination of network, HTTP workload and TLS configuration, and `round` is its number among the
/// samples of that combination.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SampleId {
    pub(crate) cell: usize,
    /// The sample's number, counted from 0, among the samples with the same network, HTTP workload
    /// and TLS configuration.
    pub(crate) round: u32,
}

/// Selects one of the independent random streams that are derived from the scenario's seed. All the
/// indexes in this enum stay below 2^24, so they pack into distinct ChaCha stream numbers.
#[derive(Clone, Copy)]
pub(crate) enum RandomStream {
    /// The stream that decides the packet loss and jitter during one sample.
    Link(SampleId),
    /// The random numbers that shuffle the order of the samples in one round. A round takes one
    /// sample of every combination of HTTP workload and TLS configuration on one network.
    Order { round: usize },
    /// The random numbers that seed the QEMU virtual machine for one batch of samples. Each batch
    /// runs in a newly booted machine.
    Guest { batch: usize },
    /// The random numbers that seed a QEMU virtual machine which repeats samples with packet
    /// capture. Several machines share the list of samples to repeat, and this one starts at index
    /// `first`.
    Replays { first: usize },
}

impl Grid {
    pub(crate) fn cells_per_network(&self) -> usize {
        self.transfers * self.variants
    }

    pub(crate) fn total_rounds(&self) -> usize {
        self.networks.saturating_mul(self.samples as usize)
    }

    pub(crate) fn total_samples(&self) -> usize {
        self.total_rounds().saturating_mul(self.cells_per_network())
    }

    /// Returns the flat index of a combination of network, HTTP workload (`transfer`) and TLS
    /// configuration (`variant`). The configuration changes fastest, then the workload, then the
    /// network.
    pub(crate) fn number(&self, Cell { network, transfer, variant }: Cell) -> usize {
        network * self.cells_per_network() + transfer * self.variants + variant
    }

    pub(crate) fn cell(&self, number: usize) -> Cell {
        Cell {
            network: number / self.cells_per_network(),
            transfer: number / self.variants % self.transfers,
            variant: number % self.variants,
        }
    }

    /// Splits `rounds` into consecutive groups that use the same emulated network, and yields the
    /// network's index with each group. A round takes one sample of every combination of HTTP
    /// workload and TLS configuration on one network.
    pub(crate) fn by_network(
        &self,
        rounds: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Vec<usize>)> {
        let mut rounds = rounds.peekable();
        std::iter::from_fn(move || {
            let (network, _) = self.locate(*rounds.peek()?);
            let own = std::iter::from_fn(|| rounds.next_if(|&next| self.locate(next).0 == network));
            Some((network, own.collect()))
        })
    }

    /// Returns the range of sample numbers of the original run, and then of each later extension.
    /// For example, a run that grew from 100 to 300 samples per combination of settings yields
    /// `0..100` and `100..300`.
    pub(crate) fn stages(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.extended_from.iter().chain([&self.samples]).map(|&end| end as usize);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }

    /// Returns a sample's index in the whole run, which is below `total_samples`. The order is by
    /// network, then by repetition (`round`), then by combination of HTTP workload and TLS
    /// configuration. Samples that an extension of the run added come after all earlier samples.
    pub(crate) fn position(&self, SampleId { cell, round }: SampleId) -> usize {
        let (cells, stage) = (self.cells_per_network(), self.stage_of(round as usize));
        let first = stage.start * self.networks + cell / cells * stage.len();
        (first + round as usize - stage.start) * cells + cell % cells
    }

    /// Returns the index of the network that a round uses, and how many earlier rounds use that
    /// network. A round takes one sample of every combination of HTTP workload and TLS
    /// configuration on one network. `round` counts through the whole run.
    fn locate(&self, round: usize) -> (usize, u32) {
        let stage = self.stage_of(round / self.networks);
        let offset = round - stage.start * self.networks;
        (offset / stage.len(), (stage.start + offset % stage.len()) as u32)
    }

    fn stage_of(&self, sample: usize) -> Range<usize> {
        self.stages().find(|stage| stage.contains(&sample)).expect("the sample is of this run")
    }

    /// Returns the samples that a round takes: one for every combination of HTTP workload and TLS
    /// configuration on one network. They are shuffled, so that no combination always follows the
    /// same other one.
    pub(crate) fn sample_ids(&self, round: usize) -> Vec<SampleId> {
        let (cells, (network, number)) = (self.cells_per_network(), self.locate(round));
        let sample_id = |cell| SampleId { cell: network * cells + cell, round: number };
        let mut sample_ids: Vec<SampleId> = (0..cells).map(sample_id).collect();
        sample_ids.shuffle(&mut self.random(RandomStream::Order { round }));
        sample_ids
    }

    /// Returns the seed of one random stream. The seed depends only on the scenario's seed and on
    /// `stream`, and not on which thread or machine asks, or when.
    pub(crate) fn seed_for(&self, stream: RandomStream) -> u64 {
        self.random(stream).next_u64()
    }

    fn random(&self, stream: RandomStream) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(match stream {
            RandomStream::Link(SampleId { cell, round }) => (cell as u64) << 32 | u64::from(round),
            RandomStream::Order { round } => 1 << 62 | round as u64,
            RandomStream::Guest { batch } => 2 << 62 | batch as u64,
            RandomStream::Replays { first } => 3 << 62 | first as u64,
        });
        random
    }
}
