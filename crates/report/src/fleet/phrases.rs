//! The phrases that the page, the CSV file and the terminal text for a list of probed endpoints
//! share.

use keyshare_basics::thousands;
use keyshare_cost::{Fit, Sizing};
use keyshare_endpoint::{Fix, Recipe, Status};

use super::Endpoint;
use crate::words;

/// Returns the report's headline, which says how many endpoints negotiate the hybrid key exchange.
pub(super) fn headline(endpoints: &[&Endpoint]) -> String {
    let (ready, all) =
        (endpoints.iter().filter(|endpoint| endpoint.is_hybrid()).count(), endpoints.len());
    let noun = if all == 1 { "endpoint" } else { "endpoints" };
    let verb = if ready == 1 || all == 1 { "gives" } else { "give" };
    format!(
        "{} of {} {noun} {verb} a modern client the hybrid",
        thousands(ready as u64),
        thousands(all as u64)
    )
}

pub(super) fn status(status: Status) -> &'static str {
    match status {
        Status::Hybrid => "hybrid",
        Status::NoHybrid => "no hybrid",
        Status::Unknown => "unknown",
        Status::Unreachable => "unreachable",
    }
}

/// Returns the heading and the explanation for the endpoints that need this fix.
pub(super) fn fix(fix: Fix) -> (&'static str, &'static str) {
    match fix {
        Fix::AcceptLargeHello => (
            "Accept a ClientHello that comes in pieces",
            "A hybrid ClientHello often takes two packets, and something here expects one. Today's browsers can \
             fail to connect, so this comes first. Update the server, or the proxy or firewall before it.",
        ),
        Fix::PreferHybrid => (
            "Put the hybrid first",
            "These have X25519MLKEM768, but choose a classical group for a client that offers both.",
        ),
        Fix::EnableHybrid => (
            "Turn the hybrid on",
            "These have TLS 1.3, but not X25519MLKEM768. Traffic that is recorded today could be decrypted \
             later with a quantum computer.",
        ),
        Fix::EnableTls13 => (
            "Turn on TLS 1.3, and then the hybrid",
            "These have only TLS 1.2 or older, for which there is no hybrid.",
        ),
        Fix::EnableTls => {
            ("Turn TLS on", "These answer in plain text, and will not start TLS at all.")
        }
        Fix::Investigate => (
            "Find out why the handshake fails",
            "Something answers here, but no handshake finished. Probe each one alone to see more.",
        ),
        Fix::Reach => (
            "Bring these up, or take them off the list",
            "No address of these could be reached from the machine that probed them.",
        ),
        Fix::Probe => {
            ("Probe what was left out", "These were not tried, so nothing is known about them.")
        }
        Fix::AvoidRetry => (
            "Save a round trip",
            "These give the hybrid, but only after asking the client for a second ClientHello.",
        ),
        Fix::Nothing => {
            ("Nothing to do for the key exchange", "These give a modern client the hybrid at once.")
        }
    }
}

/// Returns the line that introduces a configuration recipe: the server software, its minimum
/// version, and where the recipe's lines go.
pub fn recipe_heading(recipe: &Recipe) -> String {
    format!(
        "{} (least version: {}). Put this in {}:",
        recipe.software, recipe.least_version, recipe.place
    )
}

pub(super) fn steps_that(sizing: &Sizing, fit: Fit) -> impl Iterator<Item = &'static str> {
    sizing.steps.iter().filter(move |step| step.fit == fit).map(|step| step.name)
}

/// Returns a phrase on one certificate chain. It says with which post-quantum options (such as
/// ML-DSA-44 certificates) the handshake overflows the initial congestion window, and with which it
/// only just fits.
pub fn overflows(sizing: &Sizing) -> String {
    let named = |fit| words::list(steps_that(sizing, fit).map(Into::into));
    let (over, close) = (named(Fit::Over), named(Fit::Close));
    let mut text = if over.is_empty() {
        "no step overflows it".into()
    } else {
        format!("overflows with {over}")
    };
    if !close.is_empty() {
        text += &format!("; it is a close fit with {close}");
    }
    if sizing.may_lack_certificates {
        text += "; a certificate seems to be missing, and would add to each";
    }
    text
}
