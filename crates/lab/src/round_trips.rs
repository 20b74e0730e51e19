//! Estimates how many round trips a handshake took, from its duration and its size.
//!
//! Only a packet capture would show each round trip directly, and capturing every sample would
//! disturb the timings. The estimate therefore uses the emulated network's round-trip time, and the
//! time that the handshake's bytes take to transmit.

use keyshare_endpoint::Protocol;

use crate::record::Network;

/// The shortest round-trip time for which a handshake's round trips are estimated. On a network
/// with less delay, computing time cannot be told apart from a round trip.
const SHORTEST_RTT_MS: f64 = 10.0;
/// The time, in milliseconds, that is subtracted from a handshake's duration as the cost of its
/// cryptography, before round trips are counted.
const SLACK_MS: f64 = 5.0;
/// The approximate ratio of a full-size packet's length, including headers, to its payload.
const WITH_HEADERS: f64 = 1.07;
/// The estimated bytes that each side sends in packets that are nearly all headers, such as a SYN
/// and its ACK. They are added to the handshake's bytes in each direction.
const SMALL_PACKETS_BYTES: f64 = 250.0;
/// The cap on a client's sent bytes when the client presents a certificate chain. Bytes above the
/// cap are assumed to be certificates. They are not counted, because the client's handshake time
/// ends before they are transmitted.
const CERTIFICATE_FREE_BYTES: u64 = 2500;

/// Estimates how many round trips a handshake took, from the emulated network's delay and
/// bandwidth.
pub(crate) struct RoundTripEstimator {
    rtt_ms: f64,
    /// The time to transmit one byte toward the server (index 0) and toward the client (index 1),
    /// in milliseconds.
    ms_per_byte: [f64; 2],
    most_bytes_sent: u64,
    /// The fewest round trips that a handshake can take: two over TCP, which must connect before
    /// TLS can begin, and one over QUIC.
    pub(crate) fewest: u32,
}

impl RoundTripEstimator {
    /// Returns an estimator for an emulated network. Returns `None` if its round-trip time is under
    /// 10 ms, or if its bandwidth varies according to a recorded trace.
    pub(crate) fn new(
        network: &Network,
        protocol: Protocol,
        has_client_chain: bool,
    ) -> Option<Self> {
        let rates = [network.uplink_rate_bps(), network.bandwidth_bps];
        (!network.has_trace() && network.rtt_ms >= SHORTEST_RTT_MS).then(|| Self {
            rtt_ms: network.rtt_ms,
            ms_per_byte: rates.map(|rate| 8e3 * WITH_HEADERS / rate as f64),
            most_bytes_sent: if has_client_chain { CERTIFICATE_FREE_BYTES } else { u64::MAX },
            fewest: if protocol.is_quic() { 1 } else { 2 },
        })
    }

    /// Estimates the round trips of a handshake from its duration and the bytes that the client
    /// sent and received.
    ///
    /// The estimate is the smaller of two counts. The first is how many whole round trips fit in
    /// the duration, with a quarter of a round trip of tolerance. The second is the duration minus
    /// the transmission and CPU time, in round trips. Its fraction is rounded up if it exceeds a
    /// quarter, because waiting overlaps with transmission.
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

    fn estimator(megabits: u64, rtt_ms: u64, protocol: Protocol) -> Option<RoundTripEstimator> {
        let rate = BitRate::from_bits_per_second(megabits * 1_000_000).unwrap();
        let path = Conditions::new(rate, Duration::from_millis(rtt_ms));
        RoundTripEstimator::new(&Network::from(&path), protocol, false)
    }

    #[test]
    fn fast_path_counts_whole_round_trips_from_the_fewest_of_its_protocol() {
        let count = |protocol, times: [f64; 4]| {
            times.map(|ms| estimator(100, 100, protocol).unwrap().round_trips(ms, [1500, 12_000]))
        };
        assert_eq!(count(Protocol::Http1, [180.0, 240.0, 303.0, 1205.0]), [2, 2, 3, 12]);
        assert_eq!(count(Protocol::Http3, [103.0, 160.0, 203.0, 305.0]), [1, 1, 2, 3]);
    }

    #[test]
    fn time_to_send_is_no_round_trip_but_does_not_hide_one() {
        let count = |rtt_ms, ms| {
            estimator(1, rtt_ms, Protocol::Http1).unwrap().round_trips(ms, [1500, 15_700])
        };
        assert_eq!([count(20, 188.0), count(200, 548.0), count(200, 635.0)], [2, 2, 3]);
        let crawl = Conditions::new(
            BitRate::from_bits_per_second(64_000).unwrap(),
            Duration::from_millis(50),
        );
        let crawl =
            RoundTripEstimator::new(&Network::from(&crawl), Protocol::Http1, false).unwrap();
        assert_eq!(crawl.round_trips(310.0, [309, 1019]), 2, "the headers of small packets");
        assert!(estimator(1000, 1, Protocol::Http1).is_none());
    }
}
