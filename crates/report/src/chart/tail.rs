//! Builds charts of the time to last byte from the median to p99, for emulated networks that delay
//! some connections at random.

use keyshare_lab::Comparison;

use super::context::Context;
use super::figure::{AxisKind, Figure, Lines, Place, Point, Quantity, Series, Topic};
use super::side_by_side::heaviest;
use crate::selection::{Percentile, has_random_delays};

/// Builds a chart for the largest workload of each HTTP version, on each emulated network that
/// delays connections at random. The chart with the highest ratio of p95 to the median comes first.
pub(super) fn figures(context: &Context<'_>) -> Vec<Figure> {
    let all = context.paths().flat_map(|(_, of_path)| heaviest(of_path));
    let mut unsteady = Vec::from_iter(all.filter(|one| has_random_delays(context.summary, one)));
    let length = |comparison: &Comparison| {
        let ratios = comparison.cells.iter().map(|cell| cell.ttlb.at(95) / cell.ttlb.at(50));
        ratios.fold(0.0, f64::max)
    };
    unsteady.sort_by(|one, other| length(other).total_cmp(&length(one)));
    unsteady.into_iter().map(|one| figure(context, one)).filter(|one| !one.is_empty()).collect()
}

fn figure(context: &Context<'_>, comparison: &Comparison) -> Figure {
    let series = context.styled_variants().map(|(style, variant)| Series {
        name: context.names.variants[variant].clone(),
        style,
        points: Vec::from_iter(Percentile::all().map(|percentile| Point {
            x: percentile.percent() as f64,
            y: percentile.bounded(&comparison.cells[variant].ttlb),
            label: None,
        })),
        cdf: Vec::new(),
    });
    let lines = Lines {
        x: Quantity { name: "Percentile".into(), unit: None, kind: AxisKind::Percentile },
        y: Quantity::new("Time to last byte", "ms", AxisKind::Amount),
        series: series.collect(),
        round_trips: Vec::new(),
    };
    let suffix = context.file_suffix(comparison.transfer.protocol);
    Figure {
        name: format!("path-{}-tail{suffix}", comparison.network + 1),
        place: Place::Folded(Topic::Tails),
        title: "Time to last byte, by percentile".into(),
        subtitle: context.names.comparison(comparison),
        notes: context.notes(&context.variants),
        plot: lines.into_plot(),
    }
}
