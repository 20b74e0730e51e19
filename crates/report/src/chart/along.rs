//! Builds line charts whose x-axis is a setting of the emulated network or of the workload, such as
//! the loss rate or the response size.

use indexmap::IndexMap;
use keyshare_lab::Comparison;

use super::context::{Context, MAX_PATHS};
use super::curve::{self, Curve, MAX_POINTS, Measure, Sweep};
use super::dimensions::Dimension;
use super::figure::{Figure, MAX_SERIES};
use crate::selection::Percentile;
use crate::words::{Key, Part};

/// The most charts with the same setting on the x-axis, such as the loss rate. Each chart is for
/// different values of the other settings.
pub(super) const MAX_CHARTS: usize = 12;

/// A set of results whose networks and workloads differ in only one setting, such as the loss rate.
/// Each result is paired with its value of that setting, and they are sorted by that value.
struct Slice<'a> {
    parts: Vec<Part>,
    comparisons: Vec<(f64, &'a Comparison)>,
}

/// Builds the charts that have the setting `dimension` on the x-axis. Returns `None` unless the
/// scenario varies that setting while the others stay the same.
pub(super) fn sweep(context: &Context<'_>, dimension: &Dimension) -> Option<Sweep> {
    let slices = slices(context, dimension);
    let values = slices.iter().map(|slice| slice.comparisons.len()).max()?;
    let mut sweep = Sweep { values, best: Vec::new(), figures: Vec::new(), is_partial: false };
    let mut add =
        |measure, leading| add_charts(&mut sweep, context, dimension, &slices, measure, leading);

    // Light loss does not move the median. It shows in the high percentiles and in the share of
    // connections that are delayed.
    let is_about_loss = matches!(dimension.key, Key::Loss | Key::Burst);
    let leading = context.tail.filter(|_| is_about_loss).unwrap_or(Percentile::MEDIAN);
    let increases = add(Measure::Increase, leading);
    let times = add(Measure::LastByte, leading);
    let shares =
        if is_about_loss { add(Measure::ExtraRoundTrip, Percentile::MEDIAN) } else { vec![] };

    // Scenarios tend to list the easiest case first and the hardest last.
    let main = if increases.is_empty() { times } else { increases };
    sweep.best.extend(main.last().into_iter().chain(shares.last().or(main.first())).cloned());
    Some(sweep)
}

/// Adds to `sweep` the charts that have the setting `dimension` on the x-axis and `measure` on the
/// y-axis. Returns the names of the added charts that have data and show the percentile `leading`.
fn add_charts(
    sweep: &mut Sweep,
    context: &Context<'_>,
    dimension: &Dimension,
    slices: &[Slice<'_>],
    measure: Measure,
    leading: Percentile,
) -> Vec<String> {
    let variants =
        Vec::from_iter(context.styled_variants().skip((measure == Measure::Increase).into()));
    // Each path's chart of increase against response size keeps its released file name,
    // `path-N-increase-pN`.
    let is_by_path = dimension.key == Key::Response && measure == Measure::Increase;
    let percentiles = match measure {
        _ if is_by_path => Percentile::all().collect(),
        Measure::ExtraRoundTrip => vec![Percentile::MEDIAN],
        _ => curve::percentiles(context),
    };
    let (mut previous_path, mut names) = (None, Vec::new());
    for (number, chart) in (1..).zip(group_into_charts(slices, variants.len(), is_by_path)) {
        let path = chart[0].comparisons[0].1.network;
        let is_first_of_path =
            is_by_path && path < MAX_PATHS && previous_path.replace(path) != Some(path);
        if number > MAX_CHARTS && !is_first_of_path {
            sweep.is_partial = true;
            continue;
        }
        let curves = curves(context, chart, &variants);
        for &percentile in &percentiles {
            let mut figure =
                curve::figure(context, dimension, &curves, (measure, percentile), number);
            if is_first_of_path {
                figure.name = format!("path-{}-increase-{percentile}", path + 1);
            }
            names
                .extend((percentile == leading && !figure.is_empty()).then(|| figure.name.clone()));
            sweep.figures.extend(kept_or_explained(figure, percentile, is_first_of_path));
        }
    }
    names
}

/// Returns `figure` if it has data. An empty one is dropped, unless other tools may expect its
/// file, in which case it is kept with a note on why it is empty.
fn kept_or_explained(
    mut figure: Figure,
    percentile: Percentile,
    is_expected: bool,
) -> Option<Figure> {
    if figure.is_empty() {
        figure.notes = vec![super::why_empty(percentile)];
    }
    (!figure.is_empty() || (is_expected && percentile <= Percentile::P90)).then_some(figure)
}

fn slices<'a>(context: &Context<'a>, dimension: &Dimension) -> Vec<Slice<'a>> {
    let Context { summary, names, .. } = *context;
    let valued = summary.comparisons.iter().filter_map(|one| {
        Some(((dimension.value)(&summary.run.scenario.networks[one.network], &one.transfer)?, one))
    });
    let mut values = valued.clone().map(|(value, _)| value);
    if values.next().is_none_or(|first| values.all(|value| value == first)) {
        return Vec::new();
    }
    let mut groups = IndexMap::<Vec<Part>, Vec<_>>::new();
    for (value, comparison) in valued.take(super::MAX_COMPARISONS) {
        let mut parts = names.path_parts[comparison.network].clone();
        parts.extend(names.transfers.parts(&comparison.transfer));
        parts.retain(|part| part.key != dimension.key);
        groups.entry(parts).or_default().push((value, comparison));
    }
    let mut slices =
        Vec::from_iter(groups.into_iter().map(|(parts, comparisons)| Slice { parts, comparisons }));
    for Slice { comparisons, .. } in &mut slices {
        comparisons.sort_by(|one, other| one.0.total_cmp(&other.0));
        comparisons.dedup_by_key(|(value, _)| *value);
        comparisons.truncate(MAX_POINTS);
    }
    slices.retain(|slice| slice.comparisons.len() > 1);
    slices
}

/// Decides which slices (sets of results that differ only in the x-axis setting) go on each chart.
/// If each slice is drawn as several curves, it gets a chart to itself. If each is drawn as one
/// curve, slices share charts.
fn group_into_charts<'a, 'b>(
    slices: &'a [Slice<'b>],
    curves_in_each: usize,
    keeps_paths_apart: bool,
) -> Vec<&'a [Slice<'b>]> {
    let path = |slice: &Slice<'_>| slice.comparisons[0].1.network;
    let runs = slices.chunk_by(|one, next| !keeps_paths_apart || path(one) == path(next));
    match curves_in_each {
        0 => Vec::new(),
        1 => runs.flat_map(|run| run.chunks(MAX_SERIES - 1)).collect(),
        _ => slices.chunks(1).collect(),
    }
}

fn curves<'a>(
    context: &Context<'_>,
    slices: &[Slice<'a>],
    variants: &[(usize, usize)],
) -> Vec<Curve<'a>> {
    let mut curves = Vec::new();
    for (place, slice) in slices.iter().enumerate() {
        curves.extend(variants.iter().map(|&(style, variant)| Curve {
            parts:
                [&slice.parts[..], &[Key::Other.part(&context.names.variants[variant])]].concat(),
            style: if slices.len() > 1 { place + 1 } else { style },
            cells: slice.comparisons.iter().map(|&(value, one)| (value, one, variant)).collect(),
        }));
    }
    curves
}
