//! The machine under the lab.

use std::num::NonZeroUsize;
use std::time::Duration;
use std::{fs, thread};

use keyshare_netsim::Conditions;

/// Emulated traffic that keeps a core a few percent busy.
const BITS_PER_SECOND_PER_CORE: u64 = 16_000_000;
/// A lane's handshakes come a few round trips apart and cost about a millisecond each. This much
/// round trip for each lane on a core makes it rare for one to wait for another.
const RTT_PER_LANE: Duration = Duration::from_millis(20);
const MAX_LANES: usize = 32;

/// How many copies of a path can run at once without disturbing each other.
pub(super) fn lanes_for(network: &Conditions) -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let by_traffic = BITS_PER_SECOND_PER_CORE * cores as u64 / network.bandwidth.bits_per_second();
    let by_handshakes = network.rtt.div_duration_f64(RTT_PER_LANE) * cores as f64;
    (by_traffic as usize).min(by_handshakes as usize).clamp(1, MAX_LANES)
}

pub(super) fn kernel() -> String {
    fs::read_to_string("/proc/sys/kernel/osrelease")
        .map_or("unknown".into(), |text| text.trim().into())
}

pub(super) fn cpu() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).into()
}
