//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

mod endpoints;
pub(crate) mod host;
mod other_server;
mod replay;
mod rig;
pub(crate) mod tls;
mod workload;

use std::sync::Arc;
use std::time::Duration;

use keyshare_endpoint::{Connection, HandshakeKind, KeyLog, MAX_CHAIN_BYTES};
use keyshare_netsim::{Conditions, Counters, End, Frame, Path};
use miette::{Result, bail};

use crate::explain;
use crate::grid::{Chance, Turn};
use crate::record::{LinkRecord, Measurement};
use crate::transfer::Workload;
use endpoints::{Attempt, Endpoints, Job};
pub(crate) use endpoints::{cannot_start, runtime};
pub use replay::MAX_TIMELINES;
pub(crate) use replay::Replay;
pub(crate) use rig::Rig;
use workload::Outcome;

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
    conditions: &'a Conditions,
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
        let (plan, path, conditions) = (rig.plan, rig.path(network)?, &rig.plan.paths[network]);
        let (variants, key_log) = match focus.clone() {
            Some(Focus { variant, key_log }) => (variant..variant + 1, key_log),
            None => (0..plan.variants.len(), None),
        };
        let mut lane = Self {
            endpoints: Endpoints::start(&path, plan, conditions.ip, variants.clone(), key_log)?,
            path,
            conditions,
            rig,
            network,
            focus,
            has_ticket: vec![false; plan.variants.len()],
            spoiled: false,
        };

        lane.path.pause_loss();
        for variant in variants.clone() {
            // Our servers are warm already, so one request is enough to warm the path for them all.
            let prepared = &plan.variants[variant];
            if variant == variants.start || prepared.tls.resumption || prepared.server.is_some() {
                lane.warm_up(variant)?;
            }
        }
        Ok(lane)
    }

    fn warm_up(&mut self, variant: usize) -> Result<()> {
        let job = Job { variant, workload: Workload::ONE_BYTE, timeout: self.patience(1) };
        let (outcome, _) = self.settle(&job, self.endpoints.attempt(job.clone())?)?;
        let Some(error) = outcome.error else { return Ok(()) };
        let group = self.rig.plan.variants[variant].tls.group.name();
        let problem = format!("cannot connect even without loss, with the group {group}: {error}");
        Err(self.endpoints.failure(self.rig.plan, variant, &problem))
    }

    /// `lanes` is how many are at work, for the record.
    pub(crate) fn sample(&mut self, turn: Turn, lanes: usize) -> Result<Measurement> {
        let job = self.prepare(turn)?;
        self.measure(&job, self.endpoints.attempt(job.clone())?, lanes)
    }

    /// The same sample, with its frames.
    pub(super) fn capture(&mut self, turn: Turn) -> Result<(Measurement, Vec<Frame>)> {
        let job = self.prepare(turn)?;
        let attempt = || {
            let attempt = self.endpoints.attempt(job.clone());
            // The client is done before its last packets have arrived.
            std::thread::sleep(self.conditions.rtt);
            attempt
        };
        let (attempt, frames) = self.path.capture(MAX_FRAMES, attempt).map_err(explain)?;
        Ok((self.measure(&job, attempt?, 1)?, frames))
    }

    /// Leaves the link seeded for `turn`.
    fn prepare(&mut self, turn: Turn) -> Result<Job> {
        if self.spoiled {
            *self = Self::open(self.rig, self.network, self.focus.clone())?;
        }
        let (plan, cell) = (self.rig.plan, self.rig.plan.grid.cell(turn.cell));
        if plan.variants[cell.variant].tls.resumption && !self.has_ticket[cell.variant] {
            self.warm_up(cell.variant)?;
        }
        let workload = plan.transfers[cell.transfer].workload.clone();
        let timeout = plan.timeout.unwrap_or(self.patience(workload.bytes()));
        self.path.reseed(plan.grid.seed_for(Chance::Link(turn)));
        Ok(Job { variant: cell.variant, workload, timeout })
    }

    /// A sample may fail, but it must not be of another kind than its variant says.
    fn measure(&mut self, job: &Job, attempt: Attempt, lanes: usize) -> Result<Measurement> {
        let (Outcome { handshake, end, error }, counters) = self.settle(job, attempt)?;
        self.spoiled = handshake.is_none();
        self.endpoints.servers_are_alive()?;
        let tls = self.rig.plan.variants[job.variant].tls;
        let expected = match (tls.resumption, tls.retry) {
            (true, _) => HandshakeKind::Resumed,
            (_, true) => HandshakeKind::HelloRetry,
            _ => HandshakeKind::Full,
        };
        let kind = handshake.as_ref().map(|handshake| handshake.negotiated.handshake_kind);
        if let Some(kind) = kind.filter(|&kind| kind != expected) {
            let problem = format!("made a {kind} handshake, and not a {expected} one");
            return Err(self.endpoints.failure(self.rig.plan, job.variant, &problem));
        }
        Ok(Measurement {
            handshake: handshake.as_ref().map(Into::into),
            ttfb_ms: end.map(|end| end.ttfb_ms),
            timeouts: 0,
            quic_initial_window_bytes: None,
            ttlb_ms: end.map(|end| end.ttlb_ms),
            bytes_sent: end.map(|end| end.bytes_sent),
            bytes_received: end.map(|end| end.bytes_received),
            error,
            retransmissions: counters.retransmissions,
            link: LinkRecord::new(counters, lanes),
        })
    }

    /// Far beyond a healthy transfer, even with the backoffs that heavy loss brings.
    fn patience(&self, response_bytes: u64) -> Duration {
        let slower = self.conditions.bandwidth.min(self.conditions.rate_from(End::Client));
        Duration::from_secs(120)
            + 100 * self.conditions.rtt
            + 4 * slower.time_to_send(response_bytes + MAX_CHAIN_BYTES)
    }

    /// Leaves the link empty, with its loss paused.
    fn settle(&mut self, job: &Job, (outcome, connection): Attempt) -> Result<(Outcome, Counters)> {
        self.has_ticket[job.variant] = job.workload.bytes() > 0 && outcome.error.is_none();
        let counters = self.path.take_counters().map_err(explain)?;

        // A close that met loss would be sent again during the next sample.
        self.path.pause_loss();
        connection.map(Connection::abort).transpose()?;
        if !self.path.wait_until_idle(self.patience(job.workload.bytes())) {
            bail!(
                help = "run the same command again to resume",
                "the link stayed busy after a connection had closed"
            );
        }
        self.path.take_counters().map_err(explain)?;

        Ok((outcome, counters))
    }
}
