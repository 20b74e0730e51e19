//! Opens the client's QUIC connections, trying each of a target's addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::body::Bytes;
use miette::{IntoDiagnostic, Report, Result, miette};
use quinn::{Endpoint, NoneTokenStore, TokenStore};
use rustls::pki_types::ServerName;
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};

use super::dial::ATTEMPT_DELAY;
use super::http3::{self, Http3};
use super::{Client, Connection, Target, dial};
use crate::quic::{ClientTls, Observation};
use crate::{QuicSettings, explain, locked};

pub(super) const IS_IT_HTTP_3: &str = "check that the server speaks HTTP/3 on this port, as \
    `keyshare serve --http3` does, and that no firewall drops UDP; or leave out --http3";

/// The settings, UDP sockets and address validation token that a client keeps between QUIC
/// connections.
#[derive(Default)]
pub(super) struct Quic {
    pub(super) settings: QuicSettings,
    /// The client's UDP sockets for IPv4 and IPv6, in that order. Each socket is bound on first
    /// use.
    sockets: Mutex<[Option<Endpoint>; 2]>,
    token: Option<Arc<LastToken>>,
}

/// Whether the client, when a QUIC server is slow to answer, tests if the UDP port is closed. The
/// test sends one datagram that is not QUIC, and waits for an ICMP error.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PortCheck {
    Never,
    AfterSilence,
}

/// The reason why a QUIC connection to one of a target's addresses failed.
enum ConnectFailure {
    /// The address could not be reached, so another address may still work.
    Unreachable(Report),
    /// The handshake failed in a way that would recur at any other address of the server.
    Refused(Report),
}

impl Quic {
    /// Replaces the QUIC settings, and drops any socket that was bound with the earlier settings.
    pub(super) fn with_settings(self, settings: QuicSettings) -> Self {
        Self { settings, sockets: Mutex::default(), ..self }
    }

    pub(super) fn with_token(self) -> Self {
        Self { token: Some(Arc::default()), ..self }
    }

    pub(super) fn for_fresh_client(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            sockets: locked(&self.sockets).clone().into(),
            token: self.token.as_ref().map(|_| Arc::default()),
        }
    }

    pub(super) fn socket_for(&self, server: SocketAddr) -> Result<Endpoint> {
        let slot = &mut locked(&self.sockets)[usize::from(server.is_ipv6())];
        if let Some(socket) = slot {
            return Ok(socket.clone());
        }
        let socket = self.settings.bind(any_port_for(server), None).map_err(|error| {
            miette!(
                help = "check that this machine has that version of IP, and see `ulimit -n`",
                "cannot open a UDP socket for {server}: {error}"
            )
        })?;
        Ok(slot.insert(socket).clone())
    }
}

impl Client {
    /// Tries the addresses with staggered starts, and returns the first QUIC connection that
    /// succeeds, together with the address that answered.
    pub(super) async fn connect_quic(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
        port_check: PortCheck,
    ) -> Result<(Connection, SocketAddr)> {
        let attempt = |(&address, turn): (&SocketAddr, u32)| async move {
            if turn > 0 {
                sleep(turn * ATTEMPT_DELAY).await;
            }
            tokio::select! {
                biased;
                opened = self.open(target, address) => opened.map(|open| (open, address)),
                error = port_unreachable(address), if port_check == PortCheck::AfterSilence => {
                    let closed = miette!(help = IS_IT_HTTP_3, "nothing answers over UDP there: {error}");
                    Err(ConnectFailure::Unreachable(closed))
                }
            }
        };
        let mut attempts = FuturesUnordered::from_iter(addresses.iter().zip(0..).map(attempt));
        let mut first_failure = None;
        while let Some(result) = attempts.next().await {
            match result {
                Ok(connected) => return Ok(connected),
                Err(ConnectFailure::Refused(error)) => return Err(error),
                Err(ConnectFailure::Unreachable(error)) => {
                    first_failure = first_failure.or(Some(error))
                }
            }
        }
        Err(first_failure.unwrap_or_else(dial::no_address))
    }

