//! The summary for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use keyshare_lab::Summary;

use crate::conclusion::conclusion;
use crate::warnings::warnings;
use crate::words;

/// The variants, a table of medians, and the conclusion.
pub fn table(summary: &Summary) -> String {
    let scenario = &summary.run.scenario;
    let mut legend = plain_table();
    legend.add_rows(
        scenario.tls.iter().map(|variant| [variant.name.clone(), words::variant(variant)]),
    );

    let mut table = plain_table();
    let versus =
        if scenario.tls.len() > 1 { format!("vs {}", scenario.tls[0].name) } else { String::new() };
    table.add_row(["Path (rate, RTT)", "Response", "TLS", "Handshake", "Last byte", &versus]);
    let mut previous_network = None;
    for cells in summary.comparisons() {
        let network = &cells[0].cell.network;
        let mut path = String::new();
        if previous_network.replace(network) != Some(network) {
            table.add_row([""]);
            path = words::path(summary, network);
        }
        let mut response = words::response(cells[0].cell.response_bytes);
        for cell in cells {
            table.add_row([
                std::mem::take(&mut path),
                std::mem::take(&mut response),
                cell.cell.tls.clone(),
                words::time(cell.handshake_ms[0]),
                words::time(cell.ttlb_ms[0]),
                words::change(cell, &cells[0]),
            ]);
        }
    }
    for column in table.column_iter_mut().filter(|column| ![0, 2].contains(&column.index)) {
        column.set_cell_alignment(CellAlignment::Right);
    }

    let method = format!(
        "Times are medians of {} connections, from the start of the TCP connect.",
        scenario.samples
    );
    let mut paragraphs = vec![legend.trim_fmt(), table.trim_fmt(), method];
    paragraphs.extend(warnings(summary).into_iter().map(|warning| format!("Warning: {warning}")));
    paragraphs.push(conclusion(summary));
    paragraphs.join("\n\n")
}

fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}
