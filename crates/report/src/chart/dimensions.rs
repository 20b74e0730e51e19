//! Lists the scenario settings that can be a chart's x-axis.

use keyshare_lab::record::{Network, TransferRecord};

use super::figure::{AxisKind, Quantity};
use crate::words::Key;

/// A scenario setting that can be a chart's x-axis.
pub(super) struct Dimension {
    pub(super) key: Key,
    /// The setting's name as it appears in the file names of charts.
    pub(super) file: &'static str,
    axis: &'static str,
    unit: Unit,
    /// Reads the setting's value from an emulated network and a workload. It returns `None` where
    /// the setting does not apply, such as the bandwidth of a network that replays a bandwidth
    /// trace.
    pub(super) value: fn(&Network, &TransferRecord) -> Option<f64>,
}

enum Unit {
    Bytes,
    /// A unit's name, and the number by which stored values are divided to convert them to that
    /// unit.
    Scaled(&'static str, f64),
    Whole(Option<&'static str>),
}

impl Dimension {
    /// Returns the axis for plotting `values` of a setting such as the response size. Also returns
    /// the number by which to divide them to get the axis's unit, such as 1024 for KiB.
    pub(super) fn quantity(&self, mut values: impl Iterator<Item = f64>) -> (Quantity, f64) {
        let (unit, size, kind) = match self.unit {
            Unit::Bytes if values.all(|bytes| bytes % 1000.0 == 0.0) => {
                (Some("KB"), 1e3, AxisKind::Setting)
            }
            Unit::Bytes => (Some("KiB"), 1024.0, AxisKind::Setting),
            Unit::Scaled(unit, size) => (Some(unit), size, AxisKind::Setting),
            Unit::Whole(unit) => (unit, 1.0, AxisKind::Count),
        };
        (Quantity { name: self.axis.into(), unit, kind }, size)
    }
}

/// The size of the certificate chain as an x-axis. The size is a setting of the TLS configuration,
/// and not of the network or the workload, so `value` always returns `None`.
pub(super) const CHAIN_SIZE: Dimension = Dimension {
    key: Key::ChainSize,
    file: "chain-size",
    axis: "Certificate chain",
    unit: Unit::Scaled("KB", 1e3),
    value: |_, _| None,
};

pub(super) const OF_PATHS_AND_TRANSFERS: [Dimension; 13] = [
    Dimension {
        key: Key::Response,
        file: "response",
        axis: "Response",
        unit: Unit::Bytes,
        value: |_, transfer| transfer.page.is_none().then_some(transfer.response_bytes as f64),
    },
    Dimension {
        key: Key::Request,
        file: "request",
        axis: "Upload",
        unit: Unit::Bytes,
        value: |_, transfer| transfer.page.is_none().then_some(transfer.request_bytes as f64),
    },
    Dimension {
        key: Key::Requests,
        file: "requests",
        axis: "Requests on the connection",
        unit: Unit::Whole(None),
        value: |_, transfer| transfer.page.is_none().then_some(transfer.requests.into()),
    },
    Dimension {
        key: Key::Rtt,
        file: "rtt",
        axis: "Round-trip time",
        unit: Unit::Scaled("ms", 1.0),
        value: |path, _| Some(path.rtt_ms),
    },
    Dimension {
        key: Key::Loss,
        file: "loss",
        axis: "Loss in each direction",
        unit: Unit::Scaled("%", 1.0),
        value: |path, _| Some(path.loss_percent),
    },
    Dimension {
        key: Key::Bandwidth,
        file: "bandwidth",
        axis: "Bandwidth",
        unit: Unit::Scaled("Mbit/s", 1e6),
        value: |path, _| path.trace.is_none().then_some(path.bandwidth_bps as f64),
    },
    Dimension {
        key: Key::Initcwnd,
        file: "initcwnd",
        axis: "initcwnd",
        unit: Unit::Whole(Some("packets")),
        value: |path, _| Some(path.initcwnd.into()),
    },
    Dimension {
        key: Key::ClientInitcwnd,
        file: "client-initcwnd",
        axis: "The client's initcwnd",
        unit: Unit::Whole(Some("packets")),
        value: |path, _| Some(path.initial_windows()[0].into()),
    },
    Dimension {
        key: Key::Uplink,
        file: "uplink",
        axis: "Uplink",
        unit: Unit::Scaled("Mbit/s", 1e6),
        value: |path, _| path.uplink_trace.is_none().then_some(path.uplink_rate_bps() as f64),
    },
    Dimension {
        key: Key::Jitter,
        file: "jitter",
        axis: "Jitter",
        unit: Unit::Scaled("ms", 1.0),
        value: |path, _| Some(path.jitter_ms),
    },
    Dimension {
        key: Key::Burst,
        file: "burst",
        axis: "Mean burst of losses",
        unit: Unit::Whole(Some("packets")),
        value: |path, _| Some(path.burst.into()),
    },
    Dimension {
        key: Key::Mtu,
        file: "mtu",
        axis: "MTU",
        unit: Unit::Whole(Some("bytes")),
        value: |path, _| Some(path.mtu.into()),
    },
    Dimension {
        key: Key::Queue,
        file: "queue",
        axis: "Queue",
        unit: Unit::Whole(Some("packets")),
        value: |path, _| Some(path.queue.into()),
    },
];
