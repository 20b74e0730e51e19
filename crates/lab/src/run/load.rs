//! Chooses how many copies of an emulated network (lanes) run in parallel, from the CPU time, file
//! descriptors and address space that they need.

use std::num::NonZeroUsize;
use std::time::Duration;

use keyshare_netsim::Conditions;

use crate::engine::address_space_limit;
use crate::lane::host;
use crate::plan::Plan;

/// The CPU time of one handshake on a slow core, for the client, the server and the link together.
const SECONDS_PER_HANDSHAKE: f64 = 0.003;
const SECONDS_PER_REQUEST: f64 = 0.000_3;
const SECONDS_PER_SEGMENT: f64 = 0.000_06;
/// The largest fraction of the host's CPU time that the timed connections may use. On a busier
/// core the emulator forwards packets late, which distorts the times.
const MAX_UTILIZATION: f64 = 0.3;
/// The same delay distorts a short sample more than a long one, so the fraction of CPU time is also
/// capped at this number times the shortest sample's duration in seconds.
const UTILIZATION_PER_SECOND_OF_SAMPLE: f64 = 2.0;
/// The total emulated traffic, in bits per second, that one core is assumed to forward on time. A
/// burst on a fast link needs a core to itself while the burst lasts.
const BITS_PER_SECOND_PER_CORE: f64 = 64e6;
/// The assumed ratio of peak to mean traffic on one copy of the emulated network. A copy that sends
/// little seldom fills its link, so its load is taken to be this multiple of its mean rate if that
/// is below the link's rate.
const PEAK_OVER_MEAN_RATE: f64 = 4.0;
/// The CPU time to create the namespaces of one copy of the emulated network on a slow core.
/// Warming up the server of each TLS configuration adds `SECONDS_TO_OPEN_A_VARIANT`.
const SECONDS_TO_OPEN_A_LANE: f64 = 0.04;
const SECONDS_TO_OPEN_A_VARIANT: f64 = 0.012;
/// The file descriptors that one copy of the emulated network needs for its namespaces, sockets and
/// runtimes, with a margin for short-lived descriptors. The sockets of each TLS configuration are
/// counted separately.
const DESCRIPTORS_PER_LANE: usize = 30;
const MAX_LANES: usize = 128;

pub(super) struct Load {
    /// The estimated mean duration of one sample, including the wait for the link to drain
    /// afterwards.
    pub(super) mean_duration: Duration,
    pub(super) lanes: usize,
}

impl Load {
    /// Returns the load of each network, with the number of lanes to open for it. `pending` gives
    /// the number of samples to take on each network, and `chosen` is the user's number of lanes.
    pub(super) fn of_each_network(
        plan: &Plan,
        pending: &[usize],
        chosen: Option<NonZeroUsize>,
    ) -> Vec<Self> {
        let room = lanes_in_descriptor_limit(plan).min(lanes_in_address_space(plan));
        let load = |(network, &samples): (usize, &usize)| {
            let load = Self::of(plan, &plan.paths[network], host::cores());
            let suitable = load.lanes_worth_opening(samples, plan.variants.len(), host::cores());
            let lanes = chosen.map_or(suitable, NonZeroUsize::get).min(room);
            Self { lanes: lanes.min(samples).max(1), ..load }
        };
        pending.iter().enumerate().map(load).collect()
    }

