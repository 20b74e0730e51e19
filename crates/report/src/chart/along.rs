//! Charts along a setting of the path or the transfer.

use std::collections::HashMap;

use keyshare_lab::Comparison;

use super::curve::{self, Curve, MAX_POINTS, Measure, Sweep};
use super::dimensions::Dimension;
use super::figure::{Figure, MAX_SERIES};
use super::subject::{MAX_PATHS, Subject};
use crate::figures::Percentile;
use crate::words::{Key, Part};

/// This many combinations of the other settings get a chart.
pub(super) const MAX_CHARTS: usize = 12;

/// The comparisons that are the same in all but one setting, in the order of its values.
struct Slice<'a> {
    parts: Vec<Part>,
    comparisons: Vec<(f64, &'a Comparison)>,
}

/// The result is `None` unless the scenario varies this setting while the others stay the same.
pub(super) fn sweep(subject: &Subject<'_>, dimension: &Dimension) -> Option<Sweep> {
    let slices = slices(subject, dimension);
    let values = slices.iter().map(|slice| slice.comparisons.len()).max()?;
    let mut sweep = Sweep { values, best: Vec::new(), figures: Vec::new(), is_partial: false };
    let mut add =
        |measure, leading| add_charts(&mut sweep, subject, dimension, &slices, measure, leading);

    // Light loss leaves the median alone, and shows in the tail and in how many it delays.
    let is_about_loss = matches!(dimension.key, Key::Loss | Key::Burst);
    let leading = subject.tail.filter(|_| is_about_loss).unwrap_or(Percentile::MEDIAN);
    let increases = add(Measure::Increase, leading);
    let times = add(Measure::LastByte, leading);
    let shares =
        if is_about_loss { add(Measure::ExtraRoundTrip, Percentile::MEDIAN) } else { vec![] };

    // Scenarios tend to list the easiest case first and the hardest last.
    let main = if increases.is_empty() { times } else { increases };
    sweep.best.extend(main.last().into_iter().chain(shares.last().or(main.first())).cloned());
    Some(sweep)
}

/// Returns the names of those that it drew at the percentile `leading`.
fn add_charts(
    sweep: &mut Sweep,
    subject: &Subject<'_>,
    dimension: &Dimension,
    slices: &[Slice<'_>],
    measure: Measure,
    leading: Percentile,
) -> Vec<String> {
    let variants =
        Vec::from_iter(subject.styled_variants().skip((measure == Measure::Increase).into()));
    // The first release had one of these for each path, under names that stay.
    let is_by_path = dimension.key == Key::Response && measure == Measure::Increase;
    let percentiles = match measure {
        _ if is_by_path => Percentile::all().collect(),
        Measure::ExtraRoundTrip => vec![Percentile::MEDIAN],
        _ => curve::percentiles(subject),
    };
    let (mut previous_path, mut names) = (None, Vec::new());
    for (number, chart) in (1..).zip(share_out(slices, variants.len(), is_by_path)) {
        let path = chart[0].comparisons[0].1.network;
        let is_first_of_path =
            is_by_path && path < MAX_PATHS && previous_path.replace(path) != Some(path);
        if number > MAX_CHARTS && !is_first_of_path {
            sweep.is_partial = true;
            continue;
        }
        let curves = curves(subject, chart, &variants);
        for &percentile in &percentiles {
            let mut figure =
                curve::figure(subject, dimension, &curves, (measure, percentile), number);
            if is_first_of_path {
                figure.name = format!("path-{}-increase-{percentile}", path + 1);
            }
            names
                .extend((percentile == leading && !figure.is_empty()).then(|| figure.name.clone()));
            sweep.figures.extend(explained(figure, percentile, is_first_of_path));
        }
    }
    names
}

/// A chart with nothing to draw is dropped, unless other tools may expect its file.
fn explained(mut figure: Figure, percentile: Percentile, is_expected: bool) -> Option<Figure> {
    if figure.is_empty() {
        figure.notes = vec![super::why_empty(percentile)];
    }
    (!figure.is_empty() || (is_expected && percentile <= Percentile::P90)).then_some(figure)
}

fn slices<'a>(subject: &Subject<'a>, dimension: &Dimension) -> Vec<Slice<'a>> {
    let Subject { summary, names, .. } = *subject;
    let valued = summary.comparisons.iter().filter_map(|one| {
        Some(((dimension.value)(&summary.run.scenario.networks[one.network], &one.transfer)?, one))
    });
    let mut values = valued.clone().map(|(value, _)| value);
    if values.next().is_none_or(|first| values.all(|value| value == first)) {
        return Vec::new();
    }
    let (mut slices, mut places) = (Vec::<Slice<'_>>::new(), HashMap::new());
    for (value, comparison) in valued.take(super::MAX_COMPARISONS) {
        let mut parts = names.path_parts[comparison.network].clone();
        parts.extend(names.transfers.parts(&comparison.transfer));
        parts.retain(|part| part.key != dimension.key);
        let place = *places.entry(parts).or_insert_with_key(|parts| {
            slices.push(Slice { parts: parts.clone(), comparisons: Vec::new() });
            slices.len() - 1
        });
        slices[place].comparisons.push((value, comparison));
    }
    for Slice { comparisons, .. } in &mut slices {
        comparisons.sort_by(|one, other| one.0.total_cmp(&other.0));
        comparisons.dedup_by_key(|(value, _)| *value);
        comparisons.truncate(MAX_POINTS);
    }
    slices.retain(|slice| slice.comparisons.len() > 1);
    slices
}

/// A slice gets a chart of its own, unless it has only one curve and so can share one.
fn share_out<'a, 'b>(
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
    subject: &Subject<'_>,
    slices: &[Slice<'a>],
    variants: &[(usize, usize)],
) -> Vec<Curve<'a>> {
    let mut curves = Vec::new();
    for (place, slice) in slices.iter().enumerate() {
        curves.extend(variants.iter().map(|&(style, variant)| Curve {
            parts:
                [&slice.parts[..], &[Key::Other.part(&subject.names.variants[variant])]].concat(),
            style: if slices.len() > 1 { place + 1 } else { style },
            cells: slice.comparisons.iter().map(|&(value, one)| (value, one, variant)).collect(),
        }));
    }
    curves
}
