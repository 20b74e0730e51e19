//! The summary for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use keyshare_lab::Summary;

use crate::conclusion::conclusion;
use crate::warnings::warnings;
use crate::{tabled, words};

/// The variants, a table of medians, and the conclusion.
pub fn table(summary: &Summary) -> String {
    let scenario = &summary.run.scenario;
    let mut legend = plain_table();
    legend.add_rows(
        scenario.tls.iter().map(|variant| [variant.name.clone(), words::variant(variant)]),
    );

    let mut table = plain_table();
    let versus = if scenario.tls.len() > 1 {
        [format!("vs {}", scenario.tls[0].name), "95% interval".into()]
    } else {
        Default::default()
    };
    table.add_row([
        "Path (rate, RTT)",
        "Response",
        "TLS",
        "Handshake",
        "Last byte",
        &versus[0],
        &versus[1],
    ]);
    let (comparisons, remark) = tabled(summary);
    let paths = words::paths(summary);
    let mut previous_network = None;
    for comparison in comparisons {
        let mut path = String::new();
        if previous_network.replace(comparison.network) != Some(comparison.network) {
            table.add_row([""]);
            path.clone_from(&paths[comparison.network]);
        }
        let mut response = words::response(comparison.transfer.response_bytes);
        for (variant, cell) in comparison.cells.iter().enumerate() {
            let [change, interval] = words::change(comparison, variant);
            table.add_row([
                std::mem::take(&mut path),
                std::mem::take(&mut response),
                scenario.tls[variant].name.clone() + words::flag(cell, 0),
                words::time(cell.handshake.percentiles[0].value),
                words::time(cell.ttlb.percentiles[0].value),
                change,
                interval,
            ]);
        }
    }
    for column in table.column_iter_mut().filter(|column| ![0, 2].contains(&column.index)) {
        column.set_cell_alignment(CellAlignment::Right);
    }

    let method = format!(
        "Times are medians, from the start of the TCP connect, on the {} engine. {}",
        summary.run.engine,
        words::counts(summary)
    );
    let mut paragraphs = vec![legend.trim_fmt(), table.trim_fmt()];
    paragraphs.extend(remark.into_iter().chain([method]));
    paragraphs
        .extend(warnings(summary, 50).into_iter().map(|warning| format!("Warning: {warning}")));
    let (lead, findings) = conclusion(summary);
    paragraphs.push(findings.iter().fold(lead, |text, finding| text + "\n  " + finding));
    // A results folder may come from anyone, and must not get to steer the terminal.
    paragraphs.join("\n\n").replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub(crate) fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}
