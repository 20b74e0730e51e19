//! Tracks which samples a run has yet to take, and writes each sample to the results as it arrives.

use miette::Result;

use super::Progress;
use super::progress::Forecast;
use crate::Results;
use crate::grid::{Grid, SampleId};
use crate::record::{Measurement, Setup};
use crate::shard::Assignment;
use crate::store::Writer;

pub(super) type Save<'a> = dyn FnMut(SampleId, &Measurement) -> Result<()> + 'a;

/// A way of taking samples: in real time on parallel copies of the emulated network, or in virtual
/// time in QEMU virtual machines.
pub(super) trait Sampler {
    /// Measures every emulated network with probe packets, and fails if the result does not match
    /// that network's settings.
    fn calibrate(&self) -> Result<Setup>;
    /// Returns the relative wall-clock cost of one sample on this network, for estimating the time
    /// left.
    fn cost(&self, network: usize) -> f64;
    fn sample(&self, job: &Job<'_>, save: &mut Save<'_>) -> Result<()>;
}

/// The samples that this process has to take: the whole run or the part that `--shard` selects,
/// minus the samples that were saved before the run was resumed.
pub(super) struct Job<'a> {
    pub(super) grid: Grid,
    pub(super) assignment: Assignment,
    earlier: Option<&'a Results>,
    /// How many samples are left to take on each network.
    pub(super) pending: Vec<usize>,
}

impl<'a> Job<'a> {
    pub(super) fn new(grid: Grid, assignment: Assignment, earlier: Option<&'a Results>) -> Self {
        let mut pending = vec![0; grid.networks];
        let job = Self { grid, assignment, earlier, pending: Vec::new() };
        for sample_id in job.sample_ids(job.assignment.rounds()) {
            pending[job.grid.cell(sample_id.cell).network] += 1;
        }
        Self { pending, ..job }
    }

    pub(super) fn samples_left(&self) -> usize {
        self.pending.iter().sum()
    }

    pub(super) fn wants(&self, sample_id: SampleId) -> bool {
        !self.earlier.is_some_and(|earlier| earlier.has(sample_id))
    }

    /// Returns the samples that have not been taken yet in `rounds`. A round is one sample of each
    /// combination of HTTP workload and TLS configuration on one network.
    pub(super) fn sample_ids(
        &self,
        rounds: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = SampleId> {
        rounds
            .flat_map(|round| self.grid.sample_ids(round))
            .filter(|&sample_id| self.wants(sample_id))
    }

    /// Takes all the remaining samples, and writes each sample as it arrives.
    pub(super) fn run(
        &self,
        sampler: &dyn Sampler,
        mut writer: Writer<'_>,
        show: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let cost = |network| sampler.cost(network);
        let mut forecast = Forecast::new(&self.pending, cost, self.assignment.samples());
        show(forecast.progress());
        sampler.sample(self, &mut |sample_id, measurement| {
            writer.append(sample_id, measurement)?;
            forecast.advance(self.grid.cell(sample_id.cell).network);
            show(forecast.progress());
            Ok(())
        })?;
        writer.finish()
    }
}
