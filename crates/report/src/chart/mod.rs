//! Chooses the charts of a lab run, and picks the few that appear at the top of the report's page.

mod along;
mod chain_size;
mod context;
mod curve;
mod dimensions;
mod distribution;
mod draw;
mod figure;
mod files;
mod handshake;
mod side_by_side;
mod tail;

use std::cmp::Reverse;

use keyshare_lab::{Comparison, Summary};

use crate::families::Family;
use crate::names::Names;
use crate::selection::{Percentile, handshakes};
use context::{Context, MAX_PATHS};
use curve::Sweep;
use draw::{DrawResult, Medium};
use figure::Figure;
pub(crate) use figure::{Place, Topic};
pub(crate) use files::{PAPER_FOLDER, save};

const MAX_LEADING: usize = 5;
/// The most combinations of network and workload that are searched for results to plot against a
/// setting, such as the loss rate. The limit bounds the time that a very large run takes to report.
const MAX_COMPARISONS: usize = 50_000;

pub(crate) struct Chart {
    /// The chart's file name, without its extension. It never contains text from the user.
    pub(crate) name: String,
    pub(crate) svg: String,
    /// The SVG for printing in a paper, or `None` if the chart has no data and only explains why.
    pub(crate) paper: Option<String>,
    place: Place,
}

pub(crate) struct Charts {
    /// Every chart of the run. The charts for the top of the page come first, in the order in which
    /// they appear there.
    pub(crate) all: Vec<Chart>,
    /// A remark that tells the reader which emulated networks, TLS configurations or settings were
    /// left out of the charts.
    pub(crate) remark: Option<String>,
}

impl Charts {
    pub(crate) fn of(summary: &Summary, names: &Names<'_>) -> DrawResult<Self> {
        let context = Context::new(summary, names);
        let along =
            dimensions::OF_PATHS_AND_TRANSFERS.iter().map(|one| along::sweep(&context, one));
        let mut sweeps = Vec::from_iter(along.chain([chain_size::sweep(&context)]).flatten());
        sweeps.sort_by_key(|sweep| Reverse(sweep.values));
        let remark = remark(&context, &sweeps);

        let (bars, tails) = (side_by_side(&context), tail::figures(&context));
        let leading = leading(&context, &sweeps, &tails);
        let mut figures = Vec::from_iter(sweeps.into_iter().flat_map(|sweep| sweep.figures));
        figures.extend(bars.into_iter().chain(tails));
        figures.extend(distribution::figures(&context).into_iter().filter(|one| !one.is_empty()));
        figures.extend(handshake::figures(&context));
        bring_forward(&mut figures, &leading);
        Ok(Self { all: figures.into_iter().map(Chart::new).collect::<DrawResult<_>>()?, remark })
    }

    pub(crate) fn placed(&self, place: Place) -> impl Iterator<Item = &Chart> {
        self.all.iter().filter(move |chart| chart.place == place)
    }
}

impl Chart {
    fn new(figure: Figure) -> DrawResult<Self> {
        let paper = (!figure.is_empty()).then(|| draw::svg(&figure, Medium::Paper)).transpose()?;
        Ok(Self {
            svg: draw::svg(&figure, Medium::Screen)?,
            place: if paper.is_some() { figure.place } else { Place::FileOnly },
            paper,
            name: figure.name,
        })
    }
}

fn side_by_side(context: &Context<'_>) -> Vec<Figure> {
    let handshakes = handshakes(context.summary);
    let by_path = handshakes.chunk_by(|one, next| one.network == next.network).take(MAX_PATHS);
    let mut figures = Vec::from_iter(by_path.map(|one| side_by_side::round_trips(context, one)));
    figures.extend(context.paths().map(|(path, all)| side_by_side::last_bytes(context, path, all)));
    if context.paths().count() > 1 {
        figures.extend(side_by_side::across_paths(context));
    }
    figures.retain(|figure| !figure.is_empty());
    figures
}

/// Returns the names of the charts that best show the run's main result, best first. Some of the
/// named charts may not exist.
fn leading(context: &Context<'_>, sweeps: &[Sweep], tails: &[Figure]) -> Vec<String> {
    let handshakes = handshakes(context.summary);
    let spread = |comparison: &Comparison| {
        let counts = comparison.cells.iter().filter_map(|cell| cell.round_trips);
        counts.clone().max().zip(counts.min()).map_or(0, |(most, fewest)| most - fewest)
    };
    let charted = handshakes.iter().filter(|one| one.network < MAX_PATHS);
    let best_path = charted.max_by_key(|one| spread(one)).map_or(1, |one| one.network + 1);
    let has_protocols = handshakes.len() > context.summary.paths().count();
    let is_about_sizes = context.names.families.iter().any(Family::is_sweep);
    let round_trips = (!is_about_sizes).then(|| format!("path-{best_path}-round-trips"));

    let mut best = sweeps.iter().map(|sweep| sweep.best.iter().cloned());
    let mut main = best.next().into_iter().flatten();
    let mut names = Vec::from_iter(round_trips.clone().filter(|_| has_protocols));
    names.extend(main.next());
    names.extend(tails.first().map(|figure| figure.name.clone()));
    names.extend(round_trips);
    if sweeps.is_empty() {
        names.extend(["across-paths".into(), format!("path-{best_path}-last-byte")]);
    }
    names.extend(main.next());
    // In a sweep of chain sizes, a chart along any other setting would have a line for each size,
    // and most of those lines would coincide.
    names.extend(
        best.filter_map(|mut of_sweep| of_sweep.next())
            .filter(|_| !is_about_sizes || context.tail.is_some()),
    );
    names
}

fn bring_forward(figures: &mut [Figure], leading: &[String]) {
    let rank = |figure: &Figure| {
        leading.iter().position(|name| *name == figure.name && !figure.is_empty())
    };
    figures.sort_by_key(|figure| rank(figure).unwrap_or(usize::MAX));
    for figure in figures.iter_mut().take(MAX_LEADING).filter(|figure| rank(figure).is_some()) {
        figure.place = Place::Lead;
    }
}

fn remark(context: &Context<'_>, sweeps: &[Sweep]) -> Option<String> {
    let (shown, variants) = (context.variants.len(), context.summary.run.scenario.tls.len());
    let remarks = [
        (context.summary.paths().count() > MAX_PATHS)
            .then(|| format!("Only the first {MAX_PATHS} paths have charts of their own.")),
        (variants > shown).then(|| {
            format!("A chart with a line or a bar for each variant has {shown} of the {variants}.")
        }),
        sweeps.iter().any(|sweep| sweep.is_partial).then(|| {
            "Along a setting, only the first combinations of the other settings are charted.".into()
        }),
    ];
    remarks.into_iter().flatten().reduce(|text, remark| text + " " + &remark)
}

fn why_empty(percentile: Percentile) -> String {
    let needed = percentile.samples_needed();
    format!(
        "Nothing is drawn, because an interval for {percentile} needs {needed} samples in each row \
         and few failures. `lab run` with `--samples {needed}` extends a shorter run."
    )
}
