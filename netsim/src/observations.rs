//! The measurements taken from an emulated network: packet counts, the delay, rates and loss that
//! UDP probes found, and captured frames.

use std::time::{Duration, Instant};

use crate::{BitRate, End, Probability};

/// Counts of what happened to the packets on a link, summed over both directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// The number of packets that reached the other end.
    pub delivered: u64,
    /// The number of packets dropped by the configured random loss.
    pub lost: u64,
    /// The number of packets dropped because the link's queue was full.
    pub queue_drops: u64,
    /// The number of packets dropped because the emulator could not keep up, so that one of its
    /// socket buffers was full. Any such drop is a fault of the emulation.
    pub missed: u64,
    /// The longest time by which the link delivered a packet later than scheduled. netem does not
    /// report lateness, so the value is zero with netem.
    pub max_lateness: Duration,
    /// The number of segments that TCP retransmitted, including SYNs.
    pub retransmissions: u64,
    /// The number of TCP retransmission timeouts, including those for a SYN or a SYN-ACK. The value
    /// is zero if the kernel does not report timeouts.
    pub timeouts: u64,
}

/// The round-trip time, bit rates and loss of an emulated network, as measured with UDP probes
/// between its ends. A field is `None` if too few probes arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// The measured round-trip time: the sum of the median one-way delays of small packets, minus
    /// their transmission time.
    pub rtt: Option<Duration>,
    /// The rate at which a burst of full-size packets reached the client.
    pub bandwidth: Option<BitRate>,
    /// The rate at which a burst of full-size packets reached the server.
    pub uplink: Option<BitRate>,
    /// The fraction of small probe packets that were lost. Only [`verify`](crate::Path::verify)
    /// measures loss.
    pub loss: Option<Probability>,
}

/// A captured Ethernet frame that left one end of an emulated network or arrived there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Whether the frame was captured at the client's or the server's end of the emulated network.
    pub end: End,
    /// The time of capture, taken from the kernel's timestamp.
    pub time: Instant,
    /// The whole frame, starting with its Ethernet header.
    pub bytes: Vec<u8>,
}
