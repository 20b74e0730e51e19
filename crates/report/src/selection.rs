//! Selects the percentiles and comparisons that a lab run's tables, charts and conclusion show. A
//! comparison holds the results of every TLS configuration for one emulated network and one
//! workload.

use std::collections::BTreeMap;

use keyshare_endpoint::Protocol;
use keyshare_lab::{
    CellSummary, Comparison, Estimate, PERCENTILES, Summary, Times, samples_needed,
};

/// One of the percentiles that the lab reports, stored as an index into `PERCENTILES`.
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

    /// Returns the percentile that represents slow connections: p95 if `samples` is enough to give
    /// it a confidence interval, else p90 if it is enough for that, else `None`.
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

    /// Returns this percentile of `times`, or `None` if there are too few successful samples to
    /// bound its confidence interval on both sides.
    pub(crate) fn bounded(self, times: &Times) -> Option<Estimate> {
        Some(self.of(times)).filter(|time| time.low > 0.0 && time.high.is_finite())
    }

    /// Returns the percentage by which the time to last byte of the TLS configuration `variant`
    /// exceeds that of the baseline configuration, at this percentile. Returns `None` for the
    /// baseline itself, or if so many samples failed that either percentile has no time.
    pub(crate) fn increase(self, comparison: &Comparison, variant: usize) -> Option<Estimate> {
        let [time, baseline] = [variant, 0].map(|cell| self.of(&comparison.cells[cell].ttlb));
        time.increase_over(baseline).filter(|_| variant > 0)
    }

    /// Returns an asterisk to print after this percentile if the machine that emulated the network
    /// may have distorted it, by delivering packets late or dropping one. Otherwise returns an
    /// empty string.
    pub(crate) fn late_mark(self, cell: &CellSummary) -> &'static str {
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

/// Returns the highest percentile that has enough samples for a confidence interval, in at least
/// one combination of network, workload and TLS configuration. Falls back to the median.
pub(crate) fn highest_percentile(summary: &Summary) -> Percentile {
    let samples = most_samples(summary);
    Percentile::all().rfind(|one| one.samples_needed() <= samples).unwrap_or(Percentile::MEDIAN)
}

/// Returns whether the emulated network of `comparison` delays some connections at random, through
/// loss, jitter, a bandwidth trace or a queue that overflowed.
pub(crate) fn has_random_delays(summary: &Summary, comparison: &Comparison) -> bool {
    let path = &summary.run.scenario.networks[comparison.network];
    path.loss_percent > 0.0
        || path.jitter_ms > 0.0
        || path.has_trace()
        || comparison.cells.iter().any(|cell| cell.queue_drops > 0)
}

/// Groups a lab run's results by HTTP version, from the oldest version to the newest.
pub(crate) fn by_protocol(comparisons: &[Comparison]) -> BTreeMap<Protocol, Vec<&Comparison>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for comparison in comparisons {
        groups.entry(comparison.transfer.protocol).or_default().push(comparison);
    }
    groups
}

/// Returns the results of the two workloads that transfer the fewest and the most bytes, or `None`
/// if `comparisons` is empty.
pub(crate) fn lightest_and_heaviest<'a>(
    comparisons: &[&'a Comparison],
) -> Option<[&'a Comparison; 2]> {
    let weight = |one: &&Comparison| (one.transfer.total_bytes(), one.transfer.requests);
    let all = comparisons.iter().copied();
    Some([all.clone().min_by_key(weight)?, all.max_by_key(weight)?])
}

/// Chooses the results from which to report handshakes: one `Comparison` for each emulated network
/// and HTTP version. It takes the one that transfers the fewest bytes, since a handshake does not
/// depend on what follows it.
pub(crate) fn handshakes(summary: &Summary) -> Vec<&Comparison> {
    let groups = summary.paths().flat_map(|(_, of_path)| by_protocol(of_path).into_values());
    groups.filter_map(|group| Some(lightest_and_heaviest(&group)?[0])).collect()
}
