//! The settings of an emulated network, in the form in which the lab's result files store them.

use keyshare_basics::milliseconds;
use keyshare_netsim::{BitRate, Conditions, DropMode, IpVersion, Probability, Trace};
use serde::{Deserialize, Serialize};

use super::duration;
use crate::scenario::NamedPath;

pub(crate) const DROP_MODES: [(DropMode, &str); 2] =
    [(DropMode::Packet, "packet"), (DropMode::GsoBundle, "gso-bundle")];

pub(crate) fn drop_mode_named(text: &str) -> Option<DropMode> {
    let known = DROP_MODES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
    known.map(|(mode, _)| *mode)
}

/// The version of IP, as scenarios and results spell it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ip {
    /// The emulated network carries IPv4. This is the default for older result files, which name no
    /// IP version.
    #[default]
    V4,
    /// The emulated network carries IPv6.
    V6,
}

impl Ip {
    /// Converts this IP version to the type that the network emulator uses.
    pub fn version(self) -> IpVersion {
        match self {
            Self::V4 => IpVersion::V4,
            Self::V6 => IpVersion::V6,
        }
    }
}

/// The bandwidth, delay, loss and other settings of one emulated network, as the lab's result files
/// store them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// The link's rate toward the client, in bits per second. It also applies toward the server
    /// unless `uplink_bps` is set.
    pub bandwidth_bps: u64,
    /// The round-trip propagation delay in milliseconds, which excludes the time to transmit
    /// packets.
    pub rtt_ms: f64,
    /// The percentage of packets that are lost at random in each direction.
    pub loss_percent: f64,
    /// The initial congestion window, in segments.
    pub initcwnd: u32,
    /// The Linux name of the congestion control, such as `cubic`.
    pub congestion: String,
    /// What one random loss drops: a single `packet`, or a whole `gso-bundle` of TCP segments.
    pub drop: String,
    /// The link's rate toward the server in bits per second, if that differs from `bandwidth_bps`.
    pub uplink_bps: Option<u64>,
    /// How much the round-trip time varies, in milliseconds.
    #[serde(default)]
    pub jitter_ms: f64,
    /// The size of the largest IP packet, in bytes.
    #[serde(default = "defaults::mtu")]
    pub mtu: u32,
    /// The length of the link's queue in each direction, in packets.
    #[serde(default = "defaults::queue")]
    pub queue: u32,
    /// The mean length of a burst of losses, in packets. A value of 1 makes losses independent.
    #[serde(default = "defaults::burst")]
    pub burst: u32,
    /// The version of IP that the emulated network carries.
    #[serde(default)]
    pub ip: Ip,
    /// The client's initial window in segments, if it differs from `initcwnd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_initcwnd: Option<u32>,
    /// The name of the preset, such as `lte`, that the emulated network was based on. Other
    /// settings in the scenario file may have overridden the preset's values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    /// The bandwidth trace that set the rate toward the client. `bandwidth_bps` is then the trace's
    /// mean rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<TraceRecord>,
    /// The bandwidth trace that set the rate toward the server. `uplink_bps` is then the trace's
    /// mean rate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uplink_trace: Option<TraceRecord>,
}

/// Identifies a bandwidth trace, which is a file that lists the times at which a link can deliver a
/// packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceRecord {
    /// The name of the trace file, without its folder.
    pub name: String,
    /// The SHA-256 hash of the trace's times, written one to a line with a line feed after each.
    pub sha256: String,
}

impl From<&Conditions> for Network {
    fn from(conditions: &Conditions) -> Self {
        let drop = DROP_MODES.iter().find(|(mode, _)| *mode == conditions.drop);
        Self {
            bandwidth_bps: conditions.bandwidth.bits_per_second(),
            rtt_ms: milliseconds(conditions.rtt),
            loss_percent: conditions.loss.percent(),
            initcwnd: conditions.initcwnd,
            congestion: conditions.congestion.clone(),
            drop: drop.map_or("unknown", |(_, name)| name).into(),
            uplink_bps: conditions.uplink.map(BitRate::bits_per_second),
            jitter_ms: milliseconds(conditions.jitter),
            mtu: conditions.mtu,
            queue: conditions.queue,
            burst: conditions.burst,
            client_initcwnd: conditions.client_initcwnd,
            preset: None,
            trace: None,
            uplink_trace: None,
            ip: if conditions.ip == IpVersion::V6 { Ip::V6 } else { Ip::V4 },
        }
    }
}

impl From<&NamedPath> for Network {
    fn from(path: &NamedPath) -> Self {
        let stored = |name: &Option<String>, trace: &Option<Trace>| {
            Some(TraceRecord { name: name.clone()?, sha256: trace.as_ref()?.fingerprint() })
        };
        Self {
            preset: path.preset.map(|preset| preset.name().into()),
            trace: stored(&path.trace_name, &path.conditions.trace),
            uplink_trace: stored(&path.uplink_trace_name, &path.conditions.uplink_trace),
            ..Self::from(&path.conditions)
        }
    }
}

impl Network {
    /// Returns the initial congestion windows of the client and of the server, in segments.
    pub fn initial_windows(&self) -> [u32; 2] {
        [self.client_initcwnd.unwrap_or(self.initcwnd), self.initcwnd]
    }

    /// Returns the link's rate toward the server, in bits per second.
    pub fn uplink_rate_bps(&self) -> u64 {
        self.uplink_bps.unwrap_or(self.bandwidth_bps)
    }

    /// Returns whether a bandwidth trace set the rate in either direction.
    pub fn has_trace(&self) -> bool {
        self.trace.is_some() || self.uplink_trace.is_some()
    }

    /// Converts the stored settings back to the emulator's conditions, or returns `None` if a value
    /// is impossible. A trace's times are not stored, so a trace is replaced by its mean rate.
    pub(crate) fn conditions(&self) -> Option<Conditions> {
        let bandwidth = BitRate::from_bits_per_second(self.bandwidth_bps)?;
        let mut conditions = Conditions::new(bandwidth, duration(self.rtt_ms));
        conditions.loss = Probability::from_percent(self.loss_percent)?;
        conditions.initcwnd = self.initcwnd;
        conditions.congestion.clone_from(&self.congestion);
        conditions.drop = drop_mode_named(&self.drop)?;
        conditions.uplink = self.uplink_bps.and_then(BitRate::from_bits_per_second);
        conditions.jitter = duration(self.jitter_ms);
        (conditions.mtu, conditions.queue, conditions.burst) = (self.mtu, self.queue, self.burst);
        conditions.client_initcwnd = self.client_initcwnd;
        conditions.ip = self.ip.version();
        Some(conditions)
    }
}

/// Serde functions that serialize and deserialize a list of `Conditions` as stored `Network`
/// records.
pub(crate) mod paths {
    use keyshare_netsim::Conditions;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Network;

    pub(crate) fn serialize<S: Serializer>(
        paths: &[Conditions],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.iter().map(Network::from))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<Conditions>, D::Error> {
        let stored = Vec::<Network>::deserialize(deserializer)?;
        let paths = Option::from_iter(stored.iter().map(Network::conditions));
        paths.ok_or_else(|| D::Error::custom("no path could be like this"))
    }
}

/// The values of the fields that older result files lack.
mod defaults {
    pub(super) fn mtu() -> u32 {
        1500
    }

    pub(super) fn queue() -> u32 {
        1000
    }

    pub(super) fn burst() -> u32 {
        1
    }
}
