//! Draws series of points with their intervals, along two numeric axes.

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::canvas::{
    Area, Drawn, LINE, MARGIN, Pixel, WIDTH, arrow, colour, ending, grid, ink, line, mark, small,
    text, text_width, whisker,
};
use crate::chart::figure::{Lines, Series};

pub(super) const HEIGHT: i32 = 440;
/// With more marks than this on a line, they would hide it.
const MAX_MARKS: usize = 16;
/// Series stand this far apart, if their intervals would otherwise hide each other.
const SIDESTEP: i32 = 6;

/// `area` is the part of `root` that the plot may use.
pub(super) fn draw(root: &Area<'_>, area: &Area<'_>, plot: &Lines) -> Drawn {
    let points = || plot.series.iter().flat_map(Series::drawn);
    let stairs = plot.series.iter().flat_map(|series| &series.stairs);
    let across = Axis::new(&plot.x, points().map(|(x, _)| x).chain(stairs.map(|(x, _)| *x)));
    let has_labels = plot.series.iter().flat_map(|one| &one.points).any(|one| one.label.is_some());
    let headroom = if has_labels { 1.08 } else { 1.0 };
    let ceiling = ceiling(plot);
    let up =
        Axis::new(&plot.y, points().flat_map(|(_, y)| [y.low, y.high.min(ceiling) * headroom]));
    let widest_label = up.labels().map(|label| text_width(&label)).max().unwrap_or(0);

    let mut chart = ChartBuilder::on(area)
        .margin(10)
        .margin_right(if plot.round_trips.is_empty() { 36 } else { 76 })
        .x_label_area_size(72)
        .y_label_area_size(widest_label.min(200) + 48)
        .build_cartesian_2d(across.clone(), up.clone())?;
    chart
        .configure_mesh()
        .bold_line_style(grid())
        .axis_style(ink(1))
        .label_style(text())
        .x_desc(&across.title)
        .y_desc(&up.title)
        .x_label_formatter(&|&tick| across.label(tick))
        .y_label_formatter(&|&tick| up.label(tick))
        .draw()?;
    let place = |x: f64, y: f64| chart.backend_coord(&(x, y));
    let (columns, rows) = chart.plotting_area().get_pixel_range();
    let level = |height: f64| [columns.start, columns.end].map(|x| (x, place(0.0, height).1));

    root.draw(&PathElement::new(level(0.0), ink(1)))?;
    for &(count, time) in plot.round_trips.iter().filter(|(_, time)| up.holds(*time)) {
        let [left, right] = level(time);
        root.draw(&DashedPathElement::new([left, right], 3, 9, ink(1)))?;
        root.draw_text(&count.to_string(), &text(), (right.0 + 8, right.1 - 9))?;
    }
    if !plot.round_trips.is_empty() {
        let upright =
            text().transform(FontTransform::Rotate90).pos(Pos::new(HPos::Center, VPos::Top));
        root.draw_text("Round trips", &upright, (WIDTH - MARGIN, (rows.start + rows.end) / 2))?;
    }

    let mut labels = Vec::new();
    let has_long_whiskers = points().any(|(x, y)| place(x, y.low).1 - place(x, y.high).1 > LINE);
    let is_sparse = plot.series.iter().all(|series| series.points.len() <= MAX_MARKS);
    let sidestep = if has_long_whiskers && is_sparse { SIDESTEP } else { 0 };
    for (order, series) in (0..).zip(&plot.series) {
        let shift = (2 * order + 1 - plot.series.len() as i32) * sidestep / 2;
        let shifted = |x: f64, y: f64| (place(x, y).0 + shift, place(x, y).1);
        draw_series(root, series, &up, &shifted)?;
        labels.extend(series.points.iter().filter_map(|point| {
            let (x, y) = shifted(point.x, point.y?.value);
            Some((point.label.as_ref()?, series.style, (x + 6, y - LINE - 4)))
        }));
    }
    draw_labels(root, labels)
}

/// With few samples, one stalled connection is the end of an interval. The axis stops short of
/// such an end, which would flatten every line.
fn ceiling(plot: &Lines) -> f64 {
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
    up: &Axis,
    place: &dyn Fn(f64, f64) -> Pixel,
) -> Drawn {
    if series.stairs.is_empty() {
        for run in series.points.split(|point| point.y.is_none()).filter(|run| run.len() > 1) {
            let corners = run.iter().filter_map(|point| Some(place(point.x, point.y?.value)));
            line(root, series.style, corners.collect(), false)?;
        }
    } else {
        line(root, series.style, series.stairs.iter().map(|&(x, y)| place(x, y)).collect(), true)?;
    }
    for (x, y) in series.drawn() {
        let (ends, pen) =
            ([place(x, y.low), place(x, y.high)], colour(series.style).stroke_width(2));
        if up.holds(y.high) { whisker(root, ends, pen)? } else { arrow(root, ends, pen)? }
    }
    let mut marked = series.drawn().step_by(series.points.len().div_ceil(MAX_MARKS).max(1));
    marked.try_for_each(|(x, y)| mark(root, series.style, place(x, y.value)))
}

/// Each label ends at its pixel. One that would cover an earlier one is left out.
fn draw_labels(root: &Area<'_>, labels: Vec<(&String, usize, Pixel)>) -> Drawn {
    let mut taken: Vec<(i32, i32, i32)> = Vec::new();
    for (label, style, (right, top)) in labels {
        let left = right - text_width(label) * 9 / 10;
        let covers =
            |&(from, to, y): &(i32, i32, i32)| left < to && from < right && (y - top).abs() < 22;
        if !taken.iter().any(covers) {
            root.draw_text(label, &ending(small(style)), (right, top))?;
            taken.push((left, right, top));
        }
    }
    Ok(())
}
