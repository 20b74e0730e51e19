//! Tells from a handshake's time how many round trips it took.
//!
//! Only a capture shows each wait, and capturing every sample would disturb the times. So a sample
//! is judged by how far it is from the least that its path and its bytes allow.

use keyshare_endpoint::Protocol;

use crate::record::Network;

/// On a shorter path, the time to compute cannot be told from a round trip.
const SHORTEST_RTT_MS: f64 = 10.0;
/// This is allowed for the cryptography.
const SLACK_MS: f64 = 5.0;
/// The headers of a full packet add about this much to its bytes.
const WITH_HEADERS: f64 = 1.07;
/// Each side also sends a few packets that are nearly all headers, such as a SYN and its ACK.
const SMALL_PACKETS_BYTES: f64 = 250.0;
/// Whatever the client sends beyond this is taken for its certificates, which it does not wait for.
const CERTIFICATE_FREE_BYTES: u64 = 2500;

/// The times that handshakes of one cell would take if nothing held them up.
pub(crate) struct Yardstick {
    rtt_ms: f64,
    /// The time to send a byte to the server, and to the client.
    ms_per_byte: [f64; 2],
    most_bytes_sent: u64,
    /// TCP takes a round trip of its own before TLS can begin, and QUIC does not.
    pub(crate) fewest: u32,
}

impl Yardstick {
    /// The result is `None` on a path that is too short to tell, or whose rate follows a trace.
    pub(crate) fn new(
        network: &Network,
        protocol: Protocol,
        has_client_chain: bool,
    ) -> Option<Self> {
        let is_steady = network.trace.is_none() && network.uplink_trace.is_none();
        let rates = [network.uplink_bps.unwrap_or(network.bandwidth_bps), network.bandwidth_bps];
        (is_steady && network.rtt_ms >= SHORTEST_RTT_MS).then(|| Self {
            rtt_ms: network.rtt_ms,
            ms_per_byte: rates.map(|rate| 8e3 * WITH_HEADERS / rate as f64),
            most_bytes_sent: if has_client_chain { CERTIFICATE_FREE_BYTES } else { u64::MAX },
            fewest: if protocol.is_quic() { 1 } else { 2 },
        })
    }

    /// A round trip counts if the time has room for it, and sending the bytes does not explain that.
    /// A wait overlaps with the sending, so a quarter of a round trip unexplained is enough.
    pub(crate) fn round_trips(&self, handshake_ms: f64, [sent, received]: [u64; 2]) -> u32 {
        let sending_ms = (sent.min(self.most_bytes_sent) as f64 + SMALL_PACKETS_BYTES)
            * self.ms_per_byte[0]
            + (received as f64 + SMALL_PACKETS_BYTES) * self.ms_per_byte[1];
        let room = (handshake_ms / self.rtt_ms + 0.25).floor();
        let unexplained = ((handshake_ms - sending_ms - SLACK_MS) / self.rtt_ms - 0.25).ceil();
        (room.min(unexplained) as u32).max(self.fewest)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use keyshare_netsim::{BitRate, Conditions};

    use super::*;

    fn yardstick(megabits: u64, rtt_ms: u64, protocol: Protocol) -> Option<Yardstick> {
        let rate = BitRate::from_bits_per_second(megabits * 1_000_000).unwrap();
        let path = Conditions::new(rate, Duration::from_millis(rtt_ms));
        Yardstick::new(&Network::from(&path), protocol, false)
    }

    #[test]
    fn fast_path_counts_whole_round_trips_from_the_fewest_of_its_protocol() {
        let count = |protocol, times: [f64; 4]| {
            times.map(|ms| yardstick(100, 100, protocol).unwrap().round_trips(ms, [1500, 12_000]))
        };
        assert_eq!(count(Protocol::Http1, [180.0, 240.0, 303.0, 1205.0]), [2, 2, 3, 12]);
        assert_eq!(count(Protocol::Http3, [103.0, 160.0, 203.0, 305.0]), [1, 1, 2, 3]);
    }

    #[test]
    fn time_to_send_is_no_round_trip_but_does_not_hide_one() {
        let count = |rtt_ms, ms| {
            yardstick(1, rtt_ms, Protocol::Http1).unwrap().round_trips(ms, [1500, 15_700])
        };
        assert_eq!([count(20, 188.0), count(200, 548.0), count(200, 635.0)], [2, 2, 3]);
        let crawl = Conditions::new(
            BitRate::from_bits_per_second(64_000).unwrap(),
            Duration::from_millis(50),
        );
        let crawl = Yardstick::new(&Network::from(&crawl), Protocol::Http1, false).unwrap();
        assert_eq!(crawl.round_trips(310.0, [309, 1019]), 2, "the headers of small packets");
        assert!(yardstick(1000, 1, Protocol::Http1).is_none());
    }
}
