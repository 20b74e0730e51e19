//! Percentiles of each cell.

use crate::record::{CellRecord, RunRecord, Sample};

/// The percentiles that are reported, the median first.
pub const PERCENTILES: [usize; 3] = [50, 75, 90];

/// A sample is late if the link was ever behind by more than this share of its TTLB.
const TOLERATED_LATENESS: f64 = 0.02;

/// A finished run.
#[derive(Debug)]
pub struct Summary {
    /// How it was made.
    pub run: RunRecord,
    /// By network, then by response size, then by TLS variant.
    pub cells: Vec<CellSummary>,
}

impl Summary {
    /// The cells that differ only in their TLS variant, with the baseline first in each set.
    pub fn comparisons(&self) -> impl Iterator<Item = &[CellSummary]> {
        self.cells.chunks(self.run.scenario.tls.len())
    }
}

/// The statistics of one cell. A time that a failed sample never reached counts as infinite.
#[derive(Debug)]
pub struct CellSummary {
    /// Which cell.
    pub cell: CellRecord,
    /// Failures included.
    pub samples: usize,
    /// Errors and timeouts.
    pub failures: usize,
    /// Samples in which the link fell behind by over 2% of the TTLB.
    pub late_samples: usize,
    /// Packets dropped because the host fell behind the link, over all samples.
    pub missed_packets: u64,
    /// At each of [`PERCENTILES`].
    pub handshake_ms: [f64; 3],
    /// At each of [`PERCENTILES`].
    pub ttlb_ms: [f64; 3],
}

/// The samples of a cell so far.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    handshake_ms: Vec<f64>,
    ttlb_ms: Vec<f64>,
    failures: usize,
    late_samples: usize,
    missed_packets: u64,
}

impl Tally {
    pub(crate) fn add(&mut self, Sample { outcome, link, .. }: &Sample) {
        let handshake_ms = outcome.handshake.as_ref().map(|handshake| handshake.handshake_ms);
        self.handshake_ms.push(handshake_ms.unwrap_or(f64::INFINITY));
        self.ttlb_ms.push(outcome.ttlb_ms.unwrap_or(f64::INFINITY));
        self.failures += usize::from(outcome.error.is_some());
        let late =
            outcome.ttlb_ms.is_some_and(|ttlb| link.max_lateness_ms > TOLERATED_LATENESS * ttlb);
        self.late_samples += usize::from(late);
        self.missed_packets += link.missed;
    }

    pub(crate) fn summarize(self, cell: CellRecord) -> CellSummary {
        CellSummary {
            cell,
            samples: self.ttlb_ms.len(),
            failures: self.failures,
            late_samples: self.late_samples,
            missed_packets: self.missed_packets,
            handshake_ms: percentiles(self.handshake_ms),
            ttlb_ms: percentiles(self.ttlb_ms),
        }
    }
}

/// By nearest rank, so each is a time that some sample took. Every cell has a sample.
fn percentiles(mut times: Vec<f64>) -> [f64; 3] {
    times.sort_by(f64::total_cmp);
    PERCENTILES.map(|percent| times[(times.len() * percent).div_ceil(100) - 1])
}

#[cfg(test)]
mod tests {
    use super::percentiles;

    #[test]
    fn percentiles_are_nearest_ranks() {
        assert_eq!(percentiles((1..=100).rev().map(f64::from).collect()), [50.0, 75.0, 90.0]);
        assert_eq!(percentiles(vec![3.0, 1.0, 2.0]), [2.0, 3.0, 3.0]);
        assert_eq!(percentiles(vec![7.0]), [7.0; 3]);
    }

    #[test]
    fn failures_sort_last() {
        assert_eq!(percentiles(vec![f64::INFINITY, 1.0, 2.0, 3.0]), [2.0, 3.0, f64::INFINITY]);
    }
}
