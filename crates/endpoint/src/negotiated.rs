//! What a handshake settled on.

use rustls::{CommonState, HandshakeKind};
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
    /// `full`, `hello-retry` or `resumed`.
    pub handshake_kind: String,
}

impl Negotiated {
    /// For a connection whose handshake has finished.
    pub(crate) fn of(connection: &CommonState) -> Self {
        let group = Group::negotiated(connection);
        let suite = connection.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str());
        Self {
            group: group.map_or("unknown", Group::name).into(),
            post_quantum: group.is_some_and(Group::post_quantum),
            cipher_suite: suite.unwrap_or("unknown").replace("TLS13_", "TLS_"),
            handshake_kind: handshake_kind(connection).into(),
        }
    }

    /// Whether a full handshake took a second ClientHello.
    pub fn is_retried(&self) -> bool {
        self.handshake_kind == "hello-retry"
    }

    /// Whether the server went by a ticket, and so sent no certificate.
    pub(crate) fn is_resumed(&self) -> bool {
        self.handshake_kind == "resumed"
    }
}

pub(crate) fn handshake_kind(connection: &CommonState) -> &'static str {
    match connection.handshake_kind() {
        Some(HandshakeKind::Resumed) => "resumed",
        Some(HandshakeKind::FullWithHelloRetryRequest) => "hello-retry",
        _ => "full",
    }
}
