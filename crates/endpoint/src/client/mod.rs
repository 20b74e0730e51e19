//! An HTTPS client that measures the time and the bytes of each handshake and request. Every time
//! is measured from just before the TCP `connect`, or from the first QUIC datagram.

mod connection;
pub(crate) mod dial;
mod experiments;
mod http3;
mod proxy;
pub(crate) mod quic;
mod race;
mod repeat;
mod request;
mod resolve;
mod shared_stream;
mod target;
mod tcp;
mod tls;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use miette::{Context, Result, miette};
use rustls::sign::SingleCertAndKey;
use rustls::{AlertDescription, ClientConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::metered::Metered;
use crate::{Group, Identity, KeyLog, Protocol, QuicSettings, Roots, TlsOptions, explain};
pub use connection::{Connection, Exchange, Handshake, Transfer};
pub use proxy::{Proxies, Proxy};
use quic::{PortCheck, Quic};
pub use repeat::{Failure, Tally};
pub use resolve::Resolve;
pub use target::Target;
use tcp::Tcp;
pub(crate) use tls::{configuration, verifier};

/// An HTTPS client that opens and measures connections. By default, connections share no state
/// except QUIC's UDP socket, so every handshake is a full handshake.
pub struct Client {
    config: Arc<ClientConfig>,
    time_limit: Duration,
    deadline: Option<Duration>,
    rules: Vec<Resolve>,
    proxy: Option<Proxy>,
    protocol: Protocol,
    quic: Quic,
    keeps_tickets: bool,
}

impl Client {
    /// Makes an HTTP/1.1 client that trusts `roots`, or the system's roots if `roots` is `None`.
    /// `time_limit` bounds each single wait for the server.
    pub fn new(options: &TlsOptions, roots: Option<Roots>, time_limit: Duration) -> Result<Self> {
        let mut provider = options.crypto(Group::CLIENT_DEFAULT);
        // If any crate enables TLS 1.2, rustls offers its suites too, which would change the size
        // of the lab's ClientHello.
        Arc::make_mut(&mut provider).cipher_suites.retain(|suite| suite.tls13().is_some());
        let config = configuration(Arc::clone(&provider), verifier(provider, roots)?)?;
        Ok(Self {
            config: Arc::new(config),
            time_limit,
            deadline: None,
            rules: Vec::new(),
            proxy: None,
            protocol: Protocol::Http1,
            quic: Quic::default(),
            keeps_tickets: false,
        })
    }

    /// Makes the client offer only this version of HTTP.
    pub fn with_protocol(mut self, protocol: Protocol) -> Self {
        Arc::make_mut(&mut self.config).alpn_protocols = vec![protocol.alpn().to_vec()];
        Self { protocol, ..self }
    }

    /// Sets the QUIC transport settings, which apply only when the client uses HTTP/3.
    pub fn with_quic(self, settings: QuicSettings) -> Self {
        Self { quic: self.quic.with_settings(settings), ..self }
    }

    /// Makes the client present this certificate chain to a server that asks for a client
    /// certificate.
    pub fn with_identity(mut self, identity: &Identity) -> Result<Self> {
        let certified =
            SingleCertAndKey::from(identity.certified_by(self.config.crypto_provider())?);
        Arc::make_mut(&mut self.config).client_auth_cert_resolver = Arc::new(certified);
        Ok(self)
    }

    /// Makes the client write the TLS secrets of each connection to `log`.
    pub fn with_key_log(mut self, log: Arc<KeyLog>) -> Self {
        Arc::make_mut(&mut self.config).key_log = log;
        self
    }

    /// Makes the client take addresses from these `--resolve` rules in preference to the system's
    /// resolver.
    pub fn with_resolve(self, rules: Vec<Resolve>) -> Self {
        Self { rules, ..self }
    }

    /// Makes the client tunnel each TCP connection through an HTTP proxy. A proxy cannot carry
    /// HTTP/3.
    pub fn with_proxy(self, proxy: Proxy) -> Self {
        Self { proxy: Some(proxy), ..self }
    }

    /// Returns the HTTP proxy that the client's connections go through, if a proxy is set.
    pub fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref()
    }

    /// Limits the total time of each request that [`Self::fetch`] or [`Self::repeat`] makes. The
    /// deadline replaces the time limit on each single wait for the server.
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), time_limit: Duration::MAX, ..self }
    }

    /// Binds the UDP socket for `target` now, on the calling thread's runtime and in that thread's
    /// network namespace. Otherwise the first QUIC connection binds the socket. Does nothing for
    /// TCP.
    pub async fn prepare(&self, target: &Target) -> Result<()> {
        if !self.protocol.is_quic() {
            return Ok(());
        }
        let addresses = self.addresses(target).await.wrap_err_with(|| cannot_connect(target))?;
        let bound = addresses.into_iter().map(|address| self.quic.socket_for(address).map(drop));
        bound.reduce(Result::or).unwrap_or(Ok(()))
    }

    /// Connects to `target` and completes the handshake, verifying the server's certificate and
    /// name.
    pub async fn connect(&self, target: &Target) -> Result<Connection> {
        self.reach(target, PortCheck::Never).await
    }

    async fn reach(&self, target: &Target, port_check: PortCheck) -> Result<Connection> {
        let open = async {
            let addresses = self.addresses(target).await?;
            if self.protocol.is_quic() {
                return Ok(self.connect_quic(target, &addresses, port_check).await?.0);
            }
            let (stream, start) = self.connect_tcp(target, &addresses).await?;
            self.handshake(target, stream, start).await
        };
        open.await.wrap_err_with(|| cannot_connect(target))
    }

    /// Connects to `target`, sends one GET request, writes the response body to `sink`, and closes
    /// the connection.
    pub async fn fetch(&self, target: &Target, sink: &mut dyn Write) -> Result<Exchange> {
        let request = async {
            let mut connection = self.reach(target, PortCheck::AfterSilence).await?;
            Ok((connection.get(target, sink).await?, connection))
        };
        let (transfer, connection) = self.in_time(request).await?;
        let exchange = connection.exchange(transfer);
        connection.close().await;
        Ok(exchange)
    }

    /// Returns the addresses to connect to: the proxy's if the client has a proxy, or else the
    /// target's.
    async fn addresses(&self, target: &Target) -> Result<Vec<SocketAddr>> {
        match &self.proxy {
            Some(proxy) => proxy.addresses(self.time_limit).await,
            None => dial::addresses(target, &self.rules, self.time_limit).await,
        }
    }

    async fn connect_tcp(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
    ) -> Result<(TcpStream, Instant)> {
        let Some(proxy) = &self.proxy else {
            return dial::connect(addresses, self.time_limit).await;
        };
        let given = Resolve::apply(&self.rules, target).and_then(|all| all.into_iter().next());
        let authority = given.map_or_else(|| target.authority(), |address| address.to_string());
        proxy.tunnel(addresses, &authority, self.time_limit).await
    }

    async fn handshake(
        &self,
        target: &Target,
        stream: TcpStream,
        start: Instant,
    ) -> Result<Connection> {
        let connected = start.elapsed();
        let connector = TlsConnector::from(Arc::clone(&self.config));
        let handshake = connector.connect(target.name.clone(), Metered::new(stream));
        let stream = dial::within(self.time_limit, handshake).await?.map_err(|error| {
            match explain::tls_error(&error) {
                Some(rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol)) => {
                    explain::protocol_refused(self.protocol)
                }
                _ => explain::connect_failure(&error),
            }
        })?;
        Tcp::over(stream, self.protocol, start, connected, self.time_limit).await
    }

    async fn in_time<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(deadline) = self.deadline else { return request.await };
        tokio::time::timeout(deadline, request).await.map_err(|_| {
            let help = match self.protocol {
                Protocol::Http3 => format!("raise --timeout, or {}", quic::IS_IT_HTTP_3),
                _ => "check the server and any firewall on the way, or raise --timeout".into(),
            };
            miette!(help = help, "timed out: no whole answer in {} s", deadline.as_secs_f64())
        })?
    }
}

pub(crate) fn cannot_connect(target: &Target) -> String {
    format!("cannot connect to {}", target.host_header())
}
