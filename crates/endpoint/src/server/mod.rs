//! An HTTP/1.1 and HTTP/2 server over TLS 1.3.

mod activity;
mod body;
mod connection;
mod handshake;
mod metrics;
mod page;
mod routes;
mod settings;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use miette::{IntoDiagnostic, Result, miette};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Identity;
use handshake::Acceptor;
use metrics::Metrics;
pub use settings::*;

/// A failed `accept` usually means no free descriptors, which an instant retry would not mend.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// Room for a burst of connects. One that finds the queue full waits a second to try again.
const BACKLOG: u32 = 4096;

/// A server that is listening.
pub struct Server {
    listener: TcpListener,
    /// One for each connection that may yet be opened.
    slots: Arc<Semaphore>,
    shared: Arc<Shared>,
}

/// What every connection sees of the server.
struct Shared {
    acceptor: Acceptor,
    limits: Limits,
    metrics: Metrics,
    public_metrics: bool,
    stopping: CancellationToken,
}

type Accepted = (TcpStream, SocketAddr, OwnedSemaphorePermit);

impl Server {
    /// Checks the identities and starts to listen. A client gets the first that it can verify.
    pub async fn bind(
        address: SocketAddr,
        identities: &[Identity],
        settings: &ServerSettings,
    ) -> Result<Self> {
        let shared = Shared {
            acceptor: Acceptor::new(identities, settings)?,
            limits: settings.limits,
            metrics: Metrics::new(),
            public_metrics: settings.public_metrics,
            stopping: CancellationToken::new(),
        };
        let listener = listen(address).map_err(|error| {
            let help = match error.kind() {
                io::ErrorKind::AddrInUse => {
                    "stop the program that has the port, or choose another with --listen"
                }
                _ => "give --listen an address of this machine and a port above 1023",
            };
            miette!(help = help, "cannot listen on {address}: {error}")
        })?;
        let slots = Arc::new(Semaphore::new(settings.limits.connections as usize));
        Ok(Self { listener, slots, shared: Arc::new(shared) })
    }

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().into_diagnostic()
    }

    /// Serves until the future is dropped.
    pub async fn run(self) -> Infallible {
        self.accept_for_ever().await
    }

    /// Serves until `stop`, and then until the requests in flight are answered. Gives the number
    /// of connections that were still busy when the time for that ran out.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> usize {
        tokio::select! {
            never = self.accept_for_ever() => match never {},
            () = pin!(stop) => {}
        }
        let Self { listener, slots, shared } = self;
        shared.stopping.cancel();
        // These clients are connected, and closing the listener would reset them.
        let waiting = listener.into_std().into_iter().flat_map(|listener| {
            std::iter::from_fn(move || listener.accept().ok()).take(BACKLOG as usize)
        });
        for (stream, peer) in waiting {
            let stream = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream));
            if let (Ok(stream), Ok(slot)) = (stream, slots.clone().try_acquire_owned()) {
                spawn((stream, peer, slot), &shared);
            }
        }
        tracing::info!(open_connections = shared.metrics.open_connections(), "stopping");
        let all_closed = slots.acquire_many(shared.limits.connections);
        drop(timeout(shared.limits.shutdown, all_closed).await);
        shared.metrics.open_connections()
    }

    async fn accept_for_ever(&self) -> Infallible {
        let mut is_failing = false;
        loop {
            match self.accept().await {
                Ok(accepted) => {
                    is_failing = false;
                    spawn(accepted, &self.shared);
                }
                Err(error) => {
                    self.shared.metrics.accept_failed();
                    if !std::mem::replace(&mut is_failing, true) {
                        tracing::warn!(%error, "cannot accept connections; `ulimit -n` may be too low");
                    }
                    sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }

    async fn accept(&self) -> io::Result<Accepted> {
        let slot = self.slots.clone().acquire_owned().await.map_err(io::Error::other)?;
        let (stream, peer) = self.listener.accept().await?;
        Ok((stream, peer, slot))
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    // With Nagle's algorithm, the tail of a large flight would wait a round trip.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn spawn((stream, peer, slot): Accepted, shared: &Arc<Shared>) {
    let (open, shared) = (shared.metrics.opened(), shared.clone());
    tokio::spawn(async move {
        connection::serve(stream, peer, shared).await;
        drop((open, slot));
    });
}
