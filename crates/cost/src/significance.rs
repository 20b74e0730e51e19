//! Decides whether a measured difference in time is statistically significant.

use keyshare_lab::Estimate;

/// What the 95% confidence interval of a difference in time shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Significance {
    /// The interval lacks an end, because there were too few samples or too many failures.
    Unbounded,
    /// The interval includes zero.
    Unclear,
    /// The whole interval is above zero.
    Slower,
    /// The whole interval is below zero.
    Faster,
}

impl Significance {
    /// Judges a percentage increase, as [`Estimate::increase_over`] returns it.
    pub fn of(increase: Estimate) -> Self {
        Self::of_interval(bounds(increase))
    }

    /// Judges the interval of a difference in any unit. `None` is an interval that lacks an end.
    pub(crate) fn of_interval(interval: Option<[f64; 2]>) -> Self {
        match interval {
            None => Self::Unbounded,
            Some([low, _]) if low > 0.0 => Self::Slower,
            Some([_, high]) if high < 0.0 => Self::Faster,
            Some(_) => Self::Unclear,
        }
    }

    pub(crate) fn is_clear(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }
}

/// Returns the ends of the confidence interval of a percentage increase, or `None` if it lacks one.
pub(crate) fn bounds(increase: Estimate) -> Option<[f64; 2]> {
    (increase.low > -100.0 && increase.high.is_finite()).then_some([increase.low, increase.high])
}
