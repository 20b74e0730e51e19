//! Probes TLS servers for post-quantum readiness, using handshakes alone. The probe never sends an
//! application request.

mod address_probe;
mod chain;
mod diagnosis;
mod findings;
mod flight;
mod legacy_hello;
mod offer;
mod older;
mod quic;
mod recording_verifier;
mod records;
mod route;
mod service;
mod starttls;
mod tcp;
mod verdict;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use miette::{Context, Report, Result, miette};
use rustls::pki_types::ServerName;

use crate::client::cannot_connect;
use crate::{Group, Proxies, Proxy, Resolve, Roots, Shape, locked};
use address_probe::{AddressProbe, History};
use chain::ChainVerifier;
pub use findings::*;
use offer::{Offer, every_scheme};
use route::Route;
pub use service::{Service, StartTls, Transport};
pub use verdict::{Fix, Status, Verdict};

/// The most addresses of one host name that are probed concurrently.
const ADDRESSES_AT_ONCE: usize = 8;

/// A server's address and port as text, and whether the port is UDP (`true`) or TCP (`false`).
type Destination = (String, bool);

/// The options that control how a [`Prober`] connects to servers and verifies their chains.
pub struct ProbeSettings {
    /// The CAs against which chains are verified, or `None` to use the system's roots.
    pub roots: Option<Roots>,
    /// The `--resolve` rules, which give a host's addresses in place of a DNS lookup.
    pub rules: Vec<Resolve>,
    /// The policy that decides which TCP connections go through a proxy. QUIC never uses a proxy.
    pub proxies: Proxies,
    /// The time limit for each DNS lookup, each connect and each handshake.
    pub timeout: Duration,
    /// The application protocols (ALPN) to offer, or `None` to offer the usual protocols for the
    /// service.
    pub alpn: Option<Vec<String>>,
    /// The server name to send in SNI and to verify in the certificate, or `None` to use the host's
    /// name.
    pub sni: Option<ServerName<'static>>,
    /// Whether a whole list of targets is being probed. If so, a host's addresses are probed one at
    /// a time, and an address is abandoned after the first timeout.
    pub is_fleet: bool,
}

impl ProbeSettings {
    /// Returns the settings for probing a single server, with the system's roots and the proxy that
    /// the environment names.
    pub fn new(timeout: Duration) -> Self {
        Self {
            roots: None,
            rules: Vec::new(),
            proxies: Proxies::Environment,
            timeout,
            alpn: None,
            sni: None,
            is_fleet: false,
        }
    }
}

/// Probes any number of services concurrently, but never has more than one connection open to the
/// same address and port.
pub struct Prober {
    settings: ProbeSettings,
    chain_verifier: ChainVerifier,
    histories: Mutex<HashMap<Destination, Arc<tokio::sync::Mutex<History>>>>,
}

impl Prober {
    /// Makes a prober with these settings. No connection is opened until a service is probed.
    pub fn new(mut settings: ProbeSettings) -> Self {
        Self {
            chain_verifier: ChainVerifier::new(settings.roots.take()),
            settings,
            histories: Mutex::default(),
        }
    }

    /// Makes test handshakes with every IP address of `service`. Failures of the server or the
    /// network are part of the `Ok` value, so an `Err` means an internal fault in Keyshare.
    pub async fn probe(&self, service: &Service) -> Result<Findings> {
        let proxy = self.proxy_for(service);
        let shown_proxy = proxy.as_ref().ok().and_then(|proxy| Some(proxy.as_ref()?.to_string()));
        let addresses = match self.routes(service, proxy).await {
            Ok(routes) => {
                let at_once = if self.settings.is_fleet { 1 } else { ADDRESSES_AT_ONCE };
                let probes =
                    Vec::from_iter(routes.iter().map(|route| self.probe_address(service, route)));
                stream::iter(probes).buffered(at_once).try_collect().await?
            }
            Err(error) => vec![AddressFindings::new(
                None,
                Trial::failed(Outcome::Unreachable, (&error).into()),
            )],
        };
        let sni = self.settings.sni.as_ref().map(|name| name.to_str().into_owned());
        let is_looked_up_by_proxy = shown_proxy.is_some()
            && matches!(service.target().name, ServerName::DnsName(_))
            && Resolve::apply(&self.settings.rules, service.target()).is_none();
        Ok(Findings {
            sni,
            proxy: shown_proxy,
            is_looked_up_by_proxy,
            ..Findings::new(service, addresses)
        })
    }

    /// Fetches the first certificate chain that `service` sends, with any stapled OCSP response.
    /// The chain is returned even if it is untrusted, expired or issued for another name.
    pub async fn fetch_chain(&self, service: &Service) -> Result<Shape> {
        let fetch = async {
            let routes = self.routes(service, self.proxy_for(service)).await?;
            let mut errors: Vec<(bool, Report)> = Vec::new();
            for route in &routes {
                let offer = self.offer(service, &Group::ALL);
                let (trial, chain) =
                    AddressProbe::new(self, service, route, offer).first_chain().await?;
                if let Some(chain) = chain {
                    return Ok(chain.shape);
                }
                let no_chain =
                    || miette!(help = "see the server's log", "the server sent no certificate");
                errors.push((
                    trial.outcome == Outcome::Unreachable,
                    trial.problem.as_ref().map_or_else(no_chain, Report::from),
                ));
            }
            Err(errors.into_iter().min_by_key(|error| error.0).expect("there is a route").1)
        };
        let shape = fetch.await.wrap_err_with(|| cannot_connect(service.target()))?;
        shape.map_err(|problem| Report::from(&problem))
    }

    /// Returns the proxy that connections to `service` go through, or `None` if they are direct.
    pub fn proxy_for(&self, service: &Service) -> Result<Option<Proxy>> {
        match service.transport() {
            Transport::Quic => Ok(None),
            _ => self.settings.proxies.for_target(service.target(), &self.settings.rules),
        }
    }

    async fn routes(&self, service: &Service, proxy: Result<Option<Proxy>>) -> Result<Vec<Route>> {
        Route::all(service, &self.settings.rules, proxy?.as_ref(), self.settings.timeout).await
    }

    async fn probe_address(&self, service: &Service, route: &Route) -> Result<AddressFindings> {
        let destination = (route.destination(), service.transport() == Transport::Quic);
        let history = locked(&self.histories).entry(destination).or_default().clone();
        let offer = self.offer(service, Group::CLIENT_DEFAULT);
        let mut history = history.lock().await;
        AddressProbe::new(self, service, route, offer).run(&mut history).await
    }

    fn offer(&self, service: &Service, groups: &[Group]) -> Offer {
        let usual_alpn = || service.alpn().iter().map(|&name| name.into()).collect();
        Offer {
            name: self.settings.sni.clone().unwrap_or_else(|| service.target().name.clone()),
            groups: groups.into(),
            schemes: every_scheme(),
            alpn: self.settings.alpn.clone().unwrap_or_else(usual_alpn),
        }
    }
}
