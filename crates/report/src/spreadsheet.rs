//! `summary.csv`. Its columns are part of the stored format, so new ones go at the end.

use std::io::Write;

use keyshare_lab::{CellSummary, Comparison, Estimate, PERCENTILES, Summary};

const FIRST_COLUMNS: &str = "tls,bandwidth_bps,rtt_ms,loss_percent,initcwnd,congestion,drop,response_bytes,\
    samples,failures,late_samples,missed_packets";
const LATER_COLUMNS: &str =
    "scenario,engine,uplink_bps,jitter_ms,mtu,queue,lost,queue_drops,retransmissions";
const BOUNDS_AND_INCREASE: [&str; 5] =
    ["low_ms", "high_ms", "increase_percent", "increase_low_percent", "increase_high_percent"];

pub(crate) fn write(summary: &Summary, output: impl Write) -> csv::Result<()> {
    let times =
        ["handshake", "ttlb"].map(|time| PERCENTILES.map(|percent| format!("{time}_p{percent}")));
    let times = times.as_flattened();
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(output);
    writer.serialize((
        Vec::from_iter(FIRST_COLUMNS.split(',')),
        Vec::from_iter(times.iter().map(|time| format!("{time}_ms"))),
        Vec::from_iter(LATER_COLUMNS.split(',')),
        Vec::from_iter(
            times
                .iter()
                .flat_map(|time| BOUNDS_AND_INCREASE.map(|figure| format!("{time}_{figure}"))),
        ),
        ["burst", "ip", "client_initcwnd"],
    ))?;
    for comparison in &summary.comparisons {
        for variant in 0..comparison.cells.len() {
            write_row(&mut writer, summary, comparison, variant)?;
        }
    }
    Ok(writer.flush()?)
}

fn write_row(
    writer: &mut csv::Writer<impl Write>,
    summary: &Summary,
    comparison: &Comparison,
    variant: usize,
) -> csv::Result<()> {
    let (scenario, cell) = (&summary.run.scenario, &comparison.cells[variant]);
    let network = &scenario.networks[comparison.network];
    // As text, a whole number of milliseconds has no ".0".
    let [rtt, loss, jitter] =
        [network.rtt_ms, network.loss_percent, network.jitter_ms].map(|number| number.to_string());
    let figures = |(time, baseline): (&Estimate, Estimate)| {
        let increase = time.increase_over(baseline).filter(|_| variant > 0);
        let percents = increase.map_or([None; 3], |e| {
            [e.value, e.low, e.high].map(|percent| Some((percent * 1e3).round() / 1e3))
        });
        (time.low, time.high, percents)
    };
    let times = estimates(cell);
    writer.serialize((
        (as_text(&scenario.tls[variant].name), network.bandwidth_bps, rtt, loss, network.initcwnd),
        (as_text(&network.congestion), as_text(&network.drop), comparison.transfer.response_bytes),
        (cell.samples(), cell.failures(), cell.late_samples, cell.missed_packets),
        Vec::from_iter(times.iter().map(|time| time.value)),
        (
            as_text(&scenario.name),
            summary.run.engine,
            network.uplink_bps.unwrap_or(network.bandwidth_bps),
        ),
        (jitter, network.mtu, network.queue, cell.lost, cell.queue_drops, cell.retransmissions),
        Vec::from_iter(times.iter().zip(estimates(&comparison.cells[0])).map(figures)),
        (network.burst, network.ip, network.initial_windows()[0]),
    ))
}

fn estimates(cell: &CellSummary) -> Vec<Estimate> {
    [cell.handshake.percentiles, cell.ttlb.percentiles].concat()
}

/// A leading apostrophe keeps a spreadsheet from running a name as a formula.
fn as_text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{name}", if formula { "'" } else { "" })
}
