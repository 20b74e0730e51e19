//! Kinds of network, in round figures. Real ones vary widely.

use std::str::FromStr;
use std::time::Duration;

use miette::{Report, Result};

/// The figures of a path.
#[derive(Clone, Copy, Debug)]
pub struct NamedNetwork {
    name: &'static str,
    /// Toward the client.
    pub bandwidth_bps: u64,
    /// Toward the server.
    pub uplink_bps: u64,
    /// The round trip.
    pub rtt: Duration,
}

const ALL: [NamedNetwork; 5] = [
    network("3g", 1_600, 768, 300),
    network("lte", 12_000, 5_000, 70),
    network("cable", 100_000, 10_000, 20),
    network("satellite", 25_000, 3_000, 600),
    network("datacenter", 1_000_000, 1_000_000, 1),
];

const fn network(name: &'static str, down_kbit: u64, up_kbit: u64, rtt_ms: u64) -> NamedNetwork {
    let rtt = Duration::from_millis(rtt_ms);
    NamedNetwork { name, bandwidth_bps: 1000 * down_kbit, uplink_bps: 1000 * up_kbit, rtt }
}

impl FromStr for NamedNetwork {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        keyshare_basics::by_name("network", text, &ALL, |network| network.name)
    }
}
