//! The settings and resource limits of the server.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use keyshare_basics::by_name;
use miette::{Report, Result};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{KeyLog, QuicSettings, Roots, Spool, TlsOptions};

/// The size in bytes of the largest response that the `/bytes/N` route can be asked for.
pub const MAX_BODY_BYTES: u64 = 1 << 30;

/// The TLS, QUIC, logging and resource settings with which a server is started.
#[derive(Default)]
pub struct ServerSettings {
    /// The crypto provider and the key exchange groups that the server uses.
    pub tls: TlsOptions,
    /// The server's timeouts, and its limits on connections and response size.
    pub limits: Limits,
    /// Whether the server sends session tickets, with which clients can resume.
    pub tickets: bool,
    /// Whether the server compresses its certificates for a client that offers Brotli (RFC 8879).
    pub compression: bool,
    /// The CAs that client certificates must come from, or `None` if the server asks for no
    /// certificate.
    pub client_auth: Option<ClientAuth>,
    /// Whether `/metrics` answers every client, and not only clients on loopback.
    pub public_metrics: bool,
    /// The log to which the server writes the TLS secrets of each session, if secrets are to be
    /// logged.
    pub key_log: Option<Arc<KeyLog>>,
    /// The queue of the program's log, so that `/metrics` can report how many lines were dropped.
    pub log: Option<Arc<Spool>>,
    /// Whether to limit the unsent bytes that the kernel buffers (`TCP_NOTSENT_LOWAT`), so that the
    /// server sees a slow client's progress. The lab leaves this off, to keep the kernel's
    /// defaults.
    pub bounds_unsent_bytes: bool,
    /// The QUIC settings for serving HTTP/3 on the UDP port with the same number as the TCP port,
    /// or `None` to serve only TCP.
    pub quic: Option<QuicSettings>,
    /// Whether responses over TCP advertise HTTP/3 in an Alt-Svc header, which makes them larger.
    pub advertises_quic: bool,
    /// How the server validates a QUIC client's address before the handshake has finished.
    pub address_validation: AddressValidation,
    /// Whether the server accepts `POST /bytes/N`, which reads the whole body and then responds as
    /// GET does. Only the lab enables uploads, because they lift the limits on what a client may
    /// send.
    pub uploads: bool,
}

/// How a QUIC server validates a client's address. Until the address is validated, the server may
/// send only three times as many bytes as it has received (RFC 9000, section 8.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AddressValidation {
    /// The handshake itself validates the address. The server sends a Retry only under load, as
    /// when more than half of the allowed connections are open.
    #[default]
    None,
    /// The server gives each client a token that validates the address on later connections. The
    /// token can be reused without limit, so this mode suits only the lab.
    Token,
    /// The server answers every client with a QUIC Retry packet first, which costs a round trip.
    Retry,
}

impl AddressValidation {
    /// Returns the name of this validation mode in scenarios and in results.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for AddressValidation {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("address validation", text, &[Self::None, Self::Token, Self::Retry], Self::name)
    }
}

/// A server's policy for client certificates: the trusted CAs, and whether a certificate is
/// required.
pub struct ClientAuth {
    /// The CAs to which a client's certificate must lead.
    pub roots: Roots,
    /// Whether the server refuses a client that sends no certificate.
    pub required: bool,
}

/// The limits on the connections, time and response bytes that clients can make a server spend.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most connections that may be open at once. Further clients wait to be accepted.
    pub connections: u32,
    /// The most connections that one IPv4 address or IPv6 /64 may have open at once, or `None` for
    /// no limit. Further connections from that address are refused.
    pub connections_per_address: Option<u32>,
    /// The longest time that a client may take from the accept to the end of the handshake.
    pub handshake: Duration,
    /// The idle timeout: how long a client may go without either completing a request or reading
    /// any bytes of a response.
    pub idle: Duration,
    /// How long a stopping server waits for requests in progress to finish.
    pub shutdown: Duration,
    /// The size in bytes of the largest response that a client may request from `/bytes/N`.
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
