//! Finds where a flight stalled, and which of QUIC's two limits stalled it.
//!
//! TLS hands QUIC a whole flight at once. So if one datagram of a flight leaves only after an
//! earlier one has been acknowledged, the sender was waiting for that acknowledgement. The shorter
//! gaps that pacing makes do not count as waits.

use super::Datagram;
use crate::timeline::{Content, Limit, Wait};

const AMPLIFICATION_FACTOR: u64 = 3;

/// Finds the periods in which the client or the server of one connection was blocked by the
/// congestion window or the amplification limit.
///
/// If the send times include time in the link's queue, a datagram that fitted the congestion window
/// can seem to have waited for it. So `exempt_packets` gives the client's and the server's initial
/// windows in datagrams. A handshake datagram that fits the initial window is never reported as
/// waiting for the congestion window.
pub(super) fn find(all: &[Datagram], exempt_packets: [u32; 2]) -> Vec<Wait> {
    let mut waits = Vec::new();
    for (of_client, window) in [true, false].into_iter().zip(exempt_packets) {
        let own = all.iter().filter(|datagram| {
            datagram.packet.from_client == of_client && flight(datagram).is_some()
        });
        let together = |one: &&Datagram, next: &&Datagram| {
            flight(one) == flight(next) && !asks_for_another_hello(all, one, next)
        };
        for sent in Vec::from_iter(own).chunk_by(together) {
            let authentication =
                sent.iter().filter(|one| one.packet.content == Content::Authentication);
            // A lone Finished fits any window, and the request can follow its acknowledgement by
            // chance.
            let has_lone_finished = of_client && authentication.count() == 1;
            let mut round_start = sent[0];
            for (count, (last, next)) in (1..).zip(sent.iter().zip(&sent[1..])) {
                let in_handshake =
                    last.packet.content != Content::Application && !has_lone_finished;
                let limit = match !of_client && is_at_amplification_limit(all, last.packet.sent_ms)
                {
                    true => Limit::Amplification,
                    false => Limit::CongestionWindow,
                };
                // quinn keeps a window from filling to its last byte, so one datagram fewer fits.
                let fitted = in_handshake && limit == Limit::CongestionWindow && count + 1 < window;
                if fitted || !is_acknowledged(all, round_start, next.packet.sent_ms) {
                    continue;
                }
                round_start = next;
                if !(last.packet.is_retransmission || next.packet.is_retransmission) {
                    let (from_ms, until_ms) = (last.packet.sent_ms, next.packet.sent_ms);
                    waits.push(Wait { of_client, from_ms, until_ms, in_handshake, limit });
                }
            }
        }
    }
    waits
}

/// Identifies the flight that a datagram belongs to, by the first message of that flight. A bare
/// acknowledgement or a Retry belongs to no flight.
fn flight(datagram: &Datagram) -> Option<Content> {
    match (datagram.packet.content, datagram.packet.from_client) {
        (Content::Acknowledgement | Content::Retry, _) => None,
        (Content::Authentication, false) => Some(Content::ServerHello),
        (Content::Application, true) => Some(Content::Authentication),
        (other, _) => Some(other),
    }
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
