//! Judges whether two classes of input take different times, for the benchmark that looks for
//! timing leaks.

use statrs::statistics::Statistics;

/// The classes are compared among the fastest 2%, 10% and 50% of the samples. Most slow samples are
/// slow because they were interrupted, and on a busy host few samples escape interruption.
const PERCENTS_KEPT: [usize; 3] = [2, 10, 50];

/// The evidence that the varied class of inputs takes a different time from the fixed class. Both
/// fields are positive if the varied class is the slower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leakage {
    /// How many standard errors the two classes are apart.
    pub t: f64,
    /// The difference between the mean times of the two classes.
    pub difference: f64,
}

impl Leakage {
    /// Returns the strongest evidence in `(is_varied, time)` samples. There must be thousands of
    /// samples, and each must have been equally likely to be of either class.
    pub fn of(mut samples: Vec<(bool, f64)>) -> Self {
        samples.sort_by(|a, b| a.1.total_cmp(&b.1));
        let tests = PERCENTS_KEPT.map(|percent| Self::among_fastest(&samples, percent));
        tests.into_iter().max_by(|a, b| a.t.abs().total_cmp(&b.t.abs())).expect("there is a test")
    }

    /// Runs Welch's t-test on the fastest `percent` of the `sorted` samples. A large leak leaves
    /// too few of the slower class among them for that test. The numbers of samples in the two
    /// classes are then compared instead, as if they were the tosses of a fair coin.
    fn among_fastest(sorted: &[(bool, f64)], percent: usize) -> Self {
        let [fixed, varied] = by_class(fastest(sorted, percent));
        let (fixed_count, varied_count) = (fixed.len() as f64, varied.len() as f64);
        let count = fixed_count + varied_count;
        if fixed_count.min(varied_count) < count / 4.0 {
            let [fixed_mean, varied_mean] =
                by_class(sorted).map(|times| fastest(&times, percent).iter().mean());
            let t = (fixed_count - varied_count) / count.sqrt();
            return Self { t, difference: varied_mean - fixed_mean };
        }

        let difference = varied.iter().mean() - fixed.iter().mean();
        let variance =
            fixed.iter().variance() / fixed_count + varied.iter().variance() / varied_count;
        // A coarse clock can give every sample the same time, and zero over zero is not a number.
        let t = if difference == 0.0 { 0.0 } else { difference / variance.sqrt() };
        Self { t, difference }
    }
}

fn fastest<T>(sorted: &[T], percent: usize) -> &[T] {
    &sorted[..sorted.len() * percent / 100]
}

/// Returns the times of the fixed class, and the times of the varied class.
fn by_class(samples: &[(bool, f64)]) -> [Vec<f64>; 2] {
    [false, true].map(|class| {
        samples.iter().filter(|sample| sample.0 == class).map(|sample| sample.1).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::Leakage;

    /// Judges 5,000 pairs of samples. `times` gives the fixed and the varied time of each pair.
    fn leakage(times: impl Fn(f64) -> [f64; 2]) -> Leakage {
        let pairs = (0..5000_u16).map(f64::from).map(times);
        Leakage::of(pairs.flat_map(|[fixed, varied]| [(false, fixed), (true, varied)]).collect())
    }

    #[test]
    fn class_that_is_missing_from_the_fastest_samples_is_a_leak() {
        for delay in [1000.0, 10_000.0, -10_000.0] {
            let Leakage { t, difference } = leakage(|pair| [pair, pair + delay]);
            assert!(t * f64::signum(delay) > 10.0, "{delay}: {t}");
            assert!((difference - delay).abs() < 1e-6, "{delay}: {difference}");
        }
    }

    #[test]
    fn few_fast_samples_of_the_slower_class_do_not_hide_a_leak() {
        for few in [1.0, 2.0] {
            let found = leakage(|pair| [pair, if pair < few { pair } else { 1e4 }]);
            assert!(found.t > 10.0, "{few}: {found:?}");
        }
    }

    #[test]
    fn equal_times_are_no_leak_and_hide_no_leak_among_slower_samples() {
        assert_eq!(leakage(|_| [7.0; 2]), Leakage { t: 0.0, difference: 0.0 });
        assert_eq!(leakage(|pair| [pair; 2]), Leakage { t: 0.0, difference: 0.0 });
        let found = leakage(|pair| match pair {
            ..1000.0 => [7.0, 7.0],
            ..2500.0 => [8.0, 9.0],
            _ => [20.0, 20.0],
        });
        assert!(found.t > 10.0, "{found:?}");
    }
}
