//! A client that makes one full handshake for each request, and accounts for time and bytes.
//! Every time runs from just before the TCP `connect`.

mod connection;

mod target;

use std::sync::Arc;
use std::time::{Duration, Instant};

use miette::{Context, IntoDiagnostic, Result, miette};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;

use crate::metered::Metered;
use crate::{ALPN_HTTP_1_1, Group, Roots, TlsOptions, explain};
pub use connection::{Connection, Handshake, Transfer, milliseconds};

pub use target::Target;

/// Opens connections. It carries nothing over from one to the next.
pub struct Client {
    connector: TlsConnector,
    patience: Duration,
}

impl Client {
    /// Without `roots` it trusts the system's. `patience` bounds each wait for the server.
    pub fn new(options: &TlsOptions, roots: Option<Roots>, patience: Duration) -> Result<Self> {
        let builder = ClientConfig::builder_with_provider(options.crypto(Group::CLIENT_DEFAULT))
            .with_protocol_versions(&[&rustls::version::TLS13])
            .into_diagnostic()?;
        let builder = match roots {
            Some(roots) => builder.with_root_certificates(roots.0),
            None => builder.with_platform_verifier().map_err(|error| {
                miette!(
                    help = "name a CA to trust with --ca FILE",
                    "cannot load the system's roots: {error}"
                )
            })?,
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = vec![ALPN_HTTP_1_1.to_vec()];
        config.resumption = Resumption::disabled();

        Ok(Self { connector: Arc::new(config).into(), patience })
    }

    /// Connects, and verifies the server's certificate and name.
    pub async fn connect(&self, target: &Target) -> Result<Connection> {
        let open = async {
            let (stream, start) = self.connect_tcp(target).await?;
            let connected = start.elapsed();
            // With Nagle's algorithm, the request would wait until our Finished is acknowledged.
            stream.set_nodelay(true).into_diagnostic()?;
            let stream = Metered::new(stream);
            let handshake = self.connector.connect(target.name.clone(), stream);
            let stream = within(self.patience, handshake)
                .await?
                .map_err(|error| explain::handshake_failure(&error))?;
            Ok(Connection::new(stream, start, connected, self.patience))
        };
        let opened: Result<Connection> = open.await;
        opened.wrap_err_with(|| format!("cannot connect to {}", target.host_header()))
    }

    /// Tries each address of the host. The clock starts at the one that answers.
    async fn connect_tcp(&self, target: &Target) -> Result<(TcpStream, Instant)> {
        const SPELLING: &str = "check the spelling of the host";
        let host = target.name.to_str();
        let addresses = lookup_host((&*host, target.port())).await;
        let mut failure = miette!(help = SPELLING, "the host has no address");
        for address in addresses.map_err(|error| miette!(help = SPELLING, "{error}"))? {
            let start = Instant::now();
            failure = match within(self.patience, TcpStream::connect(address)).await {
                Ok(Ok(stream)) => return Ok((stream, start)),
                Ok(Err(error)) => {
                    miette!(help = "check that a server is listening there", "{error}")
                }
                Err(timeout) => timeout,
            };
        }
        Err(failure)
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(patience, work).await.map_err(|_| {
        miette!(
            help = "check the server, and any firewall on the way",
            "no answer in {} s",
            patience.as_secs()
        )
    })
}
