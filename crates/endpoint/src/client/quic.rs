//! Opening a QUIC connection to a target.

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

use super::dial::HEAD_START;
use super::http3::{self, Http3};
use super::{Client, Connection, Target, dial};
use crate::quic::{ClientTls, Observation};
use crate::{QuicSettings, explain, locked};

pub(super) const IS_IT_HTTP_3: &str = "check that the server speaks HTTP/3 on this port, as \
    `keyshare serve --http3` does, and that no firewall drops UDP; or leave out --http3";

/// What a client keeps from one QUIC connection to the next.
#[derive(Default)]
pub(super) struct Quic {
    pub(super) settings: QuicSettings,
    /// The first is for IPv4 and the second for IPv6.
    sockets: Mutex<[Option<Endpoint>; 2]>,
    token: Option<Arc<LastToken>>,
}

/// Whether to find out if a silent port is closed, at the price of a datagram that is not QUIC.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Knock {
    Never,
    AfterSilence,
}

/// Why one address gave no connection.
enum Miss {
    /// Another address may do better.
    Unreachable(Report),
    /// The server answered, and would answer the same at any address.
    Refused(Report),
}

impl Quic {
    /// Drops any socket, since it was bound with the earlier settings.
    pub(super) fn with_settings(self, settings: QuicSettings) -> Self {
        Self { settings, sockets: Mutex::default(), ..self }
    }

    pub(super) fn with_token(self) -> Self {
        Self { token: Some(Arc::default()), ..self }
    }

    pub(super) fn for_another_visitor(&self) -> Self {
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
    /// Gives the first connection that any address grants, and that address.
    pub(super) async fn connect_quic(
        &self,
        target: &Target,
        addresses: &[SocketAddr],
        knock: Knock,
    ) -> Result<(Connection, SocketAddr)> {
        let attempt = |(&address, turn): (&SocketAddr, u32)| async move {
            if turn > 0 {
                sleep(turn * HEAD_START).await;
            }
            tokio::select! {
                biased;
                opened = self.open(target, address) => opened.map(|open| (open, address)),
                error = found_closed(address), if knock == Knock::AfterSilence => {
                    let closed = miette!(help = IS_IT_HTTP_3, "nothing answers over UDP there: {error}");
                    Err(Miss::Unreachable(closed))
                }
            }
        };
        let mut attempts = FuturesUnordered::from_iter(addresses.iter().zip(0..).map(attempt));
        let mut first_failure = None;
        while let Some(result) = attempts.next().await {
            match result {
                Ok(connected) => return Ok(connected),
                Err(Miss::Refused(error)) => return Err(error),
                Err(Miss::Unreachable(error)) => first_failure = first_failure.or(Some(error)),
            }
        }
        Err(first_failure.unwrap_or_else(dial::no_address))
    }

    async fn open(&self, target: &Target, address: SocketAddr) -> Result<Connection, Miss> {
        let socket = self.quic.socket_for(address).map_err(Miss::Unreachable)?;
        let (config, observation) = self.quic_config(target.name.clone()).map_err(Miss::Refused)?;
        let connecting = socket.connect_with(config, address, &target.name.to_str());
        let connecting = connecting.map_err(|error| match observation.objection() {
            Some(objection) => Miss::Refused(explain::refusal(&objection)),
            None => Miss::Unreachable(miette!(help = "check the address and port", "{error}")),
        })?;
        let connection = match timeout(self.patience, connecting).await {
            Ok(Ok(connection)) => connection,
            Err(_) | Ok(Err(quinn::ConnectionError::TimedOut)) => {
                let seconds = self.patience.as_secs_f64();
                let silence = miette!(help = IS_IT_HTTP_3, "no answer over UDP in {seconds} s");
                return Err(Miss::Unreachable(silence));
            }
            // A server that is stopping or full says nothing of the name's other addresses.
            Ok(Err(ref error @ quinn::ConnectionError::ConnectionClosed(ref close)))
                if close.error_code == quinn::TransportErrorCode::CONNECTION_REFUSED =>
            {
                return Err(Miss::Unreachable(http3::failure(error, &observation)));
            }
            Ok(Err(error)) => return Err(Miss::Refused(http3::failure(&error, &observation))),
        };
        let link = Http3::over(connection, observation, &self.quic.settings, self.patience);
        link.await.map_err(Miss::Refused)
    }

    /// Measures the ClientHello on a connection that has no socket.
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
        let mut transport = self.quic.settings.transport(self.patience);
        // In HTTP/3 only a client opens streams that go both ways.
        transport.max_concurrent_bidi_streams(0_u8.into());
        let mut config = quinn::ClientConfig::new(Arc::new(tls));
        config.transport_config(transport.into()).token_store(match &self.quic.token {
            Some(token) => token.clone(),
            None => Arc::new(NoneTokenStore),
        });
        Ok((config, observation))
    }
}

/// Ends only if the host says that nothing listens there, which only a connected socket hears.
pub(crate) async fn found_closed(server: SocketAddr) -> std::io::Error {
    sleep(HEAD_START).await;
    let knock = async {
        let socket = UdpSocket::bind(any_port_for(server)).await.ok()?;
        if let Err(no_route) = socket.connect(server).await {
            return Some(no_route);
        }
        socket.send(&[0]).await.ok()?;
        socket.ready(tokio::io::Interest::ERROR).await.ok()?;
        socket.take_error().ok()?
    };
    let Some(error) = knock.await else { return std::future::pending().await };
    error
}

pub(crate) fn any_port_for(server: SocketAddr) -> SocketAddr {
    let any: IpAddr =
        if server.is_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    (any, 0).into()
}

/// A browser spends a token once. This one lasts, so that no sample depends on the one before.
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
