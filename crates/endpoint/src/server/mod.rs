//! A server of HTTP/1.1 and HTTP/2 over TLS 1.3, and of HTTP/3 over QUIC.

mod activity;
mod byte_limit;
mod connection;
mod delivery;
mod handshake;
mod http3;
mod listeners;
mod metrics;
mod page;
mod quic;
mod quota;
mod refusal;
mod reload;
mod routes;
mod session;
mod settings;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::header::HeaderValue;
use miette::{IntoDiagnostic, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{Identity, locked};
use handshake::Acceptor;
use metrics::Metrics;
use quota::{AddressPermit, Quota};
pub use reload::{Certificates, Reloader};
pub use settings::*;

/// How long the server waits after a failed `accept`. The usual cause is a lack of file
/// descriptors, which an immediate retry would not fix.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// The length of the listen queue, sized for a burst of connections. A TCP client that finds the
/// queue full waits a second before it retries.
const BACKLOG: u32 = 4096;
/// How long a stopping server waits for quinn's tasks to send the last CONNECTION_CLOSE frames.
const QUIC_CLOSE_TIMEOUT: Duration = Duration::from_millis(100);

/// An HTTPS server whose ports are bound, and which serves clients once it is run.
pub struct Server {
    listener: TcpListener,
    quic: Option<Arc<quic::Listener>>,
    /// A semaphore with one permit for each further connection that the connection limit allows.
    slots: Arc<Semaphore>,
    shared: Arc<Shared>,
}

/// The server's configuration and state, which all connections share.
struct Shared {
    /// The current TLS configuration. A reload replaces the acceptor, but each handshake keeps the
    /// acceptor with which it began.
    acceptor: Mutex<Arc<Acceptor>>,
    limits: Limits,
    quota: Arc<Quota>,
    metrics: Metrics,
    public_metrics: bool,
    uploads: bool,
    alt_svc: Option<HeaderValue>,
    stopping: CancellationToken,
    /// A token that is cancelled when the shutdown timeout expires, which closes the remaining QUIC
    /// connections.
    cutting_off: CancellationToken,
}

enum Accepted {
    Tcp(TcpStream, SocketAddr, AddressPermit),
    Quic(Arc<quic::Listener>, Box<quic::Admitted>),
}

impl Server {
    /// Checks the certificates and keys in `identities`, and starts listening on `address`. Each
    /// client gets the first identity whose signature scheme the client supports.
    pub async fn bind(
        address: SocketAddr,
        identities: &[Identity],
        settings: &ServerSettings,
    ) -> Result<Self> {
        let acceptor = Arc::new(Acceptor::new(identities, settings)?);
        let (listener, quic) = listeners::bind(address, &acceptor, settings)?;
        let port = listener.local_addr().into_diagnostic()?.port();
        // Alt-Svc's default lifetime of a day would keep browsers trying UDP long after a restart
        // without HTTP/3.
        let alt_svc =
            HeaderValue::try_from(format!("h3=\":{port}\"; ma=3600")).into_diagnostic()?;
        let shared = Shared {
            acceptor: Mutex::new(acceptor),
            quota: Quota::new(settings.limits.connections_per_address),
            limits: settings.limits,
            metrics: Metrics::new(settings),
            public_metrics: settings.public_metrics,
            uploads: settings.uploads,
            alt_svc: (settings.advertises_quic && quic.is_some()).then_some(alt_svc),
            stopping: CancellationToken::new(),
            cutting_off: CancellationToken::new(),
        };
        let slots = Arc::new(Semaphore::new(settings.limits.connections as usize));
        Ok(Self { listener, quic: quic.map(Arc::new), slots, shared: Arc::new(shared) })
    }

    /// Returns the address on which the server listens, with the assigned port if port 0 was
    /// requested.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().into_diagnostic()
    }

    /// Returns a handle that can replace the server's certificates while the server runs.
    pub fn reloader(&self) -> Reloader {
        Reloader(self.shared.clone())
    }

    /// Accepts and serves connections until the returned future is dropped.
    pub async fn run(self) -> Infallible {
        self.accept_loop().await
    }

    /// Serves until the `stop` future completes, and then shuts down gracefully. Returns the number
    /// of connections that were still open when the shutdown timeout expired.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> usize {
        tokio::select! {
            never = self.accept_loop() => match never {},
            () = pin!(stop) => {}
        }
        let Self { listener, quic, slots, shared } = self;
        shared.stopping.cancel();
        // Clients in the listen queue are served too, because closing the listener would reset
        // them.
        let waiting = listener.into_std().into_iter().flat_map(|listener| {
            std::iter::from_fn(move || listener.accept().ok()).take(BACKLOG as usize)
        });
        for (stream, peer) in waiting {
            let stream = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream));
            if let (Ok(stream), Ok(slot)) = (stream, slots.clone().try_acquire_owned())
                && let Some(permit) = shared.admit(peer)
            {
                spawn(Accepted::Tcp(stream, peer, permit), slot, &shared);
            }
        }
        tracing::info!(open_connections = shared.metrics.open_connections(), "stopping");
        let all_closed =
            timeout(shared.limits.shutdown, slots.acquire_many(shared.limits.connections));
        let Some(quic) = quic else {
            drop(all_closed.await);
            return shared.metrics.open_connections();
        };
        tokio::select! {
            _ = all_closed => {}
            () = quic.refuse_all() => {}
        }
        let cut_off = shared.metrics.open_connections();
        // The kernel closes TCP connections when the process exits, but QUIC connections must be
        // closed here.
        shared.cutting_off.cancel();
        drop(timeout(QUIC_CLOSE_TIMEOUT, quic.endpoint.wait_idle()).await);
        cut_off
    }

    async fn accept_loop(&self) -> Infallible {
        let mut is_failing = false;
        loop {
            match self.accept().await {
                Ok((accepted, slot)) => {
                    is_failing = false;
                    spawn(accepted, slot, &self.shared);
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

    async fn accept(&self) -> io::Result<(Accepted, OwnedSemaphorePermit)> {
        let slot = self.slots.clone().acquire_owned().await.map_err(io::Error::other)?;
        let over_tcp = async {
            loop {
                let (stream, peer) = self.listener.accept().await?;
                if let Some(permit) = self.shared.admit(peer) {
                    return io::Result::Ok(Accepted::Tcp(stream, peer, permit));
                }
            }
        };
        let over_quic = async {
            let Some(quic) = &self.quic else { return std::future::pending().await };
            Accepted::Quic(quic.clone(), quic.accept(&self.shared).await.into())
        };
        let accepted = tokio::select! {
            tcp = over_tcp => tcp?,
            quic = over_quic => quic,
        };
        Ok((accepted, slot))
    }
}

impl Shared {
    fn acceptor(&self) -> Arc<Acceptor> {
        locked(&self.acceptor).clone()
    }

    fn is_crowded(&self) -> bool {
        self.metrics.open_connections() > self.limits.connections as usize / 2
    }

    /// Counts a connection against the per-address limit of `peer`. The caller must already know
    /// that the address is not forged. If the limit is reached, logs and counts the refusal and
    /// returns `None`.
    fn admit(&self, peer: SocketAddr) -> Option<AddressPermit> {
        let permit = self.quota.take(peer.ip());
        if permit.is_none() {
            self.metrics.connection_refused();
            tracing::warn!(%peer, "refused a connection over --max-connections-per-address");
        }
        permit
    }
}

fn spawn(accepted: Accepted, slot: OwnedSemaphorePermit, shared: &Arc<Shared>) {
    let (open, shared) = (shared.metrics.opened(), shared.clone());
    tokio::spawn(async move {
        match accepted {
            Accepted::Tcp(stream, peer, _permit) => connection::serve(stream, peer, shared).await,
            // The QUIC future is boxed so that it does not enlarge the task of every TCP
            // connection.
            Accepted::Quic(listener, client) => Box::pin(listener.serve(*client, shared)).await,
        }
        drop((open, slot));
    });
}
