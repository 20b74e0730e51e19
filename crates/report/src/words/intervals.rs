//! Formats confidence intervals, and the advice that is given when there are too few samples for
//! one.

use keyshare_basics::thousands;
use keyshare_lab::{CellSummary, Estimate, PERCENTILES, Proportion, Summary, samples_needed};

use super::{list, percent, time};
use crate::selection::cells;

/// Formats the confidence interval of a percentage increase, such as `+1.2% to +3.4%`.
pub(crate) fn interval(increase: Estimate) -> String {
    match (increase.low > -100.0, increase.high.is_finite()) {
        (true, true) => format!("{} to {}", percent(increase.low), percent(increase.high)),
        (true, false) => format!("{} or more", percent(increase.low)),
        (false, true) => format!("{} or less", percent(increase.high)),
        (false, false) => "no interval".into(),
    }
}

pub(crate) fn time_interval(Estimate { low, high, .. }: Estimate) -> String {
    let [from, to] = [low, high].map(|bound| time(bound).replace(" ms", ""));
    match (low > 0.0, high.is_finite()) {
        _ if low.is_infinite() => String::new(),
        (true, true) => format!("{from} to {to}"),
        (true, false) => format!("{from} or more"),
        (false, true) => format!("{to} or less"),
        (false, false) => "no interval".into(),
    }
}

pub(crate) fn share(Proportion { count, total }: Proportion) -> String {
    format!("{}%", share_figure(100.0 * count as f64 / total as f64))
}

pub(crate) fn share_with_interval(proportion: Proportion) -> String {
    let Estimate { low, high, .. } = proportion.percent();
    format!("{} ({} to {})", share(proportion), share_figure(low), share_figure(high))
}

/// Formats a percentage with enough decimals that only exactly 0 prints as 0, and only exactly 100
/// as 100.
fn share_figure(percent: f64) -> String {
    let decimals = match percent.min(100.0 - percent) {
        ..=0.0 | 0.95.. => 0,
        from_an_end => (-from_an_end.log10()).ceil().max(1.0) as usize,
    };
    format!("{percent:.decimals$}")
}

fn sample_counts(summary: &Summary) -> impl Iterator<Item = usize> + Clone {
    cells(&summary.comparisons).map(CellSummary::samples)
}

/// Returns a sentence that says how many connections were timed for each row of the tables.
pub(crate) fn counts(summary: &Summary) -> String {
    let counts = sample_counts(summary);
    let [fewest, most] =
        [counts.clone().min(), counts.max()].map(|count| thousands(count.unwrap_or(0) as u64));
    let range = if fewest == most { most } else { format!("{fewest} to {most}") };
    format!("Connections in each row: {range}.")
}

/// Returns advice for a run in which some row of the tables has too few samples for a percentile's
/// confidence interval. The advice says how many samples each such percentile needs, and how to get
/// them. Returns `None` if no interval is missing.
pub(crate) fn missing_intervals(summary: &Summary) -> Option<String> {
    let fewest = sample_counts(summary).min()?;
    let missing = PERCENTILES.into_iter().filter(|&percent| samples_needed(percent) > fewest);
    let most_needed = samples_needed(missing.clone().max()?);
    let needs = missing.enumerate().map(|(place, percent)| match place {
        0 => format!("{} samples per row for p{percent}", samples_needed(percent)),
        _ => format!("{} for p{percent}", samples_needed(percent)),
    });
    Some(format!(
        "An interval needs {}. `lab run` with `--samples {most_needed}` extends the run.",
        list(needs)
    ))
}
