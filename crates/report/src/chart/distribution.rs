//! Builds charts of the cumulative distribution (CDF) of the time to last byte.

use keyshare_lab::{Estimate, Times};

use super::context::Context;
use super::figure::{AxisKind, Figure, Lines, MAX_SERIES, Place, Point, Quantity, Series, Topic};
use super::side_by_side::heaviest;

const MAX_CDF_STEPS: usize = 250;

/// Builds the CDF charts for the largest workload of each HTTP version. Each emulated network gets
/// a chart that compares the TLS configurations. Each configuration also gets one that compares the
/// networks, if there are from 2 to `MAX_SERIES` of them.
pub(super) fn figures(context: &Context<'_>) -> Vec<Figure> {
    let (summary, names) = (context.summary, context.names);
    let mut figures = Vec::new();
    for comparison in context.paths().flat_map(|(_, of_path)| heaviest(of_path)) {
        let suffix = context.file_suffix(comparison.transfer.protocol);
        let curves = context
            .variants
            .iter()
            .map(|&one| (names.variants[one].clone(), &comparison.cells[one].ttlb));
        figures.push(figure(
            format!("path-{}-distribution{suffix}", comparison.network + 1),
            names.comparison(comparison),
            context.notes(&context.variants),
            curves.collect(),
        ));
    }
    if !(2..=MAX_SERIES).contains(&summary.paths().count()) {
        return figures;
    }
    for chosen in heaviest(&summary.comparisons) {
        let suffix = context.file_suffix(chosen.transfer.protocol);
        let on_each_path = summary.comparisons.iter().filter(|one| one.transfer == chosen.transfer);
        for variant in &context.variants {
            let curves = on_each_path
                .clone()
                .map(|one| (names.short_path(one.network), &one.cells[*variant].ttlb));
            figures.push(figure(
                format!("distribution-variant-{}{suffix}", variant + 1),
                format!(
                    "{}, {}",
                    names.variants[*variant],
                    names.transfers.label(&chosen.transfer)
                ),
                context.notes([variant]),
                curves.collect(),
            ));
        }
    }
    figures
}

fn figure(
    name: String,
    subtitle: String,
    mut notes: Vec<String>,
    curves: Vec<(String, &Times)>,
) -> Figure {
    if curves.iter().any(|(_, times)| times.at(100).is_infinite()) {
        notes.push("A curve that stops short of 100% had failures.".into());
    }
    let count = curves.len();
    let series = curves.into_iter().enumerate().map(|(style, (name, times))| Series {
        name,
        style,
        points: markers(times, style as f64 / count as f64),
        cdf: cdf(times),
    });
    let lines = Lines {
        x: Quantity::new("Time to last byte", "ms", AxisKind::Spread),
        y: Quantity::new("Connections finished", "%", AxisKind::Share),
        series: series.collect(),
        round_trips: Vec::new(),
    };
    let (place, title) = (Place::Folded(Topic::Tails), "Share finished by each time".into());
    Figure { name, place, title, subtitle, notes, plot: lines.into_plot() }
}

fn cdf(times: &Times) -> Vec<(f64, f64)> {
    let sorted = times.sorted();
    let finished = sorted.partition_point(|time| time.is_finite());
    let steps = finished.min(MAX_CDF_STEPS);
    let share = |count: usize| count as f64 / sorted.len() as f64 * 100.0;
    let corners = (0..steps).flat_map(|step| {
        let [before, after] = [step, step + 1].map(|step| step * finished / steps);
        [(sorted[before], share(before)), (sorted[after - 1], share(after))]
    });
    corners.collect()
}

/// Returns the two points at which a CDF gets a marker. `lift` is from 0 to 1 and differs between
/// series, so that the markers of overlapping curves stay visible.
fn markers(times: &Times, lift: f64) -> Vec<Point> {
    let marker = |half: f64| {
        let share = half + 0.4 * lift;
        let time = times.sorted().get((share * times.sorted().len() as f64) as usize)?;
        let value = 100.0 * share;
        let y = Some(Estimate { value, low: value, high: value });
        time.is_finite().then_some(Point { x: *time, y, label: None })
    };
    [0.1, 0.55].into_iter().filter_map(marker).collect()
}
