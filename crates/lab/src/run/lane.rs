//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

use std::sync::Arc;
use std::time::Duration;

use keyshare_endpoint::{Connection, HandshakeKind, KeyLog, MAX_CHAIN_BYTES};
use keyshare_netsim::{Conditions, Counters, End, Frame, Path};
use miette::{Result, bail};

use super::Rig;
use super::endpoints::{Attempt, Endpoints, Job};
use crate::grid::{Chance, Turn};
use crate::sample::{Measurement, Outcome};
use crate::{explain, record};

/// About 10 MB of a transfer, as both ends see it.
const MAX_FRAMES: usize = 20_000;

/// The one variant that a lane serves, and where its keys go.
#[derive(Clone)]
pub(crate) struct Focus {
    pub(super) variant: usize,
    pub(super) key_log: Option<Arc<KeyLog>>,
}

pub(crate) struct Lane<'a> {
    endpoints: Endpoints,
    path: Path,
    conditions: Conditions,
    rig: Rig<'a>,
    network: usize,
    focus: Option<Focus>,
    /// For each variant, whether its client has a ticket. They arrive with a response.
    has_ticket: Vec<bool>,
    /// A handshake that broke off can leave either kernel something to send much later.
    spoiled: bool,
}

impl<'a> Lane<'a> {
    /// Without a focus it serves every variant. Returns after a warm-up of each, without loss.
    pub(crate) fn open(rig: Rig<'a>, network: usize, focus: Option<Focus>) -> Result<Self> {
        let (plan, (path, conditions)) = (rig.plan, rig.path(network)?);
        let (variants, key_log) = match focus.clone() {
            Some(Focus { variant, key_log }) => (variant..variant + 1, key_log),
            None => (0..plan.props.len(), None),
        };
        let mut lane = Self {
            endpoints: Endpoints::start(&path, plan, conditions.ip, variants.clone(), key_log)?,
            path,
            conditions,
            rig,
            network,
            focus,
            has_ticket: vec![false; plan.props.len()],
            spoiled: false,
        };

        lane.path.pause_loss();
        for variant in variants.clone() {
            // Our servers are warm already, so one request is enough to warm the path for them all.
            let features = &plan.scenario.tls[variant].features;
            if variant == variants.start || features.resumption || features.command.is_some() {
                lane.warm_up(variant)?;
            }
        }
        Ok(lane)
    }

    fn warm_up(&mut self, variant: usize) -> Result<()> {
        let job = Job { variant, response_bytes: 1, timeout: self.patience(1) };
        let (outcome, _) = self.settle(job, self.endpoints.attempt(job)?)?;
        let Some(error) = outcome.error else { return Ok(()) };
        let group = &self.rig.plan.scenario.tls[variant].group;
        let problem = format!("cannot connect even without loss, with the group {group}: {error}");
        Err(self.endpoints.failure(self.rig.plan, variant, &problem))
    }

    /// `lanes` is how many are at work, for the record.
    pub(crate) fn sample(&mut self, turn: Turn, lanes: usize) -> Result<Measurement> {
        let job = self.prepare(turn)?;
        self.measure(job, self.endpoints.attempt(job)?, lanes)
    }

    /// The same sample, with its frames.
    pub(super) fn capture(&mut self, turn: Turn) -> Result<(Measurement, Vec<Frame>)> {
        let job = self.prepare(turn)?;
        let attempt = || {
            let attempt = self.endpoints.attempt(job);
            // The client is done before its last packets have arrived.
            std::thread::sleep(self.conditions.rtt);
            attempt
        };
        let (attempt, frames) = self.path.capture(MAX_FRAMES, attempt).map_err(explain)?;
        Ok((self.measure(job, attempt?, 1)?, frames))
    }

    /// Leaves the link seeded for `turn`.
    fn prepare(&mut self, turn: Turn) -> Result<Job> {
        if self.spoiled {
            *self = Self::open(self.rig, self.network, self.focus.clone())?;
        }
        let scenario = &self.rig.plan.scenario;
        let cell = scenario.cell(turn.cell);
        if scenario.tls[cell.variant].features.resumption && !self.has_ticket[cell.variant] {
            self.warm_up(cell.variant)?;
        }
        let timeout =
            scenario.timeout_ms.map_or(self.patience(cell.response_bytes), record::duration);
        self.path.reseed(scenario.seed_for(Chance::Link(turn)));
        Ok(Job { variant: cell.variant, response_bytes: cell.response_bytes, timeout })
    }

    /// A sample may fail, but it must not be of another kind than its variant says.
    fn measure(&mut self, job: Job, attempt: Attempt, lanes: usize) -> Result<Measurement> {
        let (outcome, counters) = self.settle(job, attempt)?;
        self.spoiled = outcome.handshake.is_none();
        self.endpoints.servers_are_alive()?;
        let features = &self.rig.plan.scenario.tls[job.variant].features;
        let expected = match (features.resumption, features.retry) {
            (true, _) => HandshakeKind::Resumed,
            (_, true) => HandshakeKind::HelloRetry,
            _ => HandshakeKind::Full,
        };
        match outcome.handshake.as_ref().map(|handshake| handshake.negotiated.handshake_kind) {
            Some(kind) if kind != expected => Err(self.endpoints.failure(
                self.rig.plan,
                job.variant,
                &format!("made a {kind} handshake, and not a {expected} one"),
            )),
            _ => Ok(Measurement::new(outcome, counters, lanes)),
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
