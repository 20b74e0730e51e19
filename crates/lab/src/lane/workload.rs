//! Makes and times the client's requests for one sample.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use keyshare_basics::milliseconds;
use keyshare_endpoint::{Client, Connection, Handshake, Target};
use miette::{Result, bail};
use tokio::sync::OnceCell;

use crate::timeline::RequestSpan;
use crate::transfer::Request;

/// The client's timings and byte counts for one sample. If the sample failed, the parts that
/// finished are still filled in.
#[derive(Default)]
pub(super) struct Outcome {
    /// The handshake with each origin, or `None` for an origin to which no connection was made.
    pub(super) handshakes: Vec<Option<Handshake>>,
    pub(super) ttfb_ms: Option<f64>,
    pub(super) ttlb_ms: Option<f64>,
    /// The bytes sent and the bytes received, summed over all connections up to the last response
    /// on each. The value is `None` if the sample failed.
    pub(super) bytes: Option<[u64; 2]>,
    /// The timings of the requests that finished, in the order of the workload.
    pub(super) requests: Vec<RequestSpan>,
    pub(super) error: Option<String>,
}

/// The connections of one sample, each opened when it is first needed. Every origin gets a separate
/// connection to the same server, as if the origins were different hosts.
struct ConnectionPool<'a> {
    clients: &'a [Client],
    server: SocketAddr,
    connections: Vec<OnceCell<Connection>>,
}

/// The timing of a finished request, and the bytes that its connection had sent and received by
/// then.
type Finished = (RequestSpan, [u64; 2]);

/// Makes `requests`, starting each request as soon as the request that it depends on has finished.
/// `clients` has one client for each origin. The connections are returned open, so that the lab can
/// pause packet loss before closing them.
pub(super) async fn perform(
    clients: &[Client],
    server: SocketAddr,
    requests: &[Request],
    timeout: Duration,
) -> (Outcome, Vec<Connection>) {
    let pool = ConnectionPool {
        clients,
        server,
        connections: clients.iter().map(|_| OnceCell::new()).collect(),
    };
    let mut finished = vec![None; requests.len()];
    let error = match tokio::time::timeout(timeout, pool.run(requests, &mut finished)).await {
        Ok(result) => result.err().map(|error| format!("{error:#}")),
        Err(_) => Some(format!("timed out after {} s", milliseconds(timeout).round() / 1e3)),
    };

    let handshakes = pool.connections.iter().map(|open| Some(open.get()?.handshake().clone()));
    let handshakes = Vec::from_iter(handshakes);
    // With no request to make, the sample ends with the handshake.
    let bare_ms =
        handshakes[0].as_ref().filter(|_| requests.is_empty()).map(|own| own.handshake_ms);
    let ttfb_ms = finished.first().and_then(|first| Some(first.as_ref()?.0.first_byte_ms));
    let finished = Vec::from_iter(finished.into_iter().flatten());
    let ttlb_ms = finished.iter().map(|(span, _)| span.last_byte_ms).reduce(f64::max);
    let outcome = Outcome {
        ttfb_ms: ttfb_ms.or(bare_ms),
        ttlb_ms: ttlb_ms.or(bare_ms).filter(|_| error.is_none()),
        bytes: error.is_none().then(|| total_bytes(&handshakes, &finished)),
        requests: finished.into_iter().map(|(span, _)| span).collect(),
        handshakes,
        error,
    };
    (outcome, pool.connections.into_iter().filter_map(OnceCell::into_inner).collect())
}

fn total_bytes(handshakes: &[Option<Handshake>], finished: &[Finished]) -> [u64; 2] {
    let at_first = |own: &Handshake| [own.handshake_bytes_sent, own.handshake_bytes_received];
    let mut by_origin =
        Vec::from_iter(handshakes.iter().map(|own| own.as_ref().map_or([0; 2], at_first)));
    for (span, bytes) in finished {
        by_origin[span.origin] = [0, 1].map(|way| by_origin[span.origin][way].max(bytes[way]));
    }
    [0, 1].map(|way| by_origin.iter().map(|bytes| bytes[way]).sum())
}

/// Returns the URL at which the lab's server answers with a body of `response_bytes` bytes.
pub(super) fn target(server: SocketAddr, response_bytes: u64) -> Result<Target> {
    format!("{server}/bytes/{response_bytes}").parse()
}

impl ConnectionPool<'_> {
    async fn run(&self, requests: &[Request], finished: &mut [Option<Finished>]) -> Result<()> {
        if requests.is_empty() {
            return self.connection(0, &target(self.server, 0)?).await.map(drop);
        }
        let mut under_way = FuturesUnordered::new();
        let (mut ended, mut now_ms) = (None, 0.0);
        loop {
            let ready = requests.iter().enumerate().filter(|(_, request)| request.after == ended);
            for (index, &request) in ready {
                under_way.push(async move { (index, self.fetch(request, now_ms).await) });
            }
            let Some((index, result)) = under_way.next().await else { return Ok(()) };
            let (span, _) = finished[index].insert(result?);
            (ended, now_ms) = (Some(index), span.last_byte_ms);
        }
    }

    async fn connection(&self, origin: usize, target: &Target) -> Result<&Connection> {
        self.connections[origin].get_or_try_init(|| self.clients[origin].connect(target)).await
    }

    async fn fetch(&self, request: Request, wanted_ms: f64) -> Result<Finished> {
        let target = target(self.server, request.response_bytes)?;
        let connection = self.connection(request.origin, &target).await?;
        let transfer = connection.request(&target, request.request_bytes).await?;
        if (transfer.status, transfer.body_bytes) != (200, request.response_bytes) {
            bail!("the server answered {} with {} bytes", transfer.status, transfer.body_bytes);
        }
        // Each connection measures time from its own start, and the sample measures from the start
        // of the first connection.
        let first = self.connections[0].get().unwrap_or(connection);
        let offset_ms =
            milliseconds(connection.started().saturating_duration_since(first.started()));
        let on_the_clock = |time_ms: f64| ((offset_ms + time_ms) * 1e3).round() / 1e3;
        let span = RequestSpan {
            origin: request.origin,
            wanted_ms,
            connected_ms: on_the_clock(connection.handshake().handshake_ms).max(wanted_ms),
            first_byte_ms: on_the_clock(transfer.headers_ms),
            last_byte_ms: on_the_clock(transfer.ttlb_ms),
            response_bytes: transfer.body_bytes,
        };
        Ok((span, [transfer.bytes_sent, transfer.bytes_received]))
    }
}