    fn of(plan: &Plan, path: &Conditions, cores: usize) -> Self {
        let (rtt, segment) = (path.rtt.as_secs_f64(), f64::from(path.mtu));
        let (mut wall, mut cpu, mut bits, mut shortest) = (0.0, 0.0, 0.0, f64::INFINITY);
        for cell in (0..plan.grid.cells_per_network()).map(|number| plan.grid.cell(number)) {
            let workload = &plan.transfers[cell.transfer].workload;
            let handshakes = workload.origins() as u64;
            let bytes =
                workload.bytes() + handshakes * plan.variants[cell.variant].chain.chain_bytes;
            bits += 8.0 * bytes as f64;
            let segments = bytes as f64 / segment;
            let round_trips = f64::from(1 + workload.depth().max(1))
                + (1.0 + segments / f64::from(path.initcwnd)).log2();
            let work = SECONDS_PER_HANDSHAKE * handshakes as f64
                + SECONDS_PER_REQUEST * workload.requests().len().saturating_sub(1) as f64
                + SECONDS_PER_SEGMENT * segments;
            let lossless =
                work + rtt * round_trips + path.bandwidth.time_to_send(bytes).as_secs_f64();
            // A loss costs about a round trip, or a timeout of 200 ms.
            let recovery = path.loss.percent() / 100.0 * (segments + 10.0) * rtt.max(0.2);
            (wall, cpu, shortest) =
                (wall + lossless + recovery + rtt / 2.0, cpu + work, shortest.min(lossless));
        }
        let utilization = MAX_UTILIZATION.min(UTILIZATION_PER_SECOND_OF_SAMPLE * shortest);
        let by_cpu = (cores as f64 * utilization * wall / cpu).round() as usize;
        let rate = (path.bandwidth.bits_per_second() as f64).min(PEAK_OVER_MEAN_RATE * bits / wall);
        let by_bursts = (BITS_PER_SECOND_PER_CORE * cores as f64 / rate) as usize;
        Self {
            mean_duration: Duration::from_secs_f64(wall / plan.grid.cells_per_network() as f64),
            lanes: by_cpu.min(by_bursts).clamp(1, MAX_LANES),
        }
    }

    /// Returns how many lanes (parallel copies of the emulated network) to open for `samples`
    /// samples. In a short run this is fewer than the host could bear, because a further lane would
    /// take longer to open than it saves.
    fn lanes_worth_opening(&self, samples: usize, variants: usize, cores: usize) -> usize {
        let opening = SECONDS_TO_OPEN_A_LANE + SECONDS_TO_OPEN_A_VARIANT * variants as f64;
        let sampling = self.mean_duration.as_secs_f64() * samples as f64;
        self.lanes.min((sampling * cores as f64 / opening).sqrt().ceil() as usize)
    }
}

/// Raises the limit on open files as far as is allowed, and returns how many parallel copies of the
/// emulated network fit within it.
fn lanes_in_descriptor_limit(plan: &Plan) -> usize {
    let descriptors = rlimit::increase_nofile_limit(1 << 16).unwrap_or(1024) as usize;
    let origins = plan.transfers.iter().map(|one| one.workload.origins()).fold(1, usize::max);
    let sockets = plan.variants.len() * if plan.has_quic() { 3 } else { 1 } + 2 * (origins - 1);
    descriptors / (DESCRIPTORS_PER_LANE + sockets)
}

/// Returns how many parallel copies of the emulated network fit well within the address space limit
/// of `ulimit -v`. Exceeding the limit would abort the process.
fn lanes_in_address_space(plan: &Plan) -> usize {
    const BASE_MIB: u64 = 160;
    /// The address space that one copy of the emulated network needs, in MiB. Most of it is thread
    /// stacks.
    const LANE_MIB: u64 = 9;
    /// The address space, in bytes per byte of MTU, that one TLS configuration needs when it runs
    /// over QUIC. quinn reserves 2 KiB per byte of MTU at each socket, and a configuration has up
    /// to three sockets.
    const QUIC_BYTES_PER_MTU_BYTE: u64 = 7 << 10;
    let mtu = plan.paths.iter().map(|path| path.mtu).fold(1500, u32::max);
    let quic_variant_mib = (u64::from(mtu) * QUIC_BYTES_PER_MTU_BYTE) >> 20;
    let limit_mib = address_space_limit().unwrap_or(u64::MAX) >> 20;
    let quic_variants = if plan.has_quic() { plan.variants.len() as u64 } else { 0 };
    (limit_mib.saturating_sub(BASE_MIB) / (LANE_MIB + quic_variant_mib * quic_variants)) as usize
}

