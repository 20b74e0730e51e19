//! The settings of an emulated network: its rates, delay, loss and TCP parameters.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::{End, Trace};

/// The rates, delay, loss and TCP parameters that an emulated network should have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conditions {
    /// The link's rate in each direction. The rate counts each frame's 14-byte Ethernet header, as
    /// netem does.
    pub bandwidth: BitRate,
    /// The rate from client to server. `None` means the same as `bandwidth`.
    pub uplink: Option<BitRate>,
    /// A recording of a link's capacity over time, which sets the rate toward the client in place
    /// of `bandwidth`. Only the userspace link emulator can follow a recording; netem cannot.
    pub trace: Option<Trace>,
    /// A recording of a link's capacity over time, which sets the rate toward the server in place
    /// of `uplink` or `bandwidth`. Only the userspace link emulator can follow a recording; netem
    /// cannot.
    pub uplink_trace: Option<Trace>,
    /// The round-trip propagation delay, which excludes the time to transmit and queue frames.
    pub rtt: Duration,
    /// How much the round-trip time varies, as the scale of netem's Pareto-normal distribution.
    /// Each direction gets half of the jitter. Packets are never reordered.
    pub jitter: Duration,
    /// The probability that a packet is lost, which applies to each direction separately.
    pub loss: Probability,
    /// The mean length of a burst of losses, in packets, under Gilbert's two-state model. A value
    /// of 1 makes losses independent. The overall loss rate stays at `loss`, which must be 50% or
    /// less if there are bursts. After a new seed, netem always starts outside a burst.
    pub burst: u32,
    /// Whether a random loss drops a single packet or a whole GSO bundle of TCP segments.
    pub drop: DropMode,
    /// The largest IP packet, in bytes.
    pub mtu: u32,
    /// The version of IP that the emulated network carries. IPv6 needs an `mtu` of 1,280 or more.
    /// [`End::address_in`] gives the address of each end.
    pub ip: IpVersion,
    /// The length of the link's transmit queue in each direction, in packets.
    pub queue: u32,
    /// TCP's initial congestion window at both ends, in segments.
    pub initcwnd: u32,
    /// The client's initial congestion window, in segments. `None` means the same as `initcwnd`.
    pub client_initcwnd: Option<u32>,
    /// The kernel's name for the TCP congestion control at both ends.
    pub congestion: String,
}

impl Conditions {
    /// Returns the settings of a symmetric IPv4 network with no jitter or loss, an MTU of 1,500
    /// bytes, a queue of 1,000 packets, an initial window of 10 segments, and CUBIC.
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

    /// Returns two probabilities of losing a packet: the first applies if the previous packet
    /// arrived, and the second if the previous packet was lost.
    #[cfg(target_os = "linux")]
    pub(crate) fn loss_after(&self) -> [f64; 2] {
        let loss = self.loss.percent() / 100.0;
        if self.burst <= 1 || loss == 0.0 {
            return [loss; 2];
        }
        let recovery = 1.0 / f64::from(self.burst);
        [(recovery * loss / (1.0 - loss)).min(1.0), 1.0 - recovery]
    }

    /// Returns the rate at which `sender` can send, or the mean rate if that direction follows a
    /// trace.
    pub fn rate_from(&self, sender: End) -> BitRate {
        let fixed = self.uplink.filter(|_| sender == End::Client).unwrap_or(self.bandwidth);
        self.trace_from(sender).map_or(fixed, Trace::mean_rate)
    }

    /// Returns the initial congestion windows of the client and of the server, in packets.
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

/// The version of IP that an emulated network carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IpVersion {
    /// IPv4, whose header has 20 bytes.
    V4,
    /// IPv6, whose header has 40 bytes.
    V6,
}

impl IpVersion {
    /// Returns the size of the IP header, in bytes.
    pub fn header_bytes(self) -> u32 {
        match self {
            Self::V4 => 20,
            Self::V6 => 40,
        }
    }
}

/// Whether one random loss drops a single packet or a whole GSO bundle of TCP segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DropMode {
    /// Each loss drops a single packet, as on a real wire.
    Packet,
    /// Each loss drops a bundle: all the segments that TCP passed down together for generic
    /// segmentation offload (GSO). This is netem's behaviour on a device with default settings.
    /// Queue lengths and drop counts are then in bundles too.
    GsoBundle,
}

/// A link's rate in bits per second, which is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BitRate(NonZeroU64);

impl BitRate {
    pub(crate) const MIN: Self = Self(NonZeroU64::MIN);

    /// Returns the rate of `rate` bits per second, or `None` if `rate` is zero.
    pub fn from_bits_per_second(rate: u64) -> Option<Self> {
        NonZeroU64::new(rate).map(Self)
    }

    /// Returns the rate in bits per second.
    pub fn bits_per_second(self) -> u64 {
        self.0.get()
    }

    /// Returns how long it takes to transmit `bytes` bytes at this rate.
    pub fn time_to_send(self, bytes: u64) -> Duration {
        let nanos = u128::from(bytes) * 8_000_000_000 / u128::from(self.0.get());
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }
}

/// A probability, kept to one part in a billion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Probability(u32);

impl Probability {
    /// The probability of an event that never happens.
    pub const NEVER: Self = Self(0);
    const PARTS_PER_PERCENT: f64 = 1e7;

    /// Converts a percentage to a probability. Returns `None` if `percent` is not from 0 to 100.
    pub fn from_percent(percent: f64) -> Option<Self> {
        let parts = (percent * Self::PARTS_PER_PERCENT).round() as u32;
        (0.0..=100.0).contains(&percent).then_some(Self(parts))
    }

    /// Returns the probability as a percentage, from 0 to 100.
    pub fn percent(self) -> f64 {
        f64::from(self.0) / Self::PARTS_PER_PERCENT
    }
}
