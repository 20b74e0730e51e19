//! Finds where a flight stalled, and which of QUIC's two limits stalled it.
//!
//! TLS hands QUIC a whole flight at once. So if one datagram of a flight leaves only after an
//! earlier one has been acknowledged, the sender was waiting for that acknowledgement. The shorter
//! gaps that pacing makes do not count as waits.

use super::Datagram;
use crate::timeline::flights::{flight, wait_between};
use crate::timeline::{Content, Limit, Wait};

const AMPLIFICATION_FACTOR: u64 = 3;

/// Finds the periods in which the client or the server of one connection was blocked by the
/// congestion window or the amplification limit.
///
/// If the send times include time in the link's queue, a datagram that fitted the congestion window
/// can seem to have waited for it. So `exempt_packets` gives the client's and the server's initial
/// windows in datagrams. A handshake datagram is never reported as waiting for the congestion
/// window if it is among the first windowful of its flight, or the first windowful after a wait.
pub(super) fn find(all: &[Datagram], exempt_packets: [u32; 2]) -> Vec<Wait> {
    let mut waits = Vec::new();
    for (of_client, initial_window) in [true, false].into_iter().zip(exempt_packets) {
        let own = all.iter().filter(|datagram| {
            datagram.packet.from_client == of_client && flight(&datagram.packet).is_some()
        });
        let together = |one: &&Datagram, next: &&Datagram| {
            flight(&one.packet) == flight(&next.packet) && !asks_for_another_hello(all, one, next)
        };
        for sent in Vec::from_iter(own).chunk_by(together) {
            let authentication =
                sent.iter().filter(|one| one.packet.content == Content::Authentication);
            // A lone Finished fits any window, and the request can follow its acknowledgement by
            // chance.
            let has_lone_finished = of_client && authentication.count() == 1;
            // quinn keeps a window from filling to its last byte, so one datagram fewer fits.
            let mut window = initial_window.saturating_sub(1);
            let (mut round_start, mut fitted) = (sent[0], window);
            for (index, (last, next)) in (1..).zip(sent.iter().zip(&sent[1..])) {
                let in_handshake =
                    last.packet.content != Content::Application && !has_lone_finished;
                let limit = match !of_client && is_at_amplification_limit(all, last.packet.sent_ms)
                {
                    true => Limit::Amplification,
                    false => Limit::CongestionWindow,
                };
                let fits = in_handshake && limit == Limit::CongestionWindow && index < fitted;
                if fits || !is_acknowledged(all, round_start, next.packet.sent_ms) {
                    continue;
                }
                // quinn is sure to grow its window only if the window is what stopped the sender.
                if limit == Limit::CongestionWindow {
                    window = window.saturating_mul(2);
                }
                (round_start, fitted) = (next, window.saturating_add(index));
                waits.extend(wait_between(&last.packet, &next.packet, in_handshake, limit));
            }
        }
    }
    waits
}

fn asks_for_another_hello(all: &[Datagram], one: &Datagram, next: &Datagram) -> bool {
    let between = one.packet.sent_ms..=next.packet.sent_ms;
    all.iter().any(|Datagram { packet, .. }| {
        matches!(packet.content, Content::Retry | Content::HelloRetryRequest)
            && one.packet.from_client
            && packet.arrived_ms.is_some_and(|arrived| between.contains(&arrived))
    })
}

fn is_at_amplification_limit(all: &[Datagram], time_ms: f64) -> bool {
    let sent = all.iter().filter(|one| !one.packet.from_client && one.packet.sent_ms <= time_ms);
    let mut received = all.iter().filter(|one| {
        one.packet.from_client && one.packet.arrived_ms.is_some_and(|arrived| arrived <= time_ms)
    });
    let allowance = AMPLIFICATION_FACTOR * received.clone().map(|one| one.size).sum::<u64>();
    !received.any(|one| one.contents.proves_address)
        && sent.map(|one| one.size).sum::<u64>() >= allowance
}

