//! Round numbers for an axis.

/// The least of 1, 2 and 5 times a power of ten that cuts `span` into at most `most` steps.
pub(crate) fn step(span: f64, most: u32) -> f64 {
    let least = span / f64::from(most);
    let power = 10_f64.powf(least.log10().floor());
    let mut round = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
    round.find(|&step| step >= least).unwrap_or(10.0 * power)
}

/// The multiples of `step` from `low` to `high`.
pub(crate) fn multiples(step: f64, low: f64, high: f64) -> Vec<f64> {
    // A damaged file may hold times so large that adding a step changes nothing.
    const MOST: u32 = 20;
    let first = (low / step - 1e-9).ceil();
    let all = (0..MOST).map(|number| (first + f64::from(number)) * step);
    all.take_while(|&tick| tick <= high + step * 1e-9).collect()
}
