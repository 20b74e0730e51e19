//! Plots cells that differ in one setting as a line along it.

use keyshare_lab::{Comparison, Estimate};

use super::dimensions::Dimension;
use super::figure::{Figure, Kind, Lines, Place, Point, Quantity, Series, Topic};
use super::subject::Subject;
use crate::figures::Percentile;
use crate::words::{self, Part};

/// A scenario's list has up to 100 entries, and several tables of paths may add up to more.
pub(super) const MAX_POINTS: usize = 200;

pub(super) struct Curve<'a> {
    /// These name all that is the same along the curve.
    pub(super) parts: Vec<Part>,
    pub(super) style: usize,
    /// Each has the setting's stored value, and the comparison and the variant of its cell.
    pub(super) cells: Vec<(f64, &'a Comparison, usize)>,
}

/// What the upright axis shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Handshake,
    LastByte,
    Increase,
    /// This is a share of the connections, and so has no percentiles.
    ExtraRoundTrip,
}

impl Measure {
    pub(super) const ALL: [Self; 4] =
        [Self::Handshake, Self::LastByte, Self::Increase, Self::ExtraRoundTrip];

    pub(super) fn file(self, percentile: Percentile) -> String {
        match self {
            Self::Handshake => format!("handshake-{percentile}"),
            Self::LastByte => format!("ttlb-{percentile}"),
            Self::Increase => format!("increase-{percentile}"),
            Self::ExtraRoundTrip => "extra-round-trip".into(),
        }
    }

    /// The result is `None` if the interval lacks an end.
    pub(super) fn of(
        self,
        comparison: &Comparison,
        variant: usize,
        percentile: Percentile,
    ) -> Option<Estimate> {
        match self {
            Self::Handshake => percentile.bounded(&comparison.cells[variant].handshake),
            Self::LastByte => percentile.bounded(&comparison.cells[variant].ttlb),
            Self::Increase => {
                percentile.increase(comparison, variant).filter(|&one| words::is_bounded(one))
            }
            Self::ExtraRoundTrip => Some(comparison.cells[variant].extra_round_trip?.percent()),
        }
    }

    pub(super) fn title(self, percentile: Percentile) -> String {
        match self {
            Self::Handshake => format!("Handshake time, {percentile}"),
            Self::LastByte => format!("Time to last byte, {percentile}"),
            Self::Increase => format!("Increase in time to last byte, {percentile}"),
            Self::ExtraRoundTrip => "Handshakes with an extra round trip".into(),
        }
    }

    /// A chart in a paper has no title, so its axis names the percentile too.
    pub(super) fn quantity(self, percentile: Percentile) -> Quantity {
        let (name, unit) = match self {
            Self::Handshake => ("Handshake", "ms"),
            Self::LastByte => ("Time to last byte", "ms"),
            Self::Increase => ("Increase in TTLB", "%"),
            Self::ExtraRoundTrip => {
                return Quantity::new("Extra round trip", "% of all", Kind::Amount);
            }
        };
        Quantity::new(format!("{name}, {percentile}"), unit, Kind::Amount)
    }
}

/// What the curves have in common becomes the chart's setting, and the rest its legend.
pub(super) fn figure(
    subject: &Subject<'_>,
    dimension: &Dimension,
    curves: &[Curve<'_>],
    (measure, percentile): (Measure, Percentile),
    number: usize,
) -> Figure {
    let cells = || curves.iter().flat_map(|curve| &curve.cells);
    let (x, unit) = dimension.quantity(cells().map(|cell| cell.0));
    let mut common = words::shared(curves.iter().map(|curve| &curve.parts[..]));
    // A lone curve is still named in the legend, by its variant, which is its last part.
    if curves.len() == 1 {
        common.pop();
    }
    let series = curves.iter().map(|curve| Series {
        name: words::without(&curve.parts, &common),
        style: curve.style,
        points: Vec::from_iter(curve.cells.iter().map(|&(value, comparison, variant)| Point {
            x: value / unit,
            y: measure.of(comparison, variant, percentile),
            label: None,
        })),
        stairs: Vec::new(),
    });
    let lines = Lines {
        x,
        y: measure.quantity(percentile),
        series: series.collect(),
        round_trips: Vec::new(),
    };
    let (setting, is_compared) = (words::phrase(&common), measure == Measure::Increase);
    let is_on_the_page = percentile == Percentile::MEDIAN || Some(percentile) == subject.tail;
    Figure {
        name: format!("along-{}-{number}-{}", dimension.file, measure.file(percentile)),
        place: if is_on_the_page { Place::Folded(Topic::Settings) } else { Place::Nowhere },
        title: measure.title(percentile),
        setting: if is_compared { subject.compared(setting) } else { setting },
        notes: subject.notes(cells().map(|cell| &cell.2).chain(is_compared.then_some(&0))),
        plot: lines.into_plot(),
    }
}

/// The percentiles that are worth a chart along a setting.
pub(super) fn percentiles(subject: &Subject<'_>) -> Vec<Percentile> {
    let tails = subject.tail.into_iter().flat_map(|tail| [tail, Percentile::P99]);
    [Percentile::MEDIAN].into_iter().chain(tails).collect()
}

/// The charts along one setting.
pub(super) struct Sweep {
    /// This is how many values the setting takes. The one with the most is what the run is about.
    pub(super) values: usize,
    /// These name the charts that show it best, the best first.
    pub(super) best: Vec<String>,
    pub(super) figures: Vec<Figure>,
    /// Whether some combinations of the other settings have no chart, for lack of room.
    pub(super) is_partial: bool,
}
