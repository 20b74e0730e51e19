//! Turns a failed handshake into its cause and a fix.

use std::io;

use miette::{Report, miette};
use rustls::{AlertDescription, CertificateError, Error, PeerIncompatible, PeerMisbehaved};

pub(crate) fn handshake_failure(error: &io::Error) -> Report {
    let (cause, help) = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(tls) => tls_failure(tls),
        None => (
            format!("the connection ended in mid-handshake ({error})"),
            "check that the peer speaks TLS 1.3 on this port, and see its log",
        ),
    };
    miette!(help = help, "{cause}")
}

fn tls_failure(error: &Error) -> (String, &'static str) {
    const GROUPS: &str = "give both sides a group in common with --groups";
    const TLS_1_3: &str = "Keyshare speaks TLS 1.3 only; enable it on the peer";
    const CERTIFICATE_TYPE: &str = "use a certificate of another algorithm, such as ecdsa-p256";

    let (cause, help) = match error {
        Error::InvalidCertificate(problem) => return certificate_failure(problem),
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
        Error::AlertReceived(AlertDescription::ProtocolVersion)
        | Error::PeerIncompatible(
            PeerIncompatible::ServerTlsVersionIsDisabledByOurConfig
            | PeerIncompatible::SupportedVersionsExtensionRequired
            | PeerIncompatible::Tls12NotOfferedOrEnabled,
        ) => ("the peer does not speak TLS 1.3", TLS_1_3),
        Error::AlertReceived(
            AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
        ) => (
            "the peer refused the handshake, most likely for want of a common key exchange group",
            GROUPS,
        ),
        Error::AlertReceived(AlertDescription::UnknownCA) => {
            ("the peer does not trust our certificate", "give it the ca.pem that signed the chain")
        }
        Error::InvalidMessage(_) => (
            "what the peer sent is not valid TLS",
            "check that it uses https, not http, on this port",
        ),
        other => return (other.to_string(), "the peer's log may say more"),
    };
    (cause.into(), help)
}

fn certificate_failure(problem: &CertificateError) -> (String, &'static str) {
    use CertificateError::*;
    const TRUST: &str = "pass the certificate of the CA that signed it with --ca FILE";

    let help = match problem {
        UnknownIssuer => return ("the server's certificate has an unknown issuer".into(), TRUST),
        BadSignature => {
            let cause =
                "a signature of the server or its chain does not verify against the trusted CA";
            return (cause.into(), TRUST);
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "use one of its names in the URL, or make a new one with `keyshare cert --name`"
        }
        Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
            "renew the certificate, or correct this machine's clock"
        }
        _ => "the server needs a valid leaf certificate; `keyshare cert` makes one",
    };
    (format!("the server's certificate was refused: {problem}"), help)
}
