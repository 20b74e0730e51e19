//! Chooses the range, the scale and the ticks of an axis.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use crate::chart::figure::{Kind, Quantity};
use crate::{ticks, words};

/// Values that span more than this factor may get a logarithmic axis.
const LINEAR_SPAN: f64 = 20.0;
const MAX_TICKS: usize = 7;

#[derive(Clone)]
pub(super) struct Axis {
    scale: Scale,
    /// This is the range after scaling.
    ends: Range<f64>,
    ticks: Vec<f64>,
    pub(super) title: String,
}

#[derive(Clone, Copy)]
enum Scale {
    Linear,
    /// Zero has no logarithm, so it stands in for this smaller value.
    Logarithmic {
        zero: f64,
    },
    /// Each tenfold rarer tail is as much further along.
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
            Kind::Percentile => (Scale::Tail, [least, most], values),
            Kind::Share => (Scale::Linear, [0.0, 100.0], ticks::multiples(20.0, 0.0, 100.0)),
            kind if is_crowded_near_zero(kind, &values) => logarithmic(&values),
            kind => linear(kind, least, most),
        };
        let [low, high] = [low, high].map(|end| scale.place(end));
        // Marks at either end need room, but an amount starts exactly at zero.
        let room = 0.04 * (high - low);
        let starts_at_zero = low == 0.0 && matches!(quantity.kind, Kind::Amount | Kind::Share);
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

/// Whether a linear axis would squeeze most of the values into its first part.
fn is_crowded_near_zero(kind: Kind, sorted: &[f64]) -> bool {
    let positive = &sorted[sorted.partition_point(|&value| value <= 0.0)..];
    let [least, .., most] = *positive else { return false };
    let is_wide = most / least > LINEAR_SPAN;
    match kind {
        Kind::Spread => is_wide,
        Kind::Setting | Kind::Count => {
            is_wide && sorted.len() > 2 && sorted[(sorted.len() - 1) / 2] < 0.15 * most
        }
        _ => false,
    }
}

fn linear(kind: Kind, least: f64, most: f64) -> (Scale, [f64; 2], Vec<f64>) {
    let (low, high) = match kind {
        Kind::Amount => (least.min(0.0), most.max(0.0)),
        _ if least < 0.25 * most => (least.min(0.0), most),
        _ => (least, most),
    };
    // Ticks that are closer than this would have the same label.
    let finest = if kind == Kind::Count { 1.0 } else { 0.001 };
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

    /// plotters draws the axis's own line between these two values.
    fn range(&self) -> Range<f64> {
        f64::MIN..if matches!(self.scale, Scale::Tail) { 100.0 } else { f64::MAX }
    }
}
