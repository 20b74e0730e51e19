//! A server of HTTP/1.1 and HTTP/2 over TLS 1.3, and of HTTP/3 over QUIC.

mod activity;
mod connection;
mod delivery;
mod handshake;
mod http3;
mod listeners;
mod metrics;
mod page;
mod quic;
mod quota;
mod rationed;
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
use quota::{Place, Quota};
pub use reload::{Certificates, Reloader};
pub use settings::*;

/// A failed `accept` usually means no free descriptors, which an instant retry would not mend.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
/// Room for a burst of connects. One that finds the queue full waits a second to try again.
const BACKLOG: u32 = 4096;
/// quinn's tasks get this long to send the last goodbyes before the program may end.
const GOODBYES: Duration = Duration::from_millis(100);

/// A server that is listening.
pub struct Server {
    listener: TcpListener,
    quic: Option<Arc<quic::Listener>>,
    /// One for each connection that may yet be opened.
    slots: Arc<Semaphore>,
    shared: Arc<Shared>,
}

/// What every connection sees of the server.
struct Shared {
    /// A reload replaces it, and each handshake keeps the one that it began with.
    acceptor: Mutex<Arc<Acceptor>>,
    limits: Limits,
    quota: Arc<Quota>,
    metrics: Metrics,
    public_metrics: bool,
    uploads: bool,
    alt_svc: Option<HeaderValue>,
    stopping: CancellationToken,
    /// This is cancelled when the time to stop has run out.
    cutting_off: CancellationToken,
}

enum Accepted {
    Tcp(TcpStream, SocketAddr, Place),
    Quic(Arc<quic::Listener>, Box<quic::Admitted>),
}

impl Server {
    /// Checks the identities and starts to listen. A client gets the first that it can verify.
    pub async fn bind(
        address: SocketAddr,
        identities: &[Identity],
        settings: &ServerSettings,
    ) -> Result<Self> {
        let acceptor = Arc::new(Acceptor::new(identities, settings)?);
        let (listener, quic) = listeners::bind(address, &acceptor, settings)?;
        let port = listener.local_addr().into_diagnostic()?.port();
        // The default of a day would keep browsers trying UDP long after a restart without it.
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

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().into_diagnostic()
    }

    /// Gives a handle that replaces the certificates while it runs.
    pub fn reloader(&self) -> Reloader {
        Reloader(self.shared.clone())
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
        let Self { listener, quic, slots, shared } = self;
        shared.stopping.cancel();
        // These clients are connected, and closing the listener would reset them.
        let waiting = listener.into_std().into_iter().flat_map(|listener| {
            std::iter::from_fn(move || listener.accept().ok()).take(BACKLOG as usize)
        });
        for (stream, peer) in waiting {
            let stream = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream));
            if let (Ok(stream), Ok(slot)) = (stream, slots.clone().try_acquire_owned())
                && let Some(place) = shared.admit(peer)
            {
                spawn(Accepted::Tcp(stream, peer, place), slot, &shared);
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
        // The kernel tells TCP's clients when the program ends, but nobody would tell QUIC's.
        shared.cutting_off.cancel();
        drop(timeout(GOODBYES, quic.endpoint.wait_idle()).await);
        cut_off
    }

    async fn accept_for_ever(&self) -> Infallible {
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
                if let Some(place) = self.shared.admit(peer) {
                    return io::Result::Ok(Accepted::Tcp(stream, peer, place));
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

    /// Takes a place for a client whose address is proved, or logs and counts its refusal.
    fn admit(&self, peer: SocketAddr) -> Option<Place> {
        let place = self.quota.take(peer.ip());
        if place.is_none() {
            self.metrics.connection_refused();
            tracing::warn!(%peer, "refused a connection over --max-connections-per-address");
        }
        place
    }
}

fn spawn(accepted: Accepted, slot: OwnedSemaphorePermit, shared: &Arc<Shared>) {
    let (open, shared) = (shared.metrics.opened(), shared.clone());
    tokio::spawn(async move {
        match accepted {
            Accepted::Tcp(stream, peer, _place) => connection::serve(stream, peer, shared).await,
            // It is boxed so that a TCP connection does not hold memory for it.
            Accepted::Quic(listener, client) => Box::pin(listener.serve(*client, shared)).await,
        }
        drop((open, slot));
    });
}
