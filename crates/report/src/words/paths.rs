//! Names a scenario's emulated networks (its paths) by their settings.

use keyshare_lab::Summary;
use keyshare_lab::record::{Ip, Network};

use super::{Key, Part, escaped, phrase, rate};

type Setting = fn(&Network) -> Part;

/// The settings that appear in an emulated network's name only if they differ between the
/// scenario's networks.
const SECONDARY_SETTINGS: [Setting; 6] = [
    |network| Key::Initcwnd.part(format!("initcwnd {}", network.initcwnd)),
    |network| Key::Other.part(escaped(&network.congestion)),
    |network| Key::Other.part(format!("{} drops", escaped(&network.drop))),
    |network| Key::Mtu.part(format!("MTU {}", network.mtu)),
    |network| Key::Queue.part(format!("queue {}", network.queue)),
    |network| Key::Other.part(if network.ip == Ip::V6 { "IPv6" } else { "IPv4" }),
];

/// Returns a name for each of the scenario's emulated networks. Secondary settings, such as the
/// MTU, are left out if they are the same on all the networks.
pub(crate) fn paths(summary: &Summary) -> Vec<String> {
    path_parts(summary).iter().map(phrase).collect()
}

/// Returns, for each of the scenario's emulated networks, the settings that make up its name.
pub(crate) fn path_parts(summary: &Summary) -> Vec<Vec<Part>> {
    let all = &summary.run.scenario.networks;
    let lossy = all.iter().any(|network| network.loss_percent > 0.0 || network.burst > 1);
    let varies =
        |setting: &Setting| all.windows(2).any(|pair| setting(&pair[0]) != setting(&pair[1]));
    let varied = Vec::from_iter(SECONDARY_SETTINGS.into_iter().filter(varies));
    let name = |network: &Network| {
        let Network { jitter_ms, loss_percent, burst, .. } = *network;
        let main = [
            network.preset.as_deref().map(|name| Key::NamedPath.part(escaped(name))),
            network
                .trace
                .as_ref()
                .map(|trace| Key::NamedPath.part(format!("trace {}", escaped(&trace.name)))),
            Some(downlink(network)),
            uplink(network),
            Some(Key::Rtt.part(format!("{} ms", network.rtt_ms))),
            (jitter_ms > 0.0).then(|| Key::Jitter.part(format!("{jitter_ms} ms jitter"))),
            lossy.then(|| Key::Loss.part(format!("{loss_percent}% loss"))),
            (burst > 1).then(|| Key::Burst.part(format!("bursts of {burst}"))),
        ];
        let secondary = varied.iter().map(|setting| setting(network));
        main.into_iter().flatten().chain(secondary).chain(client_window(network)).collect()
    };
    all.iter().map(name).collect()
}

fn downlink(network: &Network) -> Part {
    let rate = rate(network.bandwidth_bps);
    match network.trace {
        Some(_) => Key::Other.part(format!("{rate} on average")),
        None => Key::Bandwidth.part(rate),
    }
}

fn uplink(network: &Network) -> Option<Part> {
    match &network.uplink_trace {
        Some(trace) => Some(Key::Other.part(format!("trace {} up", escaped(&trace.name)))),
        None => Some(Key::Uplink.part(format!("{} up", rate(network.uplink_bps?)))),
    }
}

fn client_window(network: &Network) -> Option<Part> {
    Some(Key::ClientInitcwnd.part(format!("client initcwnd {}", network.client_initcwnd?)))
}

/// Formats all of an emulated network's secondary settings, such as its initcwnd and MTU, even
/// those that are the same on every network.
pub(crate) fn settings(network: &Network) -> String {
    let secondary = SECONDARY_SETTINGS.iter().map(|setting| setting(network));
    phrase(&Vec::from_iter(secondary.chain(client_window(network))))
}
