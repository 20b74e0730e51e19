//! Builds bar charts that compare the median times of a scenario's TLS configurations side by side.

use keyshare_lab::{Comparison, Estimate};

use super::context::Context;
use super::curve::Measure;
use super::figure::{Bar, Bars, Figure, Place, Topic};
use crate::selection::{Percentile, by_protocol, lightest_and_heaviest};
use crate::words;

/// The most bars in one chart. A taller chart would not fit on a screen or in a paper's column.
const MAX_BARS: usize = 24;
const MEDIAN: Percentile = Percentile::MEDIAN;

/// Builds a chart of median handshake times and round trips on one emulated network.
/// `on_each_protocol` has that network's results for each HTTP version, and must not be empty.
pub(super) fn round_trips(context: &Context<'_>, on_each_protocol: &[&Comparison]) -> Figure {
    let network = on_each_protocol[0].network;
    let groups = on_each_protocol.iter().map(|comparison| {
        let heading = context.names.transfers.protocol(comparison.transfer.protocol);
        let bars = bars(context, comparison, Measure::Handshake, |variant, time| {
            let count = comparison.cells[variant].round_trips.map(words::round_trips);
            count
                .into_iter()
                .fold(words::time(time.value), |time, count| format!("{time}, {count}"))
        });
        (heading.map(|name| name.text).unwrap_or_default(), bars)
    });
    let name = format!("path-{}-round-trips", network + 1);
    figure(context, name, Measure::Handshake, context.names.path(network), groups)
}

/// Builds a chart of the median time to last byte of each workload on one emulated network. If
/// there are many workloads and none is a page load, it shows only the largest for each HTTP
/// version.
pub(super) fn last_bytes(context: &Context<'_>, network: usize, of_path: &[Comparison]) -> Figure {
    let mut shown = Vec::from_iter(of_path);
    if shown.len() * context.variants.len() > MAX_BARS / 2
        && shown.iter().all(|one| one.transfer.page.is_none())
    {
        shown = heaviest(of_path);
    }
    let groups =
        shown.into_iter().filter(|one| !one.transfer.is_handshake_only()).map(|comparison| {
            let bars = bars(context, comparison, Measure::LastByte, |variant, time| {
                with_increase(time, MEDIAN.increase(comparison, variant))
            });
            (context.names.transfers.short_label(&comparison.transfer), bars)
        });
    let subtitle = context.with_baseline(context.names.path(network));
    figure(context, format!("path-{}-last-byte", network + 1), Measure::LastByte, subtitle, groups)
}

/// Builds one chart for each HTTP version. It compares the TLS configurations on every emulated
/// network, for the workload that transfers the most bytes.
pub(super) fn across_paths(context: &Context<'_>) -> Vec<Figure> {
    let measure = if context.variants.len() > 1 { Measure::Increase } else { Measure::LastByte };
    let chart = |chosen: &Comparison| {
        let on_each_path =
            context.summary.comparisons.iter().filter(|one| one.transfer == chosen.transfer);
        let groups = on_each_path.map(|comparison| {
            let bars = bars(context, comparison, measure, |_, figure| match measure {
                Measure::Increase => words::percent(figure.value),
                _ => words::time(figure.value),
            });
            (context.names.short_path(comparison.network), bars)
        });
        let name = format!("across-paths{}", context.file_suffix(chosen.transfer.protocol));
        let subtitle = context.with_baseline(context.names.transfers.label(&chosen.transfer));
        figure(context, name, measure, subtitle, groups)
    };
    heaviest(&context.summary.comparisons).into_iter().map(chart).collect()
}

/// Returns, for each HTTP version in `comparisons`, the results of the workload that transfers the
/// most bytes.
pub(super) fn heaviest(comparisons: &[Comparison]) -> Vec<&Comparison> {
    let groups = by_protocol(comparisons).into_values();
    groups.filter_map(|group| Some(lightest_and_heaviest(&group)?[1])).collect()
}

pub(super) fn with_increase(time: Estimate, increase: Option<Estimate>) -> String {
    let change = increase.map(|increase| format!(" ({})", words::percent(increase.value)));
    words::time(time.value) + &change.unwrap_or_default()
}

fn bars(
    context: &Context<'_>,
    comparison: &Comparison,
    measure: Measure,
    remark: impl Fn(usize, Estimate) -> String,
) -> Vec<Bar> {
    let variants = context.styled_variants().skip((measure == Measure::Increase).into());
    let bar = |(style, variant): (usize, usize)| {
        let length = measure.of(comparison, variant, MEDIAN);
        let remark = length.map_or("no interval".into(), |length| remark(variant, length));
        Bar { name: context.names.variants[variant].clone(), style, length, remark }
    };
    variants.map(bar).collect()
}

fn figure(
    context: &Context<'_>,
    name: String,
    measure: Measure,
    subtitle: String,
    mut groups: impl Iterator<Item = (String, Vec<Bar>)>,
) -> Figure {
    let shown = groups.by_ref().take(MAX_BARS / context.variants.len()).collect();
    let mut notes = context.notes(&context.variants);
    notes.extend(groups.next().map(|_| "The report's tables have the rest.".into()));
    Figure {
        name,
        place: Place::Folded(Topic::Variants),
        title: measure.title(MEDIAN),
        subtitle,
        notes,
        plot: Bars { length: measure.quantity(MEDIAN), groups: shown }.into_plot(),
    }
}
