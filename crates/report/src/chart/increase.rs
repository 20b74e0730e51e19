//! The increase in TTLB against the size of the response.

use std::ops::Range;

use keyshare_lab::{Comparison, Estimate, PERCENTILES};
use plotters::prelude::*;

use super::canvas::{Drawn, Heading, colour, grid, ink, mark, svg, text};
use crate::words;

/// Sizes stand evenly, this far apart.
const STEP: i32 = 100;
const MAX_LABELS: usize = 5;

/// One for each percentile. `legend` leaves out the baseline.
pub(super) fn draw(
    comparisons: &[Comparison],
    subtitle: &str,
    legend: &[(usize, String)],
) -> Drawn<Vec<String>> {
    let mut sizes: Vec<&Comparison> = comparisons.iter().collect();
    sizes.sort_by_key(|comparison| comparison.transfer.response_bytes);
    let curve = |variant: usize, which: usize| -> Vec<Option<Estimate>> {
        sizes.iter().map(|comparison| words::increase(comparison, variant, which)).collect()
    };

    let chart = |(which, percent): (usize, usize)| {
        let scale = scale(legend.iter().flat_map(|(variant, _)| curve(*variant, which)).flatten());
        let heading = Heading {
            title: format!("Increase in time to last byte, p{percent}"),
            subtitle,
            legend,
        };
        svg(&heading, 400, |area| {
            let ticks = (0..sizes.len() as i32)
                .step_by(sizes.len().div_ceil(MAX_LABELS))
                .map(|size| size * STEP);
            let across = -STEP / 2..sizes.len() as i32 * STEP - STEP / 2;
            let mut chart = ChartBuilder::on(area)
                .margin(14)
                .x_label_area_size(80)
                .y_label_area_size(100)
                .build_cartesian_2d(
                    across.clone().with_key_points(ticks.collect()),
                    scale.clone(),
                )?;
            chart
                .configure_mesh()
                .disable_x_mesh()
                .max_light_lines(0)
                .bold_line_style(grid())
                .axis_style(grid())
                .label_style(text())
                .x_desc("Response")
                .y_labels(7)
                .x_label_formatter(&|x| {
                    words::response(sizes[(x / STEP) as usize].transfer.response_bytes)
                })
                .y_label_formatter(&|y| format!("{}%", words::round(*y)))
                .draw()?;
            chart
                .draw_series([PathElement::new([(across.start, 0.0), (across.end, 0.0)], ink())])?;

            for (place, (variant, _)) in legend.iter().enumerate() {
                // Side by side, so that intervals do not hide each other.
                let offset = (2 * place as i32 + 1 - legend.len() as i32) * 4;
                let points: Vec<_> =
                    (offset..).step_by(STEP as usize).zip(curve(*variant, which)).collect();
                let pen = colour(*variant).stroke_width(3);
                // A failed cell leaves a gap.
                for run in points.split(|(_, estimate)| estimate.is_none()) {
                    let line: Vec<_> = run
                        .iter()
                        .filter_map(|(x, estimate)| Some((*x, estimate.as_ref()?.value)))
                        .collect();
                    chart.draw_series([PathElement::new(line, pen)])?;
                }
                for (x, estimate) in
                    points.into_iter().filter_map(|(x, estimate)| Some((x, estimate?)))
                {
                    let span = [estimate.low.max(scale.start), estimate.high.min(scale.end)];
                    let pen = if words::is_bounded(estimate) {
                        pen
                    } else {
                        colour(*variant).mix(0.3).stroke_width(3)
                    };
                    chart.draw_series([PathElement::new(span.map(|y| (x, y)), pen)])?;
                    mark(area, *variant, chart.backend_coord(&(x, estimate.value)))?;
                }
            }
            Ok(())
        })
    };
    PERCENTILES.into_iter().enumerate().map(chart).collect()
}

/// Holds zero, every figure, and every interval that has two ends.
fn scale(estimates: impl Iterator<Item = Estimate>) -> Range<f64> {
    let shown =
        estimates.flat_map(|e| if words::is_bounded(e) { [e.low, e.high] } else { [e.value; 2] });
    let (low, high) =
        shown.fold((0.0, 0.0), |(low, high): (f64, f64), y| (low.min(y), high.max(y)));
    let room = (0.06 * (high - low)).max(0.1);
    low - room..high + room
}