fn is_acknowledged(all: &[Datagram], datagram: &Datagram, by_ms: f64) -> bool {
    let mut answers = all.iter().filter(|Datagram { packet, .. }| {
        packet.from_client != datagram.packet.from_client
            && packet.arrived_ms.is_some_and(|arrived| arrived <= by_ms)
    });
    // A later packet counts too, since this one may have been lost, or its keys thrown away.
    answers.any(|answer| answer.contents.acknowledges >= Some(datagram.contents.numbers[0]))
}

#[cfg(test)]
mod tests {
    use super::super::connection::Contents;
    use super::super::wire::Space;
    use super::*;
    use crate::timeline::Packet;

    /// The size of a ClientHello after which no flight of these tests meets the amplification
    /// limit.
    const HUGE_HELLO: u64 = 100_000;

    /// Returns the start, end and cause of each of a server's waits. A ClientHello of `hello_bytes`
    /// reaches it at time zero, its datagrams leave at the times `sent_ms`, and the RTT is 50 ms.
    fn waits(
        hello_bytes: u64,
        sent_ms: impl Iterator<Item = u32>,
        exempt_packets: u32,
    ) -> Vec<(f64, f64, Limit)> {
        let datagram = |content: Content, sent_ms: f64, size: u64, number: (Space, u64)| {
            let is_answer = content == Content::Acknowledgement;
            let packet = Packet {
                from_client: content != Content::Authentication,
                sent_ms,
                arrived_ms: Some(sent_ms + 25.0),
                bytes: 0,
                content,
                is_retransmission: false,
            };
            let contents = Contents {
                content,
                bytes: 0,
                is_retransmission: false,
                numbers: vec![number],
                acknowledges: is_answer.then_some(number),
                proves_address: is_answer,
            };
            Datagram { packet, size, contents }
        };
        let mut all = vec![datagram(Content::ClientHello, -25.0, hello_bytes, (Space::Initial, 0))];
        for (number, time) in (0..).zip(sent_ms.map(f64::from)) {
            let number = (Space::Handshake, number);
            all.push(datagram(Content::Authentication, time, 1200, number));
            all.push(datagram(Content::Acknowledgement, time + 25.0, 50, number));
        }
        let found = find(&all, [exempt_packets; 2]);
        found.iter().map(|wait| (wait.from_ms, wait.until_ms, wait.limit)).collect()
    }

    /// Returns the times at which datagrams leave a link that takes 12 ms to send each.
    fn queued(start_ms: u32, datagrams: u32) -> impl Iterator<Item = u32> {
        (0..datagrams).map(move |number| start_ms + 12 * number)
    }

    #[test]
    fn datagram_that_follows_an_acknowledgement_of_its_flight_waited() {
        for exempt_packets in [0, 10] {
            assert_eq!(waits(HUGE_HELLO, 0..9, exempt_packets), []);
            assert_eq!(
                waits(HUGE_HELLO, (0..9).chain(50..68).chain(100..105), exempt_packets),
                [(8.0, 50.0, Limit::CongestionWindow), (67.0, 100.0, Limit::CongestionWindow)]
            );
        }
    }

    #[test]
    fn time_in_a_slow_queue_is_no_wait_for_the_window() {
        assert_eq!(waits(HUGE_HELLO, queued(0, 9), 10), []);
        assert_eq!(waits(HUGE_HELLO, queued(0, 27), 10), [(96.0, 108.0, Limit::CongestionWindow)]);
        assert_eq!(waits(HUGE_HELLO, queued(0, 28), 10).len(), 2);
        assert_eq!(waits(HUGE_HELLO, queued(0, 9), 0).len(), 1, "the control");
    }

    #[test]
    fn one_initial_window_fits_after_a_wait_for_the_amplification_limit() {
        let with_rest = |datagrams| waits(2400, (0..6).chain(queued(50, datagrams)), 10);
        let first = (5.0, 50.0, Limit::Amplification);
        assert_eq!(with_rest(9), [first]);
        assert_eq!(with_rest(10), [first, (146.0, 158.0, Limit::CongestionWindow)]);
    }
}
