//! Turns a failed handshake into its cause and a fix.

use std::{fmt, io};

use keyshare_basics::printable;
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

pub(crate) const SEE_ITS_LOG: &str = "the peer's log may say more";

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
        Error::AlertReceived(alert) => {
            return (format!("the peer sent the alert \"{}\"", in_words(alert)), SEE_ITS_LOG);
        }
        Error::PeerMisbehaved(how) => {
            return (format!("the peer broke the rules of TLS: {}", in_words(how)), SEE_ITS_LOG);
        }
        Error::PeerIncompatible(how) => {
            return (format!("the peer is incompatible: {}", in_words(how)), SEE_ITS_LOG);
        }
        other => return (other.to_string(), SEE_ITS_LOG),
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
    let refused = |why: &dyn fmt::Display| format!("the {whose}'s certificate was refused: {why}");
    let day = |time: &UnixTime| date(time.as_secs() as i64);
    let help = match problem {
        UnknownIssuer => {
            return (format!("the {whose}'s certificate has an unknown issuer"), trust);
        }
        // A trusted CA of the same name may have a key of another algorithm.
        BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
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
    let why = match problem {
        NotValidForNameContext { expected, presented } => {
            let names = Vec::from_iter(presented.iter().map(|name| bare_name(name)));
            let names = if names.is_empty() { "no name".into() } else { names.join(", ") };
            format!("certificate not valid for name {:?}; it is for {names}", expected.to_str())
        }
        InvalidPurposeContext { .. } => problem.to_string(),
        // The system's verifier gives a sentence here, and webpki the name of a variant.
        Other(other) if other.to_string().contains(' ') => other.to_string(),
        Other(other) => in_words(&format_args!("{other}")),
        _ => in_words(problem),
    };
    (refused(&why), help)
}

/// rustls has no words for many errors, but their names will do: `BadEncoding` is "bad encoding".
fn in_words(variant: &dyn fmt::Debug) -> String {
    let text = format!("{variant:?}");
    let name = text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let (mut words, mut is_inside_a_word) = (String::new(), false);
    for letter in name.trim_end_matches("Context").chars() {
        if letter.is_uppercase() && is_inside_a_word {
            words.push(' ');
        }
        is_inside_a_word = !letter.is_uppercase();
        words.push(letter.to_ascii_lowercase());
    }
    words
}

/// webpki writes a name as `DnsName("localhost")` or `IpAddress(127.0.0.1)`.
fn bare_name(name: &str) -> String {
    let inner = name.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')'));
    printable(inner.unwrap_or(name).trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_that_rustls_only_names_are_put_in_words() {
        let wrong_name = CertificateError::NotValidForNameContext {
            expected: "a.test".try_into().unwrap(),
            presented: [r#"DnsName("b.test")"#, "IpAddress(127.0.0.1)"].map(String::from).into(),
        };
        let unsupported = CertificateError::UnsupportedSignatureAlgorithmContext {
            signature_algorithm_id: vec![6],
            supported_algorithms: Vec::new(),
        };
        for (error, ending) in [
            (Error::from(wrong_name), r#""a.test"; it is for b.test, 127.0.0.1"#),
            (unsupported.into(), "refused: unsupported signature algorithm"),
            (Error::AlertReceived(AlertDescription::InternalError), r#"alert "internal error""#),
            (PeerMisbehaved::MissingKeyShare.into(), "rules of TLS: missing key share"),
        ] {
            let cause = refusal(&error).to_string();
            assert!(cause.ends_with(ending), "{cause}");
        }
    }

    #[test]
    fn each_side_blames_the_certificate_of_the_other() {
        let error = io::Error::other(Error::from(CertificateError::UnknownIssuer));
        assert!(handshake_failure(&error).to_string().starts_with("the client's"));
        assert!(connect_failure(&error).to_string().starts_with("the server's"));
        let none = io::Error::other(Error::NoCertificatesPresented);
        assert!(handshake_failure(&none).to_string().contains("client sent no certificate"));
    }
}
