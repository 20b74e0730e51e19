//! Builds bar charts of handshake time, by percentile and TLS configuration.

use keyshare_lab::{Comparison, Times};

use super::context::Context;
use super::figure::{AxisKind, Bar, Bars, Figure, Place, Quantity, Topic};
use super::side_by_side::with_increase;
use crate::selection::{Percentile, by_protocol};

/// Builds a chart of handshake times for each emulated network and HTTP version. If there are
/// several networks, each HTTP version also gets a chart that pools their samples.
pub(super) fn figures(context: &Context<'_>) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (network, of_path) in context.paths() {
        for (protocol, comparisons) in by_protocol(of_path) {
            let name = format!("path-{}-handshake{}", network + 1, context.file_suffix(protocol));
            let subtitle = context.with_protocol(context.names.path(network), protocol);
            figures.push(figure(context, name, subtitle, &comparisons));
        }
    }
    let paths = context.summary.paths().count();
    for (protocol, comparisons) in
        by_protocol(&context.summary.comparisons).into_iter().filter(|_| paths > 1)
    {
        let name = format!("handshake-pooled{}", context.file_suffix(protocol));
        let subtitle = context.with_protocol(format!("All {paths} paths pooled"), protocol);
        let mut pooled = figure(context, name, subtitle, &comparisons);
        // The pooled chart exists for comparison with studies that pool their paths. It would
        // mislead on the page.
        pooled.place = Place::FileOnly;
        if !pooled.is_empty() {
            pooled.notes.push(POOLED_NOTE.into());
        }
        figures.push(pooled);
    }
    figures
}

const POOLED_NOTE: &str = "A percentile of all paths' samples may fall between two paths, so its \
    increase need not be like that of any one path.";

/// Builds one bar chart of handshake times, pooling each TLS configuration's samples from all of
/// `comparisons`. Different workloads can be pooled because a handshake does not depend on what
/// follows it.
fn figure(
    context: &Context<'_>,
    name: String,
    subtitle: String,
    comparisons: &[&Comparison],
) -> Figure {
    let pooled = |&variant: &usize| {
        Times::pooled(comparisons.iter().map(|one| &one.cells[variant].handshake))
    };
    let times = Vec::from_iter(context.variants.iter().filter_map(pooled));
    let group = |percentile: Percentile| {
        let bars =
            Vec::from_iter(context.styled_variants().zip(&times).map(|((style, variant), own)| {
                let length = percentile.bounded(own);
                let baseline = percentile.bounded(&times[0]).filter(|_| variant > 0);
                let remark = length.map_or("no interval".into(), |time| {
                    with_increase(time, baseline.and_then(|baseline| time.increase_over(baseline)))
                });
                Bar { name: context.names.variants[variant].clone(), style, length, remark }
            }));
        bars.iter().any(|bar| bar.length.is_some()).then(|| (percentile.to_string(), bars))
    };
    let groups = Vec::from_iter(Percentile::all().filter_map(group));
    Figure {
        name,
        place: if context.tail.is_some() { Place::Folded(Topic::Tails) } else { Place::FileOnly },
        title: "Handshake time, by percentile".into(),
        subtitle: context.with_baseline(subtitle),
        notes: match groups.is_empty() {
            true => vec![super::why_empty(Percentile::MEDIAN)],
            false => context.notes(&context.variants),
        },
        plot: Bars { length: Quantity::new("Handshake", "ms", AxisKind::Amount), groups }
            .into_plot(),
    }
}
