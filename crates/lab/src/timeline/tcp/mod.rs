//! Lists the segments of a TLS connection over TCP, with their times and contents, from captured
//! Ethernet frames. No decryption keys are needed.

mod messages;
mod segments;
mod waits;

use keyshare_netsim::Frame;

use super::recording::Context;
use super::{Content, Limit, MAX_PACKETS, Packet, Wait};

/// Returns all the packets of the first TCP connection in `frames`, and the periods in which a
/// sender waited for its congestion window. Only the first `MAX_PACKETS` packets are searched for
/// such periods.
pub(super) fn read(frames: &[Frame], context: Context<'_>) -> (Vec<Packet>, Vec<Wait>) {
    let mut segments = segments::read(frames, context.capture_delay_ms);
    messages::label(&mut segments, context.handshake, context.retried);
    let waits = waits::find(&segments[..segments.len().min(MAX_PACKETS)], context.exempt_packets);
    (segments.into_iter().map(|segment| segment.packet).collect(), waits)
}
