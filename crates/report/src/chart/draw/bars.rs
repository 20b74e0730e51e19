//! Draws horizontal bars with their confidence intervals. Each bar has its name and its value above
//! it.

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{
    Area, DrawResult, LINE, MARGIN, WIDTH, bold, colour, ink, right_aligned, shortened, text,
    text_width, whisker,
};
use crate::chart::figure::{Bar, Bars};

const ROW: i32 = 50;
const HEADING: i32 = LINE + 8;
const AXIS: i32 = 72;
const LEFT: i32 = MARGIN + 14;
const RIGHT: i32 = WIDTH - 30;

pub(super) fn height(plot: &Bars) -> i32 {
    let group = |(heading, bars): &(String, Vec<Bar>)| {
        ROW * bars.len() as i32 + if heading.is_empty() { 0 } else { HEADING }
    };
    plot.groups.iter().map(group).sum::<i32>() + AXIS + 2 * MARGIN
}

/// Draws a bar chart. `area` is the part of `root` that the plot may use.
pub(super) fn draw(root: &Area<'_>, area: &Area<'_>, plot: &Bars) -> DrawResult {
    let axis = Axis::new(&plot.length, plot.lengths().flat_map(|one| [one.low, one.high]));
    let mut chart = ChartBuilder::on(area)
        .margin(MARGIN)
        .margin_left(LEFT)
        .margin_right(WIDTH - RIGHT)
        .x_label_area_size(AXIS)
        .build_cartesian_2d(axis.clone(), 0..1)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .axis_style(ink(1))
        .label_style(text())
        .x_desc(&axis.title)
        .x_label_formatter(&|&tick| axis.label(tick))
        .draw()?;
    let x = |length: f64| chart.backend_coord(&(length, 0)).0;

    let mut top = area.get_base_pixel().1 + MARGIN / 2;
    for (heading, bars) in &plot.groups {
        if !heading.is_empty() {
            root.draw_text(
                &shortened(heading, (RIGHT - LEFT) * 10 / 11),
                &bold(),
                (LEFT, top + 8),
            )?;
            top += HEADING;
        }
        for bar in bars {
            let name = shortened(&bar.name, RIGHT - LEFT - text_width(&bar.remark) - MARGIN);
            root.draw_text(&name, &text(), (LEFT, top))?;
            root.draw_text(&bar.remark, &right_aligned(text()), (RIGHT, top))?;
            if let Some(length) = bar.length {
                let (middle, ends) = (top + 33, [x(0.0), x(length.value)]);
                let corners =
                    [(ends[0].min(ends[1]), middle - 7), (ends[0].max(ends[1]) + 1, middle + 7)];
                root.draw(&Rectangle::new(corners, colour(bar.style).filled()))?;
                whisker(root, [(x(length.low), middle), (x(length.high), middle)], ink(2))?;
            }
            top += ROW;
        }
    }
    Ok(())
}
