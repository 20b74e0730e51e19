//! The share of samples that had finished by each time.

use keyshare_lab::Times;
use plotters::prelude::*;

use super::canvas::{Drawn, Heading, colour, grid, mark, svg, text};
use crate::words;

const MAX_STEPS: usize = 250;
/// Times that span more than this factor get a logarithmic axis.
const LINEAR_SPAN: f64 = 10.0;

/// `times` has an entry for each of `legend`. A curve with failures stops short of 100%.
pub(super) fn draw(times: &[&Times], subtitle: &str, legend: &[(usize, String)]) -> Drawn<String> {
    let finite = times.iter().flat_map(|times| times.sorted()).filter(|time| time.is_finite());
    let (least, most) = finite.fold((f64::INFINITY, 1e-3), |(least, most): (f64, f64), &time| {
        (least.min(time), most.max(time))
    });
    let least = least.clamp(1e-3, most);
    let logarithmic = most / least > LINEAR_SPAN;
    let place = |time: f64| if logarithmic { time.max(least).log10() } else { time };
    let room = (0.04 * (place(most) - place(least))).max(0.005 * place(most).abs());

    let heading = Heading { title: "Share finished by each time".into(), subtitle, legend };
    svg(&heading, 400, |area| {
        let mut chart = ChartBuilder::on(area)
            .margin(14)
            .margin_right(44)
            .x_label_area_size(80)
            .y_label_area_size(90)
            .build_cartesian_2d(place(least) - room..place(most) + room, 0.0..100.0)?;
        let decades = (place(most) + room).floor() - (place(least) - room).ceil();
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(grid())
            .axis_style(grid())
            .label_style(text())
            .x_desc(if logarithmic {
                "Time to last byte in ms (logarithmic)"
            } else {
                "Time to last byte in ms"
            })
            .x_labels(if logarithmic { (decades as usize + 1).max(5) } else { 5 })
            .y_labels(6)
            .x_label_formatter(&|&x| {
                words::round(if logarithmic { two_digits(10_f64.powf(x)) } else { x })
            })
            .y_label_formatter(&|y| format!("{y}%"))
            .draw()?;

        for (order, (times, (series, _))) in times.iter().zip(legend).enumerate() {
            let sorted = times.sorted();
            let finished = sorted.partition_point(|time| time.is_finite());
            let steps = finished.min(MAX_STEPS);
            let share = |count: usize| count as f64 / sorted.len() as f64 * 100.0;
            let stairs = (0..steps).flat_map(|step| {
                let [before, after] = [step, step + 1].map(|step| step * finished / steps);
                [(before, before), (after - 1, after)]
                    .map(|(sample, count)| (place(sorted[sample]), share(count)))
            });
            chart.draw_series([PathElement::new(
                Vec::from_iter(stairs),
                colour(*series).stroke_width(3),
            )])?;
            // At heights that differ between series, so that curves on top of each other all show.
            for half in [0.1, 0.55] {
                let height = half + 0.4 * order as f64 / legend.len() as f64;
                if let Some(&time) = sorted[..finished].get((height * sorted.len() as f64) as usize)
                {
                    mark(area, *series, chart.backend_coord(&(place(time), height * 100.0)))?;
                }
            }
        }
        Ok(())
    })
}

fn two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
