//! Works out how the probe reaches a service: directly at each address, or through a proxy.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use miette::Result;
use tokio::net::TcpStream;

use super::diagnosis::HandshakeFailure;
use super::{Outcome, Service, Transport, starttls};
use crate::client::dial;
use crate::{Proxy, Resolve};

/// The way in which the probe reaches one server: directly at an address, or through an HTTP proxy.
pub(super) enum Route {
    Direct(SocketAddr),
    Proxied {
        proxy: Proxy,
        proxy_addresses: Vec<SocketAddr>,
        /// The `HOST:PORT` that the proxy is asked to connect to. The host is a name, unless
        /// `--resolve` gave an address.
        authority: String,
    },
}

impl Route {
    /// Returns a route to each distinct address of `service`, or a single route if a proxy resolves
    /// the name. The list is never empty.
    pub(super) async fn all(
        service: &Service,
        rules: &[Resolve],
        proxy: Option<&Proxy>,
        time_limit: Duration,
    ) -> Result<Vec<Self>> {
        let target = service.target();
        let given = Resolve::apply_all(rules, target);
        let mut routes = match (proxy, given) {
            (None, Some(given)) => Vec::from_iter(given.into_iter().map(Self::Direct)),
            (None, None) => dial::addresses(target, &[], time_limit)
                .await?
                .into_iter()
                .map(Self::Direct)
                .collect(),
            (Some(proxy), given) => {
                let proxy_addresses = proxy.addresses(time_limit).await?;
                let given = given.map(|all| Vec::from_iter(all.iter().map(ToString::to_string)));
                let through = |authority| Self::Proxied {
                    proxy: proxy.clone(),
                    proxy_addresses: proxy_addresses.clone(),
                    authority,
                };
                given.unwrap_or_else(|| vec![target.authority()]).into_iter().map(through).collect()
            }
        };
        let mut seen = std::collections::HashSet::new();
        routes.retain(|route| seen.insert(route.destination()));
        if routes.is_empty() { Err(dial::no_address()) } else { Ok(routes) }
    }

    /// Returns the server's address and port as text, or the server's name and port if only the
    /// proxy knows the address.
    pub(super) fn destination(&self) -> String {
        match self {
            Self::Direct(address) => {
                SocketAddr::new(address.ip().to_canonical(), address.port()).to_string()
            }
            Self::Proxied { authority, .. } => authority.clone(),
        }
    }

    /// Returns the server's address, or the proxy's address if the proxy resolves the server's
    /// name.
    pub(super) fn address(&self) -> Option<SocketAddr> {
        match self {
            Self::Direct(address) => Some(*address),
            Self::Proxied { authority, proxy_addresses, .. } => {
                authority.parse().ok().or(proxy_addresses.first().copied())
            }
        }
    }

    /// Opens a TCP connection that is ready for a ClientHello, after any proxy tunnel and STARTTLS
    /// exchange.
    pub(super) async fn open(
        &self,
        transport: Transport,
        time_limit: Duration,
    ) -> Result<TcpStream, HandshakeFailure> {
        let mut stream = match self {
            Self::Direct(address) => dial::within(time_limit, dial::connect_to(*address))
                .await
                .map_err(|error| HandshakeFailure {
                    is_timeout: true,
                    ..HandshakeFailure::fatal(Outcome::Unreachable, &error)
                })?
                .map_err(|error| cannot_connect(&error))?,
            // A proxy's refusal may hide a running server, so it is never reported as unreachable.
            Self::Proxied { proxy, proxy_addresses, authority } => {
                let start = Instant::now();
                let tunnel = proxy.tunnel(proxy_addresses, authority, time_limit).await;
                let is_timeout = start.elapsed() >= time_limit;
                tunnel
                    .map_err(|error| HandshakeFailure {
                        is_timeout,
                        ..HandshakeFailure::fatal(Outcome::Failed, &error)
                    })?
                    .0
            }
        };
        if let Transport::StartTls(protocol) = transport {
            starttls::upgrade(&mut stream, protocol, time_limit).await?;
        }
        Ok(stream)
    }
}

/// Classifies the error of a failed connect. An immediate reset, or a local lack of memory or file
/// descriptors, does not count as unreachable, because a server may be running at the address.
pub(super) fn cannot_connect(error: &io::Error) -> HandshakeFailure {
    let outcome = match error.kind() {
        io::ErrorKind::ConnectionReset | io::ErrorKind::ConnectionAborted => {
            return HandshakeFailure::closed(error);
        }
        io::ErrorKind::OutOfMemory => Outcome::Failed,
        _ if dial::is_out_of_descriptors(error) => Outcome::Failed,
        _ => Outcome::Unreachable,
    };
    HandshakeFailure::fatal(outcome, &dial::failure(error))
}
