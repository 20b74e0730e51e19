//! Builds line charts whose x-axis is the size of the certificate chain. They show the sizes at
//! which a handshake overflows a congestion window or QUIC's amplification limit.

use std::collections::BTreeSet;

use keyshare_lab::Comparison;

use super::along::MAX_CHARTS;
use super::context::Context;
use super::curve::{self, Curve, MAX_POINTS, Measure, Sweep};
use super::dimensions::CHAIN_SIZE;
use super::figure::{Figure, Lines, MAX_SERIES, Plot};
use crate::families::Family;
use crate::selection::{Percentile, handshakes};
use crate::words::{self, Key};

/// The most horizontal lines that mark numbers of round trips. More would leave no room for their
/// labels.
const MAX_REFERENCE_LINES: usize = 8;

/// Builds the charts that have the certificate chain's size on the x-axis. Returns `None` unless
/// some TLS configurations differ only in that size.
pub(super) fn sweep(context: &Context<'_>) -> Option<Sweep> {
    let (varied, fixed): (Vec<_>, Vec<_>) =
        context.names.families.iter().partition(|one| one.varies);
    let values = varied.iter().map(|family| family.members.len()).max()?;
    let mut sweep = Sweep { values, best: Vec::new(), figures: Vec::new(), is_partial: false };
    let transfers =
        context.summary.comparisons.iter().filter(|one| !one.transfer.is_handshake_only());

    for (measure, comparisons) in [
        (Measure::Handshake, handshakes(context.summary)),
        (Measure::LastByte, transfers.collect()),
    ] {
        // A variant with a single chain size is drawn as a reference point, but only if there is
        // one comparison. With several, the points would clutter the chart.
        let points = fixed.iter().filter(|_| comparisons.len() == 1);
        let families = Vec::from_iter(varied.iter().chain(points).copied().take(MAX_SERIES));
        let charts = comparisons.chunks(MAX_SERIES / families.len());
        sweep.is_partial |= charts.len() > MAX_CHARTS || varied.len() > MAX_SERIES;
        for (number, chart) in (1..).zip(charts.take(MAX_CHARTS)) {
            let curves = curves(context, chart, &families, measure);
            for percentile in curve::percentiles(context) {
                let mut figure =
                    curve::figure(context, &CHAIN_SIZE, &curves, (measure, percentile), number);
                if (measure, percentile) == (Measure::Handshake, Percentile::MEDIAN) {
                    label_round_trips(context, &mut figure, &curves);
                    sweep.best.push(figure.name.clone());
                }
                sweep.figures.extend(Some(figure).filter(|figure| !figure.is_empty()));
            }
        }
    }
    Some(sweep)
}

fn curves<'a>(
    context: &Context<'_>,
    comparisons: &[&'a Comparison],
    families: &[&Family],
    measure: Measure,
) -> Vec<Curve<'a>> {
    let (names, variants) = (context.names, &context.summary.run.scenario.tls);
    let mut curves = Vec::new();
    for &comparison in comparisons {
        let mut parts = names.path_parts[comparison.network].clone();
        match measure {
            Measure::Handshake => {
                parts.extend(names.transfers.protocol(comparison.transfer.protocol))
            }
            _ => parts.extend(names.transfers.parts(&comparison.transfer)),
        }
        for family in families {
            let cell = |&member: &usize| (variants[member].chain_bytes as f64, comparison, member);
            curves.push(Curve {
                parts: [&parts[..], &[Key::Other.part(&family.name)]].concat(),
                style: (curves.len() + 1) % MAX_SERIES,
                cells: family.members.iter().take(MAX_POINTS).map(cell).collect(),
            });
        }
    }
    curves
}

/// Labels each chain size at which the handshake takes more round trips than at the size before. If
/// all curves have the same round-trip time, it also adds a horizontal line for each number of
/// round trips.
fn label_round_trips(context: &Context<'_>, figure: &mut Figure, curves: &[Curve<'_>]) {
    let Plot::Lines(Lines { series, round_trips, .. }) = &mut figure.plot else { return };
    let count = |&(_, comparison, variant): &(f64, &Comparison, usize)| {
        comparison.cells[variant].round_trips
    };
    for series in series {
        let cells = curves
            .iter()
            .filter(|curve| curve.style == series.style)
            .flat_map(|curve| curve.cells.windows(2));
        for (pair, point) in cells.zip(series.points.iter_mut().skip(1)) {
            let rises = count(&pair[0]).zip(count(&pair[1])).is_some_and(|(from, to)| to > from);
            point.label = rises.then(|| words::chain_size(pair[1].0 as u64));
        }
    }

    let cells = curves.iter().flat_map(|curve| &curve.cells);
    let networks = &context.summary.run.scenario.networks;
    let mut rtts = cells.clone().map(|(_, comparison, _)| networks[comparison.network].rtt_ms);
    let Some(rtt_ms) = rtts.next().filter(|&first| rtts.all(|rtt| rtt == first)) else { return };
    let counts = BTreeSet::from_iter(cells.filter_map(count));
    if counts.len() <= MAX_REFERENCE_LINES {
        round_trips.extend(counts.into_iter().map(|count| (count, f64::from(count) * rtt_ms)));
    }
}
