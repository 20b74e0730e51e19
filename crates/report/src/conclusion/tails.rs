//! Describes how a TLS configuration affects the slowest connections, on emulated networks where
//! those are much slower than the median.

use keyshare_cost::Significance;
use keyshare_lab::{CellSummary, Comparison, Proportion, Summary};

use crate::names::Names;
use crate::selection::{Percentile, has_random_delays};
use crate::words;

/// The conclusion mentions slow connections only if a high percentile of the time to last byte is
/// at least this many times the median.
const NOTABLE_RATIO: f64 = 1.2;

/// Returns a sentence on the slowest connections of the TLS configuration `variant`. Among the
/// networks with random delays such as loss, it describes the one with the highest ratio of tail
/// time (such as p95) to median time, for `variant` or the baseline configuration. Returns `None`
/// if no such network's ratio reaches `NOTABLE_RATIO`.
pub(super) fn finding(
    summary: &Summary,
    names: &Names<'_>,
    on_each_path: &[&Comparison],
    variant: usize,
) -> Option<String> {
    let ratio = |comparison: &Comparison| {
        let ratios = [variant, 0].map(|cell| tail_over_median(&comparison.cells[cell]));
        ratios[0].max(ratios[1])
    };
    let notable = on_each_path
        .iter()
        .filter(|one| has_random_delays(summary, one) && ratio(one) >= NOTABLE_RATIO);
    let comparison = notable.max_by(|one, other| ratio(one).total_cmp(&ratio(other)))?;
    let place = match on_each_path.len() {
        1 => String::new(),
        _ => format!(" on {}", names.short_path(comparison.network)),
    };
    let (own, baseline) = (&comparison.cells[variant], &comparison.cells[0]);
    let versus =
        |text: String| if variant > 0 { format!(" against {text}") } else { String::new() };

    let tail = Percentile::tail(own.samples().min(baseline.samples()));
    let [time, baseline_time] = [own, baseline].map(|cell| match slow_time(cell, tail) {
        f64::INFINITY => "a failure".into(),
        time => words::time(time),
    });
    let label = tail.map_or("slowest connection".into(), |tail| tail.to_string());
    let increase = tail.and_then(|tail| tail.increase(comparison, variant));
    let interval = increase.map(|increase| {
        let change = match Significance::of(increase) {
            Significance::Unclear => "no clear difference".into(),
            _ => words::percent(increase.value),
        };
        format!(" ({change}: {})", words::interval(increase))
    });
    let shares =
        delays(own).zip(delays(baseline)).filter(|(own, other)| own.0.count + other.0.count > 0);
    let shares = shares.map(|((share, cause), (baseline_share, _))| {
        let [share, baseline_share] = [share, baseline_share].map(words::share);
        let failures = if own.failures() + baseline.failures() > 0 { ", or failed," } else { "" };
        format!(", and {share} of connections paid {cause}{failures}{}", versus(baseline_share))
    });
    Some(format!(
        "Its {label}{place} is {time}{}{}{}.",
        versus(baseline_time),
        interval.unwrap_or_default(),
        shares.unwrap_or_default()
    ))
}

/// Returns the time to last byte of the samples in `cell`, at the percentile `tail`. If `tail` is
/// `None` because there are too few samples, it returns the slowest sample's time.
fn slow_time(cell: &CellSummary, tail: Option<Percentile>) -> f64 {
    cell.ttlb.at(tail.map_or(100, Percentile::percent))
}

fn tail_over_median(cell: &CellSummary) -> f64 {
    slow_time(cell, Percentile::tail(cell.samples())) / cell.ttlb.at(50)
}

/// Returns the share of connections that were delayed by an extra round trip or by a timeout, with
/// a phrase that says which. Returns `None` if the samples record neither. `cell` holds the results
/// for one network, workload and TLS configuration.
fn delays(cell: &CellSummary) -> Option<(Proportion, &'static str)> {
    let known = [
        (cell.delayed, "an extra round trip or a timeout"),
        (cell.extra_round_trip, "an extra round trip"),
        (cell.timed_out, "a timeout"),
    ];
    known.into_iter().find_map(|(share, cause)| Some((share?, cause)))
}
