//! What a run shows.

use keyshare_lab::{Estimate, Summary};

use crate::words;

/// A lead, and sentences on each variant at the smallest response and at the largest.
pub(crate) fn conclusion(summary: &Summary) -> (String, Vec<String>) {
    let variants = &summary.run.scenario.tls;
    let baseline = &variants[0].name;
    if summary.comparisons.is_empty() {
        return ("There are too few samples here to compare.".into(), Vec::new());
    }
    if variants.len() == 1 {
        let medians = summary
            .comparisons
            .iter()
            .map(|comparison| comparison.cells[0].ttlb.percentiles[0].value);
        let lead = match medians.fold(0.0, f64::max) {
            f64::INFINITY => format!("With {baseline}, most samples of a cell failed."),
            slowest => format!(
                "With {baseline}, the median time to last byte is at most {}.",
                words::time(slowest)
            ),
        };
        return (lead, Vec::new());
    }

    let sizes = summary.comparisons.iter().map(|comparison| comparison.transfer.response_bytes);
    let mut ends: Vec<u64> = [sizes.clone().min(), sizes.max()].into_iter().flatten().collect();
    ends.dedup();
    let sentences = variants.iter().enumerate().skip(1).flat_map(|(variant, record)| {
        ends.iter().map(move |&bytes| format!("{} {}.", record.name, cost(summary, variant, bytes)))
    });
    let scope = if summary.paths().count() > 1 { "on the best path and the worst, " } else { "" };
    (
        format!("Median time compared with {baseline}, {scope}with 95% intervals:"),
        sentences.collect(),
    )
}

fn cost(summary: &Summary, variant: usize, response_bytes: u64) -> String {
    let of_this_size = summary
        .comparisons
        .iter()
        .filter(|comparison| comparison.transfer.response_bytes == response_bytes);
    let mut increases: Vec<Estimate> = of_this_size
        .clone()
        .filter_map(|comparison| words::increase(comparison, variant, 0))
        .collect();
    increases.sort_by(|one, other| one.value.total_cmp(&other.value));
    let subject = match response_bytes {
        0 => "a bare handshake".into(),
        bytes => format!("a {} download", words::size(bytes)),
    };
    let figure = |increase: Estimate| {
        format!("{} ({})", words::percent(increase.value), words::interval(increase))
    };
    let finding = match increases[..] {
        [] => return format!("adds an unknown time to {subject} (most samples of a cell failed)"),
        [only] if !words::is_bounded(only) => format!("changes {subject} by {}", figure(only)),
        [only] => {
            let (amount, interval) = (only.value.abs(), words::interval(only));
            if only.low > 0.0 {
                format!("adds {amount:.1}% to {subject} ({interval})")
            } else if only.high < 0.0 {
                format!("saves {amount:.1}% of {subject} ({interval})")
            } else {
                format!("makes no clear difference to {subject} ({interval})")
            }
        }
        [best, .., worst] => {
            format!("changes {subject} by between {} and {}", figure(best), figure(worst))
        }
    };
    match of_this_size.count() - increases.len() {
        0 => finding,
        failed => {
            format!("{finding}, leaving out {failed} of the paths, where most samples failed")
        }
    }
}
