//! The QUIC code that the client, the server and the probe share, built on quinn.

mod congestion;
mod counters;
mod endpoint;
mod failure;
mod observation;
mod retry;
mod session;
mod settings;
mod tls;

pub(crate) use congestion::{close, close_with, confirm_handshake, unblock_handshake};
pub(crate) use counters::Watch;
pub use counters::{QuicCounters, QuicCounts};
pub(crate) use failure::Failure;
pub(crate) use observation::Observation;
pub use settings::{QUIC_DATAGRAM_BYTES, QuicCongestion, QuicSettings};
pub(crate) use tls::{ClientTls, ServerTls};

/// The only QUIC version that Keyshare speaks: version 1 (RFC 9000). Draft versions are not
/// offered.
const VERSION: u32 = 1;
