//! The TLS 1.3 client, server and certificates of the `keyshare` command.
//!
//! This crate is a part of that command and has no stable interface of its own.

#![forbid(unsafe_code)]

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
mod server;

pub use certs::*;
pub use client::*;
pub use flights::{Credentials, FlightParts, Flights, HandshakePlan};
pub use key_log::KeyLog;
pub use negotiated::{HandshakeKind, Negotiated};
pub use options::{Group, MlKem, Provider, TlsOptions};
pub use probe::*;
pub use protocol::Protocol;
pub use server::*;

/// The application protocol that both sides speak.
const ALPN_HTTP_1_1: &[u8] = b"http/1.1";
