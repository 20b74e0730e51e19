//! Predicts how the flights of a handshake fit into QUIC's limits, as quinn applies them.
//!
//! Until a server knows that the client's address is real, it may send only three times what it has
//! received (RFC 9000, section 8.1). Its congestion window and its pacing apply as well.

use std::time::Duration;

use keyshare_endpoint::{AddressValidation, Flights};
use keyshare_lab::timeline::Limit;
use keyshare_netsim::Conditions;

use crate::prediction::{Fit, Prediction, slow_start_waits};

const AMPLIFICATION_FACTOR: u64 = 3;
/// The bytes of TLS that a 1,200-byte datagram holds, after subtracting the packet header, the
/// CRYPTO frame's header and the authentication tag.
const TLS_BYTES_PER_DATAGRAM: u64 = 1153;
/// The bytes of TLS that each datagram of a ClientHello holds. These datagrams hold less than later
/// ones, because their header has a longer connection ID and a field for a token.
const TLS_BYTES_PER_HELLO_DATAGRAM: u64 = 1140;
/// The extra bytes that the server's flight takes up in its datagrams, because the ServerHello goes
/// in separate Initial packets that also acknowledge the ClientHello.
const SERVER_HELLO_OVERHEAD_BYTES: u64 = 60;
/// The bytes allowed for the acknowledgements and the HTTP request that share datagrams with the
/// client's last flight.
const CLIENT_OVERHEAD_BYTES: u64 = 300;
/// The number of datagrams that quinn's pacer sends in one burst.
const PACER_BURST_DATAGRAMS: u64 = 10;
/// The time over which quinn spreads one congestion window before it has measured the round-trip
/// time. This is four fifths of its initial estimate, 333 ms.
const FIRST_PACING_TIME: Duration = Duration::from_micros(266_400);

pub(crate) fn predict(
    network: &Conditions,
    validation: AddressValidation,
    flights: Flights,
) -> Prediction {
    let [client_window, server_window] = network.initial_windows().map(u64::from);
    let hello = flights.client_hello.div_ceil(TLS_BYTES_PER_HELLO_DATAGRAM);
    let server = (flights.server + SERVER_HELLO_OVERHEAD_BYTES).div_ceil(TLS_BYTES_PER_DATAGRAM);
    let last = (flights.client_finished + CLIENT_OVERHEAD_BYTES).div_ceil(TLS_BYTES_PER_DATAGRAM);

    let by_window = datagrams_before_first_wait(server_window, network.rtt);
    let (allowed, limit) = match validation {
        AddressValidation::None if AMPLIFICATION_FACTOR * hello <= by_window => {
            (AMPLIFICATION_FACTOR * hello, Limit::Amplification)
        }
        _ => (by_window, Limit::CongestionWindow),
    };
    // The congestion window grows only if it, and not the amplification limit, stopped the sender.
    let second = match limit {
        Limit::Amplification => server_window - 1,
        Limit::CongestionWindow => server_window - 1 + allowed,
    };
    let client_allowed = client_window - 1;
    let client_waits = |needed| slow_start_waits(needed, client_allowed, 2 * client_allowed);
    let is_retried = validation == AddressValidation::Retry;
    let round_trips = u32::from(is_retried)
        + client_waits(hello)
        + slow_start_waits(server, allowed, second)
        + client_waits(last);
    let is_close = server == allowed || hello.max(last) == client_allowed;
    Prediction {
        packet_bytes: TLS_BYTES_PER_DATAGRAM,
        allowed_bytes: allowed * TLS_BYTES_PER_DATAGRAM - SERVER_HELLO_OVERHEAD_BYTES,
        limit,
        packets: [hello, server, last],
        round_trips,
        fit: match round_trips {
            0 if is_close => Fit::Close,
            0 => Fit::Fits,
            _ => Fit::Over,
        },
        client_overflows: hello.max(last) > client_allowed,
        least_windows: [hello.max(last) + 1, server + 1],
    }
}

/// Returns the size to which a client must pad its ClientHello so that the server is limited by its
/// congestion window, and no longer by the amplification limit. The size is kept between three and
/// nine datagrams.
pub(crate) fn padded_client_hello_bytes(network: &Conditions) -> u64 {
    const MOST_DATAGRAMS: u64 = 9;
    let datagrams = datagrams_before_first_wait(network.initcwnd.into(), network.rtt)
        .div_ceil(AMPLIFICATION_FACTOR);
    // The last datagram is padded to its full size in any case.
    datagrams.clamp(3, MOST_DATAGRAMS) * TLS_BYTES_PER_HELLO_DATAGRAM
        - TLS_BYTES_PER_HELLO_DATAGRAM / 2
}

/// Returns how many datagrams quinn sends without waiting, given an initial congestion window of
/// `window` datagrams. A burst that the pacer delays by over half a round trip counts as waiting.
/// quinn never fills a window to its last byte, so the result is at most `window - 1`.
fn datagrams_before_first_wait(window: u64, rtt: Duration) -> u64 {
    let between_bursts = FIRST_PACING_TIME.mul_f64(PACER_BURST_DATAGRAMS as f64 / window as f64);
    (window - 1)
        .min(PACER_BURST_DATAGRAMS * (1 + (rtt / 2).div_duration_f64(between_bursts) as u64))
}

#[cfg(test)]
mod tests {
    use keyshare_lab::Preset;

    use super::*;

    fn round_trips(validation: AddressValidation, client_hello: u64, server: u64) -> u32 {
        let flights = Flights { client_hello, server, client_finished: 52 };
        predict(&Preset::Lte.conditions(), validation, flights).round_trips
    }

    #[test]
    fn server_may_send_three_datagrams_for_each_of_the_client_hello() {
        let waits = |hello, server| round_trips(AddressValidation::None, hello, server);
        assert_eq!([waits(678, 3300), waits(678, 3500)], [0, 1]);
        assert_eq!([waits(1900, 6800), waits(1900, 6900)], [0, 1]);
    }

    #[test]
    fn token_lifts_the_amplification_limit_and_a_retry_always_costs_a_round_trip() {
        let waits =
            |validation| [3000, 10_000, 11_000].map(|bytes| round_trips(validation, 1900, bytes));
        assert_eq!(waits(AddressValidation::Token), [0, 0, 1]);
        assert_eq!(waits(AddressValidation::Retry), [1, 1, 2]);
    }
}
