//! The client's side of one sample.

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

/// What the client saw. A failure keeps the parts that finished.
#[derive(Default)]
pub(super) struct Outcome {
    /// There is an entry for each origin, which is `None` if no connection to it was made.
    pub(super) handshakes: Vec<Option<Handshake>>,
    pub(super) ttfb_ms: Option<f64>,
    pub(super) ttlb_ms: Option<f64>,
    /// The bytes that were sent and received on all connections, up to each one's last response.
    pub(super) bytes: Option<[u64; 2]>,
    /// The requests that finished, in the workload's order.
    pub(super) requests: Vec<RequestSpan>,
    pub(super) error: Option<String>,
}

/// A client that connects to one server once for each origin, as if each were another host.
struct Visit<'a> {
    clients: &'a [Client],
    server: SocketAddr,
    connections: Vec<OnceCell<Connection>>,
}

/// A request that has been answered, with its connection's bytes so far.
type Finished = (RequestSpan, [u64; 2]);

/// Makes `requests`, each as soon as the one that it waits for has ended. There is a client for each
/// origin. The connections are left open, so that the lab can stop the loss before it hangs up.
pub(super) async fn perform(
    clients: &[Client],
    server: SocketAddr,
    requests: &[Request],
    timeout: Duration,
) -> (Outcome, Vec<Connection>) {
    let visit =
        Visit { clients, server, connections: clients.iter().map(|_| OnceCell::new()).collect() };
    let mut finished = vec![None; requests.len()];
    let error = match tokio::time::timeout(timeout, visit.run(requests, &mut finished)).await {
        Ok(result) => result.err().map(|error| format!("{error:#}")),
        Err(_) => Some(format!("timed out after {} s", milliseconds(timeout).round() / 1e3)),
    };

    let handshakes = visit.connections.iter().map(|open| Some(open.get()?.handshake().clone()));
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
    (outcome, visit.connections.into_iter().filter_map(OnceCell::into_inner).collect())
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

/// The address at which the lab's servers answer with this many bytes.
pub(super) fn target(server: SocketAddr, response_bytes: u64) -> Result<Target> {
    format!("{server}/bytes/{response_bytes}").parse()
}

impl Visit<'_> {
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
        // Each connection has a clock of its own, and the sample's is that of the first.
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
