//! The TLS 1.3 client, server, probe and certificate tools behind the `keyshare` command.
//!
//! This crate is internal to that command, and has no stable interface.

#![forbid(unsafe_code)]

mod body;
mod certs;
mod client;
mod compression;
mod explain;
mod flights;
mod key_log;
mod metered;
mod negotiated;
mod options;
mod probe;
mod protocol;
mod quic;
mod recipes;
mod server;
mod server_cpu;
mod spool;
mod traffic_cipher;
mod windows;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use certs::*;
pub use client::*;
pub use explain::ProtocolRefused;
pub use flights::{Credentials, FlightParts, Flights, HandshakePlan};
pub use key_log::KeyLog;
pub use negotiated::{HandshakeKind, Negotiated};
pub use options::{Group, MlKem, Provider, TlsOptions};
pub use probe::*;
pub use protocol::Protocol;
pub use quic::{QUIC_DATAGRAM_BYTES, QuicCongestion, QuicCounters, QuicCounts, QuicSettings};
pub use recipes::*;
pub use server::*;
pub use server_cpu::HandshakeTimer;
pub use spool::Spool;
pub use traffic_cipher::{TrafficCipher, expand_label};

/// The ALPN name of HTTP/1.1, which the client offers by default.
const ALPN_HTTP_1_1: &[u8] = Protocol::Http1.alpn();

/// Locks a mutex and ignores poisoning, because no mutex in this crate guards state that a panic
/// could leave inconsistent.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
