//! Takes samples in real time. The emulated networks are measured one after another, each on many
//! parallel copies (lanes).

use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use crossbeam_utils::sync::WaitGroup;
use miette::Result;

use super::RunOptions;
use super::job::{Job, Sampler, Save};
use super::load::{LaneController, Load};
use super::packets::{Keep, Replayer};
use crate::grid::SampleId;
use crate::lane::replay::Replay;
use crate::lane::{Lane, Testbed, cannot_start, host};
use crate::record::Setup;

const MAX_REPLAYS_AT_ONCE: usize = 16;
const MAX_STAGGER: Duration = Duration::from_secs(2);

pub(super) struct Lanes<'a> {
    testbed: Testbed<'a>,
    /// For each network, the estimated duration of a sample and how many copies run in parallel.
    loads: Vec<Load>,
    /// Whether fewer copies of the emulated network run in parallel while the host delivers packets
    /// late.
    adaptive: bool,
}

impl<'a> Lanes<'a> {
    /// Prepares to take the number of samples that `pending` gives for each network.
    pub(super) fn new(testbed: Testbed<'a>, pending: &[usize], options: RunOptions) -> Self {
        let loads = Load::of_each_network(testbed.plan, pending, options.lanes);
        Self { testbed, loads, adaptive: options.lanes.is_none() && !options.keeps_lanes }
    }

    /// Takes the given samples of one network, handing each sample to whichever parallel copy of
    /// the network is free.
    fn sample_network(
        &self,
        network: usize,
        sample_ids: impl Iterator<Item = SampleId> + Send,
        save: &mut Save<'_>,
    ) -> Result<()> {
        let load = &self.loads[network];
        let queue = Queue { state: Mutex::new((sample_ids, load.lanes)), changed: Condvar::new() };
        let work = |number: usize, [ready, finished]: [WaitGroup; 2], samples: &mpsc::Sender<_>| {
            // All lanes are built before the first sample and torn down after the last, so that
            // this work does not disturb the timings.
            let mut lane = Lane::open(self.testbed, network, None)?;
            ready.wait();
            // The starts are staggered, or the lanes would stay in step and all want the CPU at
            // once.
            thread::sleep(
                load.mean_duration.min(MAX_STAGGER).mul_f64(number as f64 / load.lanes as f64),
            );
            while let Some((sample_id, lanes)) = queue.take(number) {
                drop(samples.send(Ok((sample_id, lane.sample(sample_id, lanes)?))));
            }
            finished.wait();
            Ok(())
        };

        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for (number, stages) in
                vec![[WaitGroup::new(), WaitGroup::new()]; load.lanes].into_iter().enumerate()
            {
                let (samples, work) = (sender.clone(), &work);
                let lane = move || {
                    work(number, stages, &samples)
                        .unwrap_or_else(|error| drop(samples.send(Err(error))))
                };
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, lane) {
                    drop(sender.send(Err(cannot_start(error))));
                }
            }
            drop(sender);

            let mut controller = LaneController::new(load.lanes);
            let outcome = receiver.into_iter().try_for_each(|message| {
                let (sample_id, measured) = message?;
                if self.adaptive {
                    controller.observe(
                        measured.link.was_late(measured.ttlb_ms) || measured.link.missed > 0,
                    );
                    queue.allow(controller.lanes);
                }
                save(sample_id, &measured)
            });
            queue.allow(0);
            outcome
        })
    }
}

/// A work queue that holds the remaining samples, and how many worker threads may take samples from
/// it. Setting that number to zero closes the queue.
struct Queue<T> {
    state: Mutex<(T, usize)>,
    changed: Condvar,
}

impl<T: Iterator<Item = SampleId>> Queue<T> {
    /// Returns the next sample to take and the current number of active worker threads, or `None`
    /// once the queue is closed or empty. Blocks while the worker with index `lane` is not active.
    fn take(&self, lane: usize) -> Option<(SampleId, usize)> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let resting = |(_, allowed): &mut (T, usize)| (1..=lane).contains(allowed);
        let mut state =
            self.changed.wait_while(state, resting).unwrap_or_else(PoisonError::into_inner);
        let (sample_ids, allowed) = &mut *state;
        let sample_id = if *allowed > 0 { sample_ids.next() } else { None };
        if sample_id.is_none() {
            *allowed = 0;
            self.changed.notify_all();
        }
        sample_id.map(|sample_id| (sample_id, *allowed))
    }

    fn allow(&self, lanes: usize) {
        let (_, allowed) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if *allowed != 0 && *allowed != lanes {
            *allowed = lanes;
            self.changed.notify_all();
        }
    }
}

impl Sampler for Lanes<'_> {
    fn calibrate(&self) -> Result<Setup> {
        let lanes: Vec<usize> = self.loads.iter().map(|load| load.lanes).collect();
        host::calibrate(self.testbed, &lanes)
    }

    fn cost(&self, network: usize) -> f64 {
        self.loads[network].mean_duration.as_secs_f64() / self.loads[network].lanes as f64
    }

    fn sample(&self, job: &Job<'_>, save: &mut Save<'_>) -> Result<()> {
        for (network, rounds) in job.grid.by_network(job.assignment.rounds()) {
            let mut sample_ids = job.sample_ids(rounds.into_iter()).peekable();
            if sample_ids.peek().is_some() {
                self.sample_network(network, sample_ids, save)?;
            }
        }
        Ok(())
    }
}

impl Replayer for Lanes<'_> {
    fn replay(&self, replays: &[Replay], keep: &mut Keep<'_>) -> Result<()> {
        let lanes = self.loads.iter().map(|load| load.lanes).fold(MAX_REPLAYS_AT_ONCE, usize::min);
        let queue = Mutex::new(replays.iter());
        let next = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..lanes {
                let found = sender.clone();
                // If the receiver has stopped at an error, the next send fails and ends this
                // thread.
                let work = move || {
                    std::iter::from_fn(next)
                        .all(|replay| found.send(replay.run(self.testbed)).is_ok())
                };
                thread::Builder::new().spawn_scoped(scope, work).map_err(cannot_start)?;
            }
            drop(sender);
            receiver.into_iter().try_for_each(|replayed| replayed?.map_or(Ok(()), &mut *keep))
        })
    }
}
