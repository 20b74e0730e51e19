//! Reports the progress of a run, and estimates the time that is left.

use std::time::{Duration, Instant};

/// The phase that a run is in, as reported to the caller's progress callback.
pub enum Progress {
    /// The results folder already holds part of this run, so the run continues from there.
    Resuming {
        /// The number of samples that the results folder already holds.
        done: usize,
        /// The total number of samples in the run, or in the part that `--shard` selects.
        total: usize,
    },
    /// The lab is generating the certificate chains and, with `--engine vm`, the virtual machine's
    /// boot image.
    Preparing,
    /// The lab is measuring the emulated networks, to check that they match their settings.
    Calibrating,
    /// The lab is repeating the median samples, with their packets captured.
    Replaying,
    /// The lab is taking samples.
    Sampling {
        /// The number of samples that have been saved.
        done: usize,
        /// The total number of samples in the run, or in the part that `--shard` selects.
        total: usize,
        /// The estimated time until sampling ends, or `None` until enough samples have arrived for
        /// an estimate.
        left: Option<Duration>,
    },
}

/// Estimates the time left in a run. Each sample is weighted by how long samples take on its
/// network, since the run may move on from a fast network to a slow one.
pub(super) struct Forecast {
    costs: Vec<f64>,
    total: usize,
    samples_left: usize,
    cost_left: f64,
    /// The time at which the first sample arrived, and the estimated work that remained then
    /// (`cost_left`). The rate of progress is measured from that point, to exclude the time that
    /// the emulated networks or virtual machines take to start.
    first_sample: Option<(Instant, f64)>,
}

impl Forecast {
    /// Starts a forecast. `pending` gives the number of samples left on each network, and `cost`
    /// gives the relative cost of one sample on a network.
    pub(super) fn new(pending: &[usize], cost: impl Fn(usize) -> f64, total: usize) -> Self {
        let costs: Vec<f64> = (0..pending.len()).map(cost).collect();
        let cost_left = pending.iter().zip(&costs).map(|(&count, cost)| count as f64 * cost).sum();
        Self { costs, total, samples_left: pending.iter().sum(), cost_left, first_sample: None }
    }

    pub(super) fn advance(&mut self, network: usize) {
        self.samples_left = self.samples_left.saturating_sub(1);
        self.cost_left -= self.costs[network];
        self.first_sample.get_or_insert((Instant::now(), self.cost_left));
    }

    pub(super) fn progress(&self) -> Progress {
        let left = self.first_sample.and_then(|(start, cost_then)| {
            let pace = start.elapsed().as_secs_f64() / (cost_then - self.cost_left);
            Duration::try_from_secs_f64(pace * self.cost_left.max(0.0)).ok()
        });
        Progress::Sampling { done: self.total - self.samples_left, total: self.total, left }
    }
}
