//! A lane is one copy of a path with its own client and server. It takes one sample at a time.

use std::time::Duration;

use keyshare_endpoint::{Connection, MAX_CHAIN_BYTES};
use keyshare_netsim::{Conditions, Counters, End, Engine, Path, Privilege};
use miette::{Result, bail};

use super::Plan;
use super::endpoints::{Endpoints, Job};
use crate::grid::{Chance, Turn};
use crate::sample::{Measurement, Outcome};

use crate::{explain, record};

pub(crate) struct Lane<'a> {
    endpoints: Endpoints,
    path: Path,
    conditions: Conditions,
    plan: &'a Plan,
    privilege: &'a Privilege,
    link: Engine,
    network: usize,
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
        let conditions = plan.conditions(network)?;
        let path = Path::with_engine(privilege, &conditions, link).map_err(explain)?;
        let lane = Self {
            endpoints: Endpoints::start(&path, plan)?,
            path,
            conditions,
            plan,
            privilege,
            link,
            network,
            spoiled: false,
        };

        lane.path.pause_loss();
        for variant in 0..plan.scenario.tls.len() {
            // One request warms the HTTP code for all.
            let response_bytes = u64::from(variant == 0);
            let (outcome, _) = lane.connect(Job {
                variant,
                response_bytes,
                timeout: lane.patience(response_bytes),
            })?;
            if let Some(error) = outcome.error {
                bail!(
                    help = "try it on a faster path with a longer queue, and with `keyshare serve` and `get`",
                    "[[tls]] {:?} cannot connect even without loss: {error}",
                    plan.scenario.tls[variant].name
                );
            }
        }
        Ok(lane)
    }

    /// `lanes` is how many are at work, for the record.
    pub(crate) fn sample(&mut self, turn: Turn, lanes: usize) -> Result<Measurement> {
        if self.spoiled {
            *self = Self::open(self.plan, self.privilege, self.link, self.network)?;
        }
        let scenario = &self.plan.scenario;
        let cell = scenario.cell(turn.cell);
        let timeout =
            scenario.timeout_ms.map_or(self.patience(cell.response_bytes), record::duration);

        self.path.reseed(scenario.seed_for(Chance::Link(turn)));
        let (outcome, counters) = self.connect(Job {
            variant: cell.variant,
            response_bytes: cell.response_bytes,
            timeout,
        })?;
        self.spoiled = outcome.handshake.is_none();
        Ok(Measurement::new(outcome, counters, lanes))
    }

    /// Far beyond a healthy transfer, even with the backoffs that heavy loss brings.
    fn patience(&self, response_bytes: u64) -> Duration {
        let slower = self.conditions.bandwidth.min(self.conditions.rate_from(End::Client));
        Duration::from_secs(120)
            + 100 * self.conditions.rtt
            + 4 * slower.time_to_send(response_bytes + MAX_CHAIN_BYTES)
    }

    /// Leaves the link empty, with its loss paused.
    fn connect(&self, job: Job) -> Result<(Outcome, Counters)> {
        let (outcome, connection) = self.endpoints.attempt(job)?;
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
