//! Estimates percentiles from a stratified sample. The population consists of several groups
//! (strata), such as kinds of network. Each stratum has a known share of the population and is
//! sampled separately.

use crate::{Estimate, Proportion, Times};

/// The tolerance for floating-point error when shares are summed. For example, 0.6, 0.3 and 0.05 do
/// not add up to exactly 0.95.
const ROUNDING: f64 = 1e-9;

/// A stratified sample of connection times. A failed connection counts as infinitely slow, as in
/// [`Times`].
pub struct Mixture<'a> {
    /// One entry for each separately sampled group of connections, such as a kind of network: the
    /// group's share of all connections, and its measured times in sorted order. The shares add up
    /// to one.
    strata: Vec<(f64, &'a [f64])>,
    pooled: Times,
}

impl<'a> Mixture<'a> {
    /// Combines separately sampled groups of connections, such as kinds of network, into one
    /// weighted distribution. Each pair is a group's weight, on any scale, and its measured times.
    /// Returns `None` if no weight is above zero.
    pub fn new(strata: impl IntoIterator<Item = (f64, &'a Times)>) -> Option<Self> {
        let strata = Vec::from_iter(strata.into_iter().filter(|(weight, _)| *weight > 0.0));
        let total: f64 = strata.iter().map(|(weight, _)| weight).sum();
        Some(Self {
            pooled: Times::pooled(strata.iter().map(|(_, times)| *times))?,
            strata: strata.iter().map(|(weight, times)| (weight / total, times.sorted())).collect(),
        })
    }

    /// Estimates the shortest time within which `percent` of all connections finish, with its 95%
    /// confidence interval. Each separately sampled group of connections counts by its weight.
    ///
    /// A time is in the interval if the fraction of connections that finish by then could be
    /// `percent`, going by the confidence interval from `share_within`. With a single group, the
    /// bounds are the same order statistics that [`Times`] picks from the binomial distribution.
    pub fn percentile(&self, percent: usize) -> Estimate {
        let (wanted, times) = (percent as f64 / 100.0 - ROUNDING, self.pooled.sorted());
        let first_to_reach = |share: fn(Estimate) -> f64| {
            let index = times.partition_point(|&time| share(self.share_within(time)) < wanted);
            times.get(index).copied().unwrap_or(f64::INFINITY)
        };
        let has_low_end = self.share_within(f64::NEG_INFINITY).high < wanted;
        Estimate {
            value: first_to_reach(|share| share.value),
            low: if has_low_end { first_to_reach(|share| share.high) } else { 0.0 },
            high: first_to_reach(|share| share.low),
        }
    }

    /// Estimates the fraction of all connections that finish within `time`, with its 95% confidence
    /// interval.
    ///
    /// The connections fall into separately sampled groups, such as kinds of network. Each group's
    /// fraction gets an exact Clopper-Pearson interval. The distances to the bounds are weighted by
    /// the groups' shares and combined as a root sum of squares (the MOVER method). Unlike a normal
    /// approximation, this does not conclude that a group has no slow connections merely because
    /// its few samples had none.
    fn share_within(&self, time: f64) -> Estimate {
        let (mut value, mut down, mut up) = (0.0, 0.0_f64, 0.0_f64);
        for &(share, times) in &self.strata {
            let count = times.partition_point(|&own| own <= time);
            let (own, scale) = (Proportion { count, total: times.len() }.percent(), share / 100.0);
            value += scale * own.value;
            down = down.hypot(scale * (own.value - own.low));
            up = up.hypot(scale * (own.high - own.value));
        }
        Estimate { value, low: value - down, high: value + up }
    }
}

/// Returns how many samples each stratum (separately sampled group) needs, so that a high
/// percentile such as p99 gets a confidence interval with a finite upper bound. `shares` are the
/// strata's fractions of the population, and must add up to one. No stratum gets fewer than `least`
/// samples.
pub fn samples_for_mixture(shares: &[f64], percent: usize, least: u32) -> Vec<u32> {
    // `unseen` is the square of the share of the population that could be slower than every sample
    // of the stratum.
    let unseen = |stratum: usize, samples: u32| {
        let all = Proportion { count: samples as usize, total: samples as usize };
        (shares[stratum] * (1.0 - all.percent().low / 100.0)).powi(2)
    };
    let (strata, tail) = (0..shares.len(), 1.0 - percent as f64 / 100.0);
    let mut samples = vec![least.max(1); shares.len()];
    while strata.clone().map(|one| unseen(one, samples[one])).sum::<f64>().sqrt() > tail {
        let gain = |&one: &usize| unseen(one, samples[one]) - unseen(one, samples[one] + 1);
        let neediest = strata.clone().max_by(|one, other| gain(one).total_cmp(&gain(other)));
        samples[neediest.expect("an empty sum is not over the tail")] += 1;
    }
    samples
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::{PERCENTILES, samples_needed};

    const SHARES: [f64; 3] = [0.6, 0.3, 0.1];

    /// Returns the consecutive times from `from + 1` to `from + count`.
    fn run_of(from: u32, count: u32) -> Times {
        Times::new((from + 1..=from + count).map(f64::from).collect()).unwrap()
    }

    fn percentile(weights: &[f64], strata: &[Times], percent: usize) -> Estimate {
        Mixture::new(weights.iter().copied().zip(strata)).unwrap().percentile(percent)
    }

    /// Three groups of times do not overlap, and weigh 30%, 60% and 10% from fastest to slowest. So
    /// the median is a third of the way through the middle group, and p95 is halfway through the
    /// slowest. The expected bounds were computed independently of this code, from sums of the
    /// binomial distribution.
    #[test]
    fn weighted_percentiles_and_their_intervals_match_a_known_answer() {
        let strata = [run_of(200, 60), run_of(0, 60), run_of(1000, 60)];
        for weights in [SHARES, [6000.0, 3000.0, 1000.0]] {
            let [median, tail] = [50, 95].map(|percent| percentile(&weights, &strata, percent));
            assert_eq!(median, Estimate { value: 220.0, low: 213.0, high: 229.0 });
            assert_eq!(tail, Estimate { value: 1030.0, low: 1022.0, high: 1055.0 });
        }
    }

    #[test]
    fn weight_counts_and_the_number_of_samples_does_not() {
        let strata = [run_of(0, 10), run_of(100, 1000)];
        assert_eq!(percentile(&[9.0, 1.0], &strata, 50).value, 6.0);
        assert_eq!(percentile(&[9.0, 1.0], &strata, 95).value, 600.0);
        assert_eq!(percentile(&[9.0, 0.0], &strata, 95).value, 10.0);
    }

    #[test]
    fn one_stratum_has_the_binomial_ranks() {
        for count in (1..=120).chain([368, 5000]) {
            let times = [run_of(0, count)];
            let found = PERCENTILES.map(|percent| percentile(&[0.3], &times, percent));
            assert_eq!(found, times[0].percentiles, "{count} samples");
        }
    }

    #[test]
    fn failed_connections_are_the_slowest_by_their_weight() {
        let failing = Times::new([[500.0; 20], [f64::INFINITY; 20]].concat()).unwrap();
        let strata = [run_of(0, 40), failing];
        assert_eq!(percentile(&[88.0, 12.0], &strata, 95).value, f64::INFINITY);
        let few_fail = percentile(&[92.0, 8.0], &strata, 95);
        assert_eq!([few_fail.value, few_fail.high], [500.0, f64::INFINITY]);
    }

    #[test]
    fn planned_samples_bound_p95_and_one_fewer_would_not() {
        assert_eq!(samples_for_mixture(&[1.0], 95, 6), [samples_needed(95) as u32]);
        let planned = samples_for_mixture(&SHARES, 95, 6);
        let high = |counts: &[u32]| {
            percentile(&SHARES, &Vec::from_iter(counts.iter().map(|&n| run_of(0, n))), 95).high
        };
        assert!(high(&planned).is_finite());
        for stratum in 0..SHARES.len() {
            let mut fewer = planned.clone();
            fewer[stratum] -= 1;
            assert!(high(&fewer).is_infinite(), "{fewer:?}");
        }
    }

    /// Simulates three weighted groups of connections whose times overlap. One in 25 connections of
    /// the largest group waits for a timeout, which a small sample often misses. To show that the
    /// test can fail, intervals that ignore the weights must miss the true median too often.
    #[test]
    fn intervals_cover_the_truth_in_95_percent_of_runs_and_unweighted_ones_do_not() {
        const RUNS: usize = 300;
        // Each stratum is a mix of uniform distributions, given as (probability, minimum, width).
        let humps: [&[(f64, f64, f64)]; 3] = [
            &[(0.96, 200.0, 200.0), (0.04, 1200.0, 200.0)],
            &[(1.0, 50.0, 250.0)],
            &[(1.0, 900.0, 600.0)],
        ];
        // 18% of the population is within 200 ms, and 92.6% within 1,200. From there, the share
        // grows by the densities of the two humps that overlap.
        let truths = [
            (50, 200.0 + 0.32 / (0.576 / 200.0 + 0.3 / 250.0)),
            (95, 1200.0 + 0.024 / (0.024 / 200.0 + 0.1 / 600.0)),
        ];
        let counts = samples_for_mixture(&SHARES, 95, 6);
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |stratum: usize| {
            let humps = humps[stratum];
            let time = |_| {
                let (_, least, width) = humps[usize::from(random.random::<f64>() >= humps[0].0)];
                least + width * random.random::<f64>()
            };
            Times::new((0..counts[stratum]).map(time).collect()).unwrap()
        };
        let runs = Vec::from_iter((0..RUNS).map(|_| [0, 1, 2].map(&mut draw)));
        let coverage = |weights: &[f64], (percent, truth): (usize, f64)| {
            let estimates = runs.iter().map(|strata| percentile(weights, strata, percent));
            100 * estimates.filter(|one| (one.low..=one.high).contains(&truth)).count() / RUNS
        };
        for truth in truths {
            assert!(coverage(&SHARES, truth) >= 95, "{truth:?}: {}", coverage(&SHARES, truth));
        }
        assert!(coverage(&[1.0; 3], truths[0]) < 80, "the control");
    }
}
