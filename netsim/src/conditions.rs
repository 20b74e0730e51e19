//! What a path is asked to be.

use std::num::NonZeroU64;
use std::time::Duration;

/// The properties of a path. Both directions are alike, and the MTU is 1,500.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conditions {
    /// The rate of each direction. It counts the 14-byte Ethernet header, as netem does.
    pub bandwidth: BitRate,
    /// The round-trip time, before the time that frames take to send.
    pub rtt: Duration,
    /// The chance that a packet is lost, in each direction.
    pub loss: Probability,
    /// TCP's initial congestion window at both ends, in segments.
    pub initcwnd: u32,
    /// The kernel's name for the TCP congestion control at both ends.
    pub congestion: String,
}

impl Conditions {
    /// A path with no loss, an initial window of 10 and CUBIC.
    pub fn new(bandwidth: BitRate, rtt: Duration) -> Self {
        Self { bandwidth, rtt, loss: Probability::NEVER, initcwnd: 10, congestion: "cubic".into() }
    }
}

/// A rate above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BitRate(NonZeroU64);

impl BitRate {
    /// `None` for zero.
    pub fn from_bits_per_second(rate: u64) -> Option<Self> {
        NonZeroU64::new(rate).map(Self)
    }

    /// The rate as a number.
    pub fn bits_per_second(self) -> u64 {
        self.0.get()
    }

    /// How long `bytes` take to send.
    pub fn time_to_send(self, bytes: u64) -> Duration {
        let nanos = u128::from(bytes) * 8_000_000_000 / u128::from(self.0.get());
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }
}

/// A probability, kept to one part in a billion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Probability(u32);

impl Probability {
    /// Zero.
    pub const NEVER: Self = Self(0);
    const PARTS_PER_PERCENT: f64 = 1e7;

    /// `None` outside 0 to 100.
    pub fn from_percent(percent: f64) -> Option<Self> {
        let parts = (percent * Self::PARTS_PER_PERCENT).round() as u32;
        (0.0..=100.0).contains(&percent).then_some(Self(parts))
    }

    /// From 0 to 100.
    pub fn percent(self) -> f64 {
        f64::from(self.0) / Self::PARTS_PER_PERCENT
    }
}
