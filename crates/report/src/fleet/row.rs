//! Holds the facts about each probed endpoint that a fleet's report shows. All text here is
//! escaped, and so is safe to show.

use keyshare_basics::printable;
use keyshare_cost::Sizing;
use keyshare_endpoint::{
    AddressFindings, ChainFindings, ClientCertificate, Findings, Fix, Recipe, Status, Transport,
};

use crate::words::escaped;

/// The results for one endpoint in the list that `keyshare probe --targets` probed.
pub struct Endpoint {
    pub(super) name: String,
    pub(super) transport: Transport,
    pub(super) status: Status,
    pub(super) fix: Fix,
    /// The key exchange group that a modern client negotiates with the endpoint, or else the first
    /// group found with an older TLS version. With several IP addresses, the group is that of the
    /// address which the probe rated least ready for the hybrid key exchange. The string is empty
    /// if no group is known.
    pub(super) key_exchange: String,
    pub(super) verdict: String,
    /// The verdict as it is shown beside the status, without a leading word such as `classical:`
    /// that would only repeat the status.
    pub(super) finding: String,
    pub(super) advice: Vec<String>,
    /// Each of the endpoint's addresses, with its status. This is empty if a proxy resolved the
    /// name.
    pub(super) addresses: Vec<(String, Status)>,
    pub(super) proxy: Option<String>,
    pub(super) asks_for_certificates: bool,
    pub(super) chains: Vec<Chain>,
    pub(super) recipes: &'static [Recipe],
}

/// A certificate chain that a probed endpoint sent, with the handshake size that is predicted for
/// it with each post-quantum option, such as ML-DSA-44 certificates.
pub struct Chain {
    pub(super) subject: String,
    pub(super) key_algorithm: String,
    pub(super) bytes: usize,
    pub(super) not_after: String,
    /// The reason why the chain is not trusted, or `None` if it is trusted.
    pub(super) trust_problem: Option<String>,
    /// Whether the handshake would fit the initial congestion window with each post-quantum option
    /// (such as ML-DSA-44 certificates), or the reason why that could not be predicted.
    pub(super) sizing: Result<Sizing, String>,
}

impl Endpoint {
    /// Summarizes what the probe learned about one endpoint. `chains` are the distinct certificate
    /// chains that its addresses sent.
    pub fn new(findings: &Findings, chains: Vec<Chain>) -> Self {
        let (weakest, verdict) = (findings.weakest(), findings.verdict());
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
            status: verdict.status,
            fix: verdict.fix,
            key_exchange: negotiated.or(older).cloned().unwrap_or_default(),
            verdict: printable(&verdict.verdict),
            finding: printable(verdict.finding()),
            advice: verdict.advice.iter().map(|advice| printable(advice)).collect(),
            addresses: known
                .filter_map(|found| Some((found.address?.to_string(), found.verdict().status)))
                .collect(),
            proxy: findings.proxy.clone(),
            asks_for_certificates: findings.addresses.iter().any(asks),
            chains,
            recipes: findings.recipes(),
        }
    }

    /// Returns whether the endpoint negotiates a hybrid key exchange with a modern client.
    pub fn is_hybrid(&self) -> bool {
        self.status == Status::Hybrid
    }

    /// Returns remarks to show after the sentence that says whether the endpoint has a post-quantum
    /// key exchange. They name any proxy, and any addresses that were unreachable while others
    /// answered. They also warn if the certificate chain is so large that turning on the hybrid key
    /// exchange would add a round trip.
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
    /// Summarizes a certificate chain that the probe received. `sizing` predicts the handshake's
    /// size with each post-quantum option (such as ML-DSA-44 certificates), or says why that could
    /// not be predicted.
    pub fn new(chain: &ChainFindings, sizing: Result<Sizing, String>) -> Self {
        let leaf = chain.leaf();
        Self {
            subject: leaf.map_or("not valid X.509".into(), |leaf| escaped(&leaf.subject)),
            key_algorithm: leaf.map_or("unknown".into(), |leaf| escaped(&leaf.key_algorithm)),
            bytes: chain.bytes,
            not_after: leaf.map(|leaf| leaf.not_after.clone()).unwrap_or_default(),
            trust_problem: chain.problem.as_ref().map(|problem| escaped(&problem.cause)),
            sizing: sizing.map_err(|reason| escaped(&reason)),
        }
    }

    fn waits_longer_with_hybrid(&self) -> bool {
        self.sizing.as_ref().is_ok_and(Sizing::waits_longer_with_hybrid)
    }
}
