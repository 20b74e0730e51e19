//! Chooses round numbers for the ticks of an axis.

/// Returns the smallest tick spacing, of 1, 2 or 5 times a power of ten, that divides `span` into
/// at most `most` intervals.
pub(crate) fn step(span: f64, most: u32) -> f64 {
    let least = span / f64::from(most);
    let power = 10_f64.powf(least.log10().floor());
    let mut round = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    round.find(|&step| step >= least).unwrap_or(10.0 * power)
}

/// Returns the multiples of `step` from `low` to `high`, up to 20 of them.
pub(crate) fn multiples(step: f64, low: f64, high: f64) -> Vec<f64> {
    // The count is capped because a damaged file may hold times so large that adding `step` changes
    // nothing.
    const MAX_TICKS: u32 = 20;
    let first = (low / step - 1e-9).ceil();
    let all = (0..MAX_TICKS).map(|number| (first + f64::from(number)) * step);
    all.take_while(|&tick| tick <= high + step * 1e-9).collect()
}
