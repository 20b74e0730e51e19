//! Renders the tables of percentiles on a lab report's page. Each percentile is a row and not a
//! column, so that a table fits on a phone.

use keyshare_lab::{Comparison, Summary, Times};
use maud::{Markup, html};

use crate::names::Names;
use crate::selection::Percentile;
use crate::{comparisons_in_table, words};

pub(super) fn render(summary: &Summary, names: &Names<'_>) -> Markup {
    let (comparisons, remark) = comparisons_in_table(summary);
    html! {
        p {
            "Times run " (words::start_of_times(&summary.run.scenario)) ". Under each figure is its 95% \
            interval. p50 is the typical connection, and one in twenty is slower than p95. A round trip \
            is extra if the handshake took more than the fewest of its protocol. "
            (super::missing_intervals(summary))
            @if let Some(note) = names.size_only_note { " " (note) }
        }
        div.percentiles { @for comparison in comparisons { (table(names, comparison)) } }
        @if let Some(remark) = remark { p { (remark) } }
    }
}

fn table(names: &Names<'_>, comparison: &Comparison) -> Markup {
    let has_first_bytes = comparison.cells.iter().any(|cell| cell.ttfb.is_some());
    let is_compared = names.variants.len() > 1;
    let columns = 3 + usize::from(has_first_bytes) + usize::from(is_compared);
    html! {
        table {
            thead {
                tr { th colspan=(columns) { (names.comparison(comparison)) } }
                tr.columns {
                    td {}
                    th scope="col" { "Handshake" }
                    @if has_first_bytes { th scope="col" { "First byte" } }
                    th scope="col" { "Last byte" }
                    @if is_compared { th scope="col" { "Increase in last byte" } }
                }
            }
            @for (variant, (name, cell)) in names.variants.iter().zip(&comparison.cells).enumerate() {
                @let is_shown = |one: &Percentile| *one == Percentile::MEDIAN || one.samples_needed() <= cell.samples();
                tbody {
                    tr { th scope="rowgroup" colspan=(columns) { (name) small { (facts(comparison, variant)) } } }
                    @for percentile in Percentile::all().filter(is_shown) {
                        tr {
                            th scope="row" { (percentile) }
                            td { (time(&cell.handshake, percentile, "")) }
                            @if has_first_bytes { td { @if let Some(times) = &cell.ttfb { (time(times, percentile, "")) } } }
                            td { (time(&cell.ttlb, percentile, percentile.late_mark(cell))) }
                            @if is_compared { td { @if let Some(increase) = percentile.increase(comparison, variant) {
                                b { (words::percent(increase.value)) } small { (words::interval(increase)) }
                            } } }
                        }
                    }
                }
            }
        }
    }
}

fn time(times: &Times, percentile: Percentile, flag: &str) -> Markup {
    let time = percentile.of(times);
    html! { (words::time(time.value)) (flag) small { (words::time_interval(time)) } }
}

fn facts(comparison: &Comparison, variant: usize) -> String {
    let cell = &comparison.cells[variant];
    let share = |what: &str, share| format!("{what} in {}", words::share_with_interval(share));
    let facts = [
        Some(format!("{} samples", cell.samples())),
        (cell.failures() > 0).then(|| format!("{} failed", cell.failures())),
        cell.round_trips.map(words::round_trips),
        cell.extra_round_trip.map(|count| share("an extra round trip", count)),
        cell.timed_out.map(|count| share("a timeout", count)),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(" \u{b7} ")
}
