//! Writes a lab run's `summary.csv`. Its columns are a stable format, so new ones must go at the
//! end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;

use keyshare_lab::record::{Ip, Network, TraceRecord, TransferRecord, VariantRecord};
use keyshare_lab::{CellSummary, Estimate, Proportion, Summary, Times};

use crate::formulas::without_formulas;
use crate::selection::Percentile;
use crate::words;

/// The data from which one row of `summary.csv` is computed.
struct Row<'a> {
    summary: &'a Summary,
    network: &'a Network,
    transfer: &'a TransferRecord,
    variant: &'a VariantRecord,
    cell: &'a CellSummary,
    /// The results of the baseline TLS configuration on the same network and workload, or `None` if
    /// this row is the baseline's.
    baseline: Option<&'a CellSummary>,
    /// A cache of confidence intervals for proportions, keyed by count and total. An exact interval
    /// is slow to compute, and many rows have the same counts.
    interval_cache: &'a RefCell<HashMap<(usize, usize), Estimate>>,
}

/// A column's heading, and the function that computes its value in a row.
type Plain = (&'static str, fn(&Row<'_>) -> String);
type Column = (String, Box<dyn Fn(&Row<'_>) -> String>);
type Time = (&'static str, fn(&CellSummary) -> Option<&Times>);
type Share = (&'static str, fn(&CellSummary) -> Option<Proportion>);
/// A suffix for a column's heading, and the function that selects an estimate's value or one end of
/// its confidence interval.
type End = (&'static str, fn(Estimate) -> f64);

const CELL: [Plain; 12] = [
    ("tls", |row| as_text(&row.variant.name)),
    ("bandwidth_bps", |row| row.network.bandwidth_bps.to_string()),
    ("rtt_ms", |row| row.network.rtt_ms.to_string()),
    ("loss_percent", |row| row.network.loss_percent.to_string()),
    ("initcwnd", |row| row.network.initcwnd.to_string()),
    ("congestion", |row| as_text(&row.network.congestion)),
    ("drop", |row| as_text(&row.network.drop)),
    ("response_bytes", |row| row.transfer.response_bytes.to_string()),
    ("samples", |row| row.cell.samples().to_string()),
    ("failures", |row| row.cell.failures().to_string()),
    ("late_samples", |row| row.cell.late_samples.to_string()),
    ("missed_packets", |row| row.cell.missed_packets.to_string()),
];
const RUN_AND_LINK: [Plain; 9] = [
    ("scenario", |row| as_text(&row.summary.run.scenario.name)),
    ("engine", |row| row.summary.run.engine.to_string()),
    ("uplink_bps", |row| row.network.uplink_rate_bps().to_string()),
    ("jitter_ms", |row| row.network.jitter_ms.to_string()),
    ("mtu", |row| row.network.mtu.to_string()),
    ("queue", |row| row.network.queue.to_string()),
    ("lost", |row| row.cell.lost.to_string()),
    ("queue_drops", |row| row.cell.queue_drops.to_string()),
    ("retransmissions", |row| or_empty(row.cell.retransmissions)),
];
const LATER_SETTINGS: [Plain; 11] = [
    ("burst", |row| row.network.burst.to_string()),
    ("ip", |row| if row.network.ip == Ip::V6 { "v6" } else { "v4" }.into()),
    ("client_initcwnd", |row| row.network.initial_windows()[0].to_string()),
    ("protocol", |row| row.transfer.protocol.name().into()),
    ("requests", |row| row.transfer.requests.to_string()),
    ("request_bytes", |row| row.transfer.request_bytes.to_string()),
    ("page", |row| or_empty(row.transfer.page.as_deref().map(as_text))),
    ("trace", |row| trace_name(row.network.trace.as_ref())),
    ("uplink_trace", |row| trace_name(row.network.uplink_trace.as_ref())),
    ("preset", |row| or_empty(row.network.preset.as_deref().map(as_text))),
    ("chain_bytes", |row| row.variant.chain_bytes.to_string()),
];
const ROUND_TRIPS: Plain = ("handshake_round_trips", |row| or_empty(row.cell.round_trips));
const SIZE_ONLY: Plain = ("size_only", |row| words::is_size_only(row.variant).to_string());

const HANDSHAKE: Time = ("handshake", |cell| Some(&cell.handshake));
const FIRST_BYTE: Time = ("ttfb", |cell| cell.ttfb.as_ref());
const LAST_BYTE: Time = ("ttlb", |cell| Some(&cell.ttlb));
const SHARES: [Share; 3] = [
    ("extra_round_trip", |cell| cell.extra_round_trip),
    ("timeout", |cell| cell.timed_out),
    ("delayed", |cell| cell.delayed),
];

const VALUE: End = ("", |estimate| estimate.value);
const LOW: End = ("_low", |estimate| estimate.low);
const HIGH: End = ("_high", |estimate| estimate.high);

pub(crate) fn write(summary: &Summary, output: impl Write) -> csv::Result<()> {
    let (scenario, columns, interval_cache) =
        (&summary.run.scenario, columns(), RefCell::default());
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(columns.iter().map(|(name, _)| name))?;
    for comparison in &summary.comparisons {
        for (index, (variant, cell)) in scenario.tls.iter().zip(&comparison.cells).enumerate() {
            let row = Row {
                summary,
                network: &scenario.networks[comparison.network],
                transfer: &comparison.transfer,
                variant,
                cell,
                baseline: (index > 0).then_some(&comparison.cells[0]),
                interval_cache: &interval_cache,
            };
            writer.write_record(columns.iter().map(|(_, field)| field(&row)))?;
        }
    }
    Ok(writer.flush()?)
}

fn columns() -> Vec<Column> {
    let plain = |(name, field): Plain| -> Column { (name.into(), Box::new(field)) };
    let pairs = |times: &[Time], is_wanted: fn(&Percentile) -> bool| {
        let percentiles = |&time| Percentile::all().filter(is_wanted).map(move |one| (time, one));
        Vec::from_iter(times.iter().flat_map(percentiles))
    };
    // Columns keep their released positions, so percentiles above p90 and the time to first byte
    // come after the others.
    let early = pairs(&[HANDSHAKE, LAST_BYTE], |one| *one <= Percentile::P90);
    let mut late = pairs(&[FIRST_BYTE], |_| true);
    late.extend(pairs(&[HANDSHAKE, LAST_BYTE], |one| *one > Percentile::P90));

    let mut columns = Vec::from(CELL.map(plain));
    columns.extend(early.iter().map(|&(time, one)| time_column(time, one, VALUE)));
    columns.extend(RUN_AND_LINK.map(plain));
    columns.extend(early.iter().flat_map(|&(time, one)| bounds_and_increase(time, one)));
    columns.extend(LATER_SETTINGS.map(plain));
    for (time, percentile) in late {
        columns.push(time_column(time, percentile, VALUE));
        columns.extend(bounds_and_increase(time, percentile));
    }
    columns.push(plain(ROUND_TRIPS));
    for share in SHARES {
        columns.extend([VALUE, LOW, HIGH].map(|end| share_column(share, end)));
    }
    columns.push(plain(SIZE_ONLY));
    columns
}

fn time_column((name, times): Time, percentile: Percentile, (suffix, end): End) -> Column {
    let field = move |row: &Row<'_>| number(times(row.cell).map(|all| end(percentile.of(all))));
    (format!("{name}_{percentile}{suffix}_ms"), Box::new(field))
}

fn bounds_and_increase(time: Time, percentile: Percentile) -> impl Iterator<Item = Column> {
    let (name, times) = time;
    let increase = move |row: &Row<'_>| {
        percentile.of(times(row.cell)?).increase_over(percentile.of(times(row.baseline?)?))
    };
    let increases = [VALUE, LOW, HIGH].map(|(suffix, end)| -> Column {
        let field = move |row: &Row<'_>| percent(increase(row).map(end));
        (format!("{name}_{percentile}_increase{suffix}_percent"), Box::new(field))
    });
    [LOW, HIGH].map(|end| time_column(time, percentile, end)).into_iter().chain(increases)
}

fn share_column((name, share): Share, (suffix, end): End) -> Column {
    let field = move |row: &Row<'_>| {
        let mut known = row.interval_cache.borrow_mut();
        let estimate = share(row.cell).map(|share| {
            *known.entry((share.count, share.total)).or_insert_with(|| share.percent())
        });
        percent(estimate.map(end))
    };
    (format!("{name}{suffix}_percent"), Box::new(field))
}

/// Formats a number for the CSV file, or `None` as an empty cell. A whole number keeps its `.0`,
/// which is part of the released format.
fn number(figure: Option<f64>) -> String {
    or_empty(figure.map(|figure| format!("{figure:?}")))
}

fn percent(figure: Option<f64>) -> String {
    number(figure.map(|percent| (percent * 1e3).round() / 1e3))
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn trace_name(trace: Option<&TraceRecord>) -> String {
    or_empty(trace.map(|trace| as_text(&trace.name)))
}

fn as_text(name: &str) -> String {
    without_formulas(&words::escaped(name))
}
