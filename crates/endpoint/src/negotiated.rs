//! The parameters that a TLS handshake negotiated, in the form in which they are reported.

use std::fmt;

use rustls::{CipherSuite, CommonState};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::Group;
use crate::certs::chain_bytes;

/// The key exchange group, cipher suite and kind of handshake that a connection negotiated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Negotiated {
    /// The IANA name of the key exchange group.
    pub group: String,
    /// Whether the key exchange group resists a quantum computer.
    pub post_quantum: bool,
    /// The IANA name of the cipher suite.
    pub cipher_suite: String,
    /// Whether the handshake was full, needed a HelloRetryRequest, or resumed a session.
    pub handshake_kind: HandshakeKind,
}

impl Negotiated {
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

    /// Returns whether the handshake was a full handshake that needed a HelloRetryRequest.
    pub fn is_retried(&self) -> bool {
        self.handshake_kind == HandshakeKind::HelloRetry
    }

    /// Returns whether the server resumed a session from a ticket, and so sent no certificate.
    pub(crate) fn is_resumed(&self) -> bool {
        self.handshake_kind == HandshakeKind::Resumed
    }
}

/// The negotiated parameters and the peer's chain size, after a handshake over TCP or QUIC.
#[derive(Clone)]
pub(crate) struct Settled {
    pub(crate) negotiated: Negotiated,
    pub(crate) group: Option<Group>,
    /// The total size of the peer's certificates in DER bytes, or 0 if the peer sent no
    /// certificate.
    pub(crate) peer_chain_bytes: u64,
}

impl Settled {
    /// Reads the results from a rustls connection whose handshake has finished.
    pub(crate) fn of(connection: &CommonState) -> Self {
        let group = Group::negotiated(connection);
        let suite = connection.negotiated_cipher_suite().map(|suite| suite.suite());
        Self {
            negotiated: Negotiated::new(group, suite, HandshakeKind::of(connection)),
            group,
            peer_chain_bytes: chain_bytes(connection.peer_certificates().unwrap_or_default()),
        }
    }
}

/// The course that a TLS 1.3 handshake took: full, full after a HelloRetryRequest, or resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum HandshakeKind {
    /// The server accepted the first ClientHello, and sent its certificates.
    Full,
    /// The server sent a HelloRetryRequest, accepted the second ClientHello, and sent its
    /// certificates.
    HelloRetry,
    /// The server resumed a session from a ticket, and so sent no certificate.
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

    /// Returns the name of this kind of handshake in JSON, logs and metrics.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for HandshakeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Returns the IANA name of a cipher suite, or `None` if the suite is unknown. rustls's names for
/// TLS 1.3 suites start with `TLS13_`, where IANA's start with `TLS_`.
pub(crate) fn iana_name(suite: CipherSuite) -> Option<String> {
    Some(suite.as_str()?.replace("TLS13_", "TLS_"))
}
