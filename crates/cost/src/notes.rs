//! Finds the certificates that a chain lacks, and those that the server need not send.

use keyshare_endpoint::{CertificateFacts, Shape, TrustStore};
use serde::Serialize;

/// A problem with today's certificate chain that its owner should know about. Names come from the
/// certificates, so they are untrusted and must be escaped before they are shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    /// The server sends a self-signed root, which is useless because a client only trusts its own
    /// copy.
    RootSent(Unneeded),
    /// The server sends the same certificate twice.
    Duplicate(Unneeded),
    /// The server sends a cross-signed copy of a root that this system already trusts, or an issuer
    /// of such a copy.
    CrossSigned(Unneeded),
    /// The first certificate is a CA's, so the file is probably the chain without its leaf.
    NoLeaf {
        /// The subject name of the CA certificate that comes first in the file.
        subject: String,
    },
    /// An issuer is neither in the chain nor in this system's trust store. An intermediate is
    /// probably missing, so the reported sizes may be too small.
    NoIntermediate {
        /// The name of the issuer whose certificate is missing.
        issuer: String,
    },
    /// The service's current handshake already overflows the initial congestion window, without any
    /// post-quantum change.
    OverflowsToday {
        /// How many round trips the current handshake loses by overflowing the initial window.
        round_trips: u32,
    },
}

/// A certificate that the server sends although clients do not need it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unneeded {
    /// The certificate's position in the chain, counted from 1.
    pub certificate: usize,
    /// The certificate's subject name.
    pub subject: String,
    /// The certificate's size in bytes, in DER.
    pub bytes: usize,
}

impl Note {
    /// Returns whether the note suggests that a certificate is missing from the chain.
    fn suggests_missing_certificate(&self) -> bool {
        matches!(self, Self::NoIntermediate { .. } | Self::NoLeaf { .. })
    }

    /// Returns the certificate that the server could leave out, if the note is about one.
    pub fn unneeded(&self) -> Option<&Unneeded> {
        match self {
            Self::RootSent(one) | Self::Duplicate(one) | Self::CrossSigned(one) => Some(one),
            Self::NoLeaf { .. } | Self::NoIntermediate { .. } | Self::OverflowsToday { .. } => None,
        }
    }
}

/// Returns the problems that can be found from the certificates and the trust store alone.
pub(crate) fn on_chain(chain: &Shape, trusted: &TrustStore) -> Vec<Note> {
    let (facts, path) = (chain.facts(), chain.path());
    let mut notes = Vec::new();
    if facts[0].is_authority && !chain.is_self_signed(0) {
        notes.push(Note::NoLeaf { subject: facts[0].subject.clone() });
    }
    // A private root is seldom in this system's trust store. So an unknown issuer suggests a
    // missing certificate only if the certification path is the leaf alone, or if a certificate
    // that is sent is not on the path.
    let is_off_the_path =
        |one: &CertificateFacts| path.iter().all(|&index| facts[index].subject != one.subject);
    if let Some(issuer) = unknown_issuer(chain, trusted)
        .filter(|_| path.len() == 1 || facts.iter().any(is_off_the_path))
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

/// Returns the issuer at the top of a public chain (one with SCTs) if this system does not trust
/// that issuer. Such a chain is probably incomplete.
pub(crate) fn untrusted_public_issuer(chain: &Shape, trusted: &TrustStore) -> Option<String> {
    unknown_issuer(chain, trusted).filter(|_| chain.facts()[0].scts > 0 && !trusted.is_empty())
}

/// Returns whether a certificate seems to be missing from a chain, given what [`on_chain`] and
/// [`untrusted_public_issuer`] found.
pub(crate) fn may_lack_certificates(notes: &[Note], untrusted_issuer: Option<&str>) -> bool {
    untrusted_issuer.is_some() || notes.iter().any(Note::suggests_missing_certificate)
}

/// Returns the issuer at the top of the leaf's certification path, or `None` if that path reaches a
/// root that is sent or trusted.
fn unknown_issuer(chain: &Shape, trusted: &TrustStore) -> Option<String> {
    let (facts, path) = (chain.facts(), chain.path());
    let is_anchored =
        |&index: &usize| chain.is_self_signed(index) || trusted.has_issuer_of(&facts[index]);
    path.last().filter(|_| !path.iter().any(is_anchored)).map(|&top| facts[top].issuer.clone())
}

/// Returns the chain without the certificates that `notes` finds unneeded, or `None` if all are
/// needed.
pub(crate) fn shorter_chain(chain: &Shape, notes: &[Note]) -> Option<Shape> {
    let unneeded = notes.iter().filter_map(Note::unneeded).map(|one| one.certificate - 1);
    let unneeded = Vec::from_iter(unneeded);
    (!unneeded.is_empty()).then(|| chain.without(&unneeded))
}
