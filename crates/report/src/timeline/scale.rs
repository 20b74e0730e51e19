//! The time axis that a connection's packets and a page's requests are drawn along.

use maud::{Markup, html};

use crate::{ticks, words};

pub(super) const WIDTH: f64 = 960.0;
pub(super) const LEFT: f64 = 56.0;
pub(super) const RIGHT: f64 = WIDTH - 30.0;
pub(super) const LINE_HEIGHT: f64 = 14.0;
const CHARACTER_WIDTH: f64 = 6.6;

/// A horizontal time axis from zero to the stored number of milliseconds.
#[derive(Clone, Copy)]
pub(super) struct Scale(f64);

impl Scale {
    pub(super) fn covering(times_ms: impl Iterator<Item = f64>) -> Self {
        Self(times_ms.fold(0.001, f64::max))
    }

    pub(super) fn end_ms(self) -> f64 {
        self.0
    }

    /// Converts a time to an x coordinate, clamped to the ends of the axis.
    pub(super) fn x(self, milliseconds: f64) -> f64 {
        tenths(LEFT + (RIGHT - LEFT) * (milliseconds / self.0).clamp(0.0, 1.0))
    }

    /// Renders vertical grid lines from `top` to `bottom`, with their times as labels at the y
    /// coordinate `labels`.
    pub(super) fn grid(self, top: f64, bottom: f64, labels: f64) -> Markup {
        html! {
            @for time in ticks::multiples(ticks::step(self.0, 10), 0.0, self.0) {
                line.grid x1=(self.x(time)) x2=(self.x(time)) y1=(top) y2=(bottom) {}
                text.tick x=(self.x(time)) y=(labels) { (words::round(time)) " ms" }
            }
        }
    }
}

pub(super) fn text_width(text: &str) -> f64 {
    CHARACTER_WIDTH * text.len() as f64
}

/// Rounds a coordinate to one decimal, since more digits would only make the page larger.
pub(super) fn tenths(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}
