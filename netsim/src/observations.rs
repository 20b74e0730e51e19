//! What a path turned out to be.

use std::time::{Duration, Instant};

use crate::{BitRate, End, Probability};

/// What a link did, in both directions together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Packets that reached the other end.
    pub delivered: u64,
    /// Packets dropped by the random loss that was asked for.
    pub lost: u64,
    /// Packets dropped because the queue was full.
    pub queue_drops: u64,
    /// Packets that the host dropped because the link read too slowly. Any of these is a
    /// fault of the emulation.
    pub missed: u64,
    /// The most by which a delivery came after its time. netem does not tell, and has zero.
    pub max_lateness: Duration,
    /// Segments that TCP sent again, SYNs included.
    pub retransmissions: u64,
    /// TCP's retransmission timer ran out this often, for a SYN or a SYN-ACK too. It is zero where
    /// the kernel does not tell.
    pub timeouts: u64,
}

/// A path as its ends measure it. A figure is `None` if too few probes arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// The median delays of small packets in the two directions, less the time to send them.
    pub rtt: Option<Duration>,
    /// The rate at which a burst of full packets reached the client.
    pub bandwidth: Option<BitRate>,
    /// The same, toward the server.
    pub uplink: Option<BitRate>,
    /// The share of small packets that did not arrive. Only [`verify`](crate::Path::verify)
    /// measures it.
    pub loss: Option<Probability>,
}

/// An Ethernet frame that left an end or arrived at it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Where it was seen.
    pub end: End,
    /// When, by the kernel's stamp.
    pub time: Instant,
    /// All of it.
    pub bytes: Vec<u8>,
}
