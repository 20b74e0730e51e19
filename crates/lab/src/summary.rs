//! The summary statistics of a run, for each combination of emulated network, HTTP workload and TLS
//! configuration.

use std::collections::BTreeMap;

use crate::accumulator::CellAccumulator;
use crate::record::{RunRecord, TransferRecord};
use crate::shard::Assignment;
use crate::timeline::Timeline;
use crate::{Proportion, Times};

/// The statistics of the samples that a run has taken so far.
#[derive(Debug)]
pub struct Summary {
    /// The contents of `run.json`: the run's scenario, how its network was emulated, and the
    /// machines that it ran on.
    pub run: RunRecord,
    /// One entry for each pair of network and HTTP workload, with the statistics of every TLS
    /// configuration. The order is by network and then by workload. An entry is left out until each
    /// of its configurations has a sample.
    pub comparisons: Vec<Comparison>,
    /// The total number of samples that the run has taken so far.
    pub samples: usize,
    /// The number of samples that the run has when it is complete. If the run is split with
    /// `--shard`, only the part that these results cover is counted.
    pub expected_samples: usize,
}

/// The statistics of every TLS configuration in the scenario, for one emulated network and one HTTP
/// workload over one HTTP version.
#[derive(Debug)]
pub struct Comparison {
    /// The index of the emulated network in the scenario's list of networks.
    pub network: usize,
    /// The HTTP requests that each sample made, which are the same for all the TLS configurations
    /// that are compared.
    pub transfer: TransferRecord,
    /// The statistics of each TLS configuration. The first is the baseline, with which the others
    /// are compared.
    pub cells: Vec<CellSummary>,
}

/// The statistics of one combination of emulated network, HTTP workload and TLS configuration.
/// Packet counts are sums over all the samples of that combination.
#[derive(Debug)]
pub struct CellSummary {
    /// The handshake times, each measured until the client could send its request.
    pub handshake: Times,
    /// The times to first byte, each measured until the headers of the first response arrived. The
    /// value is `None` for older results that did not record this time.
    pub ttfb: Option<Times>,
    /// The times to last byte, each measured until the last response was complete.
    pub ttlb: Times,
    /// The median number of round trips in a handshake, including TCP's, as estimated from the
    /// handshake times. The value is `None` if the median handshake failed, if the network's RTT is
    /// under 10 ms, or if its bandwidth varies according to a recorded trace.
    pub round_trips: Option<u32>,
    /// The proportion of samples whose handshake failed or took more round trips than the
    /// protocol's minimum. The value is `None` if the network's RTT is under 10 ms, or if its
    /// bandwidth varies according to a recorded trace.
    pub extra_round_trip: Option<Proportion>,
    /// The proportion of samples in which either end had a retransmission timeout. The value is
    /// `None` if any sample did not record its timeouts.
    pub timed_out: Option<Proportion>,
    /// The proportion of samples that had an extra handshake round trip, a retransmission timeout,
    /// or both. The value is `None` if round trips or timeouts could not be counted.
    pub delayed: Option<Proportion>,
    /// The number of samples in which the link emulator fell behind: it delivered some packet later
    /// than scheduled, by more than 2% of the sample's time to last byte.
    pub late_samples: usize,
    /// The number of packets that the host dropped because it could not keep up with the emulated
    /// link.
    pub missed_packets: u64,
    /// The number of packets (or GSO bundles) that the link dropped as random loss.
    pub lost: u64,
    /// The number of packets (or GSO bundles) that the link dropped because its queue was full.
    pub queue_drops: u64,
    /// The number of retransmitted packets, or `None` if any sample did not record its
    /// retransmissions.
    pub retransmissions: Option<u64>,
    /// The packets of the median sample, with their times, if that sample was run again to capture
    /// them.
    pub timeline: Option<Timeline>,
}

impl CellSummary {
    /// Returns the number of samples of this combination of network, HTTP workload and TLS
    /// configuration, including those that failed.
    pub fn samples(&self) -> usize {
        self.ttlb.sorted().len()
    }

    /// Returns the number of samples that ended in an error or exceeded the sample timeout.
    pub fn failures(&self) -> usize {
        self.ttlb.sorted().iter().rev().take_while(|time| time.is_infinite()).count()
    }

    /// Returns whether the percentile `percent` is unreliable because the host could not keep up
    /// with the emulated link. That is so if the host dropped a packet, or if `late_samples`
    /// exceeds the share of samples above the percentile (5% for the 95th).
    pub fn is_flagged(&self, percent: usize) -> bool {
        100 * self.late_samples > (100 - percent) * self.samples() || self.missed_packets > 0
    }
}

impl Summary {
    /// Computes the statistics of a run from `accumulators`. Each entry holds the samples of one
    /// combination of network, HTTP workload and TLS configuration, keyed by its number.
    pub(crate) fn new(
        run: RunRecord,
        accumulators: BTreeMap<usize, CellAccumulator>,
        timelines: Vec<Timeline>,
    ) -> Self {
        let mut timelines =
            BTreeMap::from_iter(timelines.into_iter().map(|timeline| (timeline.cell, timeline)));
        let (scenario, grid) = (&run.scenario, run.scenario.grid());
        let samples = accumulators.values().map(CellAccumulator::samples).sum();
        let mut comparisons: Vec<Comparison> = Vec::new();
        for (number, accumulator) in accumulators {
            let (cell, summary) =
                (grid.cell(number), accumulator.summarize(timelines.remove(&number)));
            let (network, transfer) = (cell.network, &scenario.transfers[cell.transfer]);
            match comparisons.last_mut() {
                Some(last) if (last.network, &last.transfer) == (network, transfer) => {
                    last.cells.extend(summary)
                }
                _ => comparisons.push(Comparison {
                    network,
                    transfer: transfer.clone(),
                    cells: Vec::from_iter(summary),
                }),
            }
        }
        comparisons.retain(|comparison| comparison.cells.len() == scenario.tls.len());
        let expected_samples = Assignment::new(scenario, run.engine, run.shard()).samples();
        Self { comparisons, samples, expected_samples, run }
    }

    /// Groups the statistics in `comparisons` by emulated network, and returns each group with its
    /// network's index. A network that has no statistics yet is left out.
    pub fn paths(&self) -> impl Iterator<Item = (usize, &[Comparison])> + Clone {
        let paths = self.comparisons.chunk_by(|one, other| one.network == other.network);
        paths.map(|comparisons| (comparisons[0].network, comparisons))
    }
}
