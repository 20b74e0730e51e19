//! Chooses the range, the scale and the ticks of an axis.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use crate::chart::figure::{AxisKind, Quantity};
use crate::{ticks, words};

/// The ratio of the largest value to the smallest above which an axis may become logarithmic.
const LINEAR_SPAN: f64 = 20.0;
const MAX_TICKS: usize = 7;

#[derive(Clone)]
pub(super) struct Axis {
    scale: Scale,
    /// The range of the axis, after the scale (such as a logarithm) is applied.
    ends: Range<f64>,
    ticks: Vec<f64>,
    pub(super) title: String,
}

#[derive(Clone, Copy)]
enum Scale {
    Linear,
    /// A base-10 logarithmic scale. Zero has no logarithm, so it is drawn at the position of the
    /// small positive value `zero`.
    Logarithmic {
        zero: f64,
    },
    /// A scale for percentiles, on which p90, p99 and p99.9 are evenly spaced.
    Tail,
}

impl Scale {
    fn place(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic { zero } => value.max(zero).log10(),
            Self::Tail => -(100.0 - value).log10(),
        }
    }
}

impl Axis {
    pub(super) fn new(quantity: &Quantity, values: impl Iterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values.filter(|value| value.is_finite()));
        values.sort_by(f64::total_cmp);
        values.dedup();
        let [least, most] = [values.first(), values.last()].map(|end| end.copied().unwrap_or(0.0));
        let (scale, [low, high], ticks) = match quantity.kind {
            AxisKind::Percentile => (Scale::Tail, [least, most], values),
            AxisKind::Share => (Scale::Linear, [0.0, 100.0], ticks::multiples(20.0, 0.0, 100.0)),
            kind if is_crowded_near_zero(kind, &values) => logarithmic(&values),
            kind => linear(kind, least, most),
        };
        let [low, high] = [low, high].map(|end| scale.place(end));
        // Markers at either end need padding, but an axis of amounts or shares starts exactly at
        // zero.
        let room = 0.04 * (high - low);
        let starts_at_zero =
            low == 0.0 && matches!(quantity.kind, AxisKind::Amount | AxisKind::Share);
        let ends = if starts_at_zero { low } else { low - room }..high + room;

        let scaling = matches!(scale, Scale::Logarithmic { .. }).then_some("log scale");
        let remarks = Vec::from_iter(quantity.unit.into_iter().chain(scaling)).join(", ");
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        Self { scale, ends, ticks, title: format!("{}{remarks}", quantity.name) }
    }

    pub(super) fn label(&self, tick: f64) -> String {
        match self.scale {
            Scale::Tail => format!("p{tick}"),
            _ => words::round(tick).replace('-', "\u{2212}"),
        }
    }

    pub(super) fn labels(&self) -> impl Iterator<Item = String> {
        self.ticks.iter().map(|&tick| self.label(tick))
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        self.ends.contains(&self.scale.place(value))
    }
}

/// Returns whether a linear axis would squeeze most of the values close to zero, so that a
/// logarithmic one is better.
fn is_crowded_near_zero(kind: AxisKind, sorted: &[f64]) -> bool {
    let positive = &sorted[sorted.partition_point(|&value| value <= 0.0)..];
    let [least, .., most] = *positive else { return false };
    let is_wide = most / least > LINEAR_SPAN;
    match kind {
        AxisKind::Spread => is_wide,
        AxisKind::Setting | AxisKind::Count => {
            is_wide && sorted.len() > 2 && sorted[(sorted.len() - 1) / 2] < 0.15 * most
        }
        _ => false,
    }
}

fn linear(kind: AxisKind, least: f64, most: f64) -> (Scale, [f64; 2], Vec<f64>) {
    let (low, high) = match kind {
        AxisKind::Amount => (least.min(0.0), most.max(0.0)),
        _ if least < 0.25 * most => (least.min(0.0), most),
        _ => (least, most),
    };
    // Ticks that are closer than this would have the same label.
    let finest = if kind == AxisKind::Count { 1.0 } else { 0.001 };
    let high = high.max(low + finest);
    let step = ticks::step(high - low, MAX_TICKS as u32 - 1).max(finest);
    // An end moves out to the next tick if that is near, so that few values lie beyond the last.
    let outward = |end: f64, tick: f64| if (tick - end).abs() < 0.6 * step { tick } else { end };
    let low = outward(low, (low / step).floor() * step);
    let high = outward(high, (high / step).ceil() * step);
    (Scale::Linear, [low, high], ticks::multiples(step, low, high))
}

fn logarithmic(sorted: &[f64]) -> (Scale, [f64; 2], Vec<f64>) {
    let least = sorted.iter().copied().find(|&value| value > 0.0).unwrap_or(1.0);
    let most = sorted.last().copied().unwrap_or(least);
    let decades = least.log10().floor() as i32..=most.log10().ceil() as i32;
    let round = |factors: &[f64]| {
        let all = decades
            .clone()
            .flat_map(|power| factors.iter().map(move |one| one * 10_f64.powi(power)));
        Vec::from_iter(all.filter(|tick| (least / 1.3..=most * 1.3).contains(tick)))
    };
    let fine = round(&[1.0, 2.0, 5.0]);
    let all = if fine.len() <= MAX_TICKS { fine } else { round(&[1.0]) };
    let mut ticks =
        Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(MAX_TICKS).max(1)));
    let low = ticks.first().map_or(least, |first| first.min(least));
    let high = ticks.last().map_or(most, |last| last.max(most));
    let has_zero = sorted.first().is_some_and(|&first| first <= 0.0);
    let zero = if has_zero { low / (high / low).powf(0.2) } else { low };
    ticks.extend(has_zero.then_some(0.0));
    (Scale::Logarithmic { zero }, [zero, high], ticks)
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let share =
            (self.scale.place(*value) - self.ends.start) / (self.ends.end - self.ends.start);
        from + (share.clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    /// Returns the widest possible range, because plotters draws the axis's line between these two
    /// values and `map` clamps them to the ends of the plot.
    fn range(&self) -> Range<f64> {
        f64::MIN..if matches!(self.scale, Scale::Tail) { 100.0 } else { f64::MAX }
    }
}
