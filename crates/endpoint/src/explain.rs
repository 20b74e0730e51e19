//! Turns a failed handshake into its cause and a fix.

use std::io;

use miette::{Report, miette};
use rustls::pki_types::UnixTime;
use rustls::{AlertDescription, CertificateError, Error, PeerIncompatible, PeerMisbehaved};

use crate::Protocol;
use crate::certs::date;

/// Who is at the other end.
#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Client,
    Server,
}

/// As a server sees it.
pub(crate) fn handshake_failure(error: &io::Error) -> Report {
    failure(error, Peer::Client)
}

/// As a client sees it.
pub(crate) fn connect_failure(error: &io::Error) -> Report {
    failure(error, Peer::Server)
}

/// What a client makes of a server's alert, or of its own objection to the server.
pub(crate) fn refusal(error: &Error) -> Report {
    let (cause, help) = tls_failure(error, Peer::Server);
    miette!(help = help, "{cause}")
}

pub(crate) fn protocol_refused(protocol: Protocol) -> Report {
    miette!(
        help = format!("enable {protocol} on the server, or ask for another protocol"),
        "the server does not speak {protocol}"
    )
}

/// `None` if it was the connection that failed.
pub(crate) fn tls_error(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

/// Whether the peer has only versions before TLS 1.3.
pub(crate) fn is_older_tls(error: &Error) -> bool {
    use PeerIncompatible::*;
    matches!(
        error,
        Error::AlertReceived(AlertDescription::ProtocolVersion)
            | Error::PeerIncompatible(
                ServerDoesNotSupportTls12Or13
                    | ServerTlsVersionIsDisabledByOurConfig
                    // It came with TLS 1.2, and rustls looks for it before the version.
                    | SignatureAlgorithmsExtensionRequired
                    | SupportedVersionsExtensionRequired
                    | Tls12NotOffered
                    | Tls12NotOfferedOrEnabled
            )
    )
}

fn failure(error: &io::Error, peer: Peer) -> Report {
    let (cause, help) = match tls_error(error) {
        Some(tls) => tls_failure(tls, peer),
        None => (
            format!("the connection ended in mid-handshake ({error})"),
            "check that the peer speaks TLS 1.3 on this port, and see its log",
        ),
    };
    miette!(help = help, "{cause}")
}

fn tls_failure(error: &Error, peer: Peer) -> (String, &'static str) {
    const GROUPS: &str = "give both sides a group in common with --groups";
    const TLS_1_3: &str = "Keyshare speaks TLS 1.3 only; enable it on the peer";
    const CERTIFICATE_TYPE: &str = "use a certificate of another algorithm, such as ecdsa-p256";

    let (cause, help) = match error {
        Error::InvalidCertificate(problem) => return certificate_failure(problem, peer),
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
        Error::InvalidMessage(_) => (
            "what the peer sent is not valid TLS",
            "check that it uses https, not http, on this port",
        ),
        other => return (other.to_string(), "the peer's log may say more"),
    };
    (cause.into(), help)
}

fn certificate_failure(problem: &CertificateError, peer: Peer) -> (String, &'static str) {
    use CertificateError::*;
    const RENEW: &str = "renew the certificate, or correct this machine's clock";

    let (whose, trust) = match peer {
        Peer::Server => ("server", "pass the certificate of the CA that signed it with --ca FILE"),
        Peer::Client => ("client", "give the client a certificate from a CA in --client-ca"),
    };
    let refused =
        |why: &dyn std::fmt::Display| format!("the {whose}'s certificate was refused: {why}");
    let day = |time: &UnixTime| date(time.as_secs() as i64);
    let help = match problem {
        UnknownIssuer => {
            return (format!("the {whose}'s certificate has an unknown issuer"), trust);
        }
        BadSignature => {
            let cause = format!(
                "a signature of the {whose} or its chain does not verify against the trusted CA"
            );
            return (cause, trust);
        }
        ExpiredContext { not_after, .. } => {
            return (refused(&format!("certificate expired on {}", day(not_after))), RENEW);
        }
        NotValidYetContext { not_before, .. } => {
            return (
                refused(&format!("certificate not valid yet, until {}", day(not_before))),
                RENEW,
            );
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "use one of its names in the URL, or make a new one with `keyshare cert --name`"
        }
        Expired | NotValidYet => RENEW,
        _ if peer == Peer::Client => {
            "the client needs a valid leaf certificate that allows clientAuth"
        }
        _ => "the server needs a valid leaf certificate; `keyshare cert` makes one",
    };
    (refused(problem), help)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_blames_the_certificate_of_the_other() {
        let error = io::Error::other(Error::from(CertificateError::UnknownIssuer));
        assert!(handshake_failure(&error).to_string().starts_with("the client's"));
        assert!(connect_failure(&error).to_string().starts_with("the server's"));
        let none = io::Error::other(Error::NoCertificatesPresented);
        assert!(handshake_failure(&none).to_string().contains("client sent no certificate"));
    }
}
