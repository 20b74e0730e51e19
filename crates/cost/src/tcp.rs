//! Predicts how the flights of a handshake fit into TCP's slow start.

use std::cmp::Ordering;
use std::time::Duration;

use keyshare_endpoint::Flights;
use keyshare_lab::timeline::Limit;
use keyshare_netsim::Conditions;

use crate::prediction::{Fit, Prediction, slow_start_waits};

const TCP_HEADER_BYTES: u32 = 20;
/// The size of TCP's timestamp option, which Linux and most other systems put in every segment.
const TIME_STAMP_BYTES: u32 = 12;
/// The largest receive window that a SYN can advertise. It limits the first flight whatever the
/// sender's initcwnd is.
const FIRST_RECEIVE_WINDOW_BYTES: u32 = 65_535;
/// How long Linux delays the acknowledgement of a single segment.
const DELAYED_ACK: Duration = Duration::from_millis(40);
/// The lowest bandwidth, in bits per second, at which the prediction ignores delayed ACKs. On so
/// fast a link, the server's whole initial window arrives before the client starts to delay them.
const RATE_WITHOUT_DELAYED_ACK_BPS: u64 = 1_000_000_000;

/// How much the client and the server may send on a new TCP connection before they must wait for an
/// acknowledgement.
#[derive(Clone, Copy)]
pub(crate) struct TcpWindows {
    segment_bytes: u64,
    client_segments: u64,
    server_segments: u64,
    /// How many segments the server may send after its first wait for an acknowledgement.
    second_server_segments: u64,
}

impl TcpWindows {
    pub(crate) fn new(network: &Conditions) -> Self {
        let payload = network.mtu - network.ip.header_bytes() - TCP_HEADER_BYTES;
        let [client_segments, server_segments] = network
            .initial_windows()
            .map(|initcwnd| initcwnd.min(FIRST_RECEIVE_WINDOW_BYTES / payload).into());
        // The client acknowledges the ServerHello's segment alone and the others in pairs. If that
        // leaves one over, its acknowledgement can come too late to enlarge the second window.
        let misses_an_ack = u64::is_multiple_of(server_segments, 2)
            && network.rtt <= DELAYED_ACK
            && network.bandwidth.bits_per_second() < RATE_WITHOUT_DELAYED_ACK_BPS;
        Self {
            segment_bytes: (payload - TIME_STAMP_BYTES).into(),
            client_segments,
            server_segments,
            second_server_segments: 2 * (server_segments - u64::from(misses_an_ack)),
        }
    }

    pub(crate) fn predict(self, flights: Flights) -> Prediction {
        let least_windows = self.least_windows(flights);
        let sizes = [flights.client_hello, flights.server, flights.client_finished];
        Prediction {
            packet_bytes: self.segment_bytes,
            allowed_bytes: self.server_segments * self.segment_bytes,
            limit: Limit::CongestionWindow,
            packets: sizes.map(|bytes| self.segments_for(bytes)),
            round_trips: self.round_trips(flights),
            fit: self.fit(flights),
            client_overflows: least_windows[0] > self.client_segments,
            least_windows,
        }
    }

    fn segments_for(self, bytes: u64) -> u64 {
        bytes.div_ceil(self.segment_bytes)
    }

    /// Returns the extra round trips that slow start adds to the handshake and the HTTP request.
    /// The client's and the server's waits for acknowledgements are added up.
    fn round_trips(self, flights: Flights) -> u32 {
        let waits = |(needed, first), second| slow_start_waits(needed, first, second);
        let [hello, server, last] = self.window_usage(flights);
        waits(hello, 2 * self.client_segments)
            + waits(server, self.second_server_segments)
            + waits(last, 2 * self.client_segments)
    }

    fn fit(self, flights: Flights) -> Fit {
        match self
            .window_usage(flights)
            .map(|(needed, window)| needed.cmp(&window))
            .into_iter()
            .max()
        {
            Some(Ordering::Greater) => Fit::Over,
            Some(Ordering::Equal) => Fit::Close,
            _ => Fit::Fits,
        }
    }

    /// Returns the smallest initial windows of the client and of the server, in segments, in which
    /// all flights fit.
    fn least_windows(self, flights: Flights) -> [u64; 2] {
        let [hello, server, last] =
            Self { server_segments: u64::MAX, ..self }.window_usage(flights);
        [hello.0.max(last.0), server.0]
    }

    /// For the ClientHello, the server's flight and the client's last flight, returns how many
    /// segments the flight needs and how many its sender's initial window allows.
    fn window_usage(self, flights: Flights) -> [(u64, u64); 3] {
        const CHANGE_CIPHER_SPEC_BYTES: u64 = 6;
        let server = self.segments_for(flights.server);
        // The request follows the client's last flight in a separate segment. The client's
        // ChangeCipherSpec goes ahead in another, which still occupies the window unless the server
        // had to wait, and so had time to acknowledge it.
        let last =
            self.segments_for(flights.client_finished.saturating_sub(CHANGE_CIPHER_SPEC_BYTES));
        [
            (self.segments_for(flights.client_hello), self.client_segments),
            (server, self.server_segments),
            (last + 1 + u64::from(server <= self.server_segments), self.client_segments),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: TcpWindows = TcpWindows {
        segment_bytes: 1448,
        client_segments: 10,
        server_segments: 10,
        second_server_segments: 20,
    };

    fn flights(server: u64, client_finished: u64) -> Flights {
        Flights { client_hello: 1900, server, client_finished }
    }

    #[test]
    fn windows_of_10_20_and_40_segments_take_a_round_trip_each() {
        let sizes = [0, 14_480, 14_481, 43_440, 43_441, 101_360, 101_361];
        assert_eq!(sizes.map(|bytes| USUAL.round_trips(flights(bytes, 80))), [0, 0, 1, 1, 2, 2, 3]);
    }

    #[test]
    fn short_path_loses_two_segments_of_the_second_window_to_a_delayed_acknowledgement() {
        let waits = |bandwidth_bps, rtt_ms| {
            let rate = keyshare_netsim::BitRate::from_bits_per_second(bandwidth_bps).unwrap();
            let window = TcpWindows::new(&Conditions::new(rate, Duration::from_millis(rtt_ms)));
            [28, 29, 30, 31].map(|segments| window.round_trips(flights(segments * 1448, 80)))
        };
        assert_eq!(waits(10_000_000, 20), [1, 2, 2, 2]);
        assert_eq!([waits(10_000_000, 100), waits(1_000_000_000, 20)], [[1, 1, 1, 2]; 2]);
    }

    #[test]
    fn flight_that_uses_the_last_segment_is_close() {
        let fits = [13_032, 13_033, 14_480, 14_481].map(|bytes| USUAL.fit(flights(bytes, 80)));
        assert_eq!(fits, [Fit::Fits, Fit::Close, Fit::Close, Fit::Over]);
    }

    #[test]
    fn client_certificates_share_the_window_with_change_cipher_spec_and_the_request() {
        let waits = |server, client| USUAL.round_trips(flights(server, client));
        assert_eq!([waits(3000, 8 * 1448 + 6), waits(3000, 8 * 1448 + 7)], [0, 1]);
        assert_eq!([waits(20_000, 9 * 1448 + 6), waits(20_000, 9 * 1448 + 7)], [1, 2]);
        assert_eq!(USUAL.least_windows(flights(3000, 9 * 1448)), [11, 3]);
    }
}
