//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

mod endpoints;
pub(crate) mod host;
mod other_server;
pub(crate) mod quic;
pub(crate) mod replay;
mod rig;
pub(crate) mod tls;
mod visitors;
mod workload;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use keyshare_endpoint::{HandshakeKind, KeyLog, MAX_CHAIN_BYTES, Protocol};
use keyshare_netsim::{Conditions, Counters, End, Frame, Path};
use miette::{Result, bail};

use crate::explain;
use crate::grid::{Chance, Turn};
use crate::record::{LinkRecord, Measurement};
use crate::timeline::RequestSpan;
use endpoints::Endpoints;
pub(crate) use endpoints::{cannot_start, runtime};
pub(crate) use rig::Rig;
use visitors::Job;
use workload::Outcome;

/// A capture stops after this many, which is about 10 MB of a transfer as both ends see it.
const MAX_FRAMES: usize = 20_000;

/// The one variant that a lane serves, and where its keys go.
#[derive(Clone)]
pub(crate) struct Focus {
    variant: usize,
    key_log: Arc<KeyLog>,
}

pub(crate) struct Lane<'a> {
    endpoints: Endpoints,
    path: Path,
    conditions: &'a Conditions,
    rig: Rig<'a>,
    network: usize,
    focus: Option<Focus>,
    /// For each variant and protocol, how many origins' clients have the ticket or the token that
    /// the variant needs. Those arrive with a response.
    primed_origins: HashMap<(usize, Protocol), usize>,
    /// A connection that broke off can leave either end something to send much later.
    spoiled: bool,
}

impl<'a> Lane<'a> {
    /// Without a focus it serves every variant. Returns after a warm-up of each, without loss.
    pub(crate) fn open(rig: Rig<'a>, network: usize, focus: Option<Focus>) -> Result<Self> {
        let (plan, path, conditions) = (rig.plan, rig.path(network)?, &rig.plan.paths[network]);
        let (variants, key_log) = match focus.clone() {
            Some(Focus { variant, key_log }) => (variant..variant + 1, Some(key_log)),
            None => (0..plan.variants.len(), None),
        };
        let mut lane = Self {
            endpoints: Endpoints::start(&path, plan, conditions, variants.clone(), key_log)?,
            path,
            conditions,
            rig,
            network,
            focus,
            primed_origins: HashMap::new(),
            spoiled: false,
        };

        lane.path.pause_loss();
        for variant in variants.clone() {
            // Our servers are warm already, so one request is enough to warm the path for them all.
            for protocol in plan.protocols() {
                let prepared = &plan.variants[variant];
                if variant == variants.start
                    || prepared.tls.returns(protocol)
                    || prepared.server.is_some()
                {
                    lane.warm_up(variant, protocol, 1)?;
                }
            }
        }
        Ok(lane)
    }

    fn warm_up(&mut self, variant: usize, protocol: Protocol, origins: usize) -> Result<()> {
        let job =
            Job::warm_up(variant, protocol, origins, self.patience(0, origins, origins as u32));
        let outcome = self.endpoints.attempt(&job)?;
        self.settle(&job, &outcome)?;
        let Some(error) = outcome.error else { return Ok(()) };
        let group = self.rig.plan.variants[variant].tls.group.name();
        let problem = format!(
            "cannot connect even without loss, with the group {group} and {protocol}: {error}"
        );
        Err(self.endpoints.failure(self.rig.plan, variant, &problem))
    }

    /// `lanes` is how many are at work, for the record.
    pub(crate) fn sample(&mut self, turn: Turn, lanes: usize) -> Result<Measurement> {
        let job = self.prepare(turn)?;
        self.measure(&job, &self.endpoints.attempt(&job)?, lanes)
    }

    /// The same sample, with its requests and its frames.
    fn capture(&mut self, turn: Turn) -> Result<(Measurement, Vec<RequestSpan>, Vec<Frame>)> {
        let job = self.prepare(turn)?;
        let attempt = || {
            let outcome = self.endpoints.attempt(&job);
            // The client is done before its last packets have arrived.
            std::thread::sleep(self.conditions.rtt);
            outcome
        };
        let (outcome, frames) = self.path.capture(MAX_FRAMES, attempt).map_err(explain)?;
        let outcome = outcome?;
        Ok((self.measure(&job, &outcome, 1)?, outcome.requests, frames))
    }

    /// Leaves the link seeded for `turn`.
    fn prepare(&mut self, turn: Turn) -> Result<Job> {
        if self.spoiled {
            *self = Self::open(self.rig, self.network, self.focus.clone())?;
        }
        let (plan, cell) = (self.rig.plan, self.rig.plan.grid.cell(turn.cell));
        let (variant, transfer) = (cell.variant, &plan.transfers[cell.transfer]);
        let (protocol, workload) = (transfer.protocol, &transfer.workload);
        let origins = workload.origins();
        if plan.variants[variant].tls.returns(protocol)
            && self.primed_origins.get(&(variant, protocol)) < Some(&origins)
        {
            self.warm_up(variant, protocol, origins)?;
        }
        // HTTP/1.1 may have to take every request in turn.
        let requests = workload.requests();
        let patience = self.patience(workload.bytes(), origins, requests.len() as u32);
        self.path.reseed(plan.grid.seed_for(Chance::Link(turn)));
        Ok(Job { variant, protocol, origins, requests, timeout: plan.timeout.unwrap_or(patience) })
    }

