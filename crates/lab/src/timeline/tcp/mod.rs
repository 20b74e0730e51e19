//! Reads a connection of TLS over TCP, which needs no key.

mod messages;
mod segments;
mod waits;

use keyshare_netsim::Frame;

use super::recording::Setting;
use super::{Content, Limit, MAX_PACKETS, Packet, Wait};

/// All the packets of the connection that begins first, and the waits among the first of them.
pub(super) fn read(frames: &[Frame], setting: Setting<'_>) -> (Vec<Packet>, Vec<Wait>) {
    let mut segments = segments::read(frames, setting.unseen_ms);
    messages::label(&mut segments, setting.handshake, setting.retried);
    let waits = waits::find(&segments[..segments.len().min(MAX_PACKETS)], setting.unhindered);
    (segments.into_iter().map(|segment| segment.packet).collect(), waits)
}
