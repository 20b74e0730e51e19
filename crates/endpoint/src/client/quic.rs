//! Opens the client's QUIC connections, trying each of a target's addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use hyper::body::Bytes;
use miette::{IntoDiagnostic, Result, miette};
use quinn::{Endpoint, NoneTokenStore, TokenStore};
use rustls::pki_types::ServerName;
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};

use super::http3::{self, Http3};
use super::race::{ATTEMPT_DELAY, ConnectFailure, race};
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
    /// Returns the first QUIC connection that succeeds, together with the address that answered. If
    /// no address answers, the error is that of the attempt that failed first.
    pub(super) async fn connect_quic(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
        port_check: PortCheck,
    ) -> Result<(Connection, SocketAddr)> {
        let attempt = |address: SocketAddr| async move {
            tokio::select! {
                biased;
                opened = self.open(target, address) => opened.map(|open| (open, address)),
                error = port_unreachable(address), if port_check == PortCheck::AfterSilence => {
                    let closed = miette!(help = IS_IT_HTTP_3, "nothing answers over UDP there: {error}");
                    Err(ConnectFailure::Unreachable(closed))
                }
            }
        };
        let connected = race(addresses, attempt).await;
        connected.map_err(|errors| errors.into_iter().next().unwrap_or_else(dial::no_address))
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;
    use crate::{ChainSpec, Group, Name, Provider};

    #[tokio::test]
    async fn failed_quic_attempt_is_followed_by_the_next_without_a_wait() {
        let issued = ChainSpec::default().issue(&Name::loopback()).unwrap();
        let time_limit = Duration::from_secs(180);
        let client =
            Client::for_lab(Provider::Keyshare, Group::HYBRID, false, &issued, time_limit).unwrap();
        let target: Target = "localhost".parse().unwrap();
        // quinn rejects port 0 before it sends anything.
        let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)); 3];
        let ended = client.connect_quic(&target, &addresses, PortCheck::Never).now_or_never();
        assert!(matches!(ended, Some(Err(_))));
    }
}
