//! The distribution that netem calls `paretonormal`.

use statrs::distribution::{ContinuousCDF, Normal};

/// netem's tables end at this many times the jitter.
const CEILING: f64 = 4.0;

/// The delay at `quantile`, less the nominal one, in units of the jitter. It is one part of a
/// normal to three of a Pareto of shape 3 that has been centred and scaled.
pub(super) fn pareto_normal(quantile: f64) -> f64 {
    let pareto = ((1.0 - quantile).cbrt().recip() - 1.5) * 4.0 / 3.0;
    ((Normal::standard().inverse_cdf(quantile) + 3.0 * pareto.min(CEILING)) / 4.0).min(CEILING)
}
