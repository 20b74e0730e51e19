//! What the client and the server share of QUIC, which quinn supplies.

mod congestion;
mod counters;
mod endpoint;
mod failure;
mod retry;
mod session;
mod settings;
mod tls;

pub(crate) use congestion::{close, close_with, confirm_handshake, see_handshake_through};
pub(crate) use counters::Watch;
pub use counters::{QuicCounters, QuicCounts};
pub(crate) use failure::Failure;
pub(crate) use session::Observation;
pub use settings::{QUIC_DATAGRAM_BYTES, QuicCongestion, QuicSettings};
pub(crate) use tls::{ClientTls, ServerTls};

/// Only version 1 (RFC 9000) is spoken, and none of its drafts.
const VERSION: u32 = 1;