    /// A sample may fail, but it must not be of another kind than its variant says.
    fn measure(&mut self, job: &Job, outcome: &Outcome, lanes: usize) -> Result<Measurement> {
        let counters = self.settle(job, outcome)?;
        self.spoiled = outcome.handshakes.iter().any(Option::is_none)
            || (job.protocol.is_quic() && outcome.error.is_some());
        self.endpoints.servers_are_alive()?;
        let tls = self.rig.plan.variants[job.variant].tls;
        let expected = match (tls.resumption, tls.retry) {
            (true, _) => HandshakeKind::Resumed,
            (_, true) => HandshakeKind::HelloRetry,
            _ => HandshakeKind::Full,
        };
        let mut kinds =
            outcome.handshakes.iter().flatten().map(|own| own.negotiated.handshake_kind);
        if let Some(kind) = kinds.find(|&kind| kind != expected) {
            let problem = format!("made a {kind} handshake, and not a {expected} one");
            return Err(self.endpoints.failure(self.rig.plan, job.variant, &problem));
        }
        let has_our_quic =
            job.protocol.is_quic() && self.rig.plan.variants[job.variant].server.is_none();
        Ok(Measurement {
            handshake: outcome.handshakes[0].as_ref().map(Into::into),
            ttfb_ms: outcome.ttfb_ms,
            ttlb_ms: outcome.ttlb_ms,
            bytes_sent: outcome.bytes.map(|[sent, _]| sent),
            bytes_received: outcome.bytes.map(|[_, received]| received),
            error: outcome.error.clone(),
            retransmissions: counters.retransmissions,
            timeouts: counters.timeouts,
            quic_initial_window_bytes: has_our_quic
                .then(|| quic::initial_window_bytes(self.conditions, End::Server)),
            link: LinkRecord::new(counters, lanes),
        })
    }

    /// The default timeout is far beyond a healthy transfer, even with the backoffs that heavy loss brings.
    fn patience(&self, body_bytes: u64, origins: usize, requests: u32) -> Duration {
        let slower = self.conditions.bandwidth.min(self.conditions.rate_from(End::Client));
        // A trace may deliver nothing for nearly all of its period, in each round trip of a handshake.
        let traces = self.conditions.trace.iter().chain(&self.conditions.uplink_trace);
        Duration::from_secs(120)
            + 4 * traces.map(|trace| trace.period()).sum::<Duration>()
            + (100 + 10 * requests.saturating_sub(1)) * self.conditions.rtt
            + 4 * slower.time_to_send(body_bytes + origins as u64 * MAX_CHAIN_BYTES)
    }

    /// Hangs up, and leaves the link empty with its loss paused. Gives what the link and both
    /// transports did up to now.
    fn settle(&mut self, job: &Job, outcome: &Outcome) -> Result<Counters> {
        let counters = self.take_counters()?;
        self.note_tickets(job, outcome, &counters);

        // A close that met loss would be sent again during the next sample. QUIC sends its close only
        // once, so that must not meet a full queue either.
        self.path.pause_loss();
        if job.protocol.is_quic() && counters.queue_drops > 0 && outcome.error.is_none() {
            self.await_idle_link(job)?;
        }
        self.endpoints.hang_up()?;
        self.await_idle_link(job)?;
        self.take_counters()?;
        Ok(counters)
    }

    fn take_counters(&self) -> Result<Counters> {
        let mut counters = self.path.take_counters().map_err(explain)?;
        let quic = self.endpoints.take_quic_counts();
        counters.retransmissions += quic.lost_packets;
        counters.timeouts += quic.probe_timeouts;
        Ok(counters)
    }

    /// A resumption uses its ticket up, and a token lasts. Over TCP a response comes after the new
    /// ticket, but over QUIC it can overtake one that was lost.
    fn note_tickets(&mut self, job: &Job, outcome: &Outcome, counters: &Counters) {
        let may_lack_ticket = job.protocol.is_quic() && counters.lost + counters.queue_drops > 0;
        let is_primed = !job.requests.is_empty() && outcome.error.is_none() && !may_lack_ticket;
        let origins = if is_primed { job.origins } else { 0 };
        let primed = self.primed_origins.entry((job.variant, job.protocol)).or_default();
        let resumes = self.rig.plan.variants[job.variant].tls.resumption;
        *primed = if resumes { origins } else { origins.max(*primed) };
    }

    fn await_idle_link(&self, job: &Job) -> Result<()> {
        let bytes = job.requests.iter().map(|one| one.request_bytes + one.response_bytes).sum();
        if !self.path.wait_until_idle(self.patience(bytes, job.origins, 1)) {
            bail!(
                help = "run the same command again to resume",
                "the link stayed busy after a connection had closed"
            );
        }
        Ok(())
    }
}