/// Adapts the number of active lanes (parallel copies of the emulated network) to the host's load.
/// It halves the number while too many samples have packets delivered behind schedule, and raises
/// the number again when few do.
pub(super) struct LaneController {
    pub(super) lanes: usize,
    most: usize,
    samples: usize,
    late: usize,
}

impl LaneController {
    pub(super) fn new(lanes: usize) -> Self {
        Self { lanes, most: lanes, samples: 0, late: 0 }
    }

    pub(super) fn observe(&mut self, late: bool) {
        self.samples += 1;
        self.late += usize::from(late);
        // One stall of the host makes a sample late in every lane, and fewer lanes would not have
        // helped. A decision therefore waits for several samples from each lane.
        if self.samples < (4 * self.lanes).max(32) {
            return;
        }
        if 4 * self.late > self.samples {
            self.lanes = self.lanes.div_ceil(2);
        } else if 20 * self.late < self.samples {
            self.lanes = (self.lanes + self.lanes.div_ceil(4)).min(self.most);
        }
        (self.samples, self.late) = (0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::{LaneController, Load};
    use crate::run::chains;
    use crate::{Engine, Scenario};

    fn lanes_on_two_cores(bandwidth: &str, response: &str) -> usize {
        let text = format!(
            "[network]\nbandwidth = '{bandwidth}'\nrtt = '109ms'\n[transfer]\nresponse = '{response}'\n\
             [[tls]]\nname = 'a'\ngroup = 'X25519'"
        );
        let scenario = Scenario::from_text(&text, "a.toml".as_ref()).unwrap();
        let plan = chains::plan(&scenario, Engine::Userspace, &Default::default()).unwrap();
        Load::of(&plan, &plan.paths[0], 2).lanes
    }

    #[test]
    fn fast_path_gets_many_lanes_unless_it_sends_much() {
        for bandwidth in ["100mbit", "1gbit"] {
            assert!(lanes_on_two_cores(bandwidth, "50KiB") >= 20);
            assert_eq!(lanes_on_two_cores(bandwidth, "100MiB"), 1);
        }
    }

    #[test]
    fn short_run_opens_fewer_lanes_than_a_long_one() {
        let load = Load { mean_duration: std::time::Duration::from_secs(2), lanes: 112 };
        let lanes = [36, 170, 10_000].map(|samples| load.lanes_worth_opening(samples, 10, 2));
        assert!(lanes[0] < lanes[1] && lanes[1] < 80 && lanes[2] == 112, "{lanes:?}");
    }

    /// Simulates a run in which `is_late(sample, lanes)` decides which samples had packets
    /// delivered behind schedule. Returns the fewest and the most parallel copies of the network
    /// (lanes) that are active in the second half of the run.
    fn settled(is_late: fn(usize, usize) -> bool) -> (usize, usize) {
        let mut controller = LaneController::new(100);
        let lanes = Vec::from_iter((0..6000).map(|sample| {
            controller.observe(is_late(sample, controller.lanes));
            controller.lanes
        }));
        (*lanes[3000..].iter().min().unwrap(), *lanes[3000..].iter().max().unwrap())
    }

    #[test]
    fn lanes_fall_to_about_what_the_host_can_bear() {
        let (fewest, most) = settled(|_, lanes| lanes > 30);
        assert!(fewest >= 15 && most <= 38, "{fewest} to {most}");
        assert_eq!(settled(|_, _| true), (1, 1));
    }

    #[test]
    fn stalls_and_a_busy_spell_cost_no_lanes_for_good() {
        assert_eq!(settled(|sample, _| sample % 10 == 0), (100, 100));
        assert_eq!(settled(|sample, _| sample % 1000 < 100), (100, 100));
        assert_eq!(settled(|sample, _| sample < 700), (100, 100));
    }
}
