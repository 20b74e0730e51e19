//! What the sizes of a handshake's flights say about its round trips, over either transport.

use keyshare_endpoint::{AddressValidation, Flights, Protocol};
use keyshare_lab::timeline::Limit;
use keyshare_netsim::Conditions;
use serde::Serialize;

use crate::quic;
use crate::tcp::TcpWindows;

/// Whether a handshake fits into what each side may send at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// It fits with a whole packet to spare.
    Fits,
    /// It fits by less than a packet, so a server that fills its packets less well may overflow.
    Close,
    /// It overflows, and the handshake waits for an acknowledgement.
    Over,
}

/// How one handshake should fare on one path. A packet is a TCP segment or a QUIC datagram.
#[derive(Clone, Copy)]
pub(crate) struct Prediction {
    /// How many bytes of TLS a full packet holds.
    pub(crate) packet_bytes: u64,
    /// How many bytes of TLS the server may send before its first wait.
    pub(crate) allowed_bytes: u64,
    /// What allows it no more.
    pub(crate) limit: Limit,
    /// The packets of the ClientHello, of the server's flight and of the client's last.
    pub(crate) packets: [u64; 3],
    /// The round trips that the handshake and the request spend waiting, in both directions.
    pub(crate) round_trips: u32,
    pub(crate) fit: Fit,
    /// Whether a flight of the client's is over its window, or would be once the server's fits.
    /// No setting of the server's can mend that.
    pub(crate) client_overflows: bool,
    /// The smallest windows of the client and of the server, in packets, that hold all flights.
    pub(crate) least_windows: [u64; 2],
}

impl Prediction {
    pub(crate) fn new(
        network: &Conditions,
        protocol: Protocol,
        validation: AddressValidation,
        flights: Flights,
    ) -> Self {
        if protocol.is_quic() {
            quic::predict(network, validation, flights)
        } else {
            TcpWindows::new(network).predict(flights)
        }
    }
}

/// Returns how many round trips a sender in slow start waits before it has sent `needed` packets.
/// It sends `first` packets at once, `second` after one wait, and twice as many after each further
/// wait.
pub(crate) fn slow_start_waits(needed: u64, first: u64, second: u64) -> u32 {
    let second_windows = needed.saturating_sub(first).div_ceil(second);
    second_windows.checked_ilog2().map_or(0, |doublings| doublings + 1)
}
