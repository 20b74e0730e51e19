//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use crossbeam_utils::sync::WaitGroup;
use keyshare_endpoint::MAX_CHAIN_BYTES;
use keyshare_netsim::{Conditions, End, Path};
use miette::{Result, bail};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::process::Process;
use super::{Plan, cell_record, path_failure};
use crate::record::{LinkRecord, Outcome, Sample};
use crate::worker::{HangUp, Job, Role};

/// The samples of one network, handed to whichever lane is free. It goes round the cells, so
/// that a change in the host's load falls on all variants alike.
pub(super) struct Schedule<'a> {
    plan: &'a Plan<'a>,
    network: usize,
    lanes: usize,
    next: AtomicUsize,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, network: usize, lanes: usize) -> Self {
        Self { plan, network, lanes, next: AtomicUsize::new(0) }
    }

    /// Runs the lanes, and gives `save` each sample with the number of its cell.
    pub(super) fn run(&self, mut save: impl FnMut(usize, &Sample) -> Result<()>) -> Result<()> {
        // An early return drops the receiver, which tells the other lanes to stop.
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for (lane, all_ready) in vec![WaitGroup::new(); self.lanes].into_iter().enumerate() {
                let sender = sender.clone();
                scope.spawn(move || {
                    if let Err(error) = self.work(lane, all_ready, &sender) {
                        drop(sender.send(Err(error)));
                    }
                });
            }
            drop(sender);
            receiver
                .into_iter()
                .try_for_each(|message| message.and_then(|(cell, sample)| save(cell, &sample)))
        })
    }

    /// Sends each sample with the number of its cell, until none is left or no one listens.
    fn work(
        &self,
        lane_number: usize,
        all_ready: WaitGroup,
        samples: &Sender<Result<(usize, Sample)>>,
    ) -> Result<()> {
        let scenario = self.plan.scenario;
        let conditions = &scenario.networks[self.network];
        let mut lane = Lane::open(self.plan, conditions)?;
        for variant in 0..scenario.variants.len() {
            // A warm-up, which is not recorded.
            lane.sample(variant, 0, lane_number as u64)?;
        }
        // Starting processes takes CPU time, which must not fall into another lane's sample.
        all_ready.wait();
        // Lanes that start together would stay in step, and all want the CPU at once.
        thread::sleep(conditions.rtt * lane_number as u32 / self.lanes as u32);

        while let Some((number, round)) = self.take() {
            let cell = scenario.cell(number);
            let (outcome, link) = lane.sample(
                cell.variant,
                cell.response_bytes,
                loss_seed(scenario.seed, number, round),
            )?;
            let sample = Sample { cell: cell_record(scenario, number), round, outcome, link };
            if samples.send(Ok((number, sample))).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// The next cell and round.
    fn take(&self) -> Option<(usize, u32)> {
        let (scenario, turn) = (self.plan.scenario, self.next.fetch_add(1, Ordering::Relaxed));
        let cells = scenario.cells_per_network();
        let round = (turn / cells) as u32;
        (round < scenario.samples).then_some((self.network * cells + turn % cells, round))
    }
}

/// A sample's losses depend on which sample it is, and not on the lane that takes it.
fn loss_seed(scenario_seed: u64, cell: usize, round: u32) -> u64 {
    let mut random = ChaCha8Rng::seed_from_u64(scenario_seed);
    random.set_stream((cell as u64) << 32 | u64::from(round));
    random.next_u64()
}

struct Lane<'a> {
    client: Process,
    server: Process,
    path: Path,
    conditions: &'a Conditions,
}

impl<'a> Lane<'a> {
    fn open(plan: &Plan<'_>, conditions: &'a Conditions) -> Result<Self> {
        let path = plan.lab.path(conditions)?;
        let groups = plan.scenario.variants.iter().map(|variant| variant.group.name().to_owned());
        let server = Role::Server(groups.clone().zip(plan.chains.iter().cloned()).collect());
        let client =
            Role::Client(groups.zip(plan.chains.iter().map(|issued| issued.ca.clone())).collect());
        Ok(Self {
            server: Process::start(&path, End::Server, plan.lab.worker(), &server)?,
            client: Process::start(&path, End::Client, plan.lab.worker(), &client)?,
            path,
            conditions,
        })
    }

    fn sample(
        &mut self,
        variant: usize,
        response_bytes: u64,
        seed: u64,
    ) -> Result<(Outcome, LinkRecord)> {
        let Conditions { rtt, bandwidth, .. } = *self.conditions;
        // Far beyond a healthy transfer, even with the backoffs that heavy loss brings.
        let timeout = Duration::from_secs(120)
            + 100 * rtt
            + 4 * bandwidth.time_to_send(response_bytes + MAX_CHAIN_BYTES);

        self.path.reseed(seed);
        let outcome = self.client.ask(&Job { variant, response_bytes, timeout })?;
        let counters = self.path.take_counters().map_err(path_failure)?;

        // A close that met loss would be sent again during the next sample.
        self.path.pause_loss();
        self.client.ask::<()>(&HangUp)?;
        if !self.path.wait_until_idle(timeout) {
            bail!(
                help = "run the scenario again",
                "the link stayed busy after a connection had closed"
            );
        }
        self.path.take_counters().map_err(path_failure)?;
        self.server.check_running()?;
        Ok((outcome, counters.into()))
    }
}
