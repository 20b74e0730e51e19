//! Chooses the charts of a run, and the few of them that lead its page.

mod along;
mod chain_size;
mod curve;
mod dimensions;
mod distribution;
mod draw;
mod figure;
mod files;
mod handshake;
mod side_by_side;
mod subject;
mod tail;

use std::cmp::Reverse;

use keyshare_lab::{Comparison, Summary};

use crate::families::Family;
use crate::figures::{Percentile, handshakes};
use crate::names::Names;
use curve::Sweep;
use draw::{Drawn, Medium};
use figure::Figure;
pub(crate) use figure::{Place, Topic};
pub(crate) use files::{PAPER_FOLDER, save};
use subject::{MAX_PATHS, Subject};

const MAX_LEADING: usize = 5;
/// The few charts along a setting are chosen from among this many, which bounds the time it takes.
const MAX_COMPARISONS: usize = 50_000;

pub(crate) struct Chart {
    /// This names its file, and has no text of the user's.
    pub(crate) name: String,
    pub(crate) svg: String,
    /// This is `None` for a file that only says why it has nothing to show.
    pub(crate) paper: Option<String>,
    place: Place,
}

pub(crate) struct Charts {
    /// Those that lead the page are first, in their order there.
    pub(crate) all: Vec<Chart>,
    /// This says what there was no room for.
    pub(crate) remark: Option<String>,
}

impl Charts {
    pub(crate) fn of(summary: &Summary, names: &Names<'_>) -> Drawn<Self> {
        let subject = Subject::new(summary, names);
        let along =
            dimensions::OF_PATHS_AND_TRANSFERS.iter().map(|one| along::sweep(&subject, one));
        let mut sweeps = Vec::from_iter(along.chain([chain_size::sweep(&subject)]).flatten());
        sweeps.sort_by_key(|sweep| Reverse(sweep.values));
        let remark = remark(&subject, &sweeps);

        let (bars, tails) = (side_by_side(&subject), tail::figures(&subject));
        let leading = leading(&subject, &sweeps, &tails);
        let mut figures = Vec::from_iter(sweeps.into_iter().flat_map(|sweep| sweep.figures));
        figures.extend(bars.into_iter().chain(tails));
        figures.extend(distribution::figures(&subject).into_iter().filter(|one| !one.is_empty()));
        figures.extend(handshake::figures(&subject));
        bring_forward(&mut figures, &leading);
        Ok(Self { all: figures.into_iter().map(Chart::new).collect::<Drawn<_>>()?, remark })
    }

    pub(crate) fn placed(&self, place: Place) -> impl Iterator<Item = &Chart> {
        self.all.iter().filter(move |chart| chart.place == place)
    }
}

impl Chart {
    fn new(figure: Figure) -> Drawn<Self> {
        let paper = (!figure.is_empty()).then(|| draw::svg(&figure, Medium::Paper)).transpose()?;
        Ok(Self {
            svg: draw::svg(&figure, Medium::Screen)?,
            place: if paper.is_some() { figure.place } else { Place::Nowhere },
            paper,
            name: figure.name,
        })
    }
}

fn side_by_side(subject: &Subject<'_>) -> Vec<Figure> {
    let handshakes = handshakes(subject.summary);
    let by_path = handshakes.chunk_by(|one, next| one.network == next.network).take(MAX_PATHS);
    let mut figures = Vec::from_iter(by_path.map(|one| side_by_side::round_trips(subject, one)));
    figures.extend(subject.paths().map(|(path, all)| side_by_side::last_bytes(subject, path, all)));
    if subject.paths().count() > 1 {
        figures.extend(side_by_side::across_paths(subject));
    }
    figures.retain(|figure| !figure.is_empty());
    figures
}

/// The names of the charts that would show the finding, the most telling first.
fn leading(subject: &Subject<'_>, sweeps: &[Sweep], tails: &[Figure]) -> Vec<String> {
    let handshakes = handshakes(subject.summary);
    let spread = |comparison: &Comparison| {
        let counts = comparison.cells.iter().filter_map(|cell| cell.round_trips);
        counts.clone().max().zip(counts.min()).map_or(0, |(most, fewest)| most - fewest)
    };
    let charted = handshakes.iter().filter(|one| one.network < MAX_PATHS);
    let telling = charted.max_by_key(|one| spread(one)).map_or(1, |one| one.network + 1);
    let has_protocols = handshakes.len() > subject.summary.paths().count();
    let is_about_sizes = subject.names.families.iter().any(Family::is_sweep);
    let round_trips = (!is_about_sizes).then(|| format!("path-{telling}-round-trips"));

    let mut best = sweeps.iter().map(|sweep| sweep.best.iter().cloned());
    let mut main = best.next().into_iter().flatten();
    let mut names = Vec::from_iter(round_trips.clone().filter(|_| has_protocols));
    names.extend(main.next());
    names.extend(tails.first().map(|figure| figure.name.clone()));
    names.extend(round_trips);
    if sweeps.is_empty() {
        names.extend(["across-paths".into(), format!("path-{telling}-last-byte")]);
    }
    names.extend(main.next());
    // Along another setting, each size of a sweep would be a line, and most would coincide.
    names.extend(
        best.filter_map(|mut of_sweep| of_sweep.next())
            .filter(|_| !is_about_sizes || subject.tail.is_some()),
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

fn remark(subject: &Subject<'_>, sweeps: &[Sweep]) -> Option<String> {
    let (shown, variants) = (subject.variants.len(), subject.summary.run.scenario.tls.len());
    let remarks = [
        (subject.summary.paths().count() > MAX_PATHS)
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
