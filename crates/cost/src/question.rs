//! The input of `keyshare cost`.

use keyshare_endpoint::{Protocol, Scts, Shape};

use crate::Audience;

/// The input of `keyshare cost`, which describes a service that may move to post-quantum TLS: its
/// certificate chains, its clients' networks and the size of its responses.
pub struct Question {
    /// The certificate chain that the server sends today.
    pub chain: Shape,
    /// The certificate chain that each client sends today, if the server asks for one.
    pub client_chain: Option<Shape>,
    /// Whether the chain's embedded SCTs are assumed to move to ML-DSA with it, or to stay
    /// classical.
    pub scts: Scts,
    /// The network paths between the server and its clients, and the share of clients that resume a
    /// session.
    pub audience: Audience,
    /// The version of HTTP, which settles whether the handshake is over TCP or QUIC.
    pub protocol: Protocol,
    /// The size in bytes of a typical response's body.
    pub response_bytes: u64,
    /// How many connections are timed for each TLS configuration on each emulated network, or
    /// `None` for the default.
    pub samples: Option<u32>,
}
