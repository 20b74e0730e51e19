//! Predicts a handshake's extra round trips from the sizes of its flights, over TCP or QUIC.

use keyshare_endpoint::{AddressValidation, Flights, Protocol};
use keyshare_lab::timeline::Limit;
use keyshare_netsim::Conditions;
use serde::Serialize;

use crate::quic;
use crate::tcp::TcpWindows;

/// Whether each flight of a handshake can be sent without waiting for an acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// Every flight fits with at least a whole packet to spare.
    Fits,
    /// A flight fits with less than a packet to spare, so a server that does not fill its packets
    /// may overflow the window.
    Close,
    /// A flight is too large, so the handshake waits for an acknowledgement.
    Over,
}

/// The predicted packets and extra round trips of one handshake on one network path. A packet is a
/// TCP segment or a QUIC datagram.
#[derive(Clone, Copy)]
pub(crate) struct Prediction {
    /// How many bytes of TLS a full packet holds.
    pub(crate) packet_bytes: u64,
    /// How many bytes of TLS the server may send before it must first wait for the client.
    pub(crate) allowed_bytes: u64,
    /// The limit that sets `allowed_bytes`: the congestion window, or QUIC's amplification limit.
    pub(crate) limit: Limit,
    /// How many packets the ClientHello, the server's flight and the client's last flight take.
    pub(crate) packets: [u64; 3],
    /// The extra round trips that congestion windows and QUIC's address validation add to the
    /// handshake and the HTTP request. The client's and the server's waits are added up.
    pub(crate) round_trips: u32,
    pub(crate) fit: Fit,
    /// Whether one of the client's flights overflows the client's initial congestion window, which
    /// no setting on the server can fix. This is calculated as if the server's flight fitted the
    /// server's window.
    pub(crate) client_overflows: bool,
    /// The smallest initial windows of the client and of the server, in packets, that hold all
    /// flights.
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
