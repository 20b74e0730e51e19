//! Decides which side of a handshake overflows its initial window.

use crate::{Cost, Fit};

/// The side whose flight makes a handshake wait for an acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The server's flight is larger than the server may send at first.
    Server,
    /// One of the client's flights is larger than the client's initial window.
    Client,
    /// A flight of each side is too large.
    Both,
    /// The sizes say that every flight fits, but the handshake waited in the packet capture.
    OnlyInCapture,
}

impl Cost {
    /// Returns which side overflows its initial window, or `None` if the handshake fits.
    pub fn overflow(&self) -> Option<Overflow> {
        let side = match (self.room_bytes < 0, self.client_overflows) {
            (true, false) => Overflow::Server,
            (false, true) => Overflow::Client,
            (true, true) => Overflow::Both,
            (false, false) => Overflow::OnlyInCapture,
        };
        (self.fit == Fit::Over).then_some(side)
    }
}
