//! Numbers the cells and rounds of a scenario, and puts its samples in order.
//!
//! A *round* takes one sample of each cell of one network. Rounds are numbered through the whole
//! run, network after network.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::record::ScenarioRecord;

/// With indexes into a scenario's lists.
pub(crate) struct Cell {
    pub(crate) network: usize,
    pub(crate) response_bytes: u64,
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
}

impl ScenarioRecord {
    pub(crate) fn cells_per_network(&self) -> usize {
        self.response_bytes.len() * self.tls.len()
    }

    pub(crate) fn total_rounds(&self) -> usize {
        self.networks.len().saturating_mul(self.samples as usize)
    }

    pub(crate) fn total_samples(&self) -> usize {
        self.total_rounds().saturating_mul(self.cells_per_network())
    }

    pub(crate) fn rounds_of(&self, network: usize) -> Range<usize> {
        network * self.samples as usize..(network + 1) * self.samples as usize
    }

    /// Variants change fastest, then responses, then networks.
    pub(crate) fn cell_number(&self, network: usize, response: usize, variant: usize) -> usize {
        network * self.cells_per_network() + response * self.tls.len() + variant
    }

    pub(crate) fn cell(&self, number: usize) -> Cell {
        Cell {
            network: number / self.cells_per_network(),
            response_bytes: self.response_bytes
                [number / self.tls.len() % self.response_bytes.len()],
            variant: number % self.tls.len(),
        }
    }

    /// From 0 to `total_samples`, by round and then by cell.
    pub(crate) fn position(&self, Turn { cell, round }: Turn) -> usize {
        let cells = self.cells_per_network();
        (self.rounds_of(cell / cells).start + round as usize) * cells + cell % cells
    }

    /// Shuffled, so that no cell always follows the same other.
    pub(crate) fn turns(&self, round: usize) -> Vec<Turn> {
        let (cells, samples) = (self.cells_per_network(), self.samples as usize);
        let turn =
            |cell| Turn { cell: round / samples * cells + cell, round: (round % samples) as u32 };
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
        });
        random
    }
}
