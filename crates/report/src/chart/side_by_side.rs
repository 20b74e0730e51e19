//! Bar charts that set the variants beside each other, where no numeric setting varies.

use keyshare_lab::{Comparison, Estimate};

use super::curve::Measure;
use super::figure::{Bar, Bars, Figure, Place, Topic};
use super::subject::Subject;
use crate::figures::{Percentile, by_protocol, lightest_and_heaviest};
use crate::words;

/// A taller chart would not fit a screen or a column.
const MAX_BARS: usize = 24;
const MEDIAN: Percentile = Percentile::MEDIAN;

/// The median handshakes of one path, on each protocol. `on_each_protocol` is not empty.
pub(super) fn round_trips(subject: &Subject<'_>, on_each_protocol: &[&Comparison]) -> Figure {
    let network = on_each_protocol[0].network;
    let groups = on_each_protocol.iter().map(|comparison| {
        let heading = subject.names.transfers.protocol(comparison.transfer.protocol);
        let bars = bars(subject, comparison, Measure::Handshake, |variant, time| {
            let count = comparison.cells[variant].round_trips.map(words::round_trips);
            count
                .into_iter()
                .fold(words::time(time.value), |time, count| format!("{time}, {count}"))
        });
        (heading.map(|name| name.text).unwrap_or_default(), bars)
    });
    let name = format!("path-{}-round-trips", network + 1);
    figure(subject, name, Measure::Handshake, subject.names.path(network), groups)
}

/// The median last bytes of one path's transfers, or of each protocol's heaviest if they are many.
pub(super) fn last_bytes(subject: &Subject<'_>, network: usize, of_path: &[Comparison]) -> Figure {
    let mut shown = Vec::from_iter(of_path);
    if shown.len() * subject.variants.len() > MAX_BARS / 2
        && shown.iter().all(|one| one.transfer.page.is_none())
    {
        shown = heaviest(of_path);
    }
    let groups =
        shown.into_iter().filter(|one| !one.transfer.is_handshake_only()).map(|comparison| {
            let bars = bars(subject, comparison, Measure::LastByte, |variant, time| {
                with_increase(time, MEDIAN.increase(comparison, variant))
            });
            (subject.names.transfers.short_label(&comparison.transfer), bars)
        });
    let setting = subject.compared(subject.names.path(network));
    figure(subject, format!("path-{}-last-byte", network + 1), Measure::LastByte, setting, groups)
}

/// The heaviest transfer of each protocol, on each path.
pub(super) fn across_paths(subject: &Subject<'_>) -> Vec<Figure> {
    let measure = if subject.variants.len() > 1 { Measure::Increase } else { Measure::LastByte };
    let chart = |chosen: &Comparison| {
        let on_each_path =
            subject.summary.comparisons.iter().filter(|one| one.transfer == chosen.transfer);
        let groups = on_each_path.map(|comparison| {
            let bars = bars(subject, comparison, measure, |_, figure| match measure {
                Measure::Increase => words::percent(figure.value),
                _ => words::time(figure.value),
            });
            (subject.names.short_path(comparison.network), bars)
        });
        let name = format!("across-paths{}", subject.file_suffix(chosen.transfer.protocol));
        let setting = subject.compared(subject.names.transfers.label(&chosen.transfer));
        figure(subject, name, measure, setting, groups)
    };
    heaviest(&subject.summary.comparisons).into_iter().map(chart).collect()
}

/// For each protocol, the last comparison of the transfer that carries the most.
pub(super) fn heaviest(comparisons: &[Comparison]) -> Vec<&Comparison> {
    let groups = by_protocol(comparisons).into_values();
    groups.filter_map(|group| Some(lightest_and_heaviest(&group)?[1])).collect()
}

pub(super) fn with_increase(time: Estimate, increase: Option<Estimate>) -> String {
    let change = increase.map(|increase| format!(" ({})", words::percent(increase.value)));
    words::time(time.value) + &change.unwrap_or_default()
}

fn bars(
    subject: &Subject<'_>,
    comparison: &Comparison,
    measure: Measure,
    remark: impl Fn(usize, Estimate) -> String,
) -> Vec<Bar> {
    let variants = subject.styled_variants().skip((measure == Measure::Increase).into());
    let bar = |(style, variant): (usize, usize)| {
        let length = measure.of(comparison, variant, MEDIAN);
        let remark = length.map_or("no interval".into(), |length| remark(variant, length));
        Bar { name: subject.names.variants[variant].clone(), style, length, remark }
    };
    variants.map(bar).collect()
}

fn figure(
    subject: &Subject<'_>,
    name: String,
    measure: Measure,
    setting: String,
    mut groups: impl Iterator<Item = (String, Vec<Bar>)>,
) -> Figure {
    let shown = groups.by_ref().take(MAX_BARS / subject.variants.len()).collect();
    let mut notes = subject.notes(&subject.variants);
    notes.extend(groups.next().map(|_| "The report's tables have the rest.".into()));
    Figure {
        name,
        place: Place::Folded(Topic::Variants),
        title: measure.title(MEDIAN),
        setting,
        notes,
        plot: Bars { length: measure.quantity(MEDIAN), groups: shown }.into_plot(),
    }
}
