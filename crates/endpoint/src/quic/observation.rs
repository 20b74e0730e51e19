//! Records what happens in the TLS handshake of a QUIC connection, for the code that opened it.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use quinn::Side;

use crate::locked;
use crate::negotiated::Settled;

/// A shared record of what happened in the TLS handshake of one QUIC connection. All clones refer
/// to the same record.
#[derive(Clone, Default)]
pub(crate) struct Observation(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    began: Option<Instant>,
    flights: Vec<u64>,
    settled: Option<Settled>,
    local_error: Option<rustls::Error>,
    /// A copy of the peer's handshake messages, which is kept only if the probe asks for it.
    received: Option<Received>,
}

/// The raw TLS handshake messages that the QUIC peer sent, in order of arrival.
#[derive(Default)]
pub(crate) struct Received {
    /// The handshake bytes from Initial packets, which anyone on the path can read and forge.
    pub(crate) initial: Vec<u8>,
    /// The TLS handshake bytes that arrived after the Handshake keys were installed, and so were
    /// encrypted with keys from the key exchange.
    pub(crate) decrypted: Vec<u8>,
}

impl Observation {
    /// Returns when this end first produced or received TLS handshake bytes. On a client, that is
    /// when the ClientHello was ready to send.
    pub(crate) fn began(&self) -> Option<Instant> {
        locked(&self.0).began
    }

    /// Returns the bytes of TLS messages in each flight, from the ClientHello to the client's
    /// Finished.
    pub(crate) fn flights(&self) -> Vec<u64> {
        locked(&self.0).flights.clone()
    }

    pub(crate) fn settled(&self) -> Option<Settled> {
        locked(&self.0).settled.clone()
    }

    /// Returns the error with which the local rustls connection aborted the handshake, if it did.
    pub(crate) fn local_error(&self) -> Option<rustls::Error> {
        locked(&self.0).local_error.clone()
    }

    /// Starts keeping a copy of the peer's handshake messages, which `take_received` returns.
    pub(crate) fn keep_received(&self) {
        locked(&self.0).received = Some(Received::default());
    }

    pub(crate) fn take_received(&self) -> Received {
        locked(&self.0).received.take().unwrap_or_default()
    }

    pub(super) fn record_error(&self, error: rustls::Error) {
        locked(&self.0).local_error.get_or_insert(error);
    }

    /// Copies handshake bytes from the peer, if `keep_received` has been called.
    pub(super) fn record_received(&self, bytes: &[u8], was_encrypted: bool) {
        if let Some(Received { initial, decrypted }) = &mut locked(&self.0).received {
            if was_encrypted { decrypted } else { initial }.extend(bytes);
        }
    }

    pub(super) fn record_settled(&self, settled: Settled) {
        locked(&self.0).settled = Some(settled);
    }

    pub(super) fn count(&self, sender: Side, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let mut seen = locked(&self.0);
        seen.began.get_or_insert_with(Instant::now);
        let is_clients_turn = seen.flights.len() % 2 == 1;
        match seen.flights.last_mut() {
            Some(flight) if is_clients_turn == sender.is_client() => *flight += bytes as u64,
            _ => seen.flights.push(bytes as u64),
        }
    }
}
