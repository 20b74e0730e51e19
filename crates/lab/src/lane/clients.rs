//! The TLS clients of one lane (copy of the emulated network), and the sets of requests that they
//! make, one set at a time.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{Client, Connection, Protocol};
use miette::Result;

use super::workload::{self, Outcome};
use crate::transfer::Request;

/// The requests that the lab's client makes for one sample or one warm-up.
#[derive(Clone)]
pub(super) struct ClientJob {
    pub(super) variant: usize,
    pub(super) protocol: Protocol,
    pub(super) origins: usize,
    pub(super) requests: Vec<Request>,
    pub(super) timeout: Duration,
}

impl ClientJob {
    /// Returns requests that fetch one byte from each origin. Making them also gives the client any
    /// session ticket or QUIC address validation token that the server issues.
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

/// The TLS clients of one copy of the emulated network, and their open connections. Each
/// combination of TLS configuration, HTTP version and origin has a separate client, so that session
/// tickets are never shared.
#[derive(Default)]
pub(super) struct Clients {
    by_variant: BTreeMap<(usize, Protocol), (SocketAddr, Vec<Client>)>,
    open: Vec<Connection>,
}

impl Clients {
    /// Adds the client for one HTTP version and the TLS configuration with index `variant`.
    /// `server` is the host and port in the URLs that this client requests.
    pub(super) fn add(
        &mut self,
        variant: usize,
        protocol: Protocol,
        server: SocketAddr,
        client: Client,
    ) {
        self.by_variant.insert((variant, protocol), (server, vec![client]));
    }

    /// Makes the requests of `job`. The connections stay open until [`Self::close_connections`].
    pub(super) async fn attempt(&mut self, job: &ClientJob) -> Result<Outcome> {
        let found = self.by_variant.get_mut(&(job.variant, job.protocol));
        let (server, clients) = found.expect("a lane has a client for each job that it makes");
        clients[0].prepare(&workload::target(*server, 0)?).await?;
        while clients.len() < job.origins {
            clients.push(clients[0].fresh_client());
        }
        let outcome;
        (outcome, self.open) =
            workload::perform(&clients[..job.origins], *server, &job.requests, job.timeout).await;
        Ok(outcome)
    }

    pub(super) async fn close_connections(&mut self) -> Result<()> {
        self.open.drain(..).try_for_each(Connection::abort)?;
        // Other tasks send the closing packets. They must run before the lab checks that the link
        // is idle.
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(())
    }
}
