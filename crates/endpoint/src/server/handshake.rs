//! Configures TLS for the server, and runs the server's side of each handshake over TCP.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use miette::{IntoDiagnostic, Result, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::server::{ClientHello, ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;

use super::{ClientAuth, ServerSettings};
use crate::certs::chain_bytes;
use crate::metered::Metered;
use crate::negotiated::Settled;
use crate::quic::ServerTls;
use crate::{ALPN_HTTP_1_1, Group, Identity, KeyLog, Negotiated, Protocol, compression};

const ALPN_HTTP_2: &[u8] = Protocol::Http2.alpn();
/// The most session tickets that the server stores, to bound memory. Each handshake issues two
/// tickets, and the oldest tickets are evicted first.
const TICKETS_KEPT: usize = 4096;

/// The server's TLS configurations for one set of certificates. A reload replaces the whole
/// acceptor.
pub(super) struct Acceptor {
    template: Template,
    /// Each of the server's certificate chains with its key, and the rustls configuration that uses
    /// it.
    identities: Vec<(Arc<CertifiedKey>, Arc<ServerConfig>)>,
    pub(super) quic: Option<Arc<ServerTls>>,
}

/// The TLS settings that stay the same when the server reloads its certificates.
#[derive(Clone)]
struct Template {
    provider: Arc<CryptoProvider>,
    tickets: bool,
    compression: bool,
    key_log: Option<Arc<KeyLog>>,
    serves_quic: bool,
}

/// Which sides of a connection support a post-quantum key exchange, for the advice on the status
/// page.
#[derive(Clone, Copy)]
pub(super) struct Readiness {
    pub(super) server_has_hybrid: bool,
    pub(super) client_has_hybrid: bool,
    /// Whether the client offered any post-quantum group, even a group that this server does not
    /// enable.
    pub(super) client_has_post_quantum: bool,
}

/// The certificate and TLS configuration that the server chose after reading a ClientHello.
pub(super) struct Choice {
    pub(super) key: Arc<CertifiedKey>,
    config: Arc<ServerConfig>,
    readiness: Readiness,
}

/// What the server learned about a client from a finished handshake.
pub(super) struct ClientInfo {
    pub(super) address: SocketAddr,
    pub(super) negotiated: Negotiated,
    pub(super) group: Option<Group>,
    pub(super) readiness: Readiness,
    pub(super) protocol: Protocol,
    pub(super) has_certificate: bool,
    /// The total size in DER bytes of the certificates that the server sent, or 0 after a
    /// resumption.
    pub(super) chain_bytes: u64,
    /// The bytes in each flight of the handshake, from the ClientHello to the client's Finished.
    pub(super) flights: Vec<u64>,
}

impl Template {
    fn acceptor(
        self,
        identities: &[Identity],
        client_auth: Option<&ClientAuth>,
    ) -> Result<Acceptor> {
        ensure!(!identities.is_empty(), "a server needs a certificate");
        let provider = &self.provider;
        let verifier = match client_auth {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(ClientAuth { roots, required }) => {
                roots.client_verifier(provider.clone(), *required)?
            }
        };
        let configured = |identity: &Identity| {
            let key = Arc::new(identity.certified_by(provider)?);
            let mut config = ServerConfig::builder_with_provider(provider.clone())
                .with_protocol_versions(&[&rustls::version::TLS13])
                .into_diagnostic()?
                .with_client_cert_verifier(verifier.clone())
                .with_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())));
            config.alpn_protocols = [ALPN_HTTP_2, ALPN_HTTP_1_1, b"http/1.0"].map(Vec::from).into();
            if self.tickets {
                config.session_storage = ServerSessionMemoryCache::new(TICKETS_KEPT);
            } else {
                config.send_tls13_tickets = 0;
            }
            if self.compression {
                config.cert_compression_cache = compression::cache();
            } else {
                (config.cert_compressors, config.cert_decompressors) = Default::default();
            }
            if let Some(key_log) = &self.key_log {
                config.key_log = key_log.clone();
            }
            Ok((key, Arc::new(config)))
        };
        let identities = identities.iter().map(configured).collect::<Result<Vec<_>>>()?;
        let quic = self.serves_quic.then(|| self.for_quic(&identities[0].1)).transpose()?;
        Ok(Acceptor { template: self, identities, quic: quic.map(Arc::new) })
    }

    /// Derives the server's rustls configuration for QUIC from one for TCP. It does not matter
    /// which certificate `over_tcp` holds, because over QUIC the certificate is chosen separately
    /// for each client.
    fn for_quic(&self, over_tcp: &ServerConfig) -> Result<ServerTls> {
        let mut config = over_tcp.clone();
        config.alpn_protocols = vec![Protocol::Http3.alpn().to_vec()];
        if self.tickets {
            // A ticket from TCP must not resume a session over QUIC.
            config.session_storage = ServerSessionMemoryCache::new(TICKETS_KEPT);
        }
        ServerTls::new(config.into())
    }
}

