//! Turns the error of a failed handshake or request into a readable cause and a suggested fix.
//!
//! The messages of rustls and webpki are never shown, because they are mostly Rust `Debug` output.

mod certificate;
mod http;
#[cfg(test)]
mod tests;
mod words;

use std::{fmt, io};

use keyshare_basics::printable;
use miette::{Report, miette};
use rustls::{AlertDescription, Error, InvalidMessage, PeerIncompatible, PeerMisbehaved};

use crate::Protocol;
use crate::certs::SHORTEN;
pub use http::ProtocolRefused;
pub(crate) use http::{body_failure, request_failure};
pub(crate) use words::in_words;

/// The role of the remote side of the connection, which the error message names.
#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Client,
    Server,
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Client => "client",
            Self::Server => "server",
        })
    }
}

/// Explains a failed handshake from the server's point of view, where the peer is a client.
pub(crate) fn handshake_failure(error: &io::Error) -> Report {
    failure(error, Peer::Client)
}

/// Explains a failed handshake from the client's point of view, where the peer is a server.
pub(crate) fn connect_failure(error: &io::Error) -> Report {
    failure(error, Peer::Server)
}

/// Explains a client's TLS error: an alert from the server, or a fault that the client found.
pub(crate) fn refusal(error: &Error) -> Report {
    let (cause, help) = tls_failure(error, Peer::Server);
    miette!(help = help, "{cause}")
}

pub(crate) fn protocol_refused(protocol: Protocol) -> Report {
    ProtocolRefused(protocol).into()
}

