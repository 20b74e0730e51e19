//! Everything that `keyshare probe` reports about one endpoint. These types define its JSON output.

use keyshare_cost::Sizing;
use keyshare_endpoint::{
    AddressFindings, ChainFindings, Findings, Problem, Protocol, Recipe, Transport, TrustStore,
    Verdict,
};
use serde::Serialize;

use crate::cost::default_network;

#[derive(Serialize)]
pub(super) struct Entry<'a> {
    #[serde(flatten)]
    pub(super) findings: &'a Findings,
    /// The probe results for whichever of the host's IP addresses is least ready for the hybrid key
    /// exchange. They are repeated at the top level of the JSON, so that a program which reads only
    /// that level sees the worst case.
    #[serde(flatten)]
    pub(super) weakest: &'a AddressFindings,
    #[serde(flatten)]
    pub(super) verdict: Verdict,
    pub(super) addresses: Vec<Address<'a>>,
    /// The configuration lines that enable the hybrid key exchange in common server software, if
    /// the endpoint lacks it.
    pub(super) recipes: &'static [Recipe],
    /// For each distinct certificate chain that the host's addresses sent, a prediction of whether
    /// its post-quantum versions would fit the initial congestion window.
    pub(super) migration: Vec<Migration<'a>>,
}

#[derive(Serialize)]
pub(super) struct Address<'a> {
    #[serde(flatten)]
    pub(super) found: &'a AddressFindings,
    #[serde(flatten)]
    pub(super) verdict: Verdict,
}

/// A prediction, for one certificate chain, of which post-quantum options (such as ML-DSA-44
/// certificates) would make the handshake overflow the initial congestion window.
#[derive(Serialize)]
pub(super) struct Migration<'a> {
    #[serde(skip)]
    pub(super) chain: &'a ChainFindings,
    key_algorithm: Option<&'a str>,
    chain_bytes: usize,
    #[serde(flatten)]
    pub(super) sizing: Option<Sizing>,
    /// The reason why no prediction could be made for the chain, if `sizing` is `None`.
    pub(super) problem: Option<Problem>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(findings: &'a Findings, trusted: &TrustStore) -> Self {
        let protocol =
            if findings.transport == Transport::Quic { Protocol::Http3 } else { Protocol::Http1 };
        let mut migration: Vec<Migration<'_>> = Vec::new();
        for chain in findings.addresses.iter().flat_map(AddressFindings::chains) {
            if migration.iter().any(|known| known.chain.is_same_as(chain)) {
                continue;
            }
            let sizing = chain.shape.as_ref().map_err(Clone::clone).and_then(|shape| {
                Sizing::of(shape, &default_network(), protocol, trusted)
                    .map_err(|error| (&error).into())
            });
            migration.push(Migration {
                chain,
                key_algorithm: chain.leaf().map(|leaf| &leaf.key_algorithm[..]),
                chain_bytes: chain.bytes,
                problem: sizing.as_ref().err().cloned(),
                sizing: sizing.ok(),
            });
        }
        let with_address = findings.addresses.iter().filter(|found| found.address.is_some());
        Self {
            findings,
            weakest: findings.weakest(),
            verdict: findings.verdict(),
            addresses: with_address
                .map(|found| Address { found, verdict: found.verdict() })
                .collect(),
            recipes: findings.recipes(),
            migration,
        }
    }
}
