//! Explains why a peer's certificate was refused, and what the user can do about it.

use std::error::Error;
use std::fmt;

use keyshare_basics::printable;
use rustls::CertificateError;
use rustls::pki_types::UnixTime;

use super::Peer;
use super::words::in_words;
use crate::certs::{Flaw, ISSUE_VERSION_3, RSA_BITS, date, signature_name};

const RENEW: &str = "renew the certificate, or correct this machine's clock";
const USE_ITS_NAME: &str =
    "use one of its names in the URL, or make a new one with `keyshare cert --name`";
const REISSUE: &str = "have its CA issue it again; `keyshare cert` makes a chain for tests";

pub(super) fn failure(problem: &CertificateError, peer: Peer) -> (String, &'static str) {
    use CertificateError::*;

    let day = |time: &UnixTime| date(time.as_secs() as i64);
    let (why, help) = match problem {
        UnknownIssuer => {
            return (unknown_issuer(peer), trust(peer));
        }
        // A trusted CA of the same name may have a key of another algorithm.
        BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            let cause = format!(
                "a signature of the {peer} or its chain does not verify against the trusted CA"
            );
            return (cause, trust(peer));
        }
        Other(other) => return other_failure(&*other.0, peer),
        UnsupportedSignatureAlgorithmContext { signature_algorithm_id, .. } => {
            unsupported_signature(signature_algorithm_id)
        }
        ExpiredContext { not_after, .. } => {
            (format!("certificate expired on {}", day(not_after)), RENEW)
        }
        NotValidYetContext { not_before, .. } => {
            (format!("certificate not valid yet, until {}", day(not_before)), RENEW)
        }
        Expired | NotValidYet => (in_words(problem), RENEW),
        NotValidForNameContext { expected, presented } => wrong_name(&expected.to_str(), presented),
        NotValidForName => (in_words(problem), USE_ITS_NAME),
        InvalidPurpose | InvalidPurposeContext { .. } => {
            (format!("its extended key usage does not allow {peer} authentication"), valid(peer))
        }
        _ => (in_words(problem), valid(peer)),
    };
    (refused(peer, &why), help)
}

fn other_failure(error: &(dyn Error + 'static), peer: Peer) -> (String, &'static str) {
    if let Some(flaw) = error.downcast_ref::<Flaw>() {
        return flaw_failure(flaw, peer);
    }
    let (why, help) = match error.downcast_ref() {
        Some(webpki::Error::UnsupportedCertVersion) => (
            "it or one of its issuers is X.509 version 1, and only version 3 can be verified"
                .into(),
            ISSUE_VERSION_3,
        ),
        Some(webpki::Error::CaUsedAsEndEntity) => (
            "it is marked as a CA (CA:TRUE), and so cannot be a leaf".into(),
            "issue it again with basicConstraints=CA:FALSE",
        ),
        Some(webpki::Error::EndEntityUsedAsCa) => {
            ("its issuer is not marked as a CA (CA:TRUE)".into(), REISSUE)
        }
        Some(webpki::Error::UnsupportedCriticalExtension) => {
            ("it has a critical extension that we do not know".into(), REISSUE)
        }
        Some(webpki::Error::PathLenConstraintViolated) => {
            ("its chain has more intermediates than one of its CAs allows".into(), REISSUE)
        }
        Some(webpki::Error::NameConstraintViolation) => {
            ("it has a name that its CA may not vouch for".into(), REISSUE)
        }
        Some(other) => (in_words(other), valid(peer)),
        // The system's verifier already describes its errors in plain sentences.
        None => (printable(&error.to_string()), valid(peer)),
    };
    (refused(peer, &why), help)
}

fn flaw_failure(flaw: &Flaw, peer: Peer) -> (String, &'static str) {
    let unknown = unknown_issuer(peer);
    match flaw {
        Flaw::SelfSigned => (
            format!("{unknown}: it is self-signed"),
            "to trust that very certificate, pass it with --ca FILE",
        ),
        Flaw::IssuerNotSent { issuer } => (
            format!("{unknown}: the {peer} sent no intermediate for {}", printable(issuer)),
            "add that intermediate to the server's chain, after the leaf; if it is a private \
             root, pass it with --ca FILE",
        ),
        Flaw::RsaKeySize { bits } => {
            let (least, most) = RSA_BITS.into_inner();
            let why = format!(
                "its chain has an RSA key of {bits} bits, and we verify only {least} to {most}"
            );
            (refused(peer, &why), "replace that key with one of ECDSA P-256 or RSA-2048")
        }
    }
}

fn unsupported_signature(identifier: &[u8]) -> (String, &'static str) {
    const BROKEN_HASHES: [(&str, &str); 2] = [("-sha1", "SHA-1"), ("-md5", "MD5")];
    let name = signature_name(identifier).unwrap_or_else(|| "an unreadable algorithm".into());
    match BROKEN_HASHES.iter().find(|(ending, _)| name.ends_with(ending)) {
        Some((_, hash)) => (
            format!("its chain has a signature made with {hash} ({name}), which can be forged"),
            "have its CA sign it again with SHA-256",
        ),
        None => (
            format!("its chain has a signature made with {name}, which we cannot verify"),
            "have it signed with ECDSA or RSA and SHA-256, with Ed25519, or with ML-DSA",
        ),
    }
}

fn wrong_name(expected: &str, presented: &[String]) -> (String, &'static str) {
    let names = Vec::from_iter(presented.iter().filter_map(|name| host_in(name)));
    let wrong = format!("certificate not valid for name {expected:?}");
    if names.is_empty() {
        let help = "issue it again with that name in its subjectAltName; a common name is ignored";
        return (format!("{wrong}; it is for no name"), help);
    }
    (format!("{wrong}; it is for {}", names.join(", ")), USE_ITS_NAME)
}

/// Extracts the host from a name that webpki formatted as `DnsName("localhost")` or
/// `IpAddress(127.0.0.1)`. Returns `None` for other kinds of name, such as email addresses.
fn host_in(name: &str) -> Option<String> {
    let inner = name.strip_prefix("DnsName(").or_else(|| name.strip_prefix("IpAddress("))?;
    Some(printable(inner.strip_suffix(')')?.trim_matches('"')))
}

fn unknown_issuer(peer: Peer) -> String {
    format!("the {peer}'s certificate has an unknown issuer")
}

fn refused(peer: Peer, why: &dyn fmt::Display) -> String {
    format!("the {peer}'s certificate was refused: {why}")
}

fn trust(peer: Peer) -> &'static str {
    match peer {
        Peer::Server => {
            "pass the certificate of the CA that signed it with --ca FILE, and check that the \
             server sends every intermediate"
        }
        Peer::Client => "give the client a certificate from a CA in --client-ca",
    }
}

fn valid(peer: Peer) -> &'static str {
    match peer {
        Peer::Server => "the server needs a valid leaf certificate; `keyshare cert` makes one",
        Peer::Client => "the client needs a valid leaf certificate that allows clientAuth",
    }
}
