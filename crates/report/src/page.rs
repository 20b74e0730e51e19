//! `report.html`: one page with no outside assets and no scripts.

use keyshare_lab::{Comparison, PERCENTILES, Summary};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::chart::{Chart, Charts};
use crate::conclusion::conclusion;
use crate::warnings::warnings;
use crate::{method, tabled, timeline, words};

pub(crate) fn render(summary: &Summary, charts: &Charts) -> String {
    let scenario = &summary.run.scenario;
    let (lead, findings) = conclusion(summary);
    let body = html! {
        h1 { "Keyshare lab: " (scenario.name) }
        div.conclusion { p { (lead) } ul { @for finding in findings { li { (finding) } } } }
        @for warning in warnings(summary, 90) { p.warning { (warning) } }
        dl { @for variant in &scenario.tls { dt { (variant.name) } dd { (words::variant(variant)) } } }
        @if let Some(remark) = &charts.remark { p { (remark) } }
        (section(
            "Increase against response size",
            "p50 is the typical connection, and one in ten is slower than p90. Upright lines are 95% \
             intervals; a faint one lacks an end. Each chart has its own scale.",
            &charts.increases,
        ))
        (section("Handshakes", "From the TCP connect until the request can be sent. Thin lines are 95% intervals.", &charts.handshakes))
        (section("Distributions", "Further left is faster. A curve that stops short of 100% had failures.", &charts.distributions))
        (timeline::section(summary))
        h2 { "Percentiles" }
        (percentiles(summary))
        h2 { "Method" }
        (method::render(summary))
    };
    document(&format!("{} · Keyshare lab", scenario.name), body)
}

pub(crate) fn document(title: &str, body: Markup) -> String {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    }
    .into_string()
}

fn section(heading: &str, guide: &str, charts: &[Chart]) -> Markup {
    html! {
        @if !charts.is_empty() {
            h2 { (heading) }
            p { (guide) }
            div.charts { @for chart in charts { (PreEscaped(&chart.svg)) } }
        }
    }
}

fn percentiles(summary: &Summary) -> Markup {
    let (comparisons, remark) = tabled(summary);
    let paths = words::paths(summary);
    html! {
        p { "Under each time is its interval, and for the last byte also the increase with its own." }
        div.scroll { table {
            thead {
                tr { th {} th.span colspan="3" { "Handshake" } th.span colspan="3" { "Last byte" } }
                tr { th {} @for percent in PERCENTILES.repeat(2) { th { "p" (percent) } } }
            }
            @for comparison in comparisons { (rows(summary, comparison, &paths[comparison.network])) }
        } }
        @if let Some(remark) = remark { p { (remark) } }
    }
}

fn rows(summary: &Summary, comparison: &Comparison, path: &str) -> Markup {
    let scenario = &summary.run.scenario;
    html! {
        tbody {
            tr { th colspan="7" { (path) ", " (words::response(comparison.transfer.response_bytes)) } }
            @for (variant, cell) in comparison.cells.iter().enumerate() {
                tr {
                    td {
                        (scenario.tls[variant].name)
                        small { (cell.samples()) " samples" @if cell.failures() > 0 { ", " (cell.failures()) " failed" } }
                    }
                    @for time in cell.handshake.percentiles { td { (words::time(time.value)) small { (words::time_interval(time)) } } }
                    @for (which, time) in cell.ttlb.percentiles.into_iter().enumerate() {
                        td {
                            (words::time(time.value)) (words::flag(cell, which))
                            small { (words::time_interval(time)) }
                            @if let Some(increase) = words::increase(comparison, variant, which) {
                                small { b { (words::percent(increase.value)) } " (" (words::interval(increase)) ")" }
                            }
                        }
                    }
                }
            }
        }
    }
}
