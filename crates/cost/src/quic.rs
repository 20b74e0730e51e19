//! How the flights of a handshake fit into QUIC's limits, as quinn applies them.
//!
//! Until a server knows that the client's address is real, it may send only three times what it has
//! received (RFC 9000, section 8.1). Its congestion window and its pacing apply as well.

use std::time::Duration;

use keyshare_endpoint::{AddressValidation, Flights};
use keyshare_lab::timeline::Limit;
use keyshare_netsim::Conditions;

use crate::prediction::{Fit, Prediction};

const AMPLIFICATION_FACTOR: u64 = 3;
/// A datagram of 1,200 bytes holds this much TLS, after its header, its frame's and its tag.
const DATAGRAM_BYTES: u64 = 1153;
/// A client's first datagrams have a longer connection ID, and room for a token.
const HELLO_DATAGRAM_BYTES: u64 = 1140;
/// The ServerHello has packets of its own, which also acknowledge the ClientHello.
const SERVER_HELLO_OVERHEAD_BYTES: u64 = 60;
/// The client's last flight shares a datagram with acknowledgements, and the request follows it.
const CLIENT_OVERHEAD_BYTES: u64 = 300;
/// quinn's pacer lets this many datagrams go at once.
const BURST: u64 = 10;
/// Before its first measurement, quinn paces a window over four fifths of an RTT of 333 ms.
const FIRST_PACING_TIME: Duration = Duration::from_micros(266_400);

pub(crate) fn predict(
    network: &Conditions,
    validation: AddressValidation,
    flights: Flights,
) -> Prediction {
    let [client_window, server_window] = network.initial_windows().map(u64::from);
    let hello = flights.client_hello.div_ceil(HELLO_DATAGRAM_BYTES);
    let server = (flights.server + SERVER_HELLO_OVERHEAD_BYTES).div_ceil(DATAGRAM_BYTES);
    let last = (flights.client_finished + CLIENT_OVERHEAD_BYTES).div_ceil(DATAGRAM_BYTES);

    let by_window = first_flight(server_window, network.rtt);
    let (allowed, limit) = match validation {
        AddressValidation::None if AMPLIFICATION_FACTOR * hello <= by_window => {
            (AMPLIFICATION_FACTOR * hello, Limit::Amplification)
        }
        _ => (by_window, Limit::CongestionWindow),
    };
    // A window grows only while it is what holds the sender back.
    let second = match limit {
        Limit::Amplification => server_window - 1,
        Limit::CongestionWindow => server_window - 1 + allowed,
    };
    let client_allowed = client_window - 1;
    let client_waits = |needed| waits(needed, client_allowed, 2 * client_allowed);
    let is_retried = validation == AddressValidation::Retry;
    let round_trips = u32::from(is_retried)
        + client_waits(hello)
        + waits(server, allowed, second)
        + client_waits(last);
    let is_close = server == allowed || hello.max(last) == client_allowed;
    Prediction {
        packet_bytes: DATAGRAM_BYTES,
        allowed_bytes: allowed * DATAGRAM_BYTES - SERVER_HELLO_OVERHEAD_BYTES,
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

/// The size to which a client must pad its ClientHello, so that only the server's window limits it.
pub(crate) fn padded_client_hello_bytes(network: &Conditions) -> u64 {
    const MOST_DATAGRAMS: u64 = 9;
    let datagrams =
        first_flight(network.initcwnd.into(), network.rtt).div_ceil(AMPLIFICATION_FACTOR);
    // The last datagram is padded to its full size in any case.
    datagrams.clamp(3, MOST_DATAGRAMS) * HELLO_DATAGRAM_BYTES - HELLO_DATAGRAM_BYTES / 2
}

/// The datagrams that leave without a wait. A burst that the pacer holds back for over half a round
/// trip counts as waiting. quinn keeps a window from filling to its last byte, so one fewer fits
/// than its size says.
fn first_flight(window: u64, rtt: Duration) -> u64 {
    let between_bursts = FIRST_PACING_TIME.mul_f64(BURST as f64 / window as f64);
    (window - 1).min(BURST * (1 + (rtt / 2).div_duration_f64(between_bursts) as u64))
}

/// The first wait lets `second` datagrams go, and each further wait twice as many as the last.
fn waits(needed: u64, first: u64, second: u64) -> u32 {
    needed
        .saturating_sub(first)
        .div_ceil(second)
        .checked_ilog2()
        .map_or(0, |doublings| doublings + 1)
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
    fn each_datagram_of_the_client_hello_buys_three_of_the_server() {
        let waits = |hello, server| round_trips(AddressValidation::None, hello, server);
        assert_eq!([waits(678, 3300), waits(678, 3500)], [0, 1]);
        assert_eq!([waits(1900, 6800), waits(1900, 6900)], [0, 1]);
    }

    #[test]
    fn token_leaves_the_window_and_a_retry_always_costs_its_round_trip() {
        let waits =
            |validation| [3000, 10_000, 11_000].map(|bytes| round_trips(validation, 1900, bytes));
        assert_eq!(waits(AddressValidation::Token), [0, 0, 1]);
        assert_eq!(waits(AddressValidation::Retry), [1, 1, 2]);
    }
}
