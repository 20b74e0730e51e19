//! A *lane* is one copy of an emulated network, with a client and a server at its ends. A lane
//! times one connection or page load at a time, and a run uses many lanes in parallel.

mod clients;
mod endpoints;
pub(crate) mod host;
mod other_server;
pub(crate) mod replay;
mod testbed;
pub(crate) mod tls;
mod workload;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use keyshare_endpoint::{HandshakeKind, KeyLog, MAX_CHAIN_BYTES, Protocol};
use keyshare_netsim::{Conditions, Counters, End, Frame, Path};
use miette::{Result, bail};

use crate::grid::{RandomStream, SampleId};
use crate::record::{LinkRecord, Measurement};
use crate::timeline::RequestSpan;
use crate::{explain, quic};
use clients::ClientJob;
use endpoints::Endpoints;
pub(crate) use endpoints::{cannot_start, runtime};
pub(crate) use testbed::Testbed;
use workload::Outcome;

/// The most Ethernet frames that a packet capture keeps. Each packet is captured at both the client
/// and the server, so this covers about 10 MB of traffic.
const MAX_FRAMES: usize = 20_000;

/// What a packet capture needs: the index of the one TLS configuration to serve, and the key log
/// that receives the client's secrets.
#[derive(Clone)]
pub(crate) struct CaptureTarget {
    variant: usize,
    key_log: Arc<KeyLog>,
}

pub(crate) struct Lane<'a> {
    endpoints: Endpoints,
    path: Path,
    conditions: &'a Conditions,
    testbed: Testbed<'a>,
    network: usize,
    capture_target: Option<CaptureTarget>,
    /// How many clients already hold the session ticket or QUIC address token that their next
    /// sample needs. The map's key is the index of the TLS configuration and the HTTP version, and
    /// each such pair has one client per origin. Tickets and tokens arrive with an earlier
    /// response.
    primed_origins: HashMap<(usize, Protocol), usize>,
    /// Whether this copy of the emulated network must be rebuilt before its next sample. After a
    /// connection breaks off, either end may still retransmit much later.
    needs_rebuild: bool,
}

impl<'a> Lane<'a> {
    /// Builds a lane (one copy of the emulated network with index `network`, with its client and
    /// servers), and sends warm-up requests with packet loss paused. The lane serves every TLS
    /// configuration, or only the one that `capture_target` names.
    pub(crate) fn open(
        testbed: Testbed<'a>,
        network: usize,
        capture_target: Option<CaptureTarget>,
    ) -> Result<Self> {
        let (plan, path, conditions) =
            (testbed.plan, testbed.path(network)?, &testbed.plan.paths[network]);
        let (variants, key_log) = match capture_target.clone() {
            Some(CaptureTarget { variant, key_log }) => (variant..variant + 1, Some(key_log)),
            None => (0..plan.variants.len(), None),
        };
        let mut lane = Self {
            endpoints: Endpoints::start(&path, plan, conditions, variants.clone(), key_log)?,
            path,
            conditions,
            testbed,
            network,
            capture_target,
            primed_origins: HashMap::new(),
            needs_rebuild: false,
        };

        lane.path.pause_loss();
        for variant in variants.clone() {
            // The built-in servers are warm already, so one request across the path is enough for
            // all of them.
            for protocol in plan.protocols() {
                let prepared = &plan.variants[variant];
                if variant == variants.start
                    || prepared.tls.needs_earlier_connection(protocol)
                    || prepared.server.is_some()
                {
                    lane.warm_up(variant, protocol, 1)?;
                }
            }
        }
        Ok(lane)
    }

    fn warm_up(&mut self, variant: usize, protocol: Protocol, origins: usize) -> Result<()> {
        let job = ClientJob::warm_up(
            variant,
            protocol,
            origins,
            self.default_timeout(0, origins, origins as u32),
        );
        let outcome = self.endpoints.attempt(&job)?;
        self.settle(&job, &outcome)?;
        let Some(error) = outcome.error else { return Ok(()) };
        let group = self.testbed.plan.variants[variant].tls.group.name();
        let problem = format!(
            "cannot connect even without loss, with the group {group} and {protocol}: {error}"
        );
        Err(self.endpoints.failure(self.testbed.plan, variant, &problem))
    }

    /// Takes one sample. `lanes` is how many copies of the emulated network are running in
    /// parallel, and is only stored with the result.
    pub(crate) fn sample(&mut self, sample_id: SampleId, lanes: usize) -> Result<Measurement> {
        let job = self.prepare(sample_id)?;
        self.measure(&job, &self.endpoints.attempt(&job)?, lanes)
    }

