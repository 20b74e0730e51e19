//! Makes many requests, each on a new connection with a full handshake, and collects the results.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use miette::{Context, IntoDiagnostic, Report, Result};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::quic::PortCheck;
use super::{Client, Connection, Exchange, Target, Transfer, cannot_connect};

/// The most distinct error messages that a run keeps. An error can quote the server, so a server
/// could otherwise make every message different.
const MAX_CAUSES: usize = 20;

/// The collected results of repeated requests. Memory use grows by 16 bytes for each success.
#[derive(Default)]
pub struct Tally {
    /// The full measurements of the first request that succeeded, or `None` if no request
    /// succeeded.
    pub first: Option<Exchange>,
    /// The handshake time of each successful request, in milliseconds.
    pub handshake_ms: Vec<f64>,
    /// The time to last byte of each successful request, in milliseconds.
    pub ttlb_ms: Vec<f64>,
    /// The number of completed requests for each HTTP status code.
    pub statuses: BTreeMap<u16, u32>,
    /// The number of completed requests for each key exchange group, by the group's name.
    pub groups: BTreeMap<String, u32>,
    /// The number of requests that failed with an error.
    pub failures: u32,
    /// The first 20 distinct errors, each with the number of requests that failed with that error.
    pub causes: Vec<Failure>,
    /// The time from the start of the first connection until the last request ended.
    pub elapsed: Duration,
}

/// A group of requests that all failed with the same error message.
pub struct Failure {
    /// An error with which one or more of the client's repeated HTTP requests failed.
    pub error: Report,
    /// The number of requests that failed with this error.
    pub count: u32,
}

impl Tally {
    /// Returns the number of requests that have ended, counting both successes and failures.
    pub fn requests(&self) -> u32 {
        self.ttlb_ms.len() as u32 + self.failures
    }

    fn succeeded(&mut self, connection: &Connection, transfer: &Transfer) {
        self.first.get_or_insert_with(|| connection.exchange(transfer.clone()));
        let handshake = connection.handshake();
        self.handshake_ms.push(handshake.handshake_ms);
        self.ttlb_ms.push(transfer.ttlb_ms);
        *self.statuses.entry(transfer.status).or_default() += 1;
        *self.groups.entry(handshake.negotiated.group.clone()).or_default() += 1;
    }

    fn failed(&mut self, error: Report) {
        self.failures += 1;
        let cause = format!("{error:#}");
        match self.causes.iter().position(|known| format!("{:#}", known.error) == cause) {
            Some(index) => self.causes[index].count += 1,
            None if self.causes.len() < MAX_CAUSES => self.causes.push(Failure { error, count: 1 }),
            None => {}
        }
    }
}

/// The state that the concurrent worker tasks of [`Client::repeat`] share.
struct Run {
    client: Client,
    target: Target,
    addresses: Vec<SocketAddr>,
    /// The first address that answered. Later requests use only this address, so that a dead
    /// address is not tried again and again.
    answered: OnceLock<SocketAddr>,
    taken: AtomicU32,
}

impl Client {
    /// Makes `requests` requests, each on a new connection and `concurrency` at a time. Stops early
    /// when the `stop` future completes. `progress` is called after each request ends.
    pub async fn repeat(
        self,
        target: &Target,
        requests: u32,
        concurrency: u32,
        stop: impl Future<Output = ()>,
        progress: impl Fn() + Send + Sync + 'static,
    ) -> Result<Tally> {
        let addresses =
            self.in_time(self.addresses(target)).await.wrap_err_with(|| cannot_connect(target))?;
        let (target, answered, taken) = (target.clone(), OnceLock::new(), AtomicU32::new(0));
        let run = Arc::new(Run { client: self, target, addresses, answered, taken });
        let (tally, start) = (Arc::new(Mutex::new(Tally::default())), Instant::now());
        let (progress, mut workers) = (Arc::new(progress), JoinSet::new());
        for _ in 0..concurrency.min(requests) {
            let (run, tally, progress) =
                (Arc::clone(&run), Arc::clone(&tally), Arc::clone(&progress));
            workers.spawn(async move {
                while run.taken.fetch_add(1, Ordering::Relaxed) < requests {
                    let result = run.client.in_time(run.request()).await;
                    let mut tally = tally.lock().await;
                    tally.elapsed = start.elapsed();
                    let open = result
                        .inspect(|(transfer, connection)| tally.succeeded(connection, transfer))
                        .map_err(|error| tally.failed(error));
                    drop(tally);
                    progress();
                    if let Ok((_, connection)) = open {
                        connection.close_without_fin().await;
                    }
                }
            });
        }
        tokio::select! {
            _ = workers.join_all() => {}
            () = stop => {}
        }
        Ok(std::mem::take(&mut *tally.lock().await))
    }
}

impl Run {
    async fn request(&self) -> Result<(Transfer, Connection)> {
        let mut connection = self.connect().await.wrap_err_with(|| cannot_connect(&self.target))?;
        Ok((connection.get(&self.target, &mut io::sink()).await?, connection))
    }

    async fn connect(&self) -> Result<Connection> {
        let addresses = self.answered.get().map_or(&self.addresses[..], std::slice::from_ref);
        if self.client.protocol.is_quic() {
            let port_check =
                self.answered.get().map_or(PortCheck::AfterSilence, |_| PortCheck::Never);
            let (connection, address) =
                self.client.connect_quic(&self.target, addresses, port_check).await?;
            self.answered.get_or_init(|| address);
            return Ok(connection);
        }
        let (stream, start) = self.client.connect_tcp(&self.target, addresses).await?;
        if let Ok(address) = stream.peer_addr() {
            self.answered.get_or_init(|| address);
        }
        // Closing with a reset frees the local port at once. TIME_WAIT would hold each port for a
        // minute, and a fast run would run out of ports.
        stream.set_zero_linger().into_diagnostic()?;
        self.client.handshake(&self.target, stream, start).await
    }
}
