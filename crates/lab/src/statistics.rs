//! Computes percentiles and their 95% confidence intervals. The intervals assume only that the
//! samples are independent.

use statrs::distribution::{Beta, Binomial, ContinuousCDF, Discrete};

/// The percentiles that reports show. The median comes first.
pub const PERCENTILES: [usize; 5] = [50, 75, 90, 95, 99];

/// The probability that the true value lies beyond one given bound of a 95% confidence interval.
const TAIL: f64 = 0.025;

/// An estimate with its 95% confidence interval. If there are too few samples to give a bound on a
/// time, the lower bound is zero or the upper bound is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The point estimate.
    pub value: f64,
    /// The lower bound of the 95% confidence interval.
    pub low: f64,
    /// The upper bound of the 95% confidence interval.
    pub high: f64,
}

impl Estimate {
    /// Returns the percentage by which this time exceeds `baseline`, with its confidence interval.
    /// Returns `None` if either time is infinite, which marks a failure.
    ///
    /// The interval comes from the method of variance estimates recovery (MOVER), applied to
    /// logarithms. The distance to the upper bound is `hypot(a, b)`, where `a` runs from this time
    /// to its upper bound and `b` from the baseline to its lower bound. The distance to the lower
    /// bound uses the other two bounds.
    pub fn increase_over(self, baseline: Self) -> Option<Self> {
        let ratio = (self.value / baseline.value).ln();
        let gap = |larger: f64, smaller: f64| (larger / smaller).ln();
        let down = gap(self.value, self.low).hypot(gap(baseline.high, baseline.value));
        let up = gap(self.high, self.value).hypot(gap(baseline.value, baseline.low));
        let [value, low, high] = [ratio, ratio - down, ratio + up].map(|log| log.exp_m1() * 100.0);
        ratio.is_finite().then_some(Self { value, low, high })
    }
}

/// The number of samples that had some property, out of a total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proportion {
    /// The number of samples that had the property being counted.
    pub count: usize,
    /// The total number of samples, which is at least one.
    pub total: usize,
}

impl Proportion {
    /// Returns the proportion as a percentage, with its exact 95% Clopper-Pearson interval.
    pub fn percent(self) -> Estimate {
        let (with, without) = (self.count as f64, (self.total - self.count) as f64);
        let quantile =
            |a, b, share| Beta::new(a, b).ok().map(|distribution| distribution.inverse_cdf(share));
        Estimate {
            value: 100.0 * with / self.total as f64,
            low: 100.0 * quantile(with, without + 1.0, TAIL).unwrap_or(0.0),
            high: 100.0 * quantile(with + 1.0, without, 1.0 - TAIL).unwrap_or(1.0),
        }
    }
}

/// Returns the fewest samples with which the 95% confidence interval of this percentile has both a
/// lower and an upper bound.
pub fn samples_needed(percent: usize) -> usize {
    let chance = percent.max(100 - percent) as f64 / 100.0;
    TAIL.log(chance).ceil() as usize
}

/// A set of measured times in milliseconds, with their percentiles. If a sample failed before the
/// timed event, its time is infinite.
#[derive(Clone, Debug)]
pub struct Times {
    sorted: Vec<f64>,
    /// The estimated time at each of [`PERCENTILES`], in the same order.
    pub percentiles: [Estimate; PERCENTILES.len()],
}

impl Times {
    /// Sorts `times` and computes their percentiles. Returns `None` if `times` is empty.
    pub fn new(mut times: Vec<f64>) -> Option<Self> {
        times.sort_unstable_by(f64::total_cmp);
        (!times.is_empty()).then(|| Self {
            percentiles: PERCENTILES.map(|percent| percentile(&times, percent)),
            sorted: times,
        })
    }

    /// Pools several sets of times into one set. Returns `None` if `parts` is empty.
    pub fn pooled<'a>(parts: impl Iterator<Item = &'a Self>) -> Option<Self> {
        Self::new(parts.flat_map(|part| &part.sorted).copied().collect())
    }

    /// Returns the time at a percentile from 1 to 100, by the nearest-rank method.
    pub fn at(&self, percent: usize) -> f64 {
        nearest_rank(&self.sorted, percent)
    }

    /// Returns all the times, from the fastest to the slowest.
    pub fn sorted(&self) -> &[f64] {
        &self.sorted
    }
}

/// Estimates a percentile by nearest rank. The confidence bounds are order statistics too, because
/// the number of samples below the true percentile is binomial whatever the distribution of the
/// times.
fn percentile(sorted: &[f64], percent: usize) -> Estimate {
    let count = sorted.len();
    let (below, above) = (lower_bound_rank(count, percent), lower_bound_rank(count, 100 - percent));
    Estimate {
        value: nearest_rank(sorted, percent),
        low: if below == 0 { 0.0 } else { sorted[below - 1] },
        high: if above == 0 { f64::INFINITY } else { sorted[count - above] },
    }
}

