//! The ways to a service: one for each of its addresses, or one through a proxy.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use miette::Result;
use tokio::net::TcpStream;

use super::diagnosis::Setback;
use super::{Outcome, Service, Transport, starttls};
use crate::client::dial;
use crate::{Proxy, Resolve};

/// The way to one server.
pub(super) enum Route {
    Direct(SocketAddr),
    Proxied {
        proxy: Proxy,
        proxy_addresses: Vec<SocketAddr>,
        /// What the proxy is asked to connect to, which is a name unless `--resolve` gave addresses.
        authority: String,
    },
}

impl Route {
    /// There is at least one, and none comes twice.
    pub(super) async fn all(
        service: &Service,
        rules: &[Resolve],
        proxy: Option<&Proxy>,
        patience: Duration,
    ) -> Result<Vec<Self>> {
        let target = service.target();
        let given = Resolve::apply_all(rules, target);
        let mut routes = match (proxy, given) {
            (None, Some(given)) => Vec::from_iter(given.into_iter().map(Self::Direct)),
            (None, None) => dial::addresses(target, &[], patience)
                .await?
                .into_iter()
                .map(Self::Direct)
                .collect(),
            (Some(proxy), given) => {
                let proxy_addresses = proxy.addresses(patience).await?;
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

    /// The server's address and port, or its name and port if only the proxy knows the address.
    pub(super) fn destination(&self) -> String {
        match self {
            Self::Direct(address) => {
                SocketAddr::new(address.ip().to_canonical(), address.port()).to_string()
            }
            Self::Proxied { authority, .. } => authority.clone(),
        }
    }

    /// The server's address, or the proxy's if only the proxy knows the server's.
    pub(super) fn address(&self) -> Option<SocketAddr> {
        match self {
            Self::Direct(address) => Some(*address),
            Self::Proxied { authority, proxy_addresses, .. } => {
                authority.parse().ok().or(proxy_addresses.first().copied())
            }
        }
    }

    /// Opens a TCP connection on which the next thing to send is a ClientHello.
    pub(super) async fn open(
        &self,
        transport: Transport,
        patience: Duration,
    ) -> Result<TcpStream, Setback> {
        let mut stream = match self {
            Self::Direct(address) => dial::within(patience, dial::connect_to(*address))
                .await
                .map_err(|silence| Setback {
                    is_silence: true,
                    ..Setback::conclusive(Outcome::Unreachable, &silence)
                })?
                .map_err(|error| cannot_connect(&error))?,
            // A proxy's refusal may hide a server that is up, so it is never set aside as unreachable.
            Self::Proxied { proxy, proxy_addresses, authority } => {
                let start = Instant::now();
                let tunnel = proxy.tunnel(proxy_addresses, authority, patience).await;
                let is_silence = start.elapsed() >= patience;
                tunnel
                    .map_err(|error| Setback {
                        is_silence,
                        ..Setback::conclusive(Outcome::Failed, &error)
                    })?
                    .0
            }
        };
        if let Transport::StartTls(protocol) = transport {
            starttls::upgrade(&mut stream, protocol, patience).await?;
        }
        Ok(stream)
    }
}

/// An address that we failed to try, or that hung up at once, is not set aside as unreachable.
pub(super) fn cannot_connect(error: &io::Error) -> Setback {
    let outcome = match error.kind() {
        io::ErrorKind::ConnectionReset | io::ErrorKind::ConnectionAborted => {
            return Setback::closed(error);
        }
        io::ErrorKind::OutOfMemory => Outcome::Failed,
        _ if dial::is_out_of_descriptors(error) => Outcome::Failed,
        _ => Outcome::Unreachable,
    };
    Setback::conclusive(outcome, &dial::failure(error))
}