    /// Takes one sample with a packet capture. Returns the measurement, the timing of each request,
    /// and the captured frames.
    fn capture(
        &mut self,
        sample_id: SampleId,
    ) -> Result<(Measurement, Vec<RequestSpan>, Vec<Frame>)> {
        let job = self.prepare(sample_id)?;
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

    /// Gets this copy of the emulated network ready for one measurement, and returns the requests
    /// that the client is to make. This fetches any session ticket or QUIC address validation token
    /// that the client needs, and seeds the link's loss and jitter.
    fn prepare(&mut self, sample_id: SampleId) -> Result<ClientJob> {
        if self.needs_rebuild {
            *self = Self::open(self.testbed, self.network, self.capture_target.clone())?;
        }
        let (plan, cell) = (self.testbed.plan, self.testbed.plan.grid.cell(sample_id.cell));
        let (variant, transfer) = (cell.variant, &plan.transfers[cell.transfer]);
        let (protocol, workload) = (transfer.protocol, &transfer.workload);
        let origins = workload.origins();
        if plan.variants[variant].tls.needs_earlier_connection(protocol)
            && self.primed_origins.get(&(variant, protocol)) < Some(&origins)
        {
            self.warm_up(variant, protocol, origins)?;
        }
        // The timeout allows for the requests to run one after another, as they may over HTTP/1.1.
        let requests = workload.requests();
        let timeout = self.default_timeout(workload.bytes(), origins, requests.len() as u32);
        self.path.reseed(plan.grid.seed_for(RandomStream::Link(sample_id)));
        Ok(ClientJob {
            variant,
            protocol,
            origins,
            requests,
            timeout: plan.timeout.unwrap_or(timeout),
        })
    }

    /// Closes a sample's connections, and turns its outcome into a measurement. A failed sample is
    /// a valid result. It is an error if a handshake's kind (full, retried or resumed) is not the
    /// kind that the TLS configuration asks for.
    fn measure(&mut self, job: &ClientJob, outcome: &Outcome, lanes: usize) -> Result<Measurement> {
        let counters = self.settle(job, outcome)?;
        self.needs_rebuild = outcome.handshakes.iter().any(Option::is_none)
            || (job.protocol.is_quic() && outcome.error.is_some());
        self.endpoints.servers_are_alive()?;
        let tls = self.testbed.plan.variants[job.variant].tls;
        let expected = match (tls.resumption, tls.retry) {
            (true, _) => HandshakeKind::Resumed,
            (_, true) => HandshakeKind::HelloRetry,
            _ => HandshakeKind::Full,
        };
        let mut kinds =
            outcome.handshakes.iter().flatten().map(|own| own.negotiated.handshake_kind);
        if let Some(kind) = kinds.find(|&kind| kind != expected) {
            let problem = format!("made a {kind} handshake, and not a {expected} one");
            return Err(self.endpoints.failure(self.testbed.plan, job.variant, &problem));
        }
        let has_our_quic =
            job.protocol.is_quic() && self.testbed.plan.variants[job.variant].server.is_none();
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

    /// Returns the default timeout of a sample. It is far longer than a healthy transfer takes,
    /// even with the retransmission backoffs of heavy loss.
    fn default_timeout(&self, body_bytes: u64, origins: usize, requests: u32) -> Duration {
        let slower = self.conditions.bandwidth.min(self.conditions.rate_from(End::Client));
        // A trace may deliver nothing for nearly all of its period, in each round trip of a
        // handshake.
        let traces = self.conditions.trace.iter().chain(&self.conditions.uplink_trace);
        Duration::from_secs(120)
            + 4 * traces.map(|trace| trace.period()).sum::<Duration>()
            + (100 + 10 * requests.saturating_sub(1)) * self.conditions.rtt
            + 4 * slower.time_to_send(body_bytes + origins as u64 * MAX_CHAIN_BYTES)
    }

    /// Pauses the emulated packet loss, closes the client's connections, and waits until no packet
    /// is in flight. Returns the counters of the link, TCP and QUIC from before the close.
    fn settle(&mut self, job: &ClientJob, outcome: &Outcome) -> Result<Counters> {
        let counters = self.take_counters()?;
        self.note_tickets(job, outcome, &counters);

        // If a TCP close were lost, it would be retransmitted during the next sample. QUIC sends
        // its close only once, so a full queue must drain first.
        self.path.pause_loss();
        if job.protocol.is_quic() && counters.queue_drops > 0 && outcome.error.is_none() {
            self.await_idle_link(job)?;
        }
        self.endpoints.close_connections()?;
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

    /// Updates `primed_origins`, the record of which clients hold a session ticket or a QUIC
    /// address validation token.
    ///
    /// A resumption uses up its ticket, but a token can be reused. Over TCP a complete response
    /// implies that the new ticket arrived. Over QUIC the response can overtake a lost ticket.
    fn note_tickets(&mut self, job: &ClientJob, outcome: &Outcome, counters: &Counters) {
        let may_lack_ticket = job.protocol.is_quic() && counters.lost + counters.queue_drops > 0;
        let is_primed = !job.requests.is_empty() && outcome.error.is_none() && !may_lack_ticket;
        let origins = if is_primed { job.origins } else { 0 };
        let primed = self.primed_origins.entry((job.variant, job.protocol)).or_default();
        let resumes = self.testbed.plan.variants[job.variant].tls.resumption;
        *primed = if resumes { origins } else { origins.max(*primed) };
    }

    fn await_idle_link(&self, job: &ClientJob) -> Result<()> {
        let bytes = job.requests.iter().map(|one| one.request_bytes + one.response_bytes).sum();
        if !self.path.wait_until_idle(self.default_timeout(bytes, job.origins, 1)) {
            bail!(
                help = "run the same command again to resume",
                "the link stayed busy after a connection had closed"
            );
        }
        Ok(())
    }
}
