//! What a handshake settled on.

use std::fmt;

use rustls::{CipherSuite, CommonState};
use serde::{Deserialize, Serialize};

use crate::Group;

/// The parameters of a connection, which both sides know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Negotiated {
    /// The IANA name of the key exchange group.
    pub group: String,
    /// Whether that group resists a quantum computer.
    pub post_quantum: bool,
    /// The IANA name of the cipher suite.
    pub cipher_suite: String,
    /// Whether it was full, retried or resumed.
    pub handshake_kind: HandshakeKind,
}

impl Negotiated {
    /// For a connection whose handshake has finished.
    pub(crate) fn of(connection: &CommonState) -> Self {
        let suite = connection.negotiated_cipher_suite().map(|suite| suite.suite());
        Self::new(Group::negotiated(connection), suite, HandshakeKind::of(connection))
    }

    pub(crate) fn new(
        group: Option<Group>,
        suite: Option<CipherSuite>,
        handshake_kind: HandshakeKind,
    ) -> Self {
        Self {
            group: group.map_or("unknown", Group::name).into(),
            post_quantum: group.is_some_and(Group::post_quantum),
            cipher_suite: suite.and_then(iana_name).unwrap_or_else(|| "unknown".into()),
            handshake_kind,
        }
    }

    /// Whether a full handshake took a second ClientHello.
    pub fn is_retried(&self) -> bool {
        self.handshake_kind == HandshakeKind::HelloRetry
    }

    /// Whether the server went by a ticket, and so sent no certificate.
    pub(crate) fn is_resumed(&self) -> bool {
        self.handshake_kind == HandshakeKind::Resumed
    }
}

/// How a handshake went about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HandshakeKind {
    /// The server accepted the first ClientHello, and sent its certificates.
    Full,
    /// The server asked for a second ClientHello, and then sent its certificates.
    HelloRetry,
    /// The server went by a ticket, and so sent no certificate.
    Resumed,
}

impl HandshakeKind {
    pub(crate) fn of(connection: &CommonState) -> Self {
        match connection.handshake_kind() {
            Some(rustls::HandshakeKind::Resumed) => Self::Resumed,
            Some(rustls::HandshakeKind::FullWithHelloRetryRequest) => Self::HelloRetry,
            _ => Self::Full,
        }
    }

    /// Its name in JSON, logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::HelloRetry => "hello-retry",
            Self::Resumed => "resumed",
        }
    }
}

impl fmt::Display for HandshakeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// rustls starts the names of TLS 1.3's suites with `TLS13_`, and IANA does not.
pub(crate) fn iana_name(suite: CipherSuite) -> Option<String> {
    Some(suite.as_str()?.replace("TLS13_", "TLS_"))
}
