//! Bars of handshake time, by percentile and variant.

use keyshare_lab::{Comparison, Times};

use super::figure::{Bar, Bars, Figure, Kind, Place, Quantity, Topic};
use super::side_by_side::with_increase;
use super::subject::Subject;
use crate::figures::{Percentile, by_protocol};

/// There is one for each path and protocol, and one for each protocol over all paths.
pub(super) fn figures(subject: &Subject<'_>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (network, of_path) in subject.paths() {
        for (protocol, comparisons) in by_protocol(of_path) {
            let name = format!("path-{}-handshake{}", network + 1, subject.file_suffix(protocol));
            let setting = subject.over(subject.names.path(network), protocol);
            figures.push(figure(subject, name, setting, &comparisons));
        }
    }
    let paths = subject.summary.paths().count();
    for (protocol, comparisons) in
        by_protocol(&subject.summary.comparisons).into_iter().filter(|_| paths > 1)
    {
        let name = format!("handshake-pooled{}", subject.file_suffix(protocol));
        let setting = subject.over(format!("All {paths} paths pooled"), protocol);
        let mut pooled = figure(subject, name, setting, &comparisons);
        // It is there to be set beside a study that pools its paths, and would mislead on the page.
        pooled.place = Place::Nowhere;
        if !pooled.is_empty() {
            pooled.notes.push(POOLED_NOTE.into());
        }
        figures.push(pooled);
    }
    figures
}

const POOLED_NOTE: &str = "A percentile of all paths' samples may fall between two paths, so its \
    increase need not be like that of any one path.";

/// A handshake is the same whatever follows it, so the samples of all these comparisons count.
fn figure(
    subject: &Subject<'_>,
    name: String,
    setting: String,
    comparisons: &[&Comparison],
) -> Figure {
    let pooled = |&variant: &usize| {
        Times::pooled(comparisons.iter().map(|one| &one.cells[variant].handshake))
    };
    let times = Vec::from_iter(subject.variants.iter().filter_map(pooled));
    let group = |percentile: Percentile| {
        let bars =
            Vec::from_iter(subject.styled_variants().zip(&times).map(|((style, variant), own)| {
                let length = percentile.bounded(own);
                let baseline = percentile.bounded(&times[0]).filter(|_| variant > 0);
                let remark = length.map_or("no interval".into(), |time| {
                    with_increase(time, baseline.and_then(|baseline| time.increase_over(baseline)))
                });
                Bar { name: subject.names.variants[variant].clone(), style, length, remark }
            }));
        bars.iter().any(|bar| bar.length.is_some()).then(|| (percentile.to_string(), bars))
    };
    let groups = Vec::from_iter(Percentile::all().filter_map(group));
    Figure {
        name,
        place: if subject.tail.is_some() { Place::Folded(Topic::Tails) } else { Place::Nowhere },
        title: "Handshake time, by percentile".into(),
        setting: subject.compared(setting),
        notes: match groups.is_empty() {
            true => vec![super::why_empty(Percentile::MEDIAN)],
            false => subject.notes(&subject.variants),
        },
        plot: Bars { length: Quantity::new("Handshake", "ms", Kind::Amount), groups }.into_plot(),
    }
}
