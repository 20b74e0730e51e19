//! From findings to one line, and what to do.

mod address;

use serde::Serialize;
use strum::IntoStaticStr;

use super::{AddressFindings, Findings, Outcome, Problem};
use crate::Recipe;

/// The conclusion about one address, or about a whole endpoint.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// Whether a modern client gets a hybrid, whatever the chain is worth.
    pub hybrid: bool,
    /// The same, with the reason if it does not.
    pub status: Status,
    /// The first thing that its key exchange needs.
    pub fix: Fix,
    /// The conclusion in one line.
    pub verdict: String,
    /// What to do, most pressing first.
    pub advice: Vec<String>,
    /// What kept the probe from a conclusion.
    pub problem: Option<Problem>,
}

/// How an endpoint stands. Of a name's addresses, the one that comes last here speaks for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// No connection could be made.
    Unreachable,
    /// A modern client gets a hybrid.
    Hybrid,
    /// The probe could not tell.
    Unknown,
    /// A modern client gets a classical key exchange, or no TLS at all.
    NoHybrid,
}

/// What an endpoint needs. The kinds are in the order in which a plan takes them up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
pub enum Fix {
    /// Modern clients cannot connect, since something expects the ClientHello in one packet.
    AcceptLargeHello,
    /// The server has the hybrid, but prefers another group.
    PreferHybrid,
    /// The server has TLS 1.3, but no hybrid that modern clients offer.
    EnableHybrid,
    /// The server has only older versions.
    #[strum(serialize = "enable-tls-1-3")]
    EnableTls13,
    /// The server will not leave plain text.
    EnableTls,
    /// Someone has to find out why handshakes fail.
    Investigate,
    /// The endpoint has to be brought up, or taken off the list.
    Reach,
    /// The endpoint was not tried.
    Probe,
    /// The hybrid takes a second ClientHello, and so a round trip more than it needs.
    AvoidRetry,
    /// Its key exchange needs nothing.
    Nothing,
}

impl Status {
    /// Its name in JSON and CSV.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Fix {
    /// Its name in JSON and CSV.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Findings {
    /// The address that stands worst, and so speaks for the endpoint.
    pub fn weakest(&self) -> &AddressFindings {
        let rank = |found: &&AddressFindings| {
            let Verdict { status, fix, advice, .. } = found.verdict();
            (std::cmp::Reverse(status), fix, std::cmp::Reverse(advice.len()))
        };
        self.addresses.iter().min_by_key(rank).expect("there is at least one")
    }

    /// Whether any address gave an answer to conclude from.
    pub fn conclusive(&self) -> bool {
        self.addresses.iter().any(|found| {
            matches!(found.verdict().status, Status::Hybrid | Status::NoHybrid)
                && found.modern_client.outcome != Outcome::NoTls
        })
    }

    /// The hybrid needs at least one address that answers, and all that answer must have it.
    pub fn verdict(&self) -> Verdict {
        let mut whole = self.weakest().verdict();
        let counted = self.addresses.iter().map(|found| (found, found.verdict()));
        let counted = Vec::from_iter(counted.filter(|(_, own)| own.status != Status::Unreachable));
        if counted.iter().any(|(_, own)| own.verdict != whole.verdict) {
            let is_mixed = !whole.hybrid && counted.iter().any(|(_, own)| own.hybrid);
            let word = if is_mixed {
                "mixed"
            } else {
                whole.verdict.split(':').next().unwrap_or_default()
            };
            let parts = by_place(counted.iter().map(|(found, own)| {
                (*found, own.verdict.split_once(": ").map_or("", |(_, rest)| rest))
            }));
            whole.verdict = format!("{word}: the addresses differ: {}", parts.join("; "));
            let mut worst_first = Vec::from_iter(&counted);
            worst_first.sort_by_key(|(_, own)| own.fix);
            whole.advice =
                by_place(worst_first.iter().flat_map(|(found, own)| {
                    own.advice.iter().map(|advice| (*found, &advice[..]))
                }));
        }
        let dropping =
            Vec::from_iter(self.addresses.iter().filter(|found| found.drops_connects).map(place));
        if !counted.is_empty() && !dropping.is_empty() {
            let dropping = dropping.join(", ");
            whole.verdict += &format!("; no answer came from {dropping}, which does not count");
            whole.advice.push(format!(
                "probe {dropping} from a machine that can reach it, or take it out of the DNS"
            ));
        }
        whole
    }

    /// The lines that turn the hybrid on, if that is what the endpoint needs.
    pub fn recipes(&self) -> &'static [Recipe] {
        let needs_it = |found: &AddressFindings| {
            matches!(found.verdict().fix, Fix::PreferHybrid | Fix::EnableHybrid | Fix::EnableTls13)
        };
        if self.addresses.iter().any(needs_it) { self.recipes } else { &[] }
    }
}

/// Gives each distinct text once, after the addresses that it is about.
fn by_place<'a>(texts: impl Iterator<Item = (&'a AddressFindings, &'a str)>) -> Vec<String> {
    let mut groups: Vec<(Vec<String>, &str)> = Vec::new();
    for (found, text) in texts {
        match groups.iter_mut().find(|group| group.1 == text) {
            Some(group) => group.0.push(place(found)),
            None => groups.push((vec![place(found)], text)),
        }
    }
    groups.iter().map(|(places, text)| format!("at {}, {text}", places.join(" and "))).collect()
}

fn place(found: &AddressFindings) -> String {
    found.address.map(|address| address.to_string()).unwrap_or_default()
}
