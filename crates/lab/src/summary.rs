//! The statistics of each cell.

use std::collections::BTreeMap;

use crate::record::{RunRecord, TransferRecord};
use crate::shard::Share;
use crate::tally::Tally;
use crate::timeline::Timeline;
use crate::{Proportion, Times};

/// The samples of a run so far.
#[derive(Debug)]
pub struct Summary {
    /// How it was made.
    pub run: RunRecord,
    /// By network, then by transfer. One is left out until each variant has a sample.
    pub comparisons: Vec<Comparison>,
    /// Over all cells.
    pub samples: usize,
    /// How many the run, or its shard, has when it is whole.
    pub expected_samples: usize,
}

/// The cells that differ only in their TLS variant.
#[derive(Debug)]
pub struct Comparison {
    /// An index into the scenario's networks.
    pub network: usize,
    /// What each sample did.
    pub transfer: TransferRecord,
    /// One for each variant, the baseline first.
    pub cells: Vec<CellSummary>,
}

/// One cell. Its counts are sums over its samples.
#[derive(Debug)]
pub struct CellSummary {
    /// Until the client could send its request.
    pub handshake: Times,
    /// Until the first response's headers. `None` if the samples are from before that was recorded.
    pub ttfb: Option<Times>,
    /// Until the last byte.
    pub ttlb: Times,
    /// The round trips of the median handshake, TCP's own included, as its time shows them. `None`
    /// if it failed, or if the path is under 10 ms or follows a trace.
    pub round_trips: Option<u32>,
    /// The samples whose handshake took more round trips than the fewest of its protocol, or
    /// failed. `None` on the same paths.
    pub extra_round_trip: Option<Proportion>,
    /// The samples in which either end's retransmission timer ran out. `None` if one does not say.
    pub timed_out: Option<Proportion>,
    /// The samples that are among either of those two.
    pub delayed: Option<Proportion>,
    /// Samples in which the link fell behind by over 2% of the TTLB.
    pub late_samples: usize,
    /// Packets dropped because the host fell behind the link.
    pub missed_packets: u64,
    /// Packets or bundles lost at random.
    pub lost: u64,
    /// Packets or bundles that found the queue full.
    pub queue_drops: u64,
    /// Packets that had to be sent again. `None` if a sample does not say.
    pub retransmissions: Option<u64>,
    /// The packets of its median sample, if they were captured.
    pub timeline: Option<Timeline>,
}

impl CellSummary {
    /// Failures included.
    pub fn samples(&self) -> usize {
        self.ttlb.sorted().len()
    }

    /// Errors and timeouts.
    pub fn failures(&self) -> usize {
        self.ttlb.sorted().iter().rev().take_while(|time| time.is_infinite()).count()
    }

    /// Whether the host failed to keep time often enough to move this percentile far.
    pub fn is_flagged(&self, percent: usize) -> bool {
        100 * self.late_samples > (100 - percent) * self.samples() || self.missed_packets > 0
    }
}

impl Summary {
    /// `tallies` is by the number of the cell.
    pub(crate) fn new(
        run: RunRecord,
        tallies: BTreeMap<usize, Tally>,
        timelines: Vec<Timeline>,
    ) -> Self {
        let mut timelines =
            BTreeMap::from_iter(timelines.into_iter().map(|timeline| (timeline.cell, timeline)));
        let (scenario, grid) = (&run.scenario, run.scenario.grid());
        let samples = tallies.values().map(Tally::samples).sum();
        let mut comparisons: Vec<Comparison> = Vec::new();
        for (number, tally) in tallies {
            let (cell, summary) = (grid.cell(number), tally.summarize(timelines.remove(&number)));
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
        let expected_samples = Share::new(scenario, run.engine, run.shard()).samples();
        Self { comparisons, samples, expected_samples, run }
    }

    /// The index and the comparisons of each network that has any.
    pub fn paths(&self) -> impl Iterator<Item = (usize, &[Comparison])> + Clone {
        let paths = self.comparisons.chunk_by(|one, other| one.network == other.network);
        paths.map(|comparisons| (comparisons[0].network, comparisons))
    }
}
