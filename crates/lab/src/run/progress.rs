//! How far a run has come, and how long the rest should take.

use std::time::{Duration, Instant};

/// What a run is doing.
pub enum Progress {
    /// The folder holds some of this run already.
    Resuming {
        /// Samples that it holds.
        done: usize,
        /// In the run or its shard.
        total: usize,
    },
    /// Making the chains, and the guest if there is one.
    Preparing,
    /// Measuring the paths.
    Calibrating,
    /// Taking each median sample again, with its packets captured.
    Replaying,
    /// Taking samples.
    Sampling {
        /// Samples that are saved.
        done: usize,
        /// In the run or its shard.
        total: usize,
        /// Unknown at first.
        left: Option<Duration>,
    },
}

/// Weighs each sample by its network, since a slow path may follow a fast one.
pub(super) struct Forecast {
    costs: Vec<f64>,
    total: usize,
    samples_left: usize,
    cost_left: f64,
    /// The time and the cost left at the first sample, which waits for lanes or guests to start.
    origin: Option<(Instant, f64)>,
}

impl Forecast {
    /// `pending` has a count for each network.
    pub(super) fn new(pending: &[usize], cost: impl Fn(usize) -> f64, total: usize) -> Self {
        let costs: Vec<f64> = (0..pending.len()).map(cost).collect();
        let cost_left = pending.iter().zip(&costs).map(|(&count, cost)| count as f64 * cost).sum();
        Self { costs, total, samples_left: pending.iter().sum(), cost_left, origin: None }
    }

    pub(super) fn advance(&mut self, network: usize) {
        self.samples_left = self.samples_left.saturating_sub(1);
        self.cost_left -= self.costs[network];
        self.origin.get_or_insert((Instant::now(), self.cost_left));
    }

    pub(super) fn progress(&self) -> Progress {
        let left = self.origin.and_then(|(start, cost_then)| {
            let pace = start.elapsed().as_secs_f64() / (cost_then - self.cost_left);
            Duration::try_from_secs_f64(pace * self.cost_left.max(0.0)).ok()
        });
        Progress::Sampling { done: self.total - self.samples_left, total: self.total, left }
    }
}
