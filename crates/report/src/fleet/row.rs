//! What a fleet's report keeps of each endpoint. All text in it is safe to show.

use keyshare_basics::printable;
use keyshare_cost::Sizing;
use keyshare_endpoint::{
    AddressFindings, ChainFindings, ClientCertificate, Findings, Fix, Recipe, Status, Transport,
    Verdict,
};

use crate::words::shown;

/// One line of the list.
pub struct Endpoint {
    pub(super) name: String,
    pub(super) transport: Transport,
    pub(super) status: Status,
    pub(super) fix: Fix,
    /// This is the group that a modern client gets from the address that stands worst.
    pub(super) key_exchange: String,
    pub(super) verdict: String,
    pub(super) advice: Vec<String>,
    /// Each address with its status, unless a proxy chose it.
    pub(super) addresses: Vec<(String, Status)>,
    pub(super) proxy: Option<String>,
    pub(super) asks_for_certificates: bool,
    pub(super) chains: Vec<Chain>,
    pub(super) recipes: &'static [Recipe],
}

/// One chain of an endpoint.
pub struct Chain {
    pub(super) subject: String,
    pub(super) key_algorithm: String,
    pub(super) bytes: usize,
    pub(super) not_after: String,
    /// Why it is not trusted.
    pub(super) distrust: Option<String>,
    /// The error is the reason that the steps could not be worked out.
    pub(super) sizing: Result<Sizing, String>,
}

impl Endpoint {
    /// `chains` are the distinct chains of all its addresses.
    pub fn new(findings: &Findings, chains: Vec<Chain>) -> Self {
        let (weakest, Verdict { status, fix, verdict, advice, .. }) =
            (findings.weakest(), findings.verdict());
        let negotiated =
            weakest.modern_client.negotiated.as_ref().map(|negotiated| &negotiated.group);
        let older = weakest.older_tls.as_ref().and_then(|older| older.groups.first());
        let known = findings.addresses.iter().filter(|_| !findings.is_looked_up_by_proxy);
        let asks = |found: &AddressFindings| {
            found.client_certificate.is_some_and(|wish| wish != ClientCertificate::NotRequested)
        };
        Self {
            name: printable(&findings.endpoint),
            transport: findings.transport,
            status,
            fix,
            key_exchange: negotiated.or(older).cloned().unwrap_or_default(),
            verdict: printable(&verdict),
            advice: advice.iter().map(|advice| printable(advice)).collect(),
            addresses: known
                .filter_map(|found| Some((found.address?.to_string(), found.verdict().status)))
                .collect(),
            proxy: findings.proxy.clone(),
            asks_for_certificates: findings.addresses.iter().any(asks),
            chains,
            recipes: findings.recipes(),
        }
    }

    /// Whether a modern client gets a hybrid from it.
    pub fn is_hybrid(&self) -> bool {
        self.status == Status::Hybrid
    }

    /// The verdict without a first word that would only repeat the status.
    pub(super) fn finding(&self) -> &str {
        let repeats = ["post-quantum: ", "classical: ", "unknown: ", "unreachable: "];
        repeats.iter().find_map(|word| self.verdict.strip_prefix(word)).unwrap_or(&self.verdict)
    }

    /// These name any proxy, any addresses that could not be reached while others could, and a chain
    /// that makes the hybrid cost a round trip.
    pub(super) fn remarks(&self) -> Vec<String> {
        let is_left_out = |(address, status): &&(String, Status)| {
            *status == Status::Unreachable
                && self.status != *status
                && !self.verdict.contains(address)
        };
        let left_out = self.addresses.iter().filter(is_left_out);
        let left_out = left_out
            .map(|(address, _)| format!("{address} could not be reached, and does not count"));
        let is_costly = self.status == Status::NoHybrid
            && self.chains.iter().any(Chain::waits_longer_with_hybrid);
        let cost = is_costly.then(|| "the hybrid would overflow its first window, so shorten the chain or raise initcwnd first".into());
        self.proxy
            .iter()
            .map(|proxy| format!("through the proxy {proxy}"))
            .chain(left_out)
            .chain(cost)
            .collect()
    }
}

impl Chain {
    /// The error of `sizing` is the reason that the steps could not be worked out.
    pub fn new(chain: &ChainFindings, sizing: Result<Sizing, String>) -> Self {
        let leaf = chain.leaf();
        Self {
            subject: leaf.map_or("not valid X.509".into(), |leaf| shown(&leaf.subject)),
            key_algorithm: leaf.map_or("unknown".into(), |leaf| shown(&leaf.key_algorithm)),
            bytes: chain.bytes,
            not_after: leaf.map(|leaf| leaf.not_after.clone()).unwrap_or_default(),
            distrust: chain.problem.as_ref().map(|problem| shown(&problem.cause)),
            sizing: sizing.map_err(|reason| shown(&reason)),
        }
    }

    fn waits_longer_with_hybrid(&self) -> bool {
        self.sizing.as_ref().is_ok_and(Sizing::waits_longer_with_hybrid)
    }
}
