//! Decides whether a gap in the packets after the handshake was a wait for the congestion window in
//! the middle of an HTTP body. An idle gap between two HTTP messages looks the same in a capture.

use super::{Content, Packet, RequestSpan, Wait};

/// An HTTP request and its response, on the connection whose packets were captured.
pub(super) struct Exchange<'a> {
    pub(super) span: &'a RequestSpan,
    pub(super) request_bytes: u64,
}

impl Exchange<'_> {
    /// Returns whether `wait` interrupted one of this exchange's bodies: the request body if the
    /// client was waiting, or the response body if the server was.
    pub(super) fn was_held_up_by(&self, wait: &Wait, packets: &[Packet], rtt_ms: f64) -> bool {
        let span = self.span;
        if wait.from_ms < span.wanted_ms || span.last_byte_ms <= wait.until_ms {
            return false;
        }
        let own = packets.iter().filter(|packet| packet.from_client == wait.of_client);
        let sent = Vec::from_iter(own.clone().filter(|packet| {
            (span.wanted_ms..=wait.from_ms).contains(&packet.sent_ms)
                && packet.content == Content::Application
                && !packet.is_retransmission
        }));
        if wait.of_client {
            // The rest of an upload has to reach the server before the first byte can come back.
            let sent_bytes: u64 = sent.iter().map(|packet| u64::from(packet.bytes)).sum();
            return sent_bytes < self.request_bytes
                && wait.until_ms < span.first_byte_ms - rtt_ms / 2.0;
        }
        // A client cannot read a TLS record until it has all of it, so the first byte can come
        // after the wait. Packets of the full size then show that the server had begun.
        let full = own.map(|packet| packet.bytes).max();
        let is_in_mid_record = sent
            .last_chunk::<2>()
            .is_some_and(|last| last.iter().all(|packet| Some(packet.bytes) == full));
        span.first_byte_ms <= wait.until_ms || is_in_mid_record
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::Limit;

    /// Returns whether a gap from 100 to 200 ms counts as a wait, when one side has sent packets of
    /// `sizes` at 100 ms and the client reads the whole response at 400 ms.
    fn is_a_wait(of_client: bool, request_bytes: u64, sizes: &[u32]) -> bool {
        let packets = Vec::from_iter(sizes.iter().map(|&bytes| Packet {
            from_client: of_client,
            sent_ms: 100.0,
            arrived_ms: Some(150.0),
            bytes,
            content: Content::Application,
            is_retransmission: false,
        }));
        let span = RequestSpan {
            origin: 0,
            wanted_ms: 0.0,
            connected_ms: 100.0,
            first_byte_ms: 400.0,
            last_byte_ms: 400.0,
            response_bytes: 12_000,
        };
        let limit = Limit::CongestionWindow;
        let wait = Wait { of_client, from_ms: 100.0, until_ms: 200.0, in_handshake: false, limit };
        Exchange { span: &span, request_bytes }.was_held_up_by(&wait, &packets, 100.0)
    }

    #[test]
    fn client_waits_only_with_some_of_its_upload_left() {
        assert!(is_a_wait(true, 20_000, &[1448; 10]));
        assert!(!is_a_wait(true, 2000, &[46, 68, 1448, 640]));
        assert!(!is_a_wait(true, 0, &[46, 68, 65]));
    }

    #[test]
    fn server_waits_before_the_first_byte_only_in_the_middle_of_a_record() {
        assert!(is_a_wait(false, 0, &[55, 35, 31, 1448, 1448, 1448]));
        assert!(!is_a_wait(false, 20_000, &[55, 35, 31]));
        assert!(!is_a_wait(false, 20_000, &[1448, 1448, 200]));
    }
}
