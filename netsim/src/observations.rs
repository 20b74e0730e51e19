//! What a path turned out to be.

use std::time::Duration;

use crate::BitRate;

/// What a link did, in both directions together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Packets that reached the other end.
    pub delivered: u64,
    /// Packets dropped by the random loss that was asked for.
    pub lost: u64,
    /// Packets dropped because 1,000 were waiting to be sent already.
    pub queue_drops: u64,
    /// Packets that the host dropped because the link read too slowly. Any of these is a
    /// fault of the emulation.
    pub missed: u64,
    /// The most by which a delivery came after its time.
    pub max_lateness: Duration,
}

/// A path as its ends measure it. A figure is `None` if too few probes arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// The median round trip of small packets, less the time to send them.
    pub rtt: Option<Duration>,
    /// The rate at which a burst of full packets arrived.
    pub bandwidth: Option<BitRate>,
}
