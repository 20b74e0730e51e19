//! The samples that a run has yet to take, and how they get from a sampler to the file.

use miette::Result;

use super::Progress;
use super::progress::Forecast;
use crate::Results;
use crate::grid::{Grid, Turn};
use crate::lane::replay::{Replay, Replayed};
use crate::record::{Measurement, Setup};
use crate::shard::Share;
use crate::store::Writer;

pub(super) type Save<'a> = dyn FnMut(Turn, &Measurement) -> Result<()> + 'a;
pub(super) type Keep<'a> = dyn FnMut(Replayed) -> Result<()> + 'a;

/// What differs between real time and guests.
pub(super) trait Sampler {
    /// Measures every path, and fails if one is not as it should be.
    fn calibrate(&self) -> Result<Setup>;
    /// How long a sample of this network holds the run up, in any one unit.
    fn cost(&self, network: usize) -> f64;
    fn sample(&self, job: &Job<'_>, save: &mut Save<'_>) -> Result<()>;
    /// Takes samples again with their packets captured. They may end in any order.
    fn replay(&self, replays: &[Replay], keep: &mut Keep<'_>) -> Result<()>;
}

/// A shard's share of a run, less the samples that an earlier start of it has saved.
pub(super) struct Job<'a> {
    pub(super) grid: Grid,
    pub(super) share: Share,
    earlier: Option<&'a Results>,
    /// How many samples are left to take on each network.
    pub(super) pending: Vec<usize>,
}

impl<'a> Job<'a> {
    pub(super) fn new(grid: Grid, share: Share, earlier: Option<&'a Results>) -> Self {
        let mut pending = vec![0; grid.networks];
        let job = Self { grid, share, earlier, pending: Vec::new() };
        for turn in job.turns(job.share.rounds()) {
            pending[job.grid.cell(turn.cell).network] += 1;
        }
        Self { pending, ..job }
    }

    pub(super) fn samples_left(&self) -> usize {
        self.pending.iter().sum()
    }

    pub(super) fn wants(&self, turn: Turn) -> bool {
        !self.earlier.is_some_and(|earlier| earlier.has(turn))
    }

    /// The turns of these rounds that are left to take.
    pub(super) fn turns(&self, rounds: impl Iterator<Item = usize>) -> impl Iterator<Item = Turn> {
        rounds.flat_map(|round| self.grid.turns(round)).filter(|&turn| self.wants(turn))
    }

    /// Takes every sample that is left, and writes each as it comes.
    pub(super) fn carry_out(
        &self,
        sampler: &dyn Sampler,
        mut writer: Writer<'_>,
        show: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let cost = |network| sampler.cost(network);
        let mut forecast = Forecast::new(&self.pending, cost, self.share.samples());
        show(forecast.progress());
        sampler.sample(self, &mut |turn, measurement| {
            writer.append(turn, measurement)?;
            forecast.advance(self.grid.cell(turn.cell).network);
            show(forecast.progress());
            Ok(())
        })?;
        writer.finish()
    }
}
