//! Chooses the charts of a run.

mod canvas;
mod distribution;
mod handshake;
mod increase;

use keyshare_lab::{Comparison, PERCENTILES, Summary, Times};

use crate::words;
use canvas::{Drawn, MAX_SERIES};

/// More would make a page that no browser opens gladly.
const MAX_PATHS: usize = 24;

pub(crate) struct Chart {
    /// Of its file. It has no text of the user's.
    pub(crate) name: String,
    pub(crate) svg: String,
}

#[derive(Default)]
pub(crate) struct Charts {
    pub(crate) increases: Vec<Chart>,
    pub(crate) handshakes: Vec<Chart>,
    pub(crate) distributions: Vec<Chart>,
    /// Says what there was no room for.
    pub(crate) remark: Option<String>,
}

impl Charts {
    pub(crate) fn of(summary: &Summary) -> Drawn<Self> {
        let variants = &summary.run.scenario.tls;
        let legend: Vec<_> = variants
            .iter()
            .map(|variant| variant.name.clone())
            .enumerate()
            .take(MAX_SERIES)
            .collect();
        let (paths, names) = (summary.paths().count(), words::paths(summary));
        let mut charts = Self::default();
        if paths > MAX_PATHS || variants.len() > MAX_SERIES {
            charts.remark = Some(format!(
                "Charts show the first {MAX_PATHS} paths and the first {MAX_SERIES} variants."
            ));
        }
        if paths > 1 {
            let svg = handshake::draw(
                &handshakes(&summary.comparisons, &legend),
                &format!("All {paths} paths pooled"),
                &legend,
            )?;
            charts.handshakes.push(Chart { name: "handshake-pooled".into(), svg });
        }
        if (2..=MAX_SERIES).contains(&paths) {
            charts.distributions = across_paths(summary, &names, &legend)?;
        }

        for (network, comparisons) in summary.paths().take(MAX_PATHS) {
            let (path, number) = (&names[network], network + 1);
            let chart = |kind: &str, svg| Chart { name: format!("path-{number}-{kind}"), svg };
            if let [(_, baseline), others @ ..] = &legend[..]
                && !others.is_empty()
            {
                let drawn =
                    increase::draw(comparisons, &format!("{path}, over {baseline}"), others)?;
                let named = PERCENTILES
                    .iter()
                    .zip(drawn)
                    .map(|(percent, svg)| chart(&format!("increase-p{percent}"), svg));
                charts.increases.extend(named);
            }
            charts.handshakes.push(chart(
                "handshake",
                handshake::draw(&handshakes(comparisons, &legend), path, &legend)?,
            ));

            let largest = largest(comparisons);
            let times: Vec<&Times> =
                largest.cells.iter().take(MAX_SERIES).map(|cell| &cell.ttlb).collect();
            let subtitle = format!("{path}, {}", words::response(largest.transfer.response_bytes));
            charts
                .distributions
                .push(chart("distribution", distribution::draw(&times, &subtitle, &legend)?));
        }
        Ok(charts)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Chart> {
        self.increases.iter().chain(&self.handshakes).chain(&self.distributions)
    }
}

/// A handshake is the same whatever follows it, so all sizes of response count.
fn handshakes(comparisons: &[Comparison], legend: &[(usize, String)]) -> Vec<Times> {
    let pooled = |variant: usize| {
        Times::pooled(comparisons.iter().map(|comparison| &comparison.cells[variant].handshake))
    };
    legend.iter().filter_map(|(variant, _)| pooled(*variant)).collect()
}

fn largest(comparisons: &[Comparison]) -> &Comparison {
    comparisons.iter().fold(&comparisons[0], |largest, next| {
        if next.transfer.response_bytes > largest.transfer.response_bytes { next } else { largest }
    })
}

/// For each variant, a curve for each path.
fn across_paths(
    summary: &Summary,
    paths: &[String],
    variants: &[(usize, String)],
) -> Drawn<Vec<Chart>> {
    let bytes = largest(&summary.comparisons).transfer.response_bytes;
    let shown: Vec<&Comparison> = summary
        .comparisons
        .iter()
        .filter(|comparison| comparison.transfer.response_bytes == bytes)
        .collect();
    let legend: Vec<_> =
        shown.iter().map(|comparison| paths[comparison.network].clone()).enumerate().collect();
    let chart = |(variant, name): &(usize, String)| {
        let times: Vec<&Times> =
            shown.iter().map(|comparison| &comparison.cells[*variant].ttlb).collect();
        let svg =
            distribution::draw(&times, &format!("{name}, {}", words::response(bytes)), &legend)?;
        Ok(Chart { name: format!("distribution-variant-{}", variant + 1), svg })
    };
    variants.iter().map(chart).collect()
}
