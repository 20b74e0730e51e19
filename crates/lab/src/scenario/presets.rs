//! Preset rates and round-trip times for common kinds of network. The figures are round numbers,
//! and real networks vary widely.

use std::str::FromStr;
use std::time::Duration;

use keyshare_basics::by_name;
use keyshare_netsim::{BitRate, Conditions};
use miette::{Report, Result};

/// A typical kind of network, which a scenario can name instead of giving rates and a round-trip
/// time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    /// A 3G mobile network.
    ThirdGeneration,
    /// A 4G (LTE) mobile network.
    Lte,
    /// A home broadband connection over cable.
    Cable,
    /// A link through a geostationary satellite.
    Satellite,
    /// A link between two machines in the same data centre.
    Datacenter,
}

impl Preset {
    const ALL: [Self; 5] =
        [Self::ThirdGeneration, Self::Lte, Self::Cable, Self::Satellite, Self::Datacenter];

    /// Returns the name by which scenarios and `cost --network` select this preset.
    pub fn name(self) -> &'static str {
        match self {
            Self::ThirdGeneration => "3g",
            Self::Lte => "lte",
            Self::Cable => "cable",
            Self::Satellite => "satellite",
            Self::Datacenter => "datacenter",
        }
    }

    /// Returns network conditions with this preset's downlink rate, uplink rate and round-trip
    /// time. All other settings have their defaults.
    pub fn conditions(self) -> Conditions {
        let (down_kbit, up_kbit, rtt_ms) = match self {
            Self::ThirdGeneration => (1_600, 768, 300),
            Self::Lte => (12_000, 5_000, 70),
            Self::Cable => (100_000, 10_000, 20),
            Self::Satellite => (25_000, 3_000, 600),
            Self::Datacenter => (1_000_000, 1_000_000, 1),
        };
        let rate = |kbit: u64| BitRate::from_bits_per_second(1000 * kbit).expect("it is not zero");
        let mut conditions = Conditions::new(rate(down_kbit), Duration::from_millis(rtt_ms));
        conditions.uplink = Some(rate(up_kbit));
        conditions
    }
}

impl FromStr for Preset {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("network", text, &Self::ALL, Self::name)
    }
}
