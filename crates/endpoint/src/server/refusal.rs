//! Classifies the server's failed handshakes, and reports them in the log and the metrics.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rustls::{AlertDescription as Alert, Error, PeerIncompatible, PeerMisbehaved};

use super::Shared;
use crate::explain;

/// The reason why a handshake failed: a label for the metrics, and a message for the log.
pub(super) struct Refusal(pub(super) Failure, pub(super) String);

impl Refusal {
    pub(super) fn of(error: &io::Error) -> Self {
        Self(Failure::of(error), explain::handshake_failure(error).to_string())
    }

    pub(super) fn timeout(time_limit: Duration) -> Self {
        Self(Failure::TIMEOUT, format!("it did not finish in {} s", time_limit.as_secs_f64()))
    }

    /// Logs this handshake failure and counts it in the metrics. `time` is how long the handshake
    /// ran.
    pub(super) fn report(self, server: &Shared, peer: SocketAddr, time: Duration) {
        let Self(cause, error) = self;
        server.metrics.handshake_failed(cause, time);
        tracing::warn!(%peer, cause = %cause.name(), error, "handshake failed");
    }
}

/// The cause of a failed handshake, as the value of the `cause` label in the metrics.
#[derive(Clone, Copy)]
pub(super) struct Failure(&'static str);

impl Failure {
    pub(super) const TIMEOUT: Self = Self("timeout");
    pub(super) const CLOSED: Self = Self("closed");
    pub(super) const OTHER: Self = Self("other");
    const CLIENT_CERTIFICATE: Self = Self("client_certificate");

    fn of(error: &io::Error) -> Self {
        use PeerIncompatible::*;
        if explain::is_oversized(error) {
            return Self::CLIENT_CERTIFICATE;
        }
        let Some(error) = explain::tls_error(error) else {
            return Self::CLOSED;
        };
        Self(match error {
            Error::InvalidMessage(_) => "not_tls",
            Error::PeerIncompatible(NoKxGroupsInCommon) => "no_common_group",
            Error::PeerIncompatible(NoSignatureSchemesInCommon) => "no_common_signature",
            _ if explain::is_older_tls(error) => "protocol_version",
            Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare) => "invalid_key_share",
            Error::NoCertificatesPresented | Error::InvalidCertificate(_) => {
                return Self::CLIENT_CERTIFICATE;
            }
            Error::AlertReceived(
                Alert::UnknownCA
                | Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::UnsupportedCertificate
                | Alert::AccessDenied
                | Alert::DecryptError,
            ) => "certificate_refused",
            _ => return Self::OTHER,
        })
    }

    pub(super) fn name(self) -> &'static str {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use rustls::InvalidMessage;

    use super::*;

    #[test]
    fn label_agrees_with_the_explanation() {
        let tls = |error: Error| io::Error::other(error);
        let (certificate, oversized) = ("client_certificate", "over our limit");
        for (error, label, words) in [
            (tls(InvalidMessage::HandshakePayloadTooLarge.into()), certificate, oversized),
            (tls(InvalidMessage::CertificatePayloadTooLarge.into()), certificate, oversized),
            (io::Error::other("message buffer full"), certificate, oversized),
            (tls(Error::AlertReceived(Alert::AccessDenied)), "certificate_refused", "refused our"),
            (tls(InvalidMessage::InvalidContentType.into()), "not_tls", "not valid TLS"),
            (io::Error::from(io::ErrorKind::UnexpectedEof), "closed", "ended in mid-handshake"),
        ] {
            let Refusal(cause, message) = Refusal::of(&error);
            assert!(message.contains(words), "{message}");
            assert_eq!(cause.name(), label, "{message}");
        }
    }
}
