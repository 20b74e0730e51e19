//! Draws line charts: series of points with their confidence intervals, on two numeric axes.

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::canvas::{
    Area, DrawResult, LINE, MARGIN, Pixel, WIDTH, arrow, colour, grid, ink, line, marker,
    right_aligned, small, text, text_width, whisker,
};
use crate::chart::figure::{Lines, Series};

pub(super) const HEIGHT: i32 = 440;
/// The most markers on one line. More would hide the line.
const MAX_MARKERS: usize = 16;
/// The horizontal offset in pixels between series whose error bars would otherwise overlap.
const SERIES_OFFSET: i32 = 6;

/// Draws a line chart. `area` is the part of `root` that the plot may use.
pub(super) fn draw(root: &Area<'_>, area: &Area<'_>, plot: &Lines) -> DrawResult {
    let points = || plot.series.iter().flat_map(Series::drawn);
    let cdf = plot.series.iter().flat_map(|series| &series.cdf);
    let x_axis = Axis::new(&plot.x, points().map(|(x, _)| x).chain(cdf.map(|(x, _)| *x)));
    let has_labels = plot.series.iter().flat_map(|one| &one.points).any(|one| one.label.is_some());
    let headroom = if has_labels { 1.08 } else { 1.0 };
    let y_axis_limit = y_axis_limit(plot);
    let y_axis = Axis::new(
        &plot.y,
        points().flat_map(|(_, y)| [y.low, y.high.min(y_axis_limit) * headroom]),
    );
    let widest_label = y_axis.labels().map(|label| text_width(&label)).max().unwrap_or(0);

    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .margin_right(if plot.round_trips.is_empty() { 36 } else { 76 })
        .x_label_area_size(72)
        .y_label_area_size(widest_label.min(200) + 48)
        .build_cartesian_2d(x_axis.clone(), y_axis.clone())?;
    chart
        .configure_mesh()
        .bold_line_style(grid())
        .axis_style(ink(1))
        .label_style(text())
        .x_desc(&x_axis.title)
        .y_desc(&y_axis.title)
        .x_label_formatter(&|&tick| x_axis.label(tick))
        .y_label_formatter(&|&tick| y_axis.label(tick))
        .draw()?;
    let place = |x: f64, y: f64| chart.backend_coord(&(x, y));
    let (columns, rows) = chart.plotting_area().get_pixel_range();
    let horizontal = |height: f64| [columns.start, columns.end].map(|x| (x, place(0.0, height).1));

    root.draw(&PathElement::new(horizontal(0.0), ink(1)))?;
    for &(count, time) in plot.round_trips.iter().filter(|(_, time)| y_axis.holds(*time)) {
        let [left, right] = horizontal(time);
        root.draw(&DashedPathElement::new([left, right], 3, 9, ink(1)))?;
        root.draw_text(&count.to_string(), &text(), (right.0 + 8, right.1 - 9))?;
    }
    if !plot.round_trips.is_empty() {
        let vertical =
            text().transform(FontTransform::Rotate90).pos(Pos::new(HPos::Center, VPos::Top));
        root.draw_text("Round trips", &vertical, (WIDTH - MARGIN, (rows.start + rows.end) / 2))?;
    }

    let mut labels = Vec::new();
    let has_long_whiskers = points().any(|(x, y)| place(x, y.low).1 - place(x, y.high).1 > LINE);
    let is_sparse = plot.series.iter().all(|series| series.points.len() <= MAX_MARKERS);
    let offset = if has_long_whiskers && is_sparse { SERIES_OFFSET } else { 0 };
    for (order, series) in (0..).zip(&plot.series) {
        let shift = (2 * order + 1 - plot.series.len() as i32) * offset / 2;
        let shifted = |x: f64, y: f64| (place(x, y).0 + shift, place(x, y).1);
        draw_series(root, series, &y_axis, &shifted)?;
        labels.extend(series.points.iter().filter_map(|point| {
            let (x, y) = shifted(point.x, point.y?.value);
            Some((point.label.as_ref()?, series.style, (x + 6, y - LINE - 4)))
        }));
    }
    draw_labels(root, labels)
}

/// Returns the highest value that the y-axis must show, ignoring intervals that reach far above the
/// rest. With few samples, a single stalled connection can be the top of an interval, and including
/// it would flatten every line.
fn y_axis_limit(plot: &Lines) -> f64 {
    let figures = || plot.series.iter().flat_map(Series::drawn).map(|(_, y)| y);
    let mut highs = Vec::from_iter(figures().map(|y| y.high.abs()));
    highs.sort_by(f64::total_cmp);
    let typical = highs.get(highs.len() / 2).copied().unwrap_or(0.0);
    let far = 4.0 * figures().map(|y| y.value.abs()).fold(typical, f64::max);
    let near = highs.into_iter().rfind(|&high| high <= far);
    figures().map(|y| y.value).fold(near.unwrap_or(far), f64::max)
}

fn draw_series(
    root: &Area<'_>,
    series: &Series,
    y_axis: &Axis,
    place: &dyn Fn(f64, f64) -> Pixel,
) -> DrawResult {
    if series.cdf.is_empty() {
        for run in series.points.split(|point| point.y.is_none()).filter(|run| run.len() > 1) {
            let corners = run.iter().filter_map(|point| Some(place(point.x, point.y?.value)));
            line(root, series.style, corners.collect(), false)?;
        }
    } else {
        line(root, series.style, series.cdf.iter().map(|&(x, y)| place(x, y)).collect(), true)?;
    }
    for (x, y) in series.drawn() {
        let (ends, pen) =
            ([place(x, y.low), place(x, y.high)], colour(series.style).stroke_width(2));
        if y_axis.holds(y.high) { whisker(root, ends, pen)? } else { arrow(root, ends, pen)? }
    }
    let mut marked = series.drawn().step_by(series.points.len().div_ceil(MAX_MARKERS).max(1));
    marked.try_for_each(|(x, y)| marker(root, series.style, place(x, y.value)))
}

/// Draws the labels of points, each right-aligned at its position. A label that would overlap an
/// earlier one is left out.
fn draw_labels(root: &Area<'_>, labels: Vec<(&String, usize, Pixel)>) -> DrawResult {
    let mut taken: Vec<(i32, i32, i32)> = Vec::new();
    for (label, style, (right, top)) in labels {
        let left = right - text_width(label) * 9 / 10;
        let covers =
            |&(from, to, y): &(i32, i32, i32)| left < to && from < right && (y - top).abs() < 22;
        if !taken.iter().any(covers) {
            root.draw_text(label, &right_aligned(small(style)), (right, top))?;
            taken.push((left, right, top));
        }
    }
    Ok(())
}
