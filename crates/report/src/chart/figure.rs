//! What a chart shows, apart from how it is drawn.

use keyshare_lab::Estimate;

/// This many series have a colour and a shape of their own.
pub(super) const MAX_SERIES: usize = 8;

pub(super) struct Figure {
    /// This names its file, and has no text of the user's.
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) title: String,
    /// This says what all its figures have in common, such as the path.
    pub(super) setting: String,
    /// These stand under the plot, in the version for a paper too.
    pub(super) notes: Vec<String>,
    pub(super) plot: Plot,
}

/// Where a chart stands on the page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    /// It is among the few that show the finding.
    Lead,
    /// It is in a section that the reader can open.
    Folded(Topic),
    /// It is only a file.
    Nowhere,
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
    /// No figure has an interval with two ends, and the notes say why.
    Empty,
}

pub(super) struct Lines {
    pub(super) x: Quantity,
    pub(super) y: Quantity,
    pub(super) series: Vec<Series>,
    /// Each is a number of round trips with the time that they take, for a second upright axis.
    pub(super) round_trips: Vec<(u32, f64)>,
}

/// What an axis measures.
pub(super) struct Quantity {
    pub(super) name: String,
    pub(super) unit: Option<&'static str>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// The values are those that a scenario chose.
    Setting,
    /// The same, for a setting that has only whole numbers.
    Count,
    /// The axis holds zero, so that lengths can be compared.
    Amount,
    /// The axis holds little more than the values.
    Spread,
    /// The axis runs from 0 to 100.
    Share,
    /// The values are percentiles, and the axis stretches toward 100.
    Percentile,
}

pub(super) struct Series {
    pub(super) name: String,
    /// This picks its colour, shape and dashes, and is below [`MAX_SERIES`].
    pub(super) style: usize,
    pub(super) points: Vec<Point>,
    /// If this is not empty, it is drawn in place of a line through the points.
    pub(super) stairs: Vec<(f64, f64)>,
}

pub(super) struct Point {
    pub(super) x: f64,
    /// A point that has none leaves a gap in its line.
    pub(super) y: Option<Estimate>,
    pub(super) label: Option<String>,
}

pub(super) struct Bars {
    pub(super) length: Quantity,
    /// Each has a heading, which may be empty, and its bars.
    pub(super) groups: Vec<(String, Vec<Bar>)>,
}

pub(super) struct Bar {
    pub(super) name: String,
    pub(super) style: usize,
    pub(super) length: Option<Estimate>,
    /// This is written beside the name, and gives the figure or says why there is none.
    pub(super) remark: String,
}

impl Quantity {
    pub(super) fn new(name: impl Into<String>, unit: &'static str, kind: Kind) -> Self {
        Self { name: name.into(), unit: Some(unit), kind }
    }
}

impl Lines {
    /// A plot is worth drawing only if some line has figures at two different places.
    pub(super) fn into_plot(mut self) -> Plot {
        self.series.retain(|one| !one.stairs.is_empty() || one.drawn().next().is_some());
        let has_a_line = self.series.iter().any(|one| {
            let mut places = one.drawn().map(|(x, _)| x);
            !one.stairs.is_empty() || places.next().is_some_and(|first| places.any(|x| x != first))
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
