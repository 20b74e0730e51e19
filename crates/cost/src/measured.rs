//! Holds the measurements of `keyshare cost`, and computes percentiles of time over all of the
//! clients' networks, weighting each network by its share of the connections.

use keyshare_lab::{CellSummary, Estimate, Mixture, Summary, Times};

use crate::variant::Variant;
use crate::{Change, CpuTimes, Part, Plan};

/// All measurements that one `keyshare cost` command made. There are none with `--sizes-only`.
#[derive(Default)]
pub struct Measured {
    /// Each lab run that took place, with the summary of its results.
    pub parts: Vec<(Part, Summary)>,
    /// The server's CPU time per handshake with each post-quantum option (such as ML-DSA-44
    /// certificates), if it was measured.
    pub cpu: Option<CpuTimes>,
}

impl Measured {
    /// Returns the measured times of the TLS configuration `variant` on the client network at index
    /// `network`, with the initial congestion windows in `windows`. Each pair is a response size in
    /// bytes and a summary of the connections timed with that size, smallest response first.
    pub(crate) fn cells(
        &self,
        variant: &Variant,
        network: usize,
        windows: [u32; 2],
    ) -> Vec<(u64, &CellSummary)> {
        let (name, mut found) = (variant.name(), Vec::new());
        for (part, summary) in &self.parts {
            let scenario = &summary.run.scenario;
            let is_there =
                part.network == network && scenario.networks[0].initial_windows() == windows;
            if let Some(index) = scenario.tls.iter().position(|tls| is_there && tls.name == name) {
                let comparisons = summary.comparisons.iter();
                found.extend(
                    comparisons.map(|one| (one.transfer.response_bytes, &one.cells[index])),
                );
            }
        }
        found.sort_by_key(|(response_bytes, _)| *response_bytes);
        found
    }
}

/// The median and 95th percentile of the handshake time and the time to last byte (TTLB), for one
/// TLS configuration and one response size. They cover all of the clients' networks, each weighted
/// by its share of the connections.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) response_bytes: u64,
    pub(crate) handshake_p50: Estimate,
    pub(crate) handshake_p95: Estimate,
    pub(crate) ttlb_p50: Estimate,
    pub(crate) ttlb_p95: Estimate,
}

impl Timing {
    /// Returns the change from `baseline` to `own` in the percentile that `time` selects, or `None`
    /// unless both were measured.
    pub(crate) fn change(
        own: Option<Self>,
        baseline: Option<Self>,
        time: fn(Self) -> Estimate,
    ) -> Option<Change> {
        Change::between(time(own?), time(baseline?))
    }
}

impl Plan {
    /// Returns the times of the TLS configuration `variant` for each response size, smallest first.
    /// A size is left out unless it was timed on every network, and with each kind of handshake
    /// (full or resumed) that clients make.
    pub(crate) fn timings(
        &self,
        measured: &Measured,
        variant: &Variant,
        windows: [u32; 2],
    ) -> Vec<Timing> {
        let mut strata = Vec::new();
        for (network, member) in self.question.audience.members.iter().enumerate() {
            for (share, handshake) in self.handshake_mix(variant) {
                strata.push((member.share * share, measured.cells(handshake, network, windows)));
            }
        }
        let timing = |&(response_bytes, _): &(u64, &CellSummary)| {
            let cells = Option::<Vec<_>>::from_iter(strata.iter().map(|(weight, cells)| {
                let (_, cell) = cells.iter().find(|(bytes, _)| *bytes == response_bytes)?;
                Some((*weight, *cell))
            }))?;
            let percentiles = |times: fn(&CellSummary) -> &Times| {
                let mixture =
                    Mixture::new(cells.iter().map(|&(weight, cell)| (weight, times(cell))))?;
                Some([50, 95].map(|percent| mixture.percentile(percent)))
            };
            let [handshake_p50, handshake_p95] = percentiles(|cell| &cell.handshake)?;
            let [ttlb_p50, ttlb_p95] = percentiles(|cell| &cell.ttlb)?;
            Some(Timing { response_bytes, handshake_p50, handshake_p95, ttlb_p50, ttlb_p95 })
        };
        strata[0].1.iter().filter_map(timing).collect()
    }
}
