//! Runs a scenario: generates its certificate chains, checks that its emulated networks match their
//! settings, and takes the samples that are still missing.

mod chains;
mod guests;
mod job;
mod lanes;
mod load;
mod loopback;
mod options;
mod packets;
mod progress;

use miette::Result;

use crate::lane::Testbed;
use crate::plan::Plan;
use crate::record::{RunRecord, Setup};
use crate::shard::Assignment;
use crate::store::{CAPTURES_FOLDER, TIMELINES_FILE, Writer};
use crate::{Engine, Lab, Results, ResultsFolder, Scenario, Summary, explain};
use guests::Guests;
use job::{Job, Sampler};
use lanes::Lanes;
pub use loopback::rehearse;
pub use options::RunOptions;
pub use packets::MAX_TIMELINES;
use packets::Replayer;
pub use progress::Progress;

impl Lab {
    /// Takes and saves every sample of `scenario` that `folder` lacks, and returns the statistics.
    /// A scenario that cannot run fails before any result is written.
    pub fn run(
        &self,
        scenario: &Scenario,
        folder: &ResultsFolder,
        options: RunOptions,
        mut show: impl FnMut(Progress),
    ) -> Result<Summary> {
        options.permit(scenario, Some(self.engine))?;
        scenario
            .paths()
            .try_for_each(|network| self.engine.link().honours(network))
            .map_err(explain)?;

        let (mut results, plan) = self.fill(scenario, folder, options, &mut show)?;
        // Guests finish in any order, so their samples are sorted. In real time the order is kept,
        // since it shows when each sample was taken.
        if self.engine == Engine::Vm {
            results.write_in_order(folder)?;
        }
        // A run may have been stopped after its last sample, but before its time lines and captures
        // were made.
        let lacks_packets =
            !folder.has(TIMELINES_FILE) || (options.capture && !folder.has(CAPTURES_FOLDER));
        if options.shard.is_none() && !options.times_only && (plan.is_some() || lacks_packets) {
            show(Progress::Replaying);
            let plan = plan.map_or_else(|| chains::plan(scenario, self.engine, &self.keys), Ok)?;
            let replayer = self.replayer(&plan, options);
            // Existing captures are replaced too, so that they keep matching the time lines.
            let keeps_capture = options.capture || folder.has(CAPTURES_FOLDER);
            results.timelines =
                packets::replay_medians(&*replayer, &results, folder, keeps_capture)?;
        }
        Ok(results.summarize())
    }

    /// Takes the samples that `folder` lacks, and returns the complete results. Also returns the
    /// `Plan` (the scenario with its generated certificates), or `None` if the results were already
    /// complete and no certificates were generated.
    fn fill(
        &self,
        scenario: &Scenario,
        folder: &ResultsFolder,
        options: RunOptions,
        show: &mut dyn FnMut(Progress),
    ) -> Result<(Results, Option<Plan>)> {
        let mut record = scenario.record();
        let earlier = Writer::earlier(folder, &record, self.engine, options.shard)?;
        if let Some(earlier) = &earlier {
            record.extended_from = earlier.run.extended_to(record.samples).scenario.extended_from;
        }
        let assignment = Assignment::new(&record, self.engine, options.shard);
        let job = Job::new(record.grid(), assignment, earlier.as_ref());
        if earlier.is_some() {
            let total = job.assignment.samples();
            show(Progress::Resuming { done: total - job.samples_left(), total });
        }
        // An extension may give a shard no new samples, and its record must still say the new
        // number.
        let is_current =
            earlier.as_ref().is_some_and(|held| held.run.scenario.samples == record.samples);
        if job.samples_left() == 0
            && is_current
            && let Some(whole) = earlier
        {
            return Ok((whole, None));
        }

        show(Progress::Preparing);
        let plan = Plan { grid: record.grid(), ..chains::plan(scenario, self.engine, &self.keys)? };
        for (variant, prepared) in record.tls.iter_mut().zip(&plan.variants) {
            variant.chain_bytes = prepared.chain.chain_bytes;
        }
        let sampler = self.sampler(&plan, &job.pending, options)?;
        show(Progress::Calibrating);
        let setup = Setup { shard: options.shard, ..sampler.calibrate()? };
        let run = RunRecord::new(record, self.engine, setup);
        job.run(&*sampler, Writer::new(folder, run, earlier.as_ref()), show)?;
        drop(sampler);
        Ok((Results::read(folder.path(), &[])?, Some(plan)))
    }

    /// Returns the object that takes samples with this lab's network emulator. `pending` gives the
    /// number of samples to take on each network.
    fn sampler<'a>(
        &'a self,
        plan: &'a Plan,
        pending: &[usize],
        options: RunOptions,
    ) -> Result<Box<dyn Sampler + 'a>> {
        Ok(match self.lanes(plan, pending, options) {
            Some(lanes) => Box::new(lanes),
            None => Box::new(Guests::new(plan, options.lanes).into_sampler()?),
        })
    }

    /// Returns the object that repeats samples with this lab's network emulator.
    fn replayer<'a>(&'a self, plan: &'a Plan, options: RunOptions) -> Box<dyn Replayer + 'a> {
        match self.lanes(plan, &vec![MAX_TIMELINES; plan.paths.len()], options) {
            Some(lanes) => Box::new(lanes),
            None => Box::new(Guests::new(plan, options.lanes)),
        }
    }

    /// Returns the parallel copies of the emulated network for a run in real time, or `None` if
    /// this lab runs in virtual machines.
    fn lanes<'a>(
        &'a self,
        plan: &'a Plan,
        pending: &[usize],
        options: RunOptions,
    ) -> Option<Lanes<'a>> {
        let privilege = self.privilege.as_ref()?;
        Some(Lanes::new(Testbed { plan, privilege, link: self.engine.link() }, pending, options))
    }
}
