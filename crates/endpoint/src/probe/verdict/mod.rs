//! Concludes from the probe's handshakes whether a server has hybrid post-quantum key exchange. The
//! conclusion is a status, one line of text, and advice for the server's operator.

mod address;

use serde::Serialize;
use strum::IntoStaticStr;

use super::{AddressFindings, Findings, Outcome, Problem};
use crate::Recipe;

/// The probe's conclusion about one address, or about all the addresses of an endpoint.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// Whether a modern client negotiates a hybrid key exchange, whether or not the chain is
    /// trusted.
    pub hybrid: bool,
    /// Whether the endpoint has the hybrid key exchange, lacks it, is unreachable, or could not be
    /// assessed.
    pub status: Status,
    /// The most urgent change that the endpoint's key exchange needs.
    pub fix: Fix,
    /// The conclusion as one line of text for the user.
    pub verdict: String,
    /// The actions that the server's operator should take, most urgent first.
    pub advice: Vec<String>,
    /// The error that kept the probe from reaching a conclusion, if there was such an error.
    pub problem: Option<Problem>,
    #[serde(skip)]
    heading: Heading,
    /// The part of `verdict` that follows the heading.
    #[serde(skip)]
    detail: String,
}

/// The word that begins a verdict's line of text.
#[derive(Clone, Copy, Debug, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Heading {
    PostQuantum,
    Classical,
    Broken,
    Unencrypted,
    Mixed,
    Unknown,
    Unreachable,
}

/// Whether an endpoint offers the hybrid key exchange. If a host's addresses have different
/// statuses, the host gets whichever of those comes latest in this enum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// The probe could not connect to the endpoint.
    Unreachable,
    /// A client that offers a current browser's groups negotiates a hybrid post-quantum key
    /// exchange.
    Hybrid,
    /// The probe could not tell whether the endpoint has the hybrid key exchange.
    Unknown,
    /// A client that offers a current browser's groups gets a classical key exchange, or cannot use
    /// TLS at all.
    NoHybrid,
}

/// The change that an endpoint needs in order to offer the hybrid key exchange. The variants are
/// ordered from most to least urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(into = "&str")]
#[strum(serialize_all = "kebab-case")]
pub enum Fix {
    /// The server or a middlebox must accept a ClientHello that spans several packets. Until then,
    /// modern clients cannot connect.
    AcceptLargeHello,
    /// The server supports the hybrid key exchange, but must be configured to prefer it.
    PreferHybrid,
    /// The server supports TLS 1.3, but must enable the hybrid group that modern clients offer.
    EnableHybrid,
    /// The server supports only TLS 1.2 or older, and must enable TLS 1.3.
    #[strum(serialize = "enable-tls-1-3")]
    EnableTls13,
    /// The server refuses to upgrade from plain text, and must enable TLS.
    EnableTls,
    /// Handshakes fail for a reason that the operator must investigate.
    Investigate,
    /// The endpoint is unreachable, and must be brought up or removed from the list of targets.
    Reach,
    /// The endpoint was not tried, and still has to be probed.
    Probe,
    /// The server negotiates the hybrid post-quantum group only after a HelloRetryRequest, which
    /// wastes a round trip.
    AvoidRetry,
    /// The endpoint's key exchange needs no change.
    Nothing,
}

impl Verdict {
    /// Returns the line of text to show beside the status. The leading word, such as `classical:`,
    /// is left out if it would only repeat the status.
    pub fn finding(&self) -> &str {
        match self.heading {
            Heading::PostQuantum | Heading::Classical | Heading::Unknown | Heading::Unreachable => {
                &self.detail
            }
            Heading::Broken | Heading::Unencrypted | Heading::Mixed => &self.verdict,
        }
    }

    fn reword(&mut self, heading: Heading, detail: String) {
        self.verdict = heading.line(&detail);
        (self.heading, self.detail) = (heading, detail);
    }

    fn append(&mut self, remark: &str) {
        self.reword(self.heading, format!("{}; {remark}", self.detail));
    }
}

impl Heading {
    fn line(self, detail: &str) -> String {
        let word: &str = self.into();
        format!("{word}: {detail}")
    }
}

impl Status {
    /// Returns the name of the status in JSON and CSV output, such as `no-hybrid`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Fix {
    /// Returns the name of the fix in JSON and CSV output, such as `enable-hybrid`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Findings {
    /// Returns the probe's results for the IP address that represents the whole server: the one
    /// with the worst post-quantum status, and among those the one that most urgently needs a fix.
    pub fn weakest(&self) -> &AddressFindings {
        let rank = |found: &&AddressFindings| {
            let Verdict { status, fix, advice, .. } = found.verdict();
            (std::cmp::Reverse(status), fix, std::cmp::Reverse(advice.len()))
        };
        self.addresses.iter().min_by_key(rank).expect("there is at least one")
    }

    /// Returns whether the handshakes with at least one address showed that the hybrid key exchange
    /// is present or absent. A server that refuses to start TLS does not count.
    pub fn conclusive(&self) -> bool {
        self.addresses.iter().any(|found| {
            matches!(found.verdict().status, Status::Hybrid | Status::NoHybrid)
                && found.modern_client.outcome != Outcome::NoTls
        })
    }

    /// Concludes whether the server as a whole has hybrid post-quantum key exchange. It does only
    /// if at least one of its IP addresses is reachable, and every reachable address negotiates a
    /// hybrid group.
    pub fn verdict(&self) -> Verdict {
        let mut whole = self.weakest().verdict();
        let counted = self.addresses.iter().map(|found| (found, found.verdict()));
        let counted = Vec::from_iter(counted.filter(|(_, own)| own.status != Status::Unreachable));
        if counted.iter().any(|(_, own)| own.verdict != whole.verdict) {
            let is_mixed = !whole.hybrid && counted.iter().any(|(_, own)| own.hybrid);
            let heading = if is_mixed { Heading::Mixed } else { whole.heading };
            let parts = by_place(counted.iter().map(|(found, own)| (*found, &own.detail[..])));
            whole.reword(heading, format!("the addresses differ: {}", parts.join("; ")));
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
            whole.append(&format!("no answer came from {dropping}, which does not count"));
            whole.advice.push(format!(
                "probe {dropping} from a machine that can reach it, or take it out of the DNS"
            ));
        }
        whole
    }

    /// Returns configuration snippets that enable the hybrid key exchange in common server
    /// programs, or an empty slice if such a change is not what the endpoint needs.
    pub fn recipes(&self) -> &'static [Recipe] {
        let needs_it = |found: &AddressFindings| {
            matches!(found.verdict().fix, Fix::PreferHybrid | Fix::EnableHybrid | Fix::EnableTls13)
        };
        if self.addresses.iter().any(needs_it) { self.recipes } else { &[] }
    }
}

/// Takes pairs of an address and a message, and returns each distinct message once, in the form "at
/// ADDRESS and ADDRESS, MESSAGE".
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
