//! What the user asks about.

use keyshare_endpoint::{Protocol, Scts, Shape};

use crate::Audience;

/// One service, with its certificates and its clients.
pub struct Question {
    /// What the server sends today.
    pub chain: Shape,
    /// What each client sends today, if the server asks for certificates.
    pub client_chain: Option<Shape>,
    /// What a migration does to embedded SCTs.
    pub scts: Scts,
    /// The paths between the server and its clients, and how many of those return.
    pub audience: Audience,
    /// The version of HTTP, which settles whether the handshake is over TCP or QUIC.
    pub protocol: Protocol,
    /// The size of a typical response's body.
    pub response_bytes: u64,
    /// How many connections of each kind are timed on each network, if the user has chosen that.
    pub samples: Option<u32>,
}
