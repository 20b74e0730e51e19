//! Takes samples in virtual time, for `--engine vm`. The samples are split into batches, and each
//! batch runs in a separate QEMU virtual machine. By default one such machine runs on each core.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use keyshare_netsim::vm::{Guest, Image};
use miette::{IntoDiagnostic, Result, bail, miette};
use zeroize::Zeroizing;

use super::job::{Job, Sampler, Save};
use super::packets::{Keep, Replayer};
use crate::engine::cache;
use crate::explain;
use crate::grid::RandomStream;
use crate::guest::messages::{ARGUMENTS, Message, Payload};
use crate::lane::host;
use crate::lane::replay::Replay;
use crate::plan::Plan;
use crate::record::Setup;

const POLL: Duration = Duration::from_millis(50);

/// How many samples each QEMU virtual machine repeats with packet capture. The number is fixed, so
/// that the captured packet timings do not depend on the host's number of cores.
const REPLAYS_PER_GUEST: usize = 8;

pub(super) struct Guests<'a> {
    plan: &'a Plan,
    at_once: usize,
}

/// The virtual machines that check the emulated networks and take samples, with the image that they
/// boot. A replay builds another image, which lists the samples to repeat.
pub(super) struct GuestSampler<'a> {
    guests: Guests<'a>,
    image: Image,
}

impl<'a> Guests<'a> {
    pub(super) fn new(plan: &'a Plan, chosen: Option<NonZeroUsize>) -> Self {
        Self { plan, at_once: chosen.map_or_else(host::cores, NonZeroUsize::get) }
    }

    pub(super) fn into_sampler(self) -> Result<GuestSampler<'a>> {
        let image = self.build(&[])?;
        Ok(GuestSampler { guests: self, image })
    }

    fn build(&self, replays: &[Replay]) -> Result<Image> {
        let plan = self.plan;
        let work = Payload { plan, replays: replays.to_vec() };
        let payload = Zeroizing::new(serde_json::to_vec(&work).into_diagnostic()?);
        let congestion = Vec::from_iter(plan.paths.iter().map(|path| path.congestion.as_str()));
        Image::build(&cache(), &congestion, &payload).map_err(explain)
    }

    /// Boots one QEMU virtual machine for each pair of random seed and command-line arguments in
    /// `tasks`, at most `at_once` at a time, and passes every message from them to `receive`.
    fn run(
        &self,
        image: &Image,
        mut tasks: impl Iterator<Item = (u64, Vec<String>)>,
        mut receive: impl FnMut(Message) -> Result<()>,
    ) -> Result<()> {
        let mut running = Vec::new();
        loop {
            for (seed, task) in tasks.by_ref().take(self.at_once - running.len()) {
                let arguments: Vec<&str> =
                    ARGUMENTS.into_iter().chain(task.iter().map(String::as_str)).collect();
                running.push(Guest::boot(image, seed, &arguments).map_err(explain)?);
            }
            if running.is_empty() {
                return Ok(());
            }
            thread::sleep(POLL);
            for mut guest in std::mem::take(&mut running) {
                let Some(lines) = guest.poll().map_err(explain)? else { continue };
                for line in lines {
                    match serde_json::from_str(&line).into_diagnostic()? {
                        Message::Failure { cause, help } => {
                            bail!(help = help, "in the guest: {cause}")
                        }
                        message => receive(message)?,
                    }
                }
                running.push(guest);
            }
        }
    }
}

impl Sampler for GuestSampler<'_> {
    fn calibrate(&self) -> Result<Setup> {
        let mut found = None;
        let task = (self.guests.plan.grid.seed, Vec::new());
        self.guests.run(&self.image, [task].into_iter(), |message| {
            if let Message::Setup(setup) = message {
                found = Some(setup);
            }
            Ok(())
        })?;
        let setup = found.ok_or_else(|| miette!("the guest measured no path"))?;
        // All of a guest's randomness follows from its seed, whether or not its netem takes one.
        Ok(Setup { guest: Some(self.image.fingerprint().into()), seeded: true, ..setup })
    }

    fn cost(&self, _: usize) -> f64 {
        1.0
    }

    /// Boots a QEMU virtual machine for each batch of samples that is not yet complete. An
    /// interrupted batch restarts from its beginning, and the samples that were already saved are
    /// ignored when they come again.
    fn sample(&self, job: &Job<'_>, save: &mut Save<'_>) -> Result<()> {
        let unfinished = job
            .assignment
            .batches()
            .filter(|(_, rounds)| job.sample_ids(rounds.clone()).next().is_some());
        let tasks = unfinished.map(|(batch, rounds)| {
            (
                self.guests.plan.grid.seed_for(RandomStream::Guest { batch }),
                vec![rounds.start.to_string(), rounds.end.to_string()],
            )
        });
        self.guests.run(&self.image, tasks, |message| match message {
            Message::Sample(sample_id, measurement) if job.wants(sample_id) => {
                save(sample_id, &measurement)
            }
            _ => Ok(()),
        })
    }
}

impl Replayer for Guests<'_> {
    fn replay(&self, replays: &[Replay], keep: &mut Keep<'_>) -> Result<()> {
        let tasks = (0..replays.len()).step_by(REPLAYS_PER_GUEST).map(|first| {
            let end = replays.len().min(first + REPLAYS_PER_GUEST);
            (
                self.plan.grid.seed_for(RandomStream::Replays { first }),
                vec![first.to_string(), end.to_string()],
            )
        });
        self.run(&self.build(replays)?, tasks, |message| match message {
            Message::Replayed(replayed) => keep(*replayed),
            _ => Ok(()),
        })
    }
}
