//! Builds a line chart from measurements that differ in one setting, such as the loss rate, with
//! that setting on the x-axis.

use keyshare_cost::Significance;
use keyshare_lab::{Comparison, Estimate};

use super::context::Context;
use super::dimensions::Dimension;
use super::figure::{AxisKind, Figure, Lines, Place, Point, Quantity, Series, Topic};
use crate::selection::Percentile;
use crate::words::{self, Part};

/// The most points on one curve. One list of values in a scenario file has up to 100 entries, but a
/// curve can combine the lists of several `[[network]]` tables.
pub(super) const MAX_POINTS: usize = 200;

pub(super) struct Curve<'a> {
    /// The parts of the curve's label: the settings that are the same at all of its points, and
    /// then the name of its TLS configuration.
    pub(super) parts: Vec<Part>,
    pub(super) style: usize,
    /// The curve's points. Each has its x value, the results for one network and workload, and the
    /// index of the TLS configuration to plot from those results.
    pub(super) cells: Vec<(f64, &'a Comparison, usize)>,
}

/// The quantity that a chart measures, such as handshake time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Handshake,
    LastByte,
    Increase,
    /// The share of connections whose handshake took an extra round trip. This measure has no
    /// percentiles.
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

    /// Returns this measure for the TLS configuration at index `variant` in `comparison`, or `None`
    /// if it is unknown or its confidence interval is not bounded on both sides.
    pub(super) fn of(
        self,
        comparison: &Comparison,
        variant: usize,
        percentile: Percentile,
    ) -> Option<Estimate> {
        match self {
            Self::Handshake => percentile.bounded(&comparison.cells[variant].handshake),
            Self::LastByte => percentile.bounded(&comparison.cells[variant].ttlb),
            Self::Increase => percentile
                .increase(comparison, variant)
                .filter(|&one| Significance::of(one) != Significance::Unbounded),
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

    /// Returns the name and unit of the axis for the plotted quantity, such as handshake time. The
    /// name includes the percentile, because a chart drawn for print has no title to state it.
    pub(super) fn quantity(self, percentile: Percentile) -> Quantity {
        let (name, unit) = match self {
            Self::Handshake => ("Handshake", "ms"),
            Self::LastByte => ("Time to last byte", "ms"),
            Self::Increase => ("Increase in TTLB", "%"),
            Self::ExtraRoundTrip => {
                return Quantity::new("Extra round trip", "% of all", AxisKind::Amount);
            }
        };
        Quantity::new(format!("{name}, {percentile}"), unit, AxisKind::Amount)
    }
}

/// Builds one chart from `curves`. The settings that all curves share go in the subtitle, and those
/// that differ go in the legend.
pub(super) fn figure(
    context: &Context<'_>,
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
        cdf: Vec::new(),
    });
    let lines = Lines {
        x,
        y: measure.quantity(percentile),
        series: series.collect(),
        round_trips: Vec::new(),
    };
    let (subtitle, is_compared) = (words::phrase(&common), measure == Measure::Increase);
    let is_on_the_page = percentile == Percentile::MEDIAN || Some(percentile) == context.tail;
    Figure {
        name: format!("along-{}-{number}-{}", dimension.file, measure.file(percentile)),
        place: if is_on_the_page { Place::Folded(Topic::Settings) } else { Place::FileOnly },
        title: measure.title(percentile),
        subtitle: if is_compared { context.with_baseline(subtitle) } else { subtitle },
        notes: context.notes(cells().map(|cell| &cell.2).chain(is_compared.then_some(&0))),
        plot: lines.into_plot(),
    }
}

/// Returns the percentiles to plot against a setting such as the loss rate, each in its own chart.
/// They are the median, and also two high percentiles if the run has slow connections to show.
pub(super) fn percentiles(context: &Context<'_>) -> Vec<Percentile> {
    let tails = context.tail.into_iter().flat_map(|tail| [tail, Percentile::P99]);
    [Percentile::MEDIAN].into_iter().chain(tails).collect()
}

/// All the line charts whose x-axis is one particular setting.
pub(super) struct Sweep {
    /// How many values the setting on the x-axis (such as the loss rate) takes. The report treats
    /// the setting with the most values as the one that the lab run set out to study.
    pub(super) values: usize,
    /// The names of the charts that best show the setting's effect, best first.
    pub(super) best: Vec<String>,
    pub(super) figures: Vec<Figure>,
    /// Whether some combinations of the other settings have no chart, for lack of room.
    pub(super) is_partial: bool,
}
