//! Writes the conditions of an emulated network as the `[network]` table of a scenario file.

use keyshare_netsim::Conditions;
use serde::Serialize;

use crate::record::{Ip, Network};

/// A `[network]` table for a generated scenario file. Each field holds its value as a user would
/// type it, such as "35ms".
#[derive(Serialize)]
pub struct NetworkTable {
    bandwidth: String,
    uplink: Option<String>,
    rtt: String,
    loss: String,
    initcwnd: u32,
    client_initcwnd: Option<u32>,
    mtu: u32,
    ip: Ip,
}

impl From<&Conditions> for NetworkTable {
    fn from(conditions: &Conditions) -> Self {
        let network = Network::from(conditions);
        let megabits = |rate: u64| format!("{}mbit", rate as f64 / 1e6);
        Self {
            bandwidth: megabits(network.bandwidth_bps),
            uplink: network.uplink_bps.map(megabits),
            rtt: format!("{}ms", network.rtt_ms),
            loss: format!("{}%", network.loss_percent),
            initcwnd: network.initcwnd,
            client_initcwnd: network.client_initcwnd,
            mtu: network.mtu,
            ip: network.ip,
        }
    }
}
