//! Accepts QUIC connections on the server's UDP port, and runs their handshakes.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use h3::error::Code;
use quinn::{ConnectionError, Endpoint, Incoming, TokenLog, TokenReuseError};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::time::timeout;

use super::activity::{Activity, LONGEST_GRACE};
use super::handshake::{Acceptor, Choice, ClientInfo};
use super::quota::{AddressPermit, Quota};
use super::refusal::{Failure, Refusal};
use super::session::{LINGER, MAX_HEADER_BYTES, MAX_STREAMS, Session};
use super::{AddressValidation, BACKLOG, ServerSettings, Shared, http3};
use crate::quic::{self, Observation, ServerTls, Watch};
use crate::{Protocol, QuicSettings};

/// The most unacknowledged bytes that the server buffers for one QUIC connection. This is half of
/// what Linux allows a TCP socket. The limit does not apply if `uploads` is set, as it is in the
/// network lab.
const PUBLIC_SEND_WINDOW_BYTES: u64 = 2 << 20;

pub(super) struct Listener {
    pub(super) endpoint: Endpoint,
    config: quinn::ServerConfig,
    settings: QuicSettings,
    always_retries: bool,
    /// The per-address count of handshakes whose source address is not yet validated. They are
    /// counted separately, so that an attacker who forges an address cannot use up that address's
    /// limit.
    unvalidated: Arc<Quota>,
}

/// An incoming QUIC connection that has passed the per-address limit, and whose handshake may
/// begin.
pub(super) struct Admitted {
    incoming: Incoming,
    permit: AddressPermit,
}

impl Listener {
    pub(super) fn bind(
        address: SocketAddr,
        tls: Arc<ServerTls>,
        settings: &QuicSettings,
        server: &ServerSettings,
    ) -> io::Result<Self> {
        let limits = server.limits;
        // quinn's idle timeout is set longer than the server's timeouts, which notify the client
        // and write to the log.
        let idle = limits
            .handshake
            .max(limits.idle)
            .saturating_mul(2)
            .saturating_add(2 * (LONGEST_GRACE + LINGER));
        let mut transport = settings.transport(idle);
        transport.max_concurrent_bidi_streams(MAX_STREAMS.into());
        if !server.uploads {
            transport.stream_receive_window((2 * MAX_HEADER_BYTES).into());
            transport.receive_window((32 * MAX_HEADER_BYTES).into());
            transport.send_window(PUBLIC_SEND_WINDOW_BYTES);
        }
        let mut config = quinn::ServerConfig::with_crypto(tls);
        config
            .transport_config(transport.into())
            .max_incoming(BACKLOG as usize)
            .retry_token_lifetime(limits.handshake.saturating_add(LINGER));
        match server.address_validation {
            AddressValidation::Token => config.validation_token.sent(1).log(Arc::new(AnyReuse)),
            AddressValidation::None | AddressValidation::Retry => config.validation_token.sent(0),
        };
        Ok(Self {
            endpoint: settings.bind(address, Some(config.clone()))?,
            config,
            settings: settings.clone(),
            always_retries: server.address_validation == AddressValidation::Retry,
            unvalidated: Quota::new(limits.connections_per_address),
        })
    }

    /// Waits for the next QUIC client that may begin a handshake. If more than half of the allowed
    /// connections are open, or the client's address is at its limit, the client must first
    /// validate its address by answering a Retry. So forged datagrams cannot use up the last
    /// connections.
    pub(super) async fn accept(&self, server: &Shared) -> Admitted {
        while let Some(incoming) = self.endpoint.accept().await {
            let peer = incoming.remote_address();
            if incoming.remote_address_validated() {
                match server.admit(peer) {
                    Some(permit) => return Admitted { incoming, permit },
                    None => incoming.refuse(),
                }
            } else if !self.always_retries
                && !server.is_crowded()
                && server.quota.has_room_for(peer.ip())
                && let Some(permit) = self.unvalidated.take(peer.ip())
            {
                return Admitted { incoming, permit };
            } else {
                drop(incoming.retry());
            }
        }
        std::future::pending().await
    }

