//! The time to last byte from the median to p99, on a path where connections differ by chance.

use keyshare_lab::Comparison;

use super::figure::{Figure, Kind, Lines, Place, Point, Quantity, Series, Topic};
use super::side_by_side::heaviest;
use super::subject::Subject;
use crate::figures::{Percentile, is_unsteady};

/// There is one for the heaviest transfer of each such path and protocol. The longest tail is first.
pub(super) fn figures(subject: &Subject<'_>) -> Vec<Figure> {
    let all = subject.paths().flat_map(|(_, of_path)| heaviest(of_path));
    let mut unsteady = Vec::from_iter(all.filter(|one| is_unsteady(subject.summary, one)));
    let length = |comparison: &Comparison| {
        let ratios = comparison.cells.iter().map(|cell| cell.ttlb.at(95) / cell.ttlb.at(50));
        ratios.fold(0.0, f64::max)
    };
    unsteady.sort_by(|one, other| length(other).total_cmp(&length(one)));
    unsteady.into_iter().map(|one| figure(subject, one)).filter(|one| !one.is_empty()).collect()
}

fn figure(subject: &Subject<'_>, comparison: &Comparison) -> Figure {
    let series = subject.styled_variants().map(|(style, variant)| Series {
        name: subject.names.variants[variant].clone(),
        style,
        points: Vec::from_iter(Percentile::all().map(|percentile| Point {
            x: percentile.percent() as f64,
            y: percentile.bounded(&comparison.cells[variant].ttlb),
            label: None,
        })),
        stairs: Vec::new(),
    });
    let lines = Lines {
        x: Quantity { name: "Percentile".into(), unit: None, kind: Kind::Percentile },
        y: Quantity::new("Time to last byte", "ms", Kind::Amount),
        series: series.collect(),
        round_trips: Vec::new(),
    };
    let suffix = subject.file_suffix(comparison.transfer.protocol);
    Figure {
        name: format!("path-{}-tail{suffix}", comparison.network + 1),
        place: Place::Folded(Topic::Tails),
        title: "Time to last byte, by percentile".into(),
        setting: subject.names.comparison(comparison),
        notes: subject.notes(&subject.variants),
        plot: lines.into_plot(),
    }
}
