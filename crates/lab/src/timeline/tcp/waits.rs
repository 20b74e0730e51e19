//! Finds the points at which a TCP sender had to wait for its congestion window in the middle of a
//! flight.
//!
//! An endpoint writes a whole flight to its socket at once. If part of the flight leaves only after
//! an earlier part has been acknowledged, the later part was therefore waiting for that
//! acknowledgement.

use super::segments::Segment;
use super::{Content, Limit, Wait};
use crate::timeline::flights::{flight, wait_between};

/// Returns the waits for the congestion window in both directions.
///
/// `exempt_packets` gives, for the client and then the server, how many of a handshake flight's
/// first packets never count as waiting. The allowance doubles after each wait, as the window does.
/// It is needed where capture times include time in the link's queue, which can look like a wait.
pub(super) fn find(segments: &[Segment<'_>], exempt_packets: [u32; 2]) -> Vec<Wait> {
    let mut waits = Vec::new();
    for (of_client, exempt_packets) in
        [true, false].into_iter().zip(exempt_packets.map(|count| count as usize))
    {
        let data = segments.iter().filter(|segment| {
            segment.packet.from_client == of_client && flight(&segment.packet).is_some()
        });
        let data = Vec::from_iter(data);
        // The two ClientHellos of a retry have the server's answer between them.
        let together = |one: &&Segment<'_>, next: &&Segment<'_>| {
            flight(&one.packet) == flight(&next.packet)
                && (one.packet.content != Content::ClientHello
                    || one.acknowledges == next.acknowledges)
        };
        for sent in data.chunk_by(together) {
            // A lone Finished and the request fit any window, and on a very short path the request
            // can follow the acknowledgement by chance.
            let certificates = sent.iter().filter(|one| one.packet.content != Content::Application);
            let has_lone_finished = of_client
                && sent[0].packet.content != Content::ClientHello
                && certificates.count() <= 1;
            let ahead = change_cipher_spec_ahead_of(sent[0], segments);
            let (mut round_start, mut fitted) =
                (ahead.unwrap_or(sent[0]), exempt_packets.saturating_sub(ahead.iter().len()));
            for (index, (last, next)) in (1..).zip(sent.iter().zip(&sent[1..])) {
                // The request waits only if the client's certificates have filled its window.
                let in_handshake =
                    last.packet.content != Content::Application && !has_lone_finished;
                if (in_handshake && index < fitted)
                    || !is_acknowledged(round_start, next.packet.sent_ms, segments)
                {
                    continue;
                }
                (round_start, fitted) =
                    (next, fitted.saturating_mul(2).saturating_add(exempt_packets));
                let limit = Limit::CongestionWindow;
                waits.extend(wait_between(&last.packet, &next.packet, in_handshake, limit));
            }
        }
    }
    waits
}

/// Finds the client's ChangeCipherSpec segment if it directly precedes `first` and is still
/// unacknowledged when `first` is sent. rustls sends that segment as soon as it has the
/// ServerHello, so the segment takes up a place in the window of the client's final flight.
fn change_cipher_spec_ahead_of<'a, 'b>(
    first: &Segment<'_>,
    all: &'a [Segment<'b>],
) -> Option<&'a Segment<'b>> {
    all.iter().find(|other| {
        first.packet.from_client
            && other.packet.from_client
            && !other.range.is_empty()
            && other.range.end == first.range.start
            && other.packet.content == Content::Acknowledgement
            && !is_acknowledged(other, first.packet.sent_ms, all)
    })
}

fn is_acknowledged(segment: &Segment<'_>, by_ms: f64, all: &[Segment<'_>]) -> bool {
    all.iter().any(|answer| {
        answer.packet.from_client != segment.packet.from_client
            && answer.acknowledges >= segment.range.end
            && answer.packet.arrived_ms.is_some_and(|arrived| arrived <= by_ms)
    })
}

#[cfg(test)]
mod tests {
    use super::super::Packet;
    use super::*;

    /// Returns the start and end of each period in which a server is found to wait for its
    /// congestion window. Its packets leave at the times `sent_ms`, and the RTT is 50 ms.
    fn waits(sent_ms: impl Iterator<Item = u32>, exempt_packets: u32) -> Vec<(f64, f64)> {
        let segment = |from_client, content, sent_ms: f64, range, acknowledges| {
            let arrived_ms = Some(sent_ms + 25.0);
            let packet = Packet {
                from_client,
                sent_ms,
                arrived_ms,
                bytes: 0,
                content,
                is_retransmission: false,
            };
            Segment { packet, range, acknowledges, payload: &[] }
        };
        let segments =
            Vec::from_iter((0..).zip(sent_ms.map(f64::from)).flat_map(|(number, time)| {
                [
                    segment(false, Content::Authentication, time, number..number + 1, 0),
                    segment(true, Content::Acknowledgement, time + 25.0, 0..0, number + 1),
                ]
            }));
        find(&segments, [exempt_packets; 2])
            .iter()
            .map(|wait| (wait.from_ms, wait.until_ms))
            .collect()
    }

    #[test]
    fn packet_that_follows_an_acknowledgement_of_its_flight_waited() {
        for exempt_packets in [0, 10] {
            assert_eq!(waits(0..10, exempt_packets), []);
            assert_eq!(waits((0..10).chain(50..55), exempt_packets), [(9.0, 50.0)]);
        }
    }

    #[test]
    fn time_in_a_slow_queue_is_no_wait_for_the_window() {
        let queued = |packets: u32| (0..packets).map(|number| 12 * number);
        assert_eq!(waits(queued(10), 10), []);
        assert_eq!(waits(queued(30), 10), [(108.0, 120.0)]);
        assert_eq!(waits(queued(10), 0).len(), 1, "the control");
    }
}