fn nearest_rank(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// Returns the rank of the lower confidence bound of a percentile: the largest `k` such that at
/// least `k` of `count` samples lie below the true percentile with a probability of at least `1 -
/// TAIL`.
fn lower_bound_rank(count: usize, percent: usize) -> usize {
    let (trials, chance) = (count as f64, percent as f64 / 100.0);
    let Ok(distribution) = Binomial::new(chance, count as u64) else { return 0 };
    // The sum starts at `first`, because lower counts add under 1e-13 by Hoeffding's inequality.
    let first = (trials * chance - 4.0 * trials.sqrt()) as usize;
    let mut tail = 0.0;
    let beyond_tail = |&below: &usize| {
        tail += distribution.pmf(below as u64);
        tail > TAIL
    };
    (first..count).find(beyond_tail).unwrap_or(count)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn percentiles(times: impl IntoIterator<Item = f64>) -> [Estimate; PERCENTILES.len()] {
        Times::new(times.into_iter().collect()).unwrap().percentiles
    }

    #[test]
    fn percentiles_are_nearest_ranks_and_failures_sort_last() {
        let values = |times: Vec<f64>| percentiles(times).map(|estimate| estimate.value);
        assert_eq!(
            values((1..=100).rev().map(f64::from).collect()),
            [50.0, 75.0, 90.0, 95.0, 99.0]
        );
        assert_eq!(values(vec![3.0, 1.0, 2.0]), [2.0, 3.0, 3.0, 3.0, 3.0]);
        assert_eq!(values(vec![7.0]), [7.0; 5]);
        assert_eq!(values(vec![f64::INFINITY, 1.0, 2.0, 3.0])[..3], [2.0, 3.0, f64::INFINITY]);
    }

    #[test]
    fn bounds_are_the_binomial_ranks() {
        let bounds = |count: u32, which: usize| {
            let Estimate { low, high, .. } = percentiles((1..=count).map(f64::from))[which];
            (low, high)
        };
        assert_eq!(
            [bounds(5, 0), bounds(6, 0), bounds(100, 0)],
            [(0.0, f64::INFINITY), (1.0, 6.0), (40.0, 61.0)]
        );
        assert_eq!([bounds(35, 2).1, bounds(36, 2).1], [f64::INFINITY, 36.0]);
        // The bounds are 1.96 standard deviations from the median, and one deviation is 500 ranks.
        assert_eq!(bounds(1_000_000, 0), (499_020.0, 500_981.0));
    }

    #[test]
    fn interval_gets_its_second_end_at_the_number_of_samples_that_is_named() {
        assert_eq!(PERCENTILES.map(samples_needed), [6, 13, 36, 72, 368]);
        for (which, needed) in PERCENTILES.map(samples_needed).into_iter().enumerate() {
            let high = |count: usize| percentiles((1..=count).map(|time| time as f64))[which].high;
            assert_eq!([high(needed - 1), high(needed)], [f64::INFINITY, needed as f64]);
        }
    }

    /// For a count of 0 out of n, the expected upper bound is 1 - 0.025^(1/n). The other expected
    /// values come from summing the binomial distribution.
    #[test]
    fn proportion_has_the_exact_interval() {
        let rounded = |count, total| {
            let Estimate { value, low, high } = Proportion { count, total }.percent();
            [value, low, high].map(|percent| (percent * 10.0).round() / 10.0)
        };
        assert_eq!(rounded(0, 100), [0.0, 0.0, 3.6]);
        assert_eq!(rounded(30, 100), [30.0, 21.2, 40.0]);
        assert_eq!(rounded(5, 5), [100.0, 47.8, 100.0]);
        assert_eq!(rounded(3_000_000, 10_000_000), [30.0; 3]);
    }

    /// The simulated times are skewed and have a second mode, as they do under packet loss. The
    /// true increase over the baseline is 25%.
    #[test]
    fn intervals_cover_the_truth_in_about_95_percent_of_runs() {
        let time_at = |share: f64| {
            400.0 - 100.0 * (1.0 - share).ln() + if share > 0.8 { 1000.0 } else { 0.0 }
        };
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut draw =
            |scale: f64| percentiles((0..1000).map(|_| scale * time_at(random.random())));
        let runs: Vec<_> = (0..1000).map(|_| (draw(1.0), draw(1.25))).collect();
        let coverage = |estimates: &[Estimate], truth: f64, shrink: f64| {
            let covers = |e: &&Estimate| {
                (shrink * (e.low - e.value)..=shrink * (e.high - e.value))
                    .contains(&(truth - e.value))
            };
            estimates.iter().filter(covers).count()
        };
        for (which, percent) in PERCENTILES.into_iter().enumerate() {
            let times: Vec<_> = runs.iter().map(|(base, _)| base[which]).collect();
            let increases: Vec<_> = runs
                .iter()
                .map(|(base, other)| other[which].increase_over(base[which]).unwrap())
                .collect();
            for (estimates, truth) in [(times, time_at(percent as f64 / 100.0)), (increases, 25.0)]
            {
                let covered = coverage(&estimates, truth, 1.0);
                assert!((930..=992).contains(&covered), "p{percent}: {covered}");
                assert!(coverage(&estimates, truth, 0.5) < 930, "the control, at p{percent}");
            }
        }
    }

    #[test]
    fn increase_is_unknown_for_a_failure_and_unbounded_for_few_samples() {
        let [one, two, failed] = [1.0, 2.0, f64::INFINITY].map(|time| percentiles([time])[0]);
        assert_eq!(
            two.increase_over(one),
            Some(Estimate { value: 100.0, low: -100.0, high: f64::INFINITY })
        );
        assert_eq!(
            [failed.increase_over(one), one.increase_over(failed), failed.increase_over(failed)],
            [None; 3]
        );
    }
}