    async fn open(
        &self,
        target: &Target,
        address: SocketAddr,
    ) -> Result<Connection, ConnectFailure> {
        let socket = self.quic.socket_for(address).map_err(ConnectFailure::Unreachable)?;
        let (config, observation) =
            self.quic_config(target.name.clone()).map_err(ConnectFailure::Refused)?;
        let connecting = socket.connect_with(config, address, &target.name.to_str());
        let connecting = connecting.map_err(|error| match observation.local_error() {
            Some(local_error) => ConnectFailure::Refused(explain::refusal(&local_error)),
            None => {
                ConnectFailure::Unreachable(miette!(help = "check the address and port", "{error}"))
            }
        })?;
        let connection = match timeout(self.time_limit, connecting).await {
            Ok(Ok(connection)) => connection,
            Err(_) | Ok(Err(quinn::ConnectionError::TimedOut)) => {
                let seconds = self.time_limit.as_secs_f64();
                let silence = miette!(help = IS_IT_HTTP_3, "no answer over UDP in {seconds} s");
                return Err(ConnectFailure::Unreachable(silence));
            }
            // If this server is stopping or full, another address of the same name may still work.
            Ok(Err(ref error @ quinn::ConnectionError::ConnectionClosed(ref close)))
                if close.error_code == quinn::TransportErrorCode::CONNECTION_REFUSED =>
            {
                return Err(ConnectFailure::Unreachable(http3::failure(error, &observation)));
            }
            Ok(Err(error)) => {
                return Err(ConnectFailure::Refused(http3::failure(&error, &observation)));
            }
        };
        let link = Http3::over(connection, observation, &self.quic.settings, self.time_limit);
        link.await.map_err(ConnectFailure::Refused)
    }

    /// Returns the size of the client's QUIC ClientHello in bytes, by starting a connection that
    /// has no socket.
    pub(super) fn quic_client_hello_bytes(&self, name: ServerName<'static>) -> Result<usize> {
        let (config, observation) = self.quic_config(name)?;
        let endpoint = self.quic.settings.endpoint().into_diagnostic()?;
        quinn_proto::Endpoint::new(endpoint.into(), None, true, None)
            .connect(Instant::now(), config, (Ipv4Addr::LOCALHOST, 443).into(), "")
            .into_diagnostic()?;
        Ok(observation.flights().iter().sum::<u64>() as usize)
    }

    fn quic_config(&self, name: ServerName<'static>) -> Result<(quinn::ClientConfig, Observation)> {
        let tls = ClientTls::new(self.config.clone(), name)?;
        let observation = tls.observation.clone();
        let mut transport = self.quic.settings.transport(self.time_limit);
        // In HTTP/3 only the client opens bidirectional streams.
        transport.max_concurrent_bidi_streams(0_u8.into());
        let mut config = quinn::ClientConfig::new(Arc::new(tls));
        config.transport_config(transport.into()).token_store(match &self.quic.token {
            Some(token) => token.clone(),
            None => Arc::new(NoneTokenStore),
        });
        Ok((config, observation))
    }
}

/// Sends a one-byte datagram to `server` after a short delay, and returns the error if the port or
/// host proves unreachable. Otherwise the future never completes. A separate, connected socket is
/// used, because only a connected UDP socket receives ICMP errors.
pub(crate) async fn port_unreachable(server: SocketAddr) -> std::io::Error {
    sleep(ATTEMPT_DELAY).await;
    let port_check = async {
        let socket = UdpSocket::bind(any_port_for(server)).await.ok()?;
        if let Err(no_route) = socket.connect(server).await {
            return Some(no_route);
        }
        socket.send(&[0]).await.ok()?;
        socket.ready(tokio::io::Interest::ERROR).await.ok()?;
        socket.take_error().ok()?
    };
    let Some(error) = port_check.await else { return std::future::pending().await };
    error
}

pub(crate) fn any_port_for(server: SocketAddr) -> SocketAddr {
    let any: IpAddr =
        if server.is_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    (any, 0).into()
}

/// A store that presents the latest QUIC address validation token on every connection. A browser
/// uses a token only once. Here it is reused, so that a measured connection has a token even if the
/// previous connection received none.
#[derive(Default)]
struct LastToken(Mutex<Option<Bytes>>);

impl TokenStore for LastToken {
    fn insert(&self, _: &str, token: Bytes) {
        *locked(&self.0) = Some(token);
    }

    fn take(&self, _: &str) -> Option<Bytes> {
        locked(&self.0).clone()
    }
}
