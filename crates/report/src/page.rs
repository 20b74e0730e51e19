//! `report.html`: one page with no outside assets and no scripts.

use keyshare_lab::{CellSummary, PERCENTILES, Summary};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::conclusion::conclusion;
use crate::warnings::warnings;
use crate::words;

pub(crate) fn render(summary: &Summary) -> String {
    let scenario = &summary.run.scenario;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (scenario.name) " · Keyshare lab" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Keyshare lab: " (scenario.name) }
                p.conclusion { (conclusion(summary)) }
                @for warning in warnings(summary) { p.warning { (warning) } }
                dl { @for variant in &scenario.tls { dt { (variant.name) } dd { (words::variant(variant)) } } }
                h2 { "Median time to last byte" }
                p.key { span.handshake {} " handshake " span.transfer {} " request and response. Each group has its own scale." }
                @for cells in summary.comparisons() { (bars(summary, cells)) }
                h2 { "Percentiles" }
                (percentiles(summary))
                h2 { "Method" }
                (method(summary))
            }
        }
    }
    .into_string()
}

fn heading(summary: &Summary, cell: &CellSummary) -> String {
    let path = words::path(summary, &cell.cell.network);
    match cell.cell.response_bytes {
        0 => format!("{path}: handshake only"),
        bytes => format!("{path}: {} response", words::size(bytes)),
    }
}

/// Each set has a scale of its own, which starts at zero.
fn bars(summary: &Summary, cells: &[CellSummary]) -> Markup {
    let medians = cells.iter().map(|cell| cell.ttlb_ms[0]).filter(|time| time.is_finite());
    let longest = medians.fold(f64::MIN_POSITIVE, f64::max);
    let width = |time: f64| format!("width:{:.2}%", time / longest * 100.0);
    html! {
        h3 { (heading(summary, &cells[0])) }
        @for cell in cells {
            div.row {
                span { (cell.cell.tls) }
                span.bar {
                    @if cell.ttlb_ms[0].is_finite() {
                        span.handshake style=(width(cell.handshake_ms[0])) {}
                        span.transfer style=(width(cell.ttlb_ms[0] - cell.handshake_ms[0])) {}
                    }
                }
                span.figure { b { (words::time(cell.ttlb_ms[0])) } " " (words::change(cell, &cells[0])) }
            }
        }
    }
}

fn percentiles(summary: &Summary) -> Markup {
    html! {
        div.scroll { table {
            thead {
                tr { th {} th.span colspan="3" { "Handshake" } th.span colspan="3" { "Last byte" } th {} }
                tr { th {} @for percent in PERCENTILES.repeat(2) { th { "p" (percent) } } th { "Failures" } }
            }
            @for cells in summary.comparisons() {
                tbody {
                    tr { th colspan="8" { (heading(summary, &cells[0])) } }
                    @for cell in cells {
                        tr {
                            td { (cell.cell.tls) }
                            @for time in cell.handshake_ms.into_iter().chain(cell.ttlb_ms) { td { (words::time(time)) } }
                            td { (cell.failures) }
                        }
                    }
                }
            }
        } }
    }
}

fn method(summary: &Summary) -> Markup {
    let run = &summary.run;
    let unknown = || "not measured".to_owned();
    html! {
        p {
            "Each row is " (run.scenario.samples) " full TLS 1.3 handshakes between a client and a \
            server process, on the kernel's TCP in two network namespaces, timed from just before \
            the TCP connect. The variants took turns. Engine " (run.engine) ", seed "
            (run.scenario.seed) ", Keyshare " (run.keyshare) " on the " (run.backend) " backend, Linux "
            (run.kernel) ", " (run.cpu) "."
        }
        div.scroll { table {
            thead { tr { th { "Path" } th { "TCP" } th { "Measured RTT" } th { "Measured rate" } th { "Lanes" } } }
            @for (network, measured) in run.scenario.networks.iter().zip(&run.calibration) {
                tr {
                    td { (words::path(summary, network)) }
                    td { (network.congestion) ", initcwnd " (network.initcwnd) }
                    td { (measured.rtt_ms.map_or_else(unknown, |rtt| format!("{rtt:.1} ms"))) }
                    td { (measured.bandwidth_bps.map_or_else(unknown, words::rate)) }
                    td { (measured.lanes) }
                }
            }
        } }
    }
}
