//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

use std::sync::Arc;
use std::time::Duration;

use keyshare_endpoint::{Connection, KeyLog, MAX_CHAIN_BYTES};
use keyshare_netsim::{Conditions, Counters, End, Engine, Frame, Path, Privilege};
use miette::{Result, bail};

use super::Plan;
use super::endpoints::{Attempt, Endpoints, Job};
use crate::grid::{Chance, Turn};
use crate::sample::{Measurement, Outcome};
use crate::{explain, record};

/// About 10 MB of a transfer, as both ends see it.
const MAX_FRAMES: usize = 20_000;

pub(crate) struct Lane<'a> {
    endpoints: Endpoints,
    path: Path,
    conditions: Conditions,
    plan: &'a Plan,
    privilege: &'a Privilege,
    link: Engine,
    network: usize,
    /// The one variant that it serves, if not all.
    only: Option<usize>,
    key_log: Option<Arc<KeyLog>>,
    /// For each variant, whether its client has a ticket. They arrive with a response.
    has_ticket: Vec<bool>,
    /// A handshake that broke off can leave either kernel something to send much later.
    spoiled: bool,
}

impl<'a> Lane<'a> {
    /// Returns after a warm-up of each variant, without loss.
    pub(crate) fn open(
        plan: &'a Plan,
        privilege: &'a Privilege,
        link: Engine,
        network: usize,
    ) -> Result<Self> {
        Self::open_for(plan, privilege, link, network, None, None)
    }

    pub(super) fn open_for(
        plan: &'a Plan,
        privilege: &'a Privilege,
        link: Engine,
        network: usize,
        only: Option<usize>,
        key_log: Option<Arc<KeyLog>>,
    ) -> Result<Self> {
        let conditions = plan.conditions(network)?;
        let path = Path::with_engine(privilege, &conditions, link).map_err(explain)?;
        let variants = only.map_or(0..plan.props.len(), |variant| variant..variant + 1);
        let mut lane = Self {
            endpoints: Endpoints::start(&path, plan, variants.clone(), key_log.clone())?,
            path,
            conditions,
            plan,
            privilege,
            link,
            network,
            only,
            key_log,
            has_ticket: vec![false; plan.props.len()],
            spoiled: false,
        };

        lane.path.pause_loss();
        for variant in variants.clone() {
            // One request warms the HTTP code for all of our servers.
            let features = &plan.scenario.tls[variant].features;
            let asks = variant == variants.start
                || features.resumption
                || features.command.is_some()
                || features.client_algorithm.is_some();
            lane.warm_up(variant, asks.into())?;
        }
        Ok(lane)
    }

    fn warm_up(&mut self, variant: usize, response_bytes: u64) -> Result<()> {
        let job = Job { variant, response_bytes, timeout: self.patience(response_bytes) };
        let (outcome, _) = self.settle(job, self.endpoints.attempt(job)?)?;
        let group = &self.plan.scenario.tls[variant].group;
        outcome.error.map_or(Ok(()), |error| {
            Err(self.endpoints.failure(
                self.plan,
                variant,
                &format!("cannot connect even without loss, with the group {group}: {error}"),
            ))
        })
    }

    /// `lanes` is how many are at work, for the record.
    pub(crate) fn sample(&mut self, turn: Turn, lanes: usize) -> Result<Measurement> {
        let job = self.prepare(turn)?;
        let (outcome, counters) = self.settle(job, self.endpoints.attempt(job)?)?;
        self.check(job, &outcome)?;
        Ok(Measurement::new(outcome, counters, lanes))
    }

    /// The same sample, with its frames.
    pub(super) fn capture(&mut self, turn: Turn) -> Result<(Outcome, Vec<Frame>)> {
        let job = self.prepare(turn)?;
        let attempt = || {
            let attempt = self.endpoints.attempt(job);
            // The client is done before its last packets have arrived.
            std::thread::sleep(self.conditions.rtt);
            attempt
        };
        let (attempt, frames) = self.path.capture(MAX_FRAMES, attempt).map_err(explain)?;
        let (outcome, _) = self.settle(job, attempt?)?;
        self.check(job, &outcome).map(|()| (outcome, frames))
    }

    /// Leaves the link seeded for `turn`.
    fn prepare(&mut self, turn: Turn) -> Result<Job> {
        if self.spoiled {
            let Self { plan, privilege, link, network, only, .. } = *self;
            *self = Self::open_for(plan, privilege, link, network, only, self.key_log.clone())?;
        }
        let scenario = &self.plan.scenario;
        let cell = scenario.cell(turn.cell);
        if scenario.tls[cell.variant].features.resumption && !self.has_ticket[cell.variant] {
            self.warm_up(cell.variant, 1)?;
        }
        let timeout =
            scenario.timeout_ms.map_or(self.patience(cell.response_bytes), record::duration);
        self.path.reseed(scenario.seed_for(Chance::Link(turn)));
        Ok(Job { variant: cell.variant, response_bytes: cell.response_bytes, timeout })
    }

    /// A sample may fail, but it must not be of another kind than its variant says.
    fn check(&mut self, job: Job, outcome: &Outcome) -> Result<()> {
        self.spoiled = outcome.handshake.is_none();
        self.endpoints.servers_are_alive()?;
        let features = &self.plan.scenario.tls[job.variant].features;
        let expected = match (features.resumption, features.retry) {
            (true, _) => "resumed",
            (_, true) => "hello-retry",
            _ => "full",
        };
        match outcome.handshake.as_ref().map(|handshake| &handshake.negotiated.handshake_kind) {
            Some(kind) if kind != expected => Err(self.endpoints.failure(
                self.plan,
                job.variant,
                &format!("made a {kind} handshake, and not a {expected} one"),
            )),
            _ => Ok(()),
        }
    }

    /// Far beyond a healthy transfer, even with the backoffs that heavy loss brings.
    fn patience(&self, response_bytes: u64) -> Duration {
        let slower = self.conditions.bandwidth.min(self.conditions.rate_from(End::Client));
        Duration::from_secs(120)
            + 100 * self.conditions.rtt
            + 4 * slower.time_to_send(response_bytes + MAX_CHAIN_BYTES)
    }

    /// Leaves the link empty, with its loss paused.
    fn settle(&mut self, job: Job, (outcome, connection): Attempt) -> Result<(Outcome, Counters)> {
        self.has_ticket[job.variant] = job.response_bytes > 0 && outcome.error.is_none();
        let counters = self.path.take_counters().map_err(explain)?;

        // A close that met loss would be sent again during the next sample.
        self.path.pause_loss();
        connection.map(Connection::abort).transpose()?;
        if !self.path.wait_until_idle(self.patience(job.response_bytes)) {
            bail!(
                help = "run the same command again to resume",
                "the link stayed busy after a connection had closed"
            );
        }
        self.path.take_counters().map_err(explain)?;

        Ok((outcome, counters))
    }
}