    /// Refuses every new QUIC connection at once, for use while the server shuts down. Never
    /// returns.
    pub(super) async fn refuse_all(&self) {
        while let Some(incoming) = self.endpoint.accept().await {
            incoming.refuse();
        }
        std::future::pending().await
    }

    pub(super) async fn serve(self: Arc<Self>, client: Admitted, server: Arc<Shared>) {
        let Admitted { incoming, mut permit } = client;
        let (start, peer) = (Instant::now(), incoming.remote_address());
        let was_validated = incoming.remote_address_validated();
        match self.handshake(incoming, &server).await {
            Ok((connection, _watch, client)) => {
                if !was_validated {
                    let Some(validated) = server.admit(peer) else {
                        return quic::close_with(&connection, Code::H3_EXCESSIVE_LOAD);
                    };
                    permit = validated;
                }
                // The meter stays empty, because h3 delivers only complete requests.
                let activity = Activity::new(Arc::default());
                let session = Session::begin(server, client, activity, start.elapsed());
                Box::pin(http3::serve(&connection, session)).await;
            }
            Err(refusal) => refusal.report(&server, peer, start.elapsed()),
        }
        drop(permit);
    }

    async fn handshake(
        &self,
        incoming: Incoming,
        server: &Arc<Shared>,
    ) -> Result<(quinn::Connection, Option<Watch>, ClientInfo), Refusal> {
        let chooser = Arc::new(Chooser { acceptor: server.acceptor(), made: OnceLock::new() });
        let Some(tls) = &chooser.acceptor.quic else {
            return Err(Refusal(Failure::OTHER, "the server has no TLS settings for QUIC".into()));
        };
        let tls = tls.for_client(chooser.clone());
        let (observation, address) = (tls.observation.clone(), incoming.remote_address());
        let mut config = self.config.clone();
        config.crypto = Arc::new(tls);
        let connecting =
            incoming.accept_with(config.into()).map_err(|error| refusal(&error, &observation))?;
        // No early data is sent. `into_0rtt` only provides a handle for counting losses and for
        // closing.
        let Ok((connection, ended)) = connecting.into_0rtt() else {
            return Err(Refusal(Failure::OTHER, "quinn gave no handle on the connection".into()));
        };
        let (watch, time_limit) = (self.settings.watch(&connection), server.limits.handshake);
        if timeout(time_limit, ended).await.is_err() {
            quic::close(&connection);
            return Err(Refusal::timeout(time_limit));
        }
        quic::confirm_handshake(&connection);
        let Some((settled, choice)) = observation.settled().zip(chooser.made.get()) else {
            let error = connection.close_reason().unwrap_or(ConnectionError::LocallyClosed);
            return Err(refusal(&error, &observation));
        };
        let client =
            ClientInfo::new(address, Protocol::Http3, settled, choice, observation.flights());
        Ok((connection, watch, client))
    }
}

fn refusal(error: &ConnectionError, observation: &Observation) -> Refusal {
    match quic::Failure::of(error, observation) {
        quic::Failure::Tls(error) => Refusal::of(&io::Error::other(error)),
        quic::Failure::Timeout => Refusal(Failure::TIMEOUT, "the client fell silent".into()),
        quic::Failure::Other(report) => Refusal(Failure::CLOSED, report.to_string()),
    }
}

/// A certificate resolver for one QUIC client, which remembers the certificate that it chose.
struct Chooser {
    acceptor: Arc<Acceptor>,
    made: OnceLock<Choice>,
}

impl ResolvesServerCert for Chooser {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.made.get_or_init(|| self.acceptor.choose(&hello)).key.clone())
    }
}

impl std::fmt::Debug for Chooser {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Chooser").finish_non_exhaustive()
    }
}

/// A token log that accepts an address validation token any number of times. An attacker could
/// replay such a token, so only the lab uses this log.
struct AnyReuse;

impl TokenLog for AnyReuse {
    fn check_and_insert(&self, _: u128, _: SystemTime, _: Duration) -> Result<(), TokenReuseError> {
        Ok(())
    }
}
