//! Formats measurements as Markdown tables, padded so that they also read well in a terminal.

use keyshare_bench::AWS_LC;

use crate::measurement::Measurement;

/// Formats a table with a row for each measurement, and a column of ratios for each other library.
pub(crate) fn by_peer(measurements: &[Measurement]) -> String {
    let mut peers = Vec::new();
    for (name, _) in measurements.iter().flat_map(|measurement| &measurement.peers) {
        if !peers.contains(name) {
            peers.push(*name);
        }
    }
    let heading = ["Backend", "Operation", "µs"].map(String::from).into_iter();
    let mut rows = vec![heading.chain(peers.iter().map(|peer| format!("To {peer}"))).collect()];

    let mut above = None;
    for measurement in measurements {
        let is_repeat = above.replace(measurement.backend) == Some(measurement.backend);
        let start = [
            if is_repeat { String::new() } else { backend(measurement) },
            measurement.operation.into(),
            format!("{:.1}", measurement.ours.low * 1e6),
        ];
        let ratios = peers.iter().map(|peer| ratio(measurement, peer));
        rows.push(start.into_iter().chain(ratios).collect());
    }
    markdown(&rows, 2)
}

/// Formats a table of aws-lc-rs's time divided by Keyshare's, with a column for each backend (an
/// implementation for one set of CPU features). Every entry of `columns` must hold the same
/// benchmarks in the same order.
pub(crate) fn by_backend(columns: &[&[Measurement]]) -> String {
    let Some(first) = columns.first() else { return "This CPU runs no other backend.".into() };
    let backends = columns.iter().map(|column| backend(&column[0]));
    let mut rows = vec![["Operation".into()].into_iter().chain(backends).collect()];
    for (row, Measurement { operation, .. }) in first.iter().enumerate() {
        let ratios = columns.iter().map(|column| ratio(&column[row], AWS_LC));
        rows.push([operation.to_string()].into_iter().chain(ratios).collect());
    }
    markdown(&rows, 1)
}

fn backend(measurement: &Measurement) -> String {
    format!("`{}`", measurement.backend.name())
}

/// Formats the time of the library `peer` divided by Keyshare's, for the 5th percentiles and then,
/// in brackets, for the medians. The first ratio is bold if it is below 1 (Keyshare is slower).
fn ratio(measurement: &Measurement, peer: &str) -> String {
    let (ours, Some(theirs)) = (measurement.ours, measurement.peer(peer)) else {
        return String::new();
    };
    let (low, median) = (theirs.low / ours.low, theirs.median / ours.median);
    let mark = if low < 1.0 { "**" } else { "" };
    format!("{mark}{low:.2}{mark} ({median:.2})")
}

/// Formats `rows` as a Markdown table whose first row is the header. The first `text_columns`
/// columns are aligned left, and the remaining columns are aligned right.
fn markdown(rows: &[Vec<String>], text_columns: usize) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
    let line = |cells: &Vec<String>| {
        let padded = cells.iter().enumerate().map(|(column, cell)| match width(column) {
            width if column < text_columns => format!("| {cell:<width$} "),
            width => format!("| {cell:>width$} "),
        });
        padded.collect::<String>() + "|"
    };
    let rule = (0..rows[0].len()).map(|column| {
        "-".repeat(width(column) - 1) + if column < text_columns { "-" } else { ":" }
    });
    let mut lines = Vec::from_iter(rows.iter().map(line));
    lines.insert(1, line(&rule.collect()));
    lines.join("\n")
}
