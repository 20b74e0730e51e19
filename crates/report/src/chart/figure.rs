//! Describes the contents of a chart, independently of how it is drawn.

use keyshare_lab::Estimate;

/// The most series in one chart, which is the number of distinct colours and marker shapes.
pub(super) const MAX_SERIES: usize = 8;

pub(super) struct Figure {
    /// The chart's file name, without its extension. It never contains text from the user.
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) title: String,
    /// The subtitle, which names what all the plotted values have in common, such as the emulated
    /// network.
    pub(super) subtitle: String,
    /// Footnotes that are printed under the plot, in the version for a paper too.
    pub(super) notes: Vec<String>,
    pub(super) plot: Plot,
}

/// Where a chart appears on the report's page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// The chart is one of the few at the top of the page, which show the main result.
    Lead,
    /// The chart is in a collapsed section that the reader can open.
    Folded(Topic),
    /// The chart is saved as a file, and does not appear on the page.
    FileOnly,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Topic {
    Settings,
    Variants,
    Tails,
}

pub(super) enum Plot {
    Lines(Lines),
    Bars(Bars),
    /// There is nothing to draw, usually because no value has enough samples for a confidence
    /// interval.
    Empty,
}

pub(super) struct Lines {
    pub(super) x: Quantity,
    pub(super) y: Quantity,
    pub(super) series: Vec<Series>,
    /// Horizontal reference lines, each as a number of round trips and the milliseconds that they
    /// take.
    pub(super) round_trips: Vec<(u32, f64)>,
}

/// The name and the unit of what an axis measures.
pub(super) struct Quantity {
    pub(super) name: String,
    pub(super) unit: Option<&'static str>,
    pub(super) kind: AxisKind,
}

/// The kind of values on an axis, which decides its range, its scale and its ticks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AxisKind {
    /// The axis shows a setting, at the values that the scenario chose.
    Setting,
    /// The axis shows a setting that takes only whole numbers, so its ticks are whole too.
    Count,
    /// The axis includes zero, so that lengths along it can be compared.
    Amount,
    /// The axis covers the range of the plotted values with a small margin, and need not include
    /// zero.
    Spread,
    /// The axis shows a percentage, and runs from 0 to 100.
    Share,
    /// The axis shows percentiles, on a scale that spreads out those near 100.
    Percentile,
}

pub(super) struct Series {
    pub(super) name: String,
    /// The index of the series' colour, marker and dash pattern, which is below [`MAX_SERIES`].
    pub(super) style: usize,
    pub(super) points: Vec<Point>,
    /// The vertices of a cumulative distribution. If there are any, the line runs through them and
    /// not through `points`.
    pub(super) cdf: Vec<(f64, f64)>,
}

pub(super) struct Point {
    pub(super) x: f64,
    /// The value with its confidence interval, or `None` to leave a gap in the line.
    pub(super) y: Option<Estimate>,
    pub(super) label: Option<String>,
}

pub(super) struct Bars {
    pub(super) length: Quantity,
    /// The groups of bars, each with a heading that may be empty.
    pub(super) groups: Vec<(String, Vec<Bar>)>,
}

pub(super) struct Bar {
    pub(super) name: String,
    pub(super) style: usize,
    pub(super) length: Option<Estimate>,
    /// The text beside the bar's name, which gives the value or says why there is none.
    pub(super) remark: String,
}

impl Quantity {
    pub(super) fn new(name: impl Into<String>, unit: &'static str, kind: AxisKind) -> Self {
        Self { name: name.into(), unit: Some(unit), kind }
    }
}

impl Lines {
    /// Drops the series that have no data. Returns an empty plot unless some series has values at
    /// two different x positions, and so makes a line.
    pub(super) fn into_plot(mut self) -> Plot {
        self.series.retain(|one| !one.cdf.is_empty() || one.drawn().next().is_some());
        let has_a_line = self.series.iter().any(|one| {
            let mut places = one.drawn().map(|(x, _)| x);
            !one.cdf.is_empty() || places.next().is_some_and(|first| places.any(|x| x != first))
        });
        if has_a_line { Plot::Lines(self) } else { Plot::Empty }
    }
}

impl Series {
    pub(super) fn drawn(&self) -> impl Iterator<Item = (f64, Estimate)> + Clone {
        self.points.iter().filter_map(|point| Some((point.x, point.y?)))
    }
}

impl Bars {
    pub(super) fn into_plot(self) -> Plot {
        if self.lengths().next().is_some() { Plot::Bars(self) } else { Plot::Empty }
    }

    pub(super) fn lengths(&self) -> impl Iterator<Item = Estimate> {
        self.groups.iter().flat_map(|(_, bars)| bars).filter_map(|bar| bar.length)
    }
}

impl Figure {
    pub(super) fn is_empty(&self) -> bool {
        matches!(self.plot, Plot::Empty)
    }
}
