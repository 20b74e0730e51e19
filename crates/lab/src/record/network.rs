//! A path, as results state it.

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
    /// IPv4, which files that lack the field were measured on.
    #[default]
    V4,
    /// IPv6.
    V6,
}

impl Ip {
    /// The same version, as the network emulator names it.
    pub fn version(self) -> IpVersion {
        match self {
            Self::V4 => IpVersion::V4,
            Self::V6 => IpVersion::V6,
        }
    }
}

/// One emulated path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// Toward the client, and toward the server unless `uplink_bps` is set.
    pub bandwidth_bps: u64,
    /// Before the time that packets take to send.
    pub rtt_ms: f64,
    /// Each way.
    pub loss_percent: f64,
    /// In segments.
    pub initcwnd: u32,
    /// The kernel's name for it.
    pub congestion: String,
    /// What one loss takes.
    pub drop: String,
    /// Toward the server, if it differs.
    pub uplink_bps: Option<u64>,
    /// Of the round trip.
    #[serde(default)]
    pub jitter_ms: f64,
    /// In bytes.
    #[serde(default = "defaults::mtu")]
    pub mtu: u32,
    /// In packets.
    #[serde(default = "defaults::queue")]
    pub queue: u32,
    /// The mean run of losses, in packets. With 1 they are independent.
    #[serde(default = "defaults::burst")]
    pub burst: u32,
    /// The version of IP that the path carries.
    #[serde(default)]
    pub ip: Ip,
    /// The client's initial window in segments, if it differs from `initcwnd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_initcwnd: Option<u32>,
    /// The named network that it started from, which other keys may have overridden.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    /// The trace that set the rate toward the client. `bandwidth_bps` is then its mean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<TraceRecord>,
    /// The trace that set the rate toward the server. `uplink_bps` is then its mean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uplink_trace: Option<TraceRecord>,
}

/// A file of the moments at which a link could deliver a packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceRecord {
    /// The name of the file.
    pub name: String,
    /// The SHA-256 of its times, each on a line that ends in a line feed.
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
    /// The initial windows of the client and of the server, in segments.
    pub fn initial_windows(&self) -> [u32; 2] {
        [self.client_initcwnd.unwrap_or(self.initcwnd), self.initcwnd]
    }

    /// `None` if no path could be like this. A trace is not stored, so its mean rate stands for it.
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

/// Serialises a list of paths in their stored form.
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

/// What held in files that lack the field.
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
