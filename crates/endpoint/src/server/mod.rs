//! An HTTP/1.1 server over TLS 1.3.

mod routes;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use miette::{IntoDiagnostic, Result, miette};
use rustls::ServerConfig;
use rustls::sign::SingleCertAndKey;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::{ALPN_HTTP_1_1, Group, Identity, Negotiated, TlsOptions, explain};
pub use routes::MAX_BODY_BYTES;

/// A failed `accept` usually means no free descriptors, which an instant retry would not mend.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// How a server behaves.
pub struct ServerSettings {
    /// What it may negotiate.
    pub tls: TlsOptions,
    /// How long it waits for a handshake, and for each request's headers.
    pub patience: Duration,
    /// Whether it sends tickets for resumption.
    pub tickets: bool,
}

/// A server that is listening.
pub struct Server {
    listener: TcpListener,
    acceptor: TlsAcceptor,
    patience: Duration,
}

impl Server {
    /// Checks the identity and starts to listen.
    pub async fn bind(
        address: SocketAddr,
        identity: &Identity,
        settings: &ServerSettings,
    ) -> Result<Self> {
        let provider = settings.tls.crypto(Group::SERVER_DEFAULT);
        let certified = SingleCertAndKey::from(identity.certified_by(&provider)?);
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .into_diagnostic()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(certified));
        config.alpn_protocols = vec![ALPN_HTTP_1_1.to_vec()];
        if !settings.tickets {
            config.send_tls13_tickets = 0;
        }

        let listener = TcpListener::bind(address).await.map_err(|error| {
            let help = match error.kind() {
                io::ErrorKind::AddrInUse => {
                    "stop the program that has the port, or choose another with --listen"
                }
                _ => "give --listen an address of this machine and a port above 1023",
            };
            miette!(help = help, "cannot listen on {address}: {error}")
        })?;
        Ok(Self { listener, acceptor: Arc::new(config).into(), patience: settings.patience })
    }

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().into_diagnostic()
    }

    /// Serves until the future is dropped.
    pub async fn run(self) -> Infallible {
        loop {
            match self.listener.accept().await {
                Ok((stream, peer)) => {
                    let connection = serve(stream, peer, self.acceptor.clone(), self.patience);
                    tokio::spawn(async move {
                        if let Err(error) = connection.await {
                            tracing::warn!(%peer, "handshake failed: {error}");
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }
}

async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    acceptor: TlsAcceptor,
    patience: Duration,
) -> Result<()> {
    // With Nagle's algorithm, the tail of a large flight would wait a round trip.
    stream.set_nodelay(true).into_diagnostic()?;
    let stream = tokio::time::timeout(patience, acceptor.accept(stream))
        .await
        .map_err(|_| miette!("it did not finish in {} s", patience.as_secs()))?
        .map_err(|error| explain::handshake_failure(&error))?;

    let negotiated = Negotiated::of(stream.get_ref().1);
    tracing::info!(%peer, group = %negotiated.group, kind = %negotiated.handshake_kind, "handshake");
    let respond = service_fn(|request| {
        std::future::ready(Ok::<_, Infallible>(routes::respond(&request, &negotiated)))
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .serve_connection(TokioIo::new(stream), respond)
        .await;
    // Clients hang up without ceremony all the time.
    if let Err(error) = served {
        tracing::debug!(%peer, "connection ended: {error}");
    }
    Ok(())
}
