//! Renders a lab run's `report.html`, a single page with no external assets and no scripts.

mod percentiles;

use keyshare_lab::{CHARTS_FOLDER, Summary};
use maud::{Markup, PreEscaped, html};

use crate::chart::{Chart, Charts, PAPER_FOLDER, Place, Topic};
use crate::conclusion::{Conclusion, conclusion};
use crate::document::document;
use crate::names::Names;
use crate::selection::highest_percentile;
use crate::warnings::warnings;
use crate::{method, timeline, words};

/// The longest list of TLS configurations that the page shows expanded. A longer one is collapsed,
/// so that it does not push the charts down.
const MAX_UNFOLDED_VARIANTS: usize = 8;
/// The most charts that each collapsed section embeds, which keeps the page from growing to many
/// megabytes. The other charts are still saved as files.
const MAX_CHARTS_IN_A_TOPIC: usize = 36;

pub(crate) fn render(summary: &Summary, names: &Names<'_>, charts: &Charts) -> String {
    let (scenario, title) = (&summary.run.scenario, words::escaped(&summary.run.scenario.name));
    let mut leading = charts.placed(Place::Lead);
    let body = html! {
        h1 { "Keyshare lab: " (title) }
        div.lead {
            div {
                (findings(conclusion(summary, names)))
                @if let Some(note) = names.size_only_note { p.note { (note) } }
                @for warning in warnings(summary, highest_percentile(summary).percent()) { p.warning { (warning) } }
            }
            div.charts.leading { @for chart in leading.by_ref().take(2) { (PreEscaped(&chart.svg)) } }
        }
        (grid(leading))
        p.note {
            "In the charts, whiskers are 95% intervals, and an arrow is one that runs off the scale. \
            A figure whose interval lacks an end is left out. " (missing_intervals(summary))
        }
        details open[scenario.tls.len() <= MAX_UNFOLDED_VARIANTS] {
            summary { "Variants" }
            dl { @for (name, variant) in names.variants.iter().zip(&scenario.tls) { dt { (name) } dd { (words::variant(variant)) } } }
        }
        (more_charts(charts))
        h2 { "Percentiles" }
        (percentiles::render(summary, names))
        (timeline::section(summary, names))
        h2 { "Method" }
        (method::render(summary, names))
    };
    document(&format!("{title} · Keyshare lab"), body)
}

/// Renders the advice on how many more samples are needed. The advice is written for a terminal, so
/// text between backticks becomes `<code>`.
fn missing_intervals(summary: &Summary) -> Markup {
    let advice = words::missing_intervals(summary).unwrap_or_default();
    html! { @for (place, text) in advice.split('`').enumerate() { @if place % 2 == 1 { code { (text) } } @else { (text) } } }
}

fn findings(Conclusion { lead, sections }: Conclusion) -> Markup {
    html! {
        div.conclusion {
            p { (lead) }
            @for section in sections {
                @if let Some(heading) = section.heading { h3 { (heading) } }
                ul { @for finding in section.findings { li { (finding) } } }
            }
        }
    }
}

fn more_charts(charts: &Charts) -> Markup {
    let topics = [
        (Topic::Settings, "Along each setting"),
        (Topic::Variants, "Variants side by side"),
        (Topic::Tails, "Tails and distributions"),
    ];
    html! {
        h2 { "More charts" }
        p {
            "Each chart is a file in " code { (CHARTS_FOLDER) "/" } ", and has a version for a paper in "
            code { (CHARTS_FOLDER) "/" (PAPER_FOLDER) "/" } ". Each has its own scale. "
            (charts.remark.as_deref().unwrap_or_default())
        }
        @for (topic, heading) in topics {
            @let count = charts.placed(Place::Folded(topic)).count();
            @if count > 0 {
                details {
                    summary { (heading) " (" @if count > MAX_CHARTS_IN_A_TOPIC { (MAX_CHARTS_IN_A_TOPIC) " of " } (count) ")" }
                    (grid(charts.placed(Place::Folded(topic)).take(MAX_CHARTS_IN_A_TOPIC)))
                }
            }
        }
    }
}

fn grid<'a>(charts: impl Iterator<Item = &'a Chart>) -> Markup {
    html! { div.charts { @for chart in charts { (PreEscaped(&chart.svg)) } } }
}
