//! Numbers the cells and rounds of a scenario, and puts its samples in order.
//!
//! A *round* takes one sample of each cell of one network. Rounds are numbered through the whole
//! run, network after network. Each time that a run is extended, it gains a *stage* of further
//! rounds after all the others, so that the earlier ones keep their numbers.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// How many of each thing a scenario has, which is all that its numbering depends on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Grid {
    pub(crate) networks: usize,
    pub(crate) transfers: usize,
    pub(crate) variants: usize,
    /// The number of samples in each cell.
    pub(crate) samples: u32,
    /// What that number was before each extension.
    pub(crate) extended_from: Vec<u32>,
    pub(crate) seed: u64,
}

/// One combination of settings, as indexes into a scenario's lists.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(crate) network: usize,
    pub(crate) transfer: usize,
    pub(crate) variant: usize,
}

/// One sample of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) cell: usize,
    /// Counts from 0 in each cell.
    pub(crate) round: u32,
}

/// What a stream of random numbers is for. Cells and rounds stay below 2^24.
#[derive(Clone, Copy)]
pub(crate) enum Chance {
    Link(Turn),
    Order { round: usize },
    Guest { batch: usize },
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

    /// Variants change fastest, then transfers, then networks.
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

    /// Cuts a list of rounds wherever the network changes.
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

    /// The numbers that the samples of each stage have in their cells.
    pub(crate) fn stages(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.extended_from.iter().chain([&self.samples]).map(|&end| end as usize);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }

    /// From 0 to `total_samples`, by round and then by cell.
    pub(crate) fn position(&self, Turn { cell, round }: Turn) -> usize {
        let (cells, stage) = (self.cells_per_network(), self.stage_of(round as usize));
        let first = stage.start * self.networks + cell / cells * stage.len();
        (first + round as usize - stage.start) * cells + cell % cells
    }

    /// The network of a round, and the number that its samples have in their cells.
    fn locate(&self, round: usize) -> (usize, u32) {
        let stage = self.stage_of(round / self.networks);
        let offset = round - stage.start * self.networks;
        (offset / stage.len(), (stage.start + offset % stage.len()) as u32)
    }

    fn stage_of(&self, sample: usize) -> Range<usize> {
        self.stages().find(|stage| stage.contains(&sample)).expect("the sample is of this run")
    }

    /// Shuffled, so that no cell always follows the same other.
    pub(crate) fn turns(&self, round: usize) -> Vec<Turn> {
        let (cells, (network, number)) = (self.cells_per_network(), self.locate(round));
        let turn = |cell| Turn { cell: network * cells + cell, round: number };
        let mut turns: Vec<Turn> = (0..cells).map(turn).collect();
        turns.shuffle(&mut self.random(Chance::Order { round }));
        turns
    }

    /// It depends on what it is for, and not on the lane, shard or moment that asks.
    pub(crate) fn seed_for(&self, chance: Chance) -> u64 {
        self.random(chance).next_u64()
    }

    fn random(&self, chance: Chance) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(match chance {
            Chance::Link(Turn { cell, round }) => (cell as u64) << 32 | u64::from(round),
            Chance::Order { round } => 1 << 62 | round as u64,
            Chance::Guest { batch } => 2 << 62 | batch as u64,
            Chance::Replays { first } => 3 << 62 | first as u64,
        });
        random
    }
}
