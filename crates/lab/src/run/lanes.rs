//! Takes samples in real time: one network after another, each on many lanes at once.

use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use crossbeam_utils::sync::WaitGroup;
use miette::Result;

use super::RunOptions;
use super::job::{Job, Keep, Sampler, Save};
use super::load::{Governor, Load};
use crate::engine::address_space_limit;
use crate::grid::Turn;
use crate::lane::replay::Replay;
use crate::lane::{Lane, Rig, cannot_start, host};
use crate::plan::Plan;
use crate::record::Setup;

/// Namespaces, sockets and runtimes, with room for those that come and go. Each variant adds its
/// sockets.
const DESCRIPTORS_PER_LANE: usize = 30;
const MAX_REPLAYS_AT_ONCE: usize = 16;
const MAX_STAGGER: Duration = Duration::from_secs(2);

pub(super) struct Lanes<'a> {
    rig: Rig<'a>,
    /// One for each network.
    loads: Vec<Load>,
    /// Whether the number of lanes follows how late the samples are.
    adaptive: bool,
}

impl<'a> Lanes<'a> {
    /// `pending` has the number of samples to take on each network.
    pub(super) fn new(rig: Rig<'a>, pending: &[usize], options: RunOptions) -> Self {
        let (plan, chosen) = (rig.plan, options.lanes);
        let descriptors = rlimit::increase_nofile_limit(1 << 16).unwrap_or(1024) as usize;
        let origins = plan.transfers.iter().map(|one| one.workload.origins()).fold(1, usize::max);
        let sockets = plan.variants.len() * if plan.has_quic() { 3 } else { 1 } + 2 * (origins - 1);
        let room =
            (descriptors / (DESCRIPTORS_PER_LANE + sockets)).min(lanes_in_address_space(plan));
        let load = |(network, &samples): (usize, &usize)| {
            let load = Load::of(plan, &plan.paths[network], host::cores());
            let suitable = load.lanes_worth_opening(samples, plan.variants.len(), host::cores());
            let lanes = chosen.map_or(suitable, NonZeroUsize::get).min(room);
            Load { lanes: lanes.min(samples).max(1), ..load }
        };
        let loads = pending.iter().enumerate().map(load).collect();
        Self { rig, loads, adaptive: chosen.is_none() && !options.keeps_lanes }
    }

    /// Hands each turn to whichever lane is free.
    fn sample_network(
        &self,
        network: usize,
        turns: impl Iterator<Item = Turn> + Send,
        save: &mut Save<'_>,
    ) -> Result<()> {
        let load = &self.loads[network];
        let queue = Queue { state: Mutex::new((turns, load.lanes)), changed: Condvar::new() };
        let work = |number: usize, [ready, finished]: [WaitGroup; 2], samples: &mpsc::Sender<_>| {
            // Lanes start and stop together, so that the CPU time of so many stays out of the samples.
            let mut lane = Lane::open(self.rig, network, None)?;
            ready.wait();
            // Lanes that start together would stay in step, and all want the CPU at once.
            thread::sleep(
                load.mean_duration.min(MAX_STAGGER).mul_f64(number as f64 / load.lanes as f64),
            );
            while let Some((turn, lanes)) = queue.take(number) {
                drop(samples.send(Ok((turn, lane.sample(turn, lanes)?))));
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

            let mut governor = Governor::new(load.lanes);
            let outcome = receiver.into_iter().try_for_each(|message| {
                let (turn, measured) = message?;
                if self.adaptive {
                    governor.observe(
                        measured.link.was_late(measured.ttlb_ms) || measured.link.missed > 0,
                    );
                    queue.allow(governor.lanes);
                }
                save(turn, &measured)
            });
            queue.allow(0);
            outcome
        })
    }
}

/// A failed allocation would abort the process, so lanes must stay well within `ulimit -v`.
fn lanes_in_address_space(plan: &Plan) -> usize {
    const BASE_MIB: u64 = 160;
    /// Most of this is the stacks of its threads.
    const LANE_MIB: u64 = 9;
    /// For each byte of the MTU, quinn reserves 2 KiB at each socket, and a variant has up to three.
    const QUIC_BYTES_PER_MTU_BYTE: u64 = 7 << 10;
    let mtu = plan.paths.iter().map(|path| path.mtu).fold(1500, u32::max);
    let quic_variant_mib = (u64::from(mtu) * QUIC_BYTES_PER_MTU_BYTE) >> 20;
    let limit_mib = address_space_limit().unwrap_or(u64::MAX) >> 20;
    let quic_variants = if plan.has_quic() { plan.variants.len() as u64 } else { 0 };
    (limit_mib.saturating_sub(BASE_MIB) / (LANE_MIB + quic_variant_mib * quic_variants)) as usize
}

/// The turns that are left, and how many lanes may take them. No lanes means that it is closed.
struct Queue<T> {
    state: Mutex<(T, usize)>,
    changed: Condvar,
}

impl<T: Iterator<Item = Turn>> Queue<T> {
    /// Waits while this lane is not allowed. The turn comes with the number that are.
    fn take(&self, lane: usize) -> Option<(Turn, usize)> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let resting = |(_, allowed): &mut (T, usize)| (1..=lane).contains(allowed);
        let mut state =
            self.changed.wait_while(state, resting).unwrap_or_else(PoisonError::into_inner);
        let (turns, allowed) = &mut *state;
        let turn = if *allowed > 0 { turns.next() } else { None };
        if turn.is_none() {
            *allowed = 0;
            self.changed.notify_all();
        }
        turn.map(|turn| (turn, *allowed))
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
        host::calibrate(self.rig, &lanes)
    }

    fn cost(&self, network: usize) -> f64 {
        self.loads[network].mean_duration.as_secs_f64() / self.loads[network].lanes as f64
    }

    fn sample(&self, job: &Job<'_>, save: &mut Save<'_>) -> Result<()> {
        for (network, rounds) in job.grid.by_network(job.share.rounds()) {
            let mut turns = job.turns(rounds.into_iter()).peekable();
            if turns.peek().is_some() {
                self.sample_network(network, turns, save)?;
            }
        }
        Ok(())
    }

    fn replay(&self, replays: &[Replay], keep: &mut Keep<'_>) -> Result<()> {
        let lanes = self.loads.iter().map(|load| load.lanes).fold(MAX_REPLAYS_AT_ONCE, usize::min);
        let queue = Mutex::new(replays.iter());
        let next = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..lanes {
                let found = sender.clone();
                // Once the receiver has met an error and gone, the first result ends the work.
                let work = move || {
                    std::iter::from_fn(next).all(|replay| found.send(replay.run(self.rig)).is_ok())
                };
                thread::Builder::new().spawn_scoped(scope, work).map_err(cannot_start)?;
            }
            drop(sender);
            receiver.into_iter().try_for_each(|replayed| replayed?.map_or(Ok(()), &mut *keep))
        })
    }
}
