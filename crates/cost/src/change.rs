//! The difference between two measured times, with its confidence interval.

use keyshare_lab::Estimate;
use serde::Serialize;

use crate::significance::{Significance, bounds};

/// The difference between a measured time and a baseline, such as the median handshake time with
/// ML-DSA-44 minus the median with the current chain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The measured time minus the time that it is compared with (such as that of the service's
    /// current configuration), in milliseconds.
    pub ms: f64,
    /// How much longer the measured time is than the time that it is compared with (such as that of
    /// the service's current configuration), as a percentage of the latter.
    pub percent: f64,
    /// The 95% confidence interval of the difference in milliseconds, or `None` if there are too
    /// few samples to bound it on both sides.
    pub interval_ms: Option<[f64; 2]>,
    /// Whether the difference is statistically significant: its 95% interval is known and excludes
    /// zero.
    pub is_clear: bool,
}

impl Change {
    /// Returns the change from `baseline` to `own`, two estimates of the same percentile. Returns
    /// `None` if so many connections failed that either percentile has no finite value.
    pub(crate) fn between(own: Estimate, baseline: Estimate) -> Option<Self> {
        let increase = own.increase_over(baseline)?;
        let rounded = |number: f64| (number * 1e3).round() / 1e3;
        let interval_ms =
            bounds(increase).map(|ends| ends.map(|end| rounded(end / 100.0 * baseline.value)));
        Some(Self {
            ms: rounded(own.value - baseline.value),
            percent: rounded(increase.value),
            interval_ms,
            is_clear: Significance::of_interval(interval_ms).is_clear(),
        })
    }
}

#[cfg(test)]
mod tests {
    use keyshare_lab::Times;

    use super::*;

    fn change(count: u32, spread: f64, shift: f64) -> Change {
        let times = |shift| (0..count).map(|n| 400.0 + shift + spread * f64::from(n)).collect();
        let [own, baseline] = [shift, 0.0].map(|shift| Times::new(times(shift)).unwrap());
        Change::between(own.percentiles[0], baseline.percentiles[0]).unwrap()
    }

    #[test]
    fn change_is_clear_only_if_its_interval_leaves_out_zero() {
        let [steady, noisy, few] =
            [change(41, 0.1, -48.0), change(41, 15.0, -48.0), change(5, 0.1, -48.0)];
        assert_eq!([steady.ms, noisy.ms, few.ms], [-48.0; 3]);
        assert_eq!([steady.is_clear, noisy.is_clear, few.is_clear], [true, false, false]);
        assert!(noisy.interval_ms.is_some_and(|[low, high]| low < -48.0 && high > 0.0));
        assert_eq!(few.interval_ms, None);
    }
}
