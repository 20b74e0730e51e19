//! What the user asks about.

use keyshare_endpoint::{Protocol, Scts, Shape};
use keyshare_netsim::Conditions;

/// One service, with its certificates and the path to its clients.
pub struct Question {
    /// What the server sends today.
    pub chain: Shape,
    /// What each client sends today, if the server asks for certificates.
    pub client_chain: Option<Shape>,
    /// What a migration does to embedded SCTs.
    pub scts: Scts,
    /// The path between the server and a client.
    pub network: Conditions,
    /// The version of HTTP, which settles whether the handshake is over TCP or QUIC.
    pub protocol: Protocol,
    /// The size of a typical response's body.
    pub response_bytes: u64,
    /// How many connections are timed for each figure.
    pub samples: u32,
}
