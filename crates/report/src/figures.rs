//! Picks figures out of a summary, for the tables, the charts and the conclusion alike.

use std::collections::BTreeMap;

use keyshare_endpoint::Protocol;
use keyshare_lab::{
    CellSummary, Comparison, Estimate, PERCENTILES, Summary, Times, samples_needed,
};

/// One of the percentiles that the lab reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Percentile(usize);

impl Percentile {
    pub(crate) const MEDIAN: Self = Self(0);
    pub(crate) const P90: Self = Self(2);
    pub(crate) const P95: Self = Self(3);
    pub(crate) const P99: Self = Self(4);

    pub(crate) fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..PERCENTILES.len()).map(Self)
    }

    /// The one that stands for the slow connections, if this many samples give it an interval.
    pub(crate) fn tail(samples: usize) -> Option<Self> {
        [Self::P95, Self::P90].into_iter().find(|tail| tail.samples_needed() <= samples)
    }

    pub(crate) fn percent(self) -> usize {
        PERCENTILES[self.0]
    }

    pub(crate) fn samples_needed(self) -> usize {
        samples_needed(self.percent())
    }

    pub(crate) fn of(self, times: &Times) -> Estimate {
        times.percentiles[self.0]
    }

    /// The result is `None` if the interval lacks an end.
    pub(crate) fn bounded(self, times: &Times) -> Option<Estimate> {
        Some(self.of(times)).filter(|time| time.low > 0.0 && time.high.is_finite())
    }

    /// The increase in TTLB. It is `None` for the baseline, or if either time is a failure.
    pub(crate) fn increase(self, comparison: &Comparison, variant: usize) -> Option<Estimate> {
        let [time, baseline] = [variant, 0].map(|cell| self.of(&comparison.cells[cell].ttlb));
        time.increase_over(baseline).filter(|_| variant > 0)
    }

    /// The mark of a figure that a late host may have moved.
    pub(crate) fn flag(self, cell: &CellSummary) -> &'static str {
        if cell.is_flagged(self.percent()) { " *" } else { "" }
    }
}

impl std::fmt::Display for Percentile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "p{}", self.percent())
    }
}

pub(crate) fn cells(comparisons: &[Comparison]) -> impl Iterator<Item = &CellSummary> + Clone {
    comparisons.iter().flat_map(|comparison| &comparison.cells)
}

pub(crate) fn most_samples(summary: &Summary) -> usize {
    cells(&summary.comparisons).map(CellSummary::samples).max().unwrap_or(0)
}

/// The highest percentile for which any cell has enough samples, or else the median.
pub(crate) fn highest_percentile(summary: &Summary) -> Percentile {
    let samples = most_samples(summary);
    Percentile::all().rfind(|one| one.samples_needed() <= samples).unwrap_or(Percentile::MEDIAN)
}

/// Whether chance on the path, and not only the host's own noise, sets some connections apart.
pub(crate) fn is_unsteady(summary: &Summary, comparison: &Comparison) -> bool {
    let path = &summary.run.scenario.networks[comparison.network];
    path.loss_percent > 0.0
        || path.jitter_ms > 0.0
        || path.trace.is_some()
        || path.uplink_trace.is_some()
        || comparison.cells.iter().any(|cell| cell.queue_drops > 0)
}

/// The comparisons of each protocol, from the oldest protocol to the newest.
pub(crate) fn by_protocol(comparisons: &[Comparison]) -> BTreeMap<Protocol, Vec<&Comparison>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for comparison in comparisons {
        groups.entry(comparison.transfer.protocol).or_default().push(comparison);
    }
    groups
}

/// The first comparison whose transfer carries the least, and the last that carries the most.
pub(crate) fn lightest_and_heaviest<'a>(
    comparisons: &[&'a Comparison],
) -> Option<[&'a Comparison; 2]> {
    let weight = |one: &&Comparison| (one.transfer.total_bytes(), one.transfer.requests);
    let all = comparisons.iter().copied();
    Some([all.clone().min_by_key(weight)?, all.max_by_key(weight)?])
}

/// One comparison for each path and protocol. It is the one whose transfer carries the least, since
/// a handshake is the same whatever follows it.
pub(crate) fn handshakes(summary: &Summary) -> Vec<&Comparison> {
    let groups = summary.paths().flat_map(|(_, of_path)| by_protocol(of_path).into_values());
    groups.filter_map(|group| Some(lightest_and_heaviest(&group)?[0])).collect()
}
