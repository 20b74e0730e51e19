//! Formats the summary of a lab run for a terminal.

use keyshare_lab::{CellSummary, Comparison, Summary};

use crate::conclusion::{Conclusion, conclusion};
use crate::layout::{align_figures, plain_table, wrapped};
use crate::names::Names;
use crate::selection::{Percentile, cells, has_random_delays, highest_percentile};
use crate::warnings::warnings;
use crate::{comparisons_in_table, words};

const WIDTH: usize = 108;

/// Formats a lab run for a terminal: a list of the TLS configurations, a table of medians, a table
/// of high percentiles if the run has any, and the conclusion.
pub fn table(summary: &Summary) -> String {
    let (scenario, names) = (&summary.run.scenario, Names::of(summary));
    let mut legend = plain_table();
    let described = names.variants.iter().zip(&scenario.tls);
    legend.add_rows(described.map(|(name, variant)| [name.clone(), words::variant(variant)]));

    let (comparisons, remark) = comparisons_in_table(summary);
    let mut paragraphs = vec![legend.trim_fmt(), medians(&names, comparisons)];
    paragraphs.extend(remark);
    paragraphs.push(wrapped(
        &format!(
            "Times are medians, {}, on the {} engine. {}",
            words::start_of_times(scenario),
            summary.run.engine,
            words::counts(summary)
        ),
        "",
        WIDTH,
    ));
    let highest = Some(highest_percentile(summary)).filter(|&highest| highest >= Percentile::P95);
    let has_shares =
        cells(comparisons).any(|cell| cell.extra_round_trip.or(cell.timed_out).is_some());
    if highest.is_some()
        || (has_shares && comparisons.iter().any(|one| has_random_delays(summary, one)))
    {
        paragraphs.push(tails(&names, comparisons, highest));
        paragraphs.push(wrapped(TAILS_GUIDE, "", WIDTH));
    }
    paragraphs.extend(words::missing_intervals(summary).map(|advice| advice.replace(". ", ".\n")));
    let doubts = warnings(summary, highest.unwrap_or(Percentile::MEDIAN).percent());
    paragraphs.extend(doubts.into_iter().map(|warning| format!("Warning: {warning}")));
    paragraphs.push(findings(conclusion(summary, &names)));
    paragraphs.extend(names.size_only_note.map(String::from));
    paragraphs.join("\n\n")
}

const TAILS_GUIDE: &str = "Brackets hold 95% intervals. The shares are of connections whose handshake \
    took more round trips than its protocol needs or failed, and of those in which a retransmission timer ran out.";

fn medians(names: &Names<'_>, comparisons: &[Comparison]) -> String {
    let has_first_bytes = cells(comparisons).any(|cell| cell.ttfb.is_some());
    let has_round_trips = cells(comparisons).any(|cell| cell.round_trips.is_some());
    let is_compared = names.variants.len() > 1;
    let versus = format!("vs {}", names.variants[0]);
    let columns = [
        ("Handshake", true),
        ("Round trips", has_round_trips),
        ("First byte", has_first_bytes),
        ("Last byte", true),
        (&versus, is_compared),
        ("95% interval", is_compared),
    ];
    let median = |times| words::time(Percentile::MEDIAN.of(times).value);
    grouped(names, comparisons, columns, |comparison, variant| {
        let cell = &comparison.cells[variant];
        let [change, interval] = change(comparison, variant);
        [
            median(&cell.handshake),
            cell.round_trips.map(|count| count.to_string()).unwrap_or_default(),
            cell.ttfb.as_ref().map(median).unwrap_or_default(),
            median(&cell.ttlb) + Percentile::MEDIAN.late_mark(cell),
            change,
            interval,
        ]
    })
}

/// Formats how far the median time to last byte of TLS configuration number `variant` is from the
/// baseline's, such as `+21.3 ms (+5.0%)`, and the confidence interval of the percentage.
fn change(comparison: &Comparison, variant: usize) -> [String; 2] {
    let median = Percentile::MEDIAN;
    let Some(increase) = median.increase(comparison, variant) else { return Default::default() };
    let [own, baseline] = [variant, 0].map(|cell| median.of(&comparison.cells[cell].ttlb).value);
    let (time, percent) = (words::signed_time(own - baseline), words::percent(increase.value));
    [format!("{time} ({percent})"), words::interval(increase)]
}

/// Formats the table of slow connections: high percentiles, extra round trips and timeouts.
/// `highest` is the highest percentile with enough samples, or `None` if even p95 has too few.
fn tails(names: &Names<'_>, comparisons: &[Comparison], highest: Option<Percentile>) -> String {
    let any = |is_known: fn(&CellSummary) -> bool| cells(comparisons).any(is_known);
    let columns = [
        ("Last byte, p95", highest.is_some()),
        ("Last byte, p99", highest == Some(Percentile::P99)),
        ("Extra round trip", any(|cell| cell.extra_round_trip.is_some())),
        ("Timeout", any(|cell| cell.timed_out.is_some())),
    ];
    grouped(names, comparisons, columns, |comparison, variant| {
        let cell = &comparison.cells[variant];
        let [extra, timeout] = [cell.extra_round_trip, cell.timed_out]
            .map(|share| share.map(words::share_with_interval).unwrap_or_default());
        [tail(cell, Percentile::P95), tail(cell, Percentile::P99), extra, timeout]
    })
}

fn tail(cell: &CellSummary, percentile: Percentile) -> String {
    let (time, needed) = (percentile.of(&cell.ttlb), percentile.samples_needed());
    if cell.samples() < needed {
        format!("needs {needed} samples")
    } else if time.value.is_infinite() {
        words::time(time.value)
    } else {
        let flag = percentile.late_mark(cell);
        format!("{}{flag} ({})", words::time(time.value), words::time_interval(time))
    }
}

/// Formats a table with a group of rows for each of `comparisons`: a heading that names the network
/// and the workload, and then a row for each TLS configuration. Each of `columns` is a column's
/// title and whether to show that column.
fn grouped<'a, const N: usize>(
    names: &Names<'_>,
    comparisons: &'a [Comparison],
    columns: [(&str, bool); N],
    figures: impl Fn(&'a Comparison, usize) -> [String; N],
) -> String {
    let row = |name: String, fields: [String; N]| {
        let kept = fields.into_iter().zip(columns).filter(|(_, (_, is_used))| *is_used);
        Vec::from_iter([name].into_iter().chain(kept.map(|(field, _)| field)))
    };
    let mut table = plain_table();
    table.add_row(row("Path: transfer".into(), columns.map(|(name, _)| name.into())));
    for comparison in comparisons {
        for (variant, name) in names.variants.iter().enumerate() {
            table.add_row(row(format!("  {name}"), figures(comparison, variant)));
        }
    }
    align_figures(&mut table);

    // `comfy_table` has no cells that span columns, so the headings are inserted between the lines
    // that it renders.
    let mut lines = table.lines().map(|line| line.trim_end().to_owned());
    let mut text = Vec::from_iter(lines.next());
    for comparison in comparisons {
        text.push(format!("\n {}", names.comparison(comparison)));
        text.extend(lines.by_ref().take(names.variants.len()));
    }
    text.join("\n")
}

fn findings(Conclusion { lead, sections }: Conclusion) -> String {
    let mut lines = vec![lead];
    for section in sections {
        lines.extend(section.heading.map(|heading| format!("\n{heading}:")));
        lines.extend(section.findings.iter().map(|finding| wrapped(finding, "* ", WIDTH)));
    }
    lines.join("\n")
}
