//! What a chain has too much or too little of.

use keyshare_endpoint::{CertificateFacts, Shape, TrustStore};
use serde::Serialize;

/// Something about today's chain that its owner should know. Certificates are numbered from 1,
/// and the names in them are their makers' own text, which must be escaped before it is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    /// A self-signed root is sent, though a client can only trust its own copy.
    RootSent(Unneeded),
    /// A certificate is sent a second time.
    Duplicate(Unneeded),
    /// A cross-signed copy of a root that this system trusts is sent, or an issuer of such a copy.
    CrossSigned(Unneeded),
    /// The first certificate is a CA's, so the file is probably the chain without its leaf.
    NoLeaf {
        /// The name of that CA.
        subject: String,
    },
    /// An issuer is neither sent nor trusted by this system, so every size may be too small.
    NoIntermediate {
        /// The name of that issuer.
        issuer: String,
    },
    /// The handshake already waits for the window, with no post-quantum step taken.
    OverflowsToday {
        /// How many round trips it waits.
        round_trips: u32,
    },
}

/// A certificate that need not be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unneeded {
    /// Its place in the chain.
    pub certificate: usize,
    /// Its subject's name.
    pub subject: String,
    /// Its size in DER.
    pub bytes: usize,
}

impl Note {
    /// Whether it is a sign that a certificate is missing.
    pub(crate) fn is_gap(&self) -> bool {
        matches!(self, Self::NoIntermediate { .. } | Self::NoLeaf { .. })
    }

    /// The certificate that the server could leave out, if the note is about one.
    pub fn unneeded(&self) -> Option<&Unneeded> {
        match self {
            Self::RootSent(one) | Self::Duplicate(one) | Self::CrossSigned(one) => Some(one),
            Self::NoLeaf { .. } | Self::NoIntermediate { .. } | Self::OverflowsToday { .. } => None,
        }
    }
}

/// The notes that follow from the certificates alone.
pub(crate) fn on_chain(chain: &Shape, trusted: &TrustStore) -> Vec<Note> {
    let (facts, path) = (chain.facts(), chain.path());
    let mut notes = Vec::new();
    if facts[0].is_authority && !chain.is_self_signed(0) {
        notes.push(Note::NoLeaf { subject: facts[0].subject.clone() });
    }
    // A private root is seldom in this system's store, so a path that ends at an unknown issuer is
    // a sign of a gap only if it is the leaf alone, or if it leaves out a certificate that is sent.
    let is_stranded =
        |one: &CertificateFacts| path.iter().all(|&index| facts[index].subject != one.subject);
    if let Some(issuer) =
        unknown_issuer(chain, trusted).filter(|_| path.len() == 1 || facts.iter().any(is_stranded))
    {
        notes.push(Note::NoIntermediate { issuer });
    }
    // A client stops at the first certificate on the path whose name and key it trusts.
    let beyond_trust =
        Vec::from_iter(path[1..].iter().skip_while(|&&one| !trusted.has(&facts[one])));
    for (index, certificate) in facts.iter().enumerate().skip(1) {
        let kind = if chain.earlier_copy(index).is_some() {
            Note::Duplicate
        } else if chain.is_self_signed(index) {
            Note::RootSent
        } else if trusted.has(certificate) || beyond_trust.contains(&&index) {
            Note::CrossSigned
        } else {
            continue;
        };
        let subject = certificate.subject.clone();
        notes.push(kind(Unneeded { certificate: index + 1, subject, bytes: certificate.bytes }));
    }
    notes
}

/// A public chain must lead to a public root, so one that ends elsewhere is probably cut short.
pub(crate) fn untrusted_public_issuer(chain: &Shape, trusted: &TrustStore) -> Option<String> {
    unknown_issuer(chain, trusted).filter(|_| chain.facts()[0].scts > 0 && !trusted.is_empty())
}

/// The issuer at the top of the leaf's path, if the path reaches no root that is sent or trusted.
fn unknown_issuer(chain: &Shape, trusted: &TrustStore) -> Option<String> {
    let (facts, path) = (chain.facts(), chain.path());
    let is_anchored =
        |&index: &usize| chain.is_self_signed(index) || trusted.has_issuer_of(&facts[index]);
    path.last().filter(|_| !path.iter().any(is_anchored)).map(|&top| facts[top].issuer.clone())
}

/// The chain without the certificates that these notes find unneeded, if there are any.
pub(crate) fn shorter_chain(chain: &Shape, notes: &[Note]) -> Option<Shape> {
    let unneeded = notes.iter().filter_map(Note::unneeded).map(|one| one.certificate - 1);
    let unneeded = Vec::from_iter(unneeded);
    (!unneeded.is_empty()).then(|| chain.without(&unneeded))
}
