//! Learns about servers from handshakes alone. It never sends a request.

mod chain;
mod diagnosis;
mod examination;
mod findings;
mod flight;
mod offer;
mod older;
mod quic;
mod records;
mod route;
mod service;
mod starttls;
mod survey;
mod tcp;
mod verdict;
mod witness;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use miette::{Context, Report, Result, miette};
use rustls::pki_types::ServerName;

use crate::client::cannot_connect;
use crate::{Group, Proxies, Proxy, Resolve, Roots, Shape, locked};
use chain::Judge;
use examination::{Examination, History};
pub use findings::*;
use offer::{Offer, every_scheme};
use route::Route;
pub use service::{Service, StartTls, Transport};
pub use verdict::{Fix, Status, Verdict};

/// One probe of a name examines this many of its addresses at once.
const ADDRESSES_AT_ONCE: usize = 8;

/// An address and port, and whether that port is UDP's.
type Place = (String, bool);

/// How servers are probed.
pub struct ProbeSettings {
    /// Without these, chains are judged by the system's.
    pub roots: Option<Roots>,
    /// These give addresses in place of the system's resolver.
    pub rules: Vec<Resolve>,
    /// Which TCP connections go through a proxy. QUIC never does.
    pub proxies: Proxies,
    /// This bounds each lookup, each connect and each handshake.
    pub timeout: Duration,
    /// These are offered in place of the application protocols of a service's usual clients.
    pub alpn: Option<Vec<String>>,
    /// This is the name to ask for and to find in the certificate, in place of the host's.
    pub sni: Option<ServerName<'static>>,
    /// With this a probe has one connection open at a time, and leaves a silent address alone.
    pub is_fleet: bool,
}

impl ProbeSettings {
    /// Settings for one server, with the system's roots and the environment's proxy.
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

/// Probes any number of services at once, with one connection at a time to each address and port.
pub struct Prober {
    settings: ProbeSettings,
    judge: Judge,
    histories: Mutex<HashMap<Place, Arc<tokio::sync::Mutex<History>>>>,
}

impl Prober {
    /// It makes no connection yet.
    pub fn new(mut settings: ProbeSettings) -> Self {
        Self { judge: Judge::new(settings.roots.take()), settings, histories: Mutex::default() }
    }

    /// Examines every address of the service. Whatever goes wrong with the server or on the way to
    /// it is a finding, so an error is a fault of this program's own.
    pub async fn probe(&self, service: &Service) -> Result<Findings> {
        let proxy = self.proxy_for(service);
        let shown_proxy = proxy.as_ref().ok().and_then(|proxy| Some(proxy.as_ref()?.to_string()));
        let addresses = match self.routes(service, proxy).await {
            Ok(routes) => {
                let at_once = if self.settings.is_fleet { 1 } else { ADDRESSES_AT_ONCE };
                let examinations =
                    Vec::from_iter(routes.iter().map(|route| self.examine(service, route)));
                stream::iter(examinations).buffered(at_once).try_collect().await?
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

    /// The first chain that the service sends, with any OCSP response that it staples. It is not
    /// checked against any root, date or name.
    pub async fn fetch_chain(&self, service: &Service) -> Result<Shape> {
        let fetch = async {
            let routes = self.routes(service, self.proxy_for(service)).await?;
            let mut errors: Vec<(bool, Report)> = Vec::new();
            for route in &routes {
                let offer = self.offer(service, &Group::ALL);
                let (trial, chain) =
                    Examination::new(self, service, route, offer).first_chain().await?;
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

    /// The proxy that connections to this service go through.
    pub fn proxy_for(&self, service: &Service) -> Result<Option<Proxy>> {
        match service.transport() {
            Transport::Quic => Ok(None),
            _ => self.settings.proxies.for_target(service.target(), &self.settings.rules),
        }
    }

    async fn routes(&self, service: &Service, proxy: Result<Option<Proxy>>) -> Result<Vec<Route>> {
        Route::all(service, &self.settings.rules, proxy?.as_ref(), self.settings.timeout).await
    }

    async fn examine(&self, service: &Service, route: &Route) -> Result<AddressFindings> {
        let place = (route.destination(), service.transport() == Transport::Quic);
        let history = locked(&self.histories).entry(place).or_default().clone();
        let offer = self.offer(service, Group::CLIENT_DEFAULT);
        let mut history = history.lock().await;
        Examination::new(self, service, route, offer).run(&mut history).await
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
