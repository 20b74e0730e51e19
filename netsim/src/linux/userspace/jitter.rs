//! The distribution of jitter that netem calls `paretonormal`.

use statrs::distribution::{ContinuousCDF, Normal};

/// The largest extra delay in netem's distribution tables, as a multiple of the jitter setting.
const CEILING: f64 = 4.0;

/// Returns the deviation from the nominal delay at `quantile`, as a multiple of the jitter setting.
/// The deviation is one quarter of a standard normal quantile plus three quarters of a centred and
/// scaled Pareto quantile of shape 3.
pub(super) fn pareto_normal(quantile: f64) -> f64 {
    let pareto = ((1.0 - quantile).cbrt().recip() - 1.5) * 4.0 / 3.0;
    ((Normal::standard().inverse_cdf(quantile) + 3.0 * pareto.min(CEILING)) / 4.0).min(CEILING)
}