/// Returns the rustls error inside an I/O error, or `None` if the transport failed and not TLS.
pub(crate) fn tls_error(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

/// Returns whether the error shows that the peer supports only versions older than TLS 1.3.
pub(crate) fn is_older_tls(error: &Error) -> bool {
    use PeerIncompatible::*;
    matches!(
        error,
        Error::AlertReceived(AlertDescription::ProtocolVersion)
            | Error::PeerIncompatible(
                ServerDoesNotSupportTls12Or13
                    | ServerTlsVersionIsDisabledByOurConfig
                    // This extension is new in TLS 1.2, and rustls checks for it before it checks
                    // the version.
                    | SignatureAlgorithmsExtensionRequired
                    | SupportedVersionsExtensionRequired
                    | Tls12NotOffered
                    | Tls12NotOfferedOrEnabled
            )
    )
}

/// Returns whether a handshake failed because one of the peer's messages, which in practice is its
/// certificate chain, is larger than rustls accepts.
pub(crate) fn is_oversized(error: &io::Error) -> bool {
    match tls_error(error) {
        Some(tls) => is_oversized_message(tls),
        // rustls has no type for this error, which a message of just under 64 KiB can cause too.
        None => error.to_string() == "message buffer full",
    }
}

fn is_oversized_message(error: &Error) -> bool {
    use InvalidMessage::{CertificatePayloadTooLarge, HandshakePayloadTooLarge};
    matches!(error, Error::InvalidMessage(HandshakePayloadTooLarge | CertificatePayloadTooLarge))
}

fn failure(error: &io::Error, peer: Peer) -> Report {
    let (cause, help) = match tls_error(error) {
        Some(tls) => tls_failure(tls, peer),
        None if is_oversized(error) => oversized_chain(peer),
        None => (
            format!("the connection ended in mid-handshake ({error})"),
            "check that the peer speaks TLS 1.3 on this port, and see its log",
        ),
    };
    miette!(help = help, "{cause}")
}

pub(crate) const SEE_ITS_LOG: &str = "the peer's log may say more";

fn tls_failure(error: &Error, peer: Peer) -> (String, &'static str) {
    const GROUPS: &str = "give both sides a group in common with --groups";
    const TLS_1_3: &str = "Keyshare speaks TLS 1.3 only; enable it on the peer";
    const CERTIFICATE_TYPE: &str = "use a certificate of another algorithm, such as ecdsa-p256";

    let (cause, help) = match error {
        Error::InvalidCertificate(problem) => return certificate::failure(problem, peer),
        Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare) => (
            "the peer sent an invalid key share",
            "the peer, or something on the path, is faulty; try another group with --groups",
        ),
        Error::PeerIncompatible(PeerIncompatible::NoKxGroupsInCommon) => {
            ("the peer offers none of our key exchange groups", GROUPS)
        }
        Error::PeerIncompatible(PeerIncompatible::NoSignatureSchemesInCommon) => {
            ("the peer does not accept the algorithm of our certificate", CERTIFICATE_TYPE)
        }
        _ if is_older_tls(error) => ("the peer does not speak TLS 1.3", TLS_1_3),
        Error::NoCertificatesPresented if peer == Peer::Client => (
            "the client sent no certificate, and this server requires one",
            "give the client one, as with `keyshare get --cert FILE --key FILE`",
        ),
        Error::AlertReceived(AlertDescription::CertificateRequired) => (
            "the server requires a client certificate",
            "give it one that it accepts with --cert FILE --key FILE",
        ),
        Error::AlertReceived(AlertDescription::UnknownCA) if peer == Peer::Server => (
            "the server does not trust our client certificate",
            "use one from a CA that it trusts, with the intermediates in the --cert file",
        ),
        Error::AlertReceived(AlertDescription::CertificateExpired) => (
            "the peer finds our certificate expired, or not valid yet",
            "renew the chain, or correct the peer's clock",
        ),
        Error::AlertReceived(AlertDescription::CertificateRevoked) => {
            ("the peer finds our certificate revoked", "get a new one from the CA")
        }
        Error::AlertReceived(AlertDescription::DecryptError) => (
            "the peer cannot verify a signature of ours or of our certificate chain",
            "check that it trusts the very CA that signed the chain, and not one of the same name",
        ),
        Error::AlertReceived(
            AlertDescription::BadCertificate
            | AlertDescription::UnsupportedCertificate
            | AlertDescription::CertificateUnknown
            | AlertDescription::AccessDenied,
        ) => match peer {
            Peer::Server => (
                "the server refused our client certificate, or the lack of one",
                "give --cert one that allows clientAuth, from a CA that the server trusts",
            ),
            Peer::Client => (
                "the client refused our certificate",
                "check that it has the name that the client uses, and that the client trusts its CA",
            ),
        },
        Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
        ) => (
            "the peer refused the handshake, most likely for want of a common key exchange group",
            GROUPS,
        ),
        Error::AlertReceived(AlertDescription::UnknownCA) => {
            ("the peer does not trust our certificate", "give it the ca.pem that signed the chain")
        }
        Error::NoApplicationProtocol
        | Error::AlertReceived(AlertDescription::NoApplicationProtocol) => (
            "the peer speaks none of the versions of HTTP that we offer on this port",
            "check that it is a web server or client, and which versions it has enabled",
        ),
        _ if is_oversized_message(error) => return oversized_chain(peer),
        Error::InvalidMessage(_) => (
            "what the peer sent is not valid TLS",
            "check that it uses https, not http, on this port",
        ),
        Error::DecryptError => (
            "a record from the peer does not decrypt",
            "the peer, or something on the path, is faulty; try again",
        ),
        Error::InappropriateMessage { .. } | Error::InappropriateHandshakeMessage { .. } => {
            ("the peer broke the rules of TLS: it sent a message out of turn", SEE_ITS_LOG)
        }
        Error::AlertReceived(AlertDescription::Unknown(code)) => {
            return (format!("the peer sent the unknown alert {code}"), SEE_ITS_LOG);
        }
        Error::AlertReceived(alert) => {
            return (format!("the peer sent the alert \"{}\"", in_words(alert)), SEE_ITS_LOG);
        }
        Error::PeerMisbehaved(how) => {
            return (format!("the peer broke the rules of TLS: {}", in_words(how)), SEE_ITS_LOG);
        }
        Error::PeerIncompatible(how) => {
            return (format!("the peer is incompatible: {}", in_words(how)), SEE_ITS_LOG);
        }
        Error::General(sentence) => return (printable(sentence), SEE_ITS_LOG),
        other => return (format!("TLS failed: {}", in_words(other)), SEE_ITS_LOG),
    };
    (cause.into(), help)
}

fn oversized_chain(peer: Peer) -> (String, &'static str) {
    (
        format!(
            "the {peer}'s certificate chain, or another of its messages, is over our limit of 64 KiB"
        ),
        SHORTEN,
    )
}
