//! How a server behaves.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use keyshare_basics::by_name;
use miette::{Report, Result};
use serde::{Deserialize, Serialize};

use crate::{KeyLog, QuicSettings, Roots, Spool, TlsOptions};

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
    /// The log of the program, whose dropped lines `/metrics` counts.
    pub log: Option<Arc<Spool>>,
    /// Whether the kernel takes only a little more of a response than it can send, so that the
    /// server sees a slow client's progress. The lab leaves the kernel as it is.
    pub bounds_unsent_bytes: bool,
    /// With these it also serves HTTP/3, on the UDP port of the same number.
    pub quic: Option<QuicSettings>,
    /// Whether its answers over TCP name that port in an Alt-Svc header, which adds to their bytes.
    pub advertises_quic: bool,
    /// How a QUIC client can prove its address before the handshake does.
    pub address_validation: AddressValidation,
    /// Whether `POST /bytes/N` reads the whole body and then answers as GET does. Only the lab
    /// sets it, since it lifts the bounds on what a client may send.
    pub uploads: bool,
}

/// Until a client has proved its address, a QUIC server may send it only three times what it has
/// received (RFC 9000, section 8.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AddressValidation {
    /// The handshake is the proof, unless more than half of the server's places are taken.
    #[default]
    None,
    /// The server sends a token, and accepts it any number of times, which only suits the lab.
    Token,
    /// The server answers every client with a Retry first, which costs a round trip.
    Retry,
}

impl AddressValidation {
    /// Its name in scenarios and in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Token => "token",
            Self::Retry => "retry",
        }
    }
}

impl FromStr for AddressValidation {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("address validation", text, &[Self::None, Self::Token, Self::Retry], Self::name)
    }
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
    /// One IPv4 address or IPv6 /64 may have this many open at once. Any more are refused.
    pub connections_per_address: Option<u32>,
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
            connections_per_address: None,
            handshake: Duration::from_secs(30),
            idle: Duration::from_secs(60),
            shutdown: Duration::from_secs(30),
            body_bytes: MAX_BODY_BYTES,
        }
    }
}
