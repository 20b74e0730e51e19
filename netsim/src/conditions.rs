//! What a path is asked to be.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::{End, Trace};

/// The properties of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conditions {
    /// The rate of each direction. It counts the 14-byte Ethernet header, as netem does.
    pub bandwidth: BitRate,
    /// The rate from client to server, if that is not `bandwidth`.
    pub uplink: Option<BitRate>,
    /// This takes the place of `bandwidth` toward the client, on the userspace link only.
    pub trace: Option<Trace>,
    /// This takes the place of `uplink` or `bandwidth` toward the server, in the same way.
    pub uplink_trace: Option<Trace>,
    /// The round-trip time, before the time that frames take to send.
    pub rtt: Duration,
    /// The scale of netem's Pareto-normal spread of delay. Like `rtt`, each direction has half of
    /// it. Packets keep their order.
    pub jitter: Duration,
    /// The chance that a packet is lost, in each direction.
    pub loss: Probability,
    /// The mean number of packets in a run of losses, by Gilbert's two-state model. With 1, each
    /// loss is independent of the last. The share that is lost stays `loss`, which must then be
    /// 50% or less. After a new seed, netem always begins between two runs.
    pub burst: u32,
    /// What one loss takes.
    pub drop: DropMode,
    /// The largest IP packet, in bytes.
    pub mtu: u32,
    /// The version of IP that the path carries. IPv6 needs an `mtu` of 1,280 or more, and its
    /// ends are at [`End::address_in`].
    pub ip: IpVersion,
    /// How many packets may wait for their turn to be sent, in each direction.
    pub queue: u32,
    /// TCP's initial congestion window at both ends, in segments.
    pub initcwnd: u32,
    /// The client's initial congestion window, if that is not `initcwnd`.
    pub client_initcwnd: Option<u32>,
    /// The kernel's name for the TCP congestion control at both ends.
    pub congestion: String,
}

impl Conditions {
    /// A symmetric IPv4 path with no jitter or loss, an MTU of 1,500, a queue of 1,000, an initial
    /// window of 10 and CUBIC.
    pub fn new(bandwidth: BitRate, rtt: Duration) -> Self {
        Self {
            bandwidth,
            uplink: None,
            trace: None,
            uplink_trace: None,
            rtt,
            jitter: Duration::ZERO,
            loss: Probability::NEVER,
            burst: 1,
            drop: DropMode::Packet,
            mtu: 1500,
            ip: IpVersion::V4,
            queue: 1000,
            initcwnd: 10,
            client_initcwnd: None,
            congestion: "cubic".into(),
        }
    }

    /// The chance that a packet is lost if the last one arrived, and if it was lost.
    #[cfg(target_os = "linux")]
    pub(crate) fn loss_after(&self) -> [f64; 2] {
        let loss = self.loss.percent() / 100.0;
        if self.burst <= 1 || loss == 0.0 {
            return [loss; 2];
        }
        let recovery = 1.0 / f64::from(self.burst);
        [(recovery * loss / (1.0 - loss)).min(1.0), 1.0 - recovery]
    }

    /// The rate at which `sender` can send. Where it follows a trace, this is the mean.
    pub fn rate_from(&self, sender: End) -> BitRate {
        let fixed = self.uplink.filter(|_| sender == End::Client).unwrap_or(self.bandwidth);
        self.trace_from(sender).map_or(fixed, Trace::mean_rate)
    }

    /// The initial windows of the client and of the server, in packets.
    pub fn initial_windows(&self) -> [u32; 2] {
        [self.client_initcwnd.unwrap_or(self.initcwnd), self.initcwnd]
    }

    pub(crate) fn trace_from(&self, sender: End) -> Option<&Trace> {
        match sender {
            End::Client => self.uplink_trace.as_ref(),
            End::Server => self.trace.as_ref(),
        }
    }
}

/// The version of IP on a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IpVersion {
    /// IPv4, whose header has 20 bytes.
    V4,
    /// IPv6, whose header has 40 bytes.
    V6,
}

impl IpVersion {
    /// The size of the header that each packet has.
    pub fn header_bytes(self) -> u32 {
        match self {
            Self::V4 => 20,
            Self::V6 => 40,
        }
    }
}

/// What one random loss takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DropMode {
    /// One packet, as on a wire.
    Packet,
    /// All the segments that TCP handed down together, which is what netem does unless the device
    /// is told otherwise. Queues and counts of drops are then in bundles too.
    GsoBundle,
}

/// A rate above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BitRate(NonZeroU64);

impl BitRate {
    pub(crate) const LEAST: Self = Self(NonZeroU64::MIN);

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
