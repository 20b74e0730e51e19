//! Finds where a flight stalled on the congestion window.
//!
//! A flight is written all at once. So if a part of it leaves only after an earlier part has been
//! acknowledged, it was waiting for that.

use super::segments::Segment;
use super::{Content, Wait};

pub(super) fn find(segments: &[Segment<'_>]) -> Vec<Wait> {
    let mut waits = Vec::new();
    for of_client in [true, false] {
        let data = segments.iter().filter(|segment| {
            segment.packet.from_client == of_client && flight(segment, of_client).is_some()
        });
        let data = Vec::from_iter(data);
        // The two ClientHellos of a retry have the server's answer between them.
        let together = |one: &&Segment<'_>, next: &&Segment<'_>| {
            flight(one, of_client) == flight(next, of_client)
                && (one.packet.content != Content::ClientHello
                    || one.acknowledges == next.acknowledges)
        };
        for sent in data.chunk_by(together) {
            let mut round_start = sent[0];
            for (last, next) in sent.iter().zip(&sent[1..]) {
                if !is_acknowledged(round_start, next.packet.sent_ms, segments) {
                    continue;
                }
                round_start = next;
                if !(last.packet.is_retransmission || next.packet.is_retransmission) {
                    waits.push(Wait {
                        of_client,
                        from_ms: last.packet.sent_ms,
                        until_ms: next.packet.sent_ms,
                        in_handshake: next.packet.content != Content::Application,
                    });
                }
            }
        }
    }
    waits.sort_by(|one, other| one.from_ms.total_cmp(&other.from_ms));
    waits
}

/// What its flight begins with, if it has data.
fn flight(segment: &Segment<'_>, of_client: bool) -> Option<Content> {
    match segment.packet.content {
        Content::Connect | Content::Acknowledgement => None,
        Content::Authentication if !of_client => Some(Content::ServerHello),
        other => Some(other),
    }
}

fn is_acknowledged(segment: &Segment<'_>, by_ms: f64, all: &[Segment<'_>]) -> bool {
    all.iter().any(|answer| {
        answer.packet.from_client != segment.packet.from_client
            && answer.acknowledges >= segment.range.end
            && answer.packet.arrived_ms.is_some_and(|arrived| arrived <= by_ms)
    })
}