impl Acceptor {
    pub(super) fn new(identities: &[Identity], settings: &ServerSettings) -> Result<Self> {
        let template = Template {
            provider: settings.tls.crypto(Group::SERVER_DEFAULT),
            tickets: settings.tickets,
            compression: settings.compression,
            key_log: settings.key_log.clone(),
            serves_quic: settings.quic.is_some(),
        };
        template.acceptor(identities, settings.client_auth.as_ref())
    }

    /// Returns a new acceptor with the same settings, the given certificates and an empty ticket
    /// cache.
    pub(super) fn renewed(
        &self,
        identities: &[Identity],
        client_auth: Option<&ClientAuth>,
    ) -> Result<Self> {
        self.template.clone().acceptor(identities, client_auth)
    }

    pub(super) fn choose(&self, hello: &ClientHello<'_>) -> Choice {
        let clients =
            || hello.named_groups().into_iter().flatten().filter_map(|&code| Group::of(code));
        let mut ours = self.template.provider.kx_groups.iter().map(|group| Group::of(group.name()));
        let readiness = Readiness {
            server_has_hybrid: ours.any(|group| group == Some(Group::HYBRID)),
            client_has_hybrid: clients().any(|group| group == Group::HYBRID),
            client_has_post_quantum: clients().any(Group::post_quantum),
        };
        // The last identity is the fallback. If the client cannot use it either, rustls sends the
        // right alert.
        let (last, others) = self.identities.split_last().expect("there is an identity");
        let offered = hello.signature_schemes();
        let acceptable = others.iter().find(|(key, _)| key.key.choose_scheme(offered).is_some());
        let (key, config) = acceptable.unwrap_or(last).clone();
        Choice { key, config, readiness }
    }

    pub(super) async fn accept(
        &self,
        stream: TcpStream,
        address: SocketAddr,
    ) -> io::Result<(TlsStream<Metered>, ClientInfo)> {
        // On Linux an accepted socket inherits TCP_NODELAY from the listener.
        if !cfg!(target_os = "linux") {
            stream.set_nodelay(true)?;
        }
        let start = LazyConfigAcceptor::new(Default::default(), Metered::new(stream)).await?;
        let choice = self.choose(&start.client_hello());
        let stream = start.into_stream(choice.config.clone()).await?;
        let (metered, tls) = stream.get_ref();
        let speaks_http_2 = tls.alpn_protocol() == Some(ALPN_HTTP_2);
        let protocol = if speaks_http_2 { Protocol::Http2 } else { Protocol::Http1 };
        let flights = metered.flights().to_vec();
        let client = ClientInfo::new(address, protocol, Settled::of(tls), &choice, flights);
        Ok((stream, client))
    }
}

impl ClientInfo {
    pub(super) fn new(
        address: SocketAddr,
        protocol: Protocol,
        settled: Settled,
        choice: &Choice,
        flights: Vec<u64>,
    ) -> Self {
        let Settled { negotiated, group, peer_chain_bytes } = settled;
        Self {
            address,
            group,
            readiness: choice.readiness,
            protocol,
            has_certificate: peer_chain_bytes > 0,
            chain_bytes: if negotiated.is_resumed() { 0 } else { chain_bytes(&choice.key.cert) },
            flights,
            negotiated,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{ChainSpec, Client, Name, Roots};

    #[tokio::test]
    async fn accepted_socket_does_not_wait_for_acknowledgements() {
        let issued = ChainSpec::default().issue(&Name::loopback()).unwrap();
        let settings = ServerSettings::default();
        let acceptor = Acceptor::new(&[Identity::of(&issued).unwrap()], &settings).unwrap();
        let listener = crate::server::listeners::listen(([127, 0, 0, 1], 0).into()).unwrap();
        let target = listener.local_addr().unwrap().to_string().parse().unwrap();
        let roots = Some(Roots::from_pem(&issued.ca).unwrap());
        let client = Client::new(&settings.tls, roots, Duration::from_secs(60)).unwrap();
        let accept = async {
            let (stream, peer) = listener.accept().await.unwrap();
            acceptor.accept(stream, peer).await.unwrap()
        };
        let ((stream, _), _connection) = tokio::join!(accept, client.connect(&target));
        assert!(stream.get_ref().0.stream.nodelay().unwrap());
    }
}
