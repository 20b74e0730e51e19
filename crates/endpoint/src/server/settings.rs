//! How a server behaves.

use std::sync::Arc;
use std::time::Duration;

use crate::{KeyLog, Roots, TlsOptions};

/// The largest N of `/bytes/N`.
pub const MAX_BODY_BYTES: u64 = 1 << 30;

/// How a server behaves.
#[derive(Default)]
pub struct ServerSettings {
    /// What it may negotiate.
    pub tls: TlsOptions,
    /// What it will put up with.
    pub limits: Limits,
    /// Whether it sends tickets for resumption.
    pub tickets: bool,
    /// Whether it compresses certificates for a client that offers Brotli (RFC 8879).
    pub compression: bool,
    /// Whether it asks clients for a certificate.
    pub client_auth: Option<ClientAuth>,
    /// Whether `/metrics` answers other clients than those on loopback.
    pub public_metrics: bool,
    /// Where it writes the secrets of each session.
    pub key_log: Option<Arc<KeyLog>>,
}

/// Which clients' certificates a server accepts.
pub struct ClientAuth {
    /// One of these must have issued it.
    pub roots: Roots,
    /// Whether a client that has none is refused.
    pub required: bool,
}

/// What one client, or all of them, can make a server spend.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Open at once. Any more wait to be accepted.
    pub connections: u32,
    /// From the accept to the end of the handshake.
    pub handshake: Duration,
    /// With no whole request received, and no more of a response taken.
    pub idle: Duration,
    /// For the requests in flight to finish, once the server is told to stop.
    pub shutdown: Duration,
    /// The largest N of `/bytes/N`.
    pub body_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 16_384,
            handshake: Duration::from_secs(30),
            idle: Duration::from_secs(60),
            shutdown: Duration::from_secs(30),
            body_bytes: MAX_BODY_BYTES,
        }
    }
}
