//! The rules that TCP and QUIC share for grouping packets into flights, and for reporting a gap in
//! a flight as a wait.

use super::{Content, Limit, Packet, Wait};

/// Returns a label for the flight that a packet belongs to, which is the `Content` that starts the
/// flight. For example, the server's certificate belongs to the `ServerHello` flight. Returns
/// `None` for a SYN, a Retry, a bare acknowledgement or a ChangeCipherSpec.
pub(super) fn flight(packet: &Packet) -> Option<Content> {
    match (packet.content, packet.from_client) {
        (Content::Connect | Content::Retry | Content::Acknowledgement, _) => None,
        (Content::Authentication, false) => Some(Content::ServerHello),
        (Content::Application, true) => Some(Content::Authentication),
        (other, _) => Some(other),
    }
}

/// Returns the wait between two successive packets of a flight. Returns `None` if either is a
/// retransmission, since loss then explains the gap.
pub(super) fn wait_between(
    last: &Packet,
    next: &Packet,
    in_handshake: bool,
    limit: Limit,
) -> Option<Wait> {
    (!(last.is_retransmission || next.is_retransmission)).then_some(Wait {
        of_client: last.from_client,
        from_ms: last.sent_ms,
        until_ms: next.sent_ms,
        in_handshake,
        limit,
    })
}
