//! Classifies why a probe's handshake did not finish, and chooses advice from the server's
//! response.

use std::io;
use std::time::Duration;

use miette::{Report, miette};
use rustls::{AlertDescription, Error};

use super::{Outcome, Problem};
use crate::explain;

/// The reason why one of the probe's handshakes did not finish.
#[derive(Clone)]
pub(super) struct HandshakeFailure {
    pub(super) outcome: Outcome,
    pub(super) problem: Problem,
    pub(super) alert: Option<AlertDescription>,
    /// Whether every other ClientHello would fail too, as on a port that does not speak TLS.
    pub(super) is_fatal: bool,
    /// Whether the connect or the handshake timed out.
    pub(super) is_timeout: bool,
}

impl HandshakeFailure {
    pub(super) fn new(outcome: Outcome, error: &Report) -> Self {
        Self {
            outcome,
            problem: error.into(),
            alert: None,
            is_fatal: false,
            is_timeout: outcome == Outcome::NoAnswer,
        }
    }

    pub(super) fn fatal(outcome: Outcome, error: &Report) -> Self {
        Self { is_fatal: true, ..Self::new(outcome, error) }
    }

    pub(super) fn timed_out(time_limit: Duration, help: &str) -> Self {
        Self::new(
            Outcome::NoAnswer,
            &miette!(help = help, "no answer in {} s", time_limit.as_secs_f64()),
        )
    }

    pub(super) fn closed(error: &io::Error) -> Self {
        let how = match error.kind() {
            io::ErrorKind::UnexpectedEof => String::new(),
            _ => format!(" ({error})"),
        };
        let help = "check that the server speaks TLS on this port, and see its log; PostgreSQL needs \
            --starttls postgres, and some servers hang up on a name that they do not know (--sni)";
        Self::new(
            Outcome::Closed,
            &miette!(help = help, "the server hung up in mid-handshake{how}"),
        )
    }

    /// Classifies a rustls error, which is either an alert from the server or a fault that rustls
    /// found in the server's messages.
    pub(super) fn of_tls(error: &Error) -> Self {
        let outcome = match error {
            _ if explain::is_older_tls(error) => Outcome::OlderTls,
            Error::AlertReceived(_) => Outcome::Refused,
            _ => Outcome::Failed,
        };
        match *error {
            Error::AlertReceived(alert) => {
                Self { alert: Some(alert), ..Self::new(outcome, &refusal(alert)) }
            }
            _ => Self::new(
                outcome,
                &miette!(
                    help = "the server, or something on the path, may be faulty; see its log",
                    "{}",
                    explain::refusal(error)
                ),
            ),
        }
    }

    /// Recognizes a protocol other than TLS, such as SMTP or SSH, from the first bytes that a
    /// server sent. Returns `None` if `opening` is empty or starts like a TLS record.
    pub(super) fn of_other_protocol(opening: &[u8]) -> Option<Self> {
        let starts = |prefix: &str| opening.starts_with(prefix.as_bytes());
        let (name, help) = match opening.first()? {
            20..=24 => return None,
            _ if starts("220") && opening.windows(3).any(|word| word == b"FTP") => (
                "FTP",
                "FTP's upgrade to TLS is not supported; probe a port that speaks TLS at once",
            ),
            _ if starts("220") => ("SMTP", "add --starttls smtp, or write smtp://HOST:PORT"),
            _ if starts("* ") => ("IMAP", "add --starttls imap, or write imap://HOST:PORT"),
            _ if starts("+OK") => ("POP3", "add --starttls pop3, or write pop3://HOST:PORT"),
            _ if starts("HTTP/") || starts("<") => {
                ("plain HTTP", "probe the port that serves https")
            }
            _ if starts("SSH-") => ("SSH", "check the port; SSH does not use TLS"),
            _ if starts("E") => (
                "what seems to be PostgreSQL's protocol",
                "add --starttls postgres, or write postgres://HOST:PORT",
            ),
            _ => (
                "another protocol",
                "check the port; if it starts in plain text, name its protocol with --starttls",
            ),
        };
        Some(Self::fatal(
            Outcome::Failed,
            &miette!(help = help, "the server answers in {name}, and not in TLS"),
        ))
    }
}

fn refusal(alert: AlertDescription) -> Report {
    use AlertDescription::*;
    let help = match alert {
        NoApplicationProtocol => {
            "name the protocol that the server speaks with --alpn, such as --alpn imap"
        }
        UnrecognisedName => "name a host that the server serves with --sni",
        ProtocolVersion => "enable TLS 1.3 on the server",
        InternalError => {
            "see the server's log; some send this when they have no certificate for the name, which --sni sets"
        }
        HandshakeFailure | InsufficientSecurity => {
            "see the server's log: it may not serve this name (try --sni), or may share no group or cipher suite with today's clients"
        }
        AccessDenied => "let this machine's address through the server's access rules",
        _ => "see the server's log",
    };
    let name = match alert {
        Unknown(number) => format!("number {number}"),
        _ => explain::in_words(&alert),
    };
    miette!(help = help, "the server sent the alert \"{name}\"")
}
