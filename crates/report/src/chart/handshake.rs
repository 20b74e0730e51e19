//! Bars of handshake time, by percentile and variant.

use keyshare_lab::{PERCENTILES, Times};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{Drawn, Heading, LINE, colour, ink, mark, svg, text};
use crate::words;

/// Where the bars start, and how far they may reach. Their figures stand to the right.
const BARS: (i32, i32) = (104, 420);
const GAP: i32 = 16;

/// `times` has an entry for each of `legend`.
pub(super) fn draw(times: &[Times], subtitle: &str, legend: &[(usize, String)]) -> Drawn<String> {
    let estimates = times.iter().flat_map(|times| times.percentiles);
    let finite = estimates
        .flat_map(|estimate| [estimate.value, estimate.high])
        .filter(|time| time.is_finite());
    let longest = finite.fold(f64::MIN_POSITIVE, f64::max);
    let x = |time: f64| BARS.0 + (f64::from(BARS.1 - BARS.0) * (time / longest).min(1.0)) as i32;
    let group_height = LINE as i32 * times.len() as i32 + GAP;
    let label = text().pos(Pos::new(HPos::Left, VPos::Center));

    let heading = Heading { title: "Handshake time".into(), subtitle, legend };
    svg(&heading, (group_height * PERCENTILES.len() as i32 + GAP) as u32, |area| {
        let top = area.get_base_pixel().1;
        for (which, percent) in PERCENTILES.into_iter().enumerate() {
            let first = which as i32 * group_height + LINE as i32;
            area.draw_text(&format!("p{percent}"), &label, (10, first))?;
            for (variant, y) in (0..times.len()).zip((first..).step_by(LINE as usize)) {
                let estimate = times[variant].percentiles[which];
                mark(area, variant, (BARS.0 - 20, top + y))?;
                if estimate.value.is_finite() {
                    area.draw(&Rectangle::new(
                        [(BARS.0, y - 12), (x(estimate.value), y + 12)],
                        colour(variant).filled(),
                    ))?;
                    area.draw(&PathElement::new(
                        [(x(estimate.low), y), (x(estimate.high), y)],
                        ink(),
                    ))?;
                }
                let increase =
                    estimate.increase_over(times[0].percentiles[which]).filter(|_| variant > 0);
                let change =
                    increase.map(|increase| format!(" ({})", words::percent(increase.value)));
                area.draw_text(
                    &(words::time(estimate.value) + &change.unwrap_or_default()),
                    &label,
                    (BARS.1 + 14, y),
                )?;
            }
        }
        Ok(())
    })
}
