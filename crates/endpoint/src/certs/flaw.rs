//! Diagnoses why a certificate chain was refused, in cases where the verifier's error would
//! mislead.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::{fmt, iter};

use rustls::pki_types::CertificateDer;
use rustls::{CertificateError, Error, OtherError};

use super::CertificateFacts;

/// The range of RSA modulus sizes, in bits, that both crypto providers can sign and verify with.
pub(crate) const RSA_BITS: RangeInclusive<usize> = 2048..=8192;

/// A precise reason why a certificate chain was refused. The flaw is wrapped in rustls's
/// `CertificateError::Other`, and the `explain` module turns it into a message.
#[derive(Debug)]
pub(crate) enum Flaw {
    SelfSigned,
    IssuerNotSent { issuer: String },
    RsaKeySize { bits: usize },
}

impl Flaw {
    /// Returns a more precise error than the verifier's `error` if the chain shows a known flaw.
    /// Otherwise returns `error` unchanged.
    pub(super) fn refine(
        error: Error,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
    ) -> Error {
        let flaw = match (&error, CertificateFacts::of(leaf)) {
            (Error::InvalidCertificate(problem), Some(leaf)) => {
                let others = others.iter().filter_map(|der| CertificateFacts::of(der));
                Self::of(problem, &leaf, &Vec::from_iter(others))
            }
            _ => None,
        };
        flaw.map_or(error, |flaw| CertificateError::Other(OtherError(Arc::new(flaw))).into())
    }

    fn of(
        problem: &CertificateError,
        leaf: &CertificateFacts,
        others: &[CertificateFacts],
    ) -> Option<Self> {
        use CertificateError::*;
        match problem {
            UnknownIssuer if leaf.looks_self_signed() => Some(Self::SelfSigned),
            UnknownIssuer if others.iter().all(|other| other.subject != leaf.issuer) => {
                Some(Self::IssuerNotSent { issuer: leaf.issuer.clone() })
            }
            BadSignature => Self::of_keys(leaf, others),
            // webpki rejects a leaf that is marked as a CA before it notices that the issuer is
            // unknown.
            Other(other) if leaf.looks_self_signed() => {
                matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    .then_some(Self::SelfSigned)
            }
            _ => None,
        }
    }

    /// Looks for an RSA key of unsupported size in the chain. The verifier reports a signature by
    /// such a key with the same error as a forged signature.
    fn of_keys(leaf: &CertificateFacts, others: &[CertificateFacts]) -> Option<Self> {
        let signed = iter::once(leaf).chain(others);
        let keys = signed.flat_map(|facts| [facts.key_algorithm.clone(), facts.signer_algorithm()]);
        let mut sizes = keys.filter_map(|name| name.strip_prefix("rsa-")?.parse().ok());
        sizes.find(|bits| !RSA_BITS.contains(bits)).map(|bits| Self::RsaKeySize { bits })
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SelfSigned => "the certificate is self-signed",
            Self::IssuerNotSent { .. } => "the certificate came without that of its issuer",
            Self::RsaKeySize { .. } => "an RSA key is too small or too large",
        })
    }
}

impl std::error::Error for Flaw {}
