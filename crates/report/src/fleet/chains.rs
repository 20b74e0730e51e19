//! Renders the certificate chains on the page for a list of probed endpoints. For each chain, it
//! shows which post-quantum options (such as ML-DSA-44 certificates) would make the handshake
//! overflow the initial congestion window.

use std::cmp::Reverse;

use indexmap::IndexMap;
use keyshare_basics::thousands;
use keyshare_cost::{Fit, Step, StepFit};
use keyshare_endpoint::Transport;
use maud::{Markup, html};

use super::{Chain, Endpoint, phrases};
use crate::words;

/// The most endpoints that are named beside a chain. Any others that share the chain are in a
/// collapsed list.
const MAX_NAMES_IN_VIEW: usize = 3;

/// Returns the name of today's configuration and of each post-quantum option, such as ML-DSA-44
/// certificates. With each name comes the number of endpoints whose handshake would then overflow
/// the initial congestion window, for at least one of their certificate chains.
pub(super) fn overflowing_endpoints(
    endpoints: &[&Endpoint],
) -> [(&'static str, usize); Step::ALL.len()] {
    Step::ALL.map(|step| {
        let overflows = |chain: &Chain| {
            chain.sizing.as_ref().is_ok_and(|sizing| sizing.steps[step as usize].fit == Fit::Over)
        };
        (
            step.name(),
            endpoints.iter().filter(|endpoint| endpoint.chains.iter().any(overflows)).count(),
        )
    })
}

pub(super) fn section(endpoints: &[&Endpoint]) -> Markup {
    let shared = shared_chains(endpoints);
    let overflowing = overflowing_endpoints(endpoints);
    let with_chain = endpoints.iter().filter(|endpoint| !endpoint.chains.is_empty()).count();
    html! {
        h2 id="chains" { "What the next steps will cost each chain" }
        @if shared.is_empty() { p { "No endpoint sent a certificate." } } @else {
            p {
                "On a new connection a server may send only so much before it must wait for the client. A step \
                whose certificates overflow that first window costs every new connection a round trip or more"
                span.wide { ", which the table shows as " span.over { "+1" } } ". A " span.close { "close" } " fit has less than a packet to spare."
            }
            div.scroll { table.steps {
                thead { tr { th { "Chain" } @for step in Step::ALL { th scope="col" { (heading(step)) } } } }
                tbody { tr.total {
                    th scope="row" {
                        "Endpoints that overflow, of " (thousands(with_chain as u64))
                        @for (step, count) in overflowing { span.narrow { (step) ": " (thousands(count as u64)) } }
                    }
                    @for (_, count) in overflowing { td { (thousands(count as u64)) } }
                } }
                tbody { @for (chain, users) in &shared { tr {
                    th scope="row" { (description(chain, users)) }
                    @match &chain.sizing {
                        Ok(sizing) => @for step in &sizing.steps { (cell(step)) },
                        Err(reason) => td.unknown colspan=(Step::ALL.len()) { "Not known: " (reason) },
                    }
                } } }
            } }
            p.note {
                "These are predictions from sizes, for a server that may send 10 packets of 1,500 bytes at first, \
                or over QUIC three times what it has received. ML-DSA is the likely future of a private CA's \
                chain, and Merkle Tree Certificates (MTC) that of a public one. For times, for your own \
                users and for remedies, run " code { "keyshare cost --chain https://HOST" } " with " code { "--audience" } "."
            }
        }
    }
}

/// Returns each distinct certificate chain with the endpoints that send it. Chains with no size
/// prediction come first. The rest are sorted by the round trips that oversized flights would add,
/// highest first. That count is summed over today's configuration and all post-quantum options,
/// such as ML-DSA-44 certificates.
fn shared_chains<'a>(endpoints: &[&'a Endpoint]) -> Vec<(&'a Chain, Vec<&'a Endpoint>)> {
    let mut groups = IndexMap::<_, (&Chain, Vec<&Endpoint>)>::new();
    for &endpoint in endpoints {
        for chain in &endpoint.chains {
            let flights = chain.sizing.as_ref().map(|sizing| {
                Vec::from_iter(sizing.steps.iter().map(|step| step.server_flight_bytes))
            });
            let manner = (endpoint.transport == Transport::Quic, endpoint.asks_for_certificates);
            let key = (
                &chain.subject,
                &chain.key_algorithm,
                &chain.not_after,
                &chain.trust_problem,
                chain.bytes,
                flights,
                manner,
            );
            groups.entry(key).or_insert_with(|| (chain, Vec::new())).1.push(endpoint);
        }
    }
    let mut shared = Vec::from_iter(groups.into_values());
    shared.sort_by_cached_key(|(chain, users)| {
        let waits = chain
            .sizing
            .as_ref()
            .map(|sizing| sizing.steps.iter().map(|step| step.window_round_trips).sum::<u32>());
        Reverse((waits.unwrap_or(u32::MAX), users.len()))
    });
    shared
}

/// Splits the name of a post-quantum option, such as `ML-DSA-44`, over two lines for a column
/// heading. A browser would otherwise break it after any hyphen.
fn heading(step: Step) -> String {
    let name = step.name();
    let halves = name.split_once(' ').or_else(|| name.rsplit_once('-'));
    halves.map_or(name.into(), |(first, second)| format!("{first}\n{second}"))
}

fn description(chain: &Chain, users: &[&Endpoint]) -> Markup {
    let names = |users: &[&Endpoint]| {
        Vec::from_iter(users.iter().map(|endpoint| &endpoint.name[..])).join(", ")
    };
    let (in_view, folded) = users.split_at(users.len().min(MAX_NAMES_IN_VIEW));
    let sizing = chain.sizing.as_ref().ok();
    html! {
        (names(in_view))
        @if !folded.is_empty() { details { summary { "and " (thousands(folded.len() as u64)) " more" } (names(folded)) } }
        small {
            bdi { (chain.subject) } " · " (chain.key_algorithm) " · " (thousands(chain.bytes as u64)) "\u{a0}bytes"
            @if users[0].transport == Transport::Quic { " · over QUIC" }
        }
        // A narrow screen has no room for the columns.
        span.narrow { @match &chain.sizing {
            Ok(sizing) => { "First window: " (phrases::overflows(sizing)) "." }
            Err(reason) => { "Not known: " (reason) }
        } }
        @if let Some(unneeded) = sizing.map(|sizing| sizing.unneeded_bytes).filter(|&bytes| bytes > 0) {
            small.remark { (thousands(unneeded as u64)) " bytes of it need not be sent." }
        }
        @if sizing.is_some_and(|sizing| sizing.may_lack_certificates) {
            small.remark { "A certificate seems to be missing, and would add to every step." }
        }
        @if users[0].asks_for_certificates { small.remark { "Clients' own certificates are not counted." } }
        @if let Some(cause) = &chain.trust_problem { small.remark { "Not trusted: " (cause) "." } }
    }
}

fn cell(step: &StepFit) -> Markup {
    let sizes = format!(
        "{} of {} bytes",
        thousands(step.server_flight_bytes),
        thousands(step.allowed_bytes)
    );
    html! { @match step.fit {
        Fit::Over => td title={ (sizes) ": " (words::round_trips(step.window_round_trips)) } { span.over { "+" (step.window_round_trips) } },
        Fit::Close => td title=(sizes) { span.close { "close" } },
        Fit::Fits => td.fits title=(sizes) { "fits" },
    } }
}
