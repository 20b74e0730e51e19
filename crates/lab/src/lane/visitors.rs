//! The clients of a lane, which take one sample at a time.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{Client, Connection, Protocol};
use miette::Result;

use super::workload::{self, Outcome};
use crate::transfer::Request;

/// One sample to take.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) variant: usize,
    pub(super) protocol: Protocol,
    pub(super) origins: usize,
    pub(super) requests: Vec<Request>,
    pub(super) timeout: Duration,
}

impl Job {
    /// Fetches one byte from each origin, which also brings any ticket or token.
    pub(super) fn warm_up(
        variant: usize,
        protocol: Protocol,
        origins: usize,
        timeout: Duration,
    ) -> Self {
        // The requests go one after another, so that they do not overrun a short queue.
        let request = |origin: usize| Request {
            origin,
            after: origin.checked_sub(1),
            request_bytes: 0,
            response_bytes: 1,
        };
        Self { variant, protocol, origins, requests: (0..origins).map(request).collect(), timeout }
    }
}

/// It has a client for each variant, protocol and origin, so that none uses another's ticket.
#[derive(Default)]
pub(super) struct Visitors {
    clients: BTreeMap<(usize, Protocol), (SocketAddr, Vec<Client>)>,
    open: Vec<Connection>,
}

impl Visitors {
    /// `server` is the host and port of the variant's URL.
    pub(super) fn add(
        &mut self,
        variant: usize,
        protocol: Protocol,
        server: SocketAddr,
        client: Client,
    ) {
        self.clients.insert((variant, protocol), (server, vec![client]));
    }

    /// Leaves its connections open until [`Self::hang_up`].
    pub(super) async fn attempt(&mut self, job: &Job) -> Result<Outcome> {
        let found = self.clients.get_mut(&(job.variant, job.protocol));
        let (server, clients) = found.expect("a lane has a client for each job that it makes");
        clients[0].prepare(&workload::target(*server, 0)?).await?;
        while clients.len() < job.origins {
            clients.push(clients[0].another_visitor());
        }
        let outcome;
        (outcome, self.open) =
            workload::perform(&clients[..job.origins], *server, &job.requests, job.timeout).await;
        Ok(outcome)
    }

    pub(super) async fn hang_up(&mut self) -> Result<()> {
        self.open.drain(..).try_for_each(Connection::abort)?;
        // Other tasks send the goodbyes, and the lab is about to watch the link for them.
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(())
    }
}
