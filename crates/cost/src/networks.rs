//! Kinds of network, in round figures. Real ones vary widely.

use std::str::FromStr;

use miette::{Report, Result};

/// A path, as a scenario would write it.
#[derive(Clone, Copy, Debug)]
pub struct NamedNetwork {
    name: &'static str,
    /// Toward the client.
    pub bandwidth: &'static str,
    /// Toward the server.
    pub uplink: &'static str,
    /// The round trip.
    pub rtt: &'static str,
}

const ALL: [NamedNetwork; 5] = [
    NamedNetwork { name: "3g", bandwidth: "1.6mbit", uplink: "768kbit", rtt: "300ms" },
    NamedNetwork { name: "lte", bandwidth: "12mbit", uplink: "5mbit", rtt: "70ms" },
    NamedNetwork { name: "cable", bandwidth: "100mbit", uplink: "10mbit", rtt: "20ms" },
    NamedNetwork { name: "satellite", bandwidth: "25mbit", uplink: "3mbit", rtt: "600ms" },
    NamedNetwork { name: "datacenter", bandwidth: "1gbit", uplink: "1gbit", rtt: "1ms" },
];

impl FromStr for NamedNetwork {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        keyshare_endpoint::by_name("network", text, &ALL, |network| network.name)
    }
}
