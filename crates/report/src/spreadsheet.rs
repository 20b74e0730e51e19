//! `summary.csv`. Its columns are part of the stored format.

use keyshare_lab::{PERCENTILES, Summary};

const CELL_COLUMNS: [&str; 12] = [
    "tls",
    "bandwidth_bps",
    "rtt_ms",
    "loss_percent",
    "initcwnd",
    "congestion",
    "drop",
    "response_bytes",
    "samples",
    "failures",
    "late_samples",
    "missed_packets",
];

pub(crate) fn render(summary: &Summary) -> csv::Result<Vec<u8>> {
    let times = ["handshake", "ttlb"]
        .map(|time| PERCENTILES.map(|percent| format!("{time}_p{percent}_ms")));
    let mut bytes = Vec::new();
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(&mut bytes);
    writer.serialize((CELL_COLUMNS, times))?;
    for row in &summary.cells {
        let network = &row.cell.network;
        // As text, a whole number of milliseconds has no ".0".
        let [rtt, loss] = [network.rtt_ms, network.loss_percent].map(|number| number.to_string());
        writer.serialize((
            (as_text(&row.cell.tls), network.bandwidth_bps, rtt, loss, network.initcwnd),
            (&network.congestion, &network.drop, row.cell.response_bytes),
            (
                row.samples,
                row.failures,
                row.late_samples,
                row.missed_packets,
                row.handshake_ms,
                row.ttlb_ms,
            ),
        ))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

/// A leading apostrophe keeps a spreadsheet from running a name as a formula.
fn as_text(name: &str) -> String {
    let formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{name}", if formula { "'" } else { "" })
}
