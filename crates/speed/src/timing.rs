//! Times several implementations (the contenders) in alternating batches, so that noise on the
//! machine affects all of them equally.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// How many operations are timed together. A batch is short, so that some batches run undisturbed.
const BATCH_SIZE: u32 = 8;

/// A `Result` whose error can come from any of the libraries being timed.
pub type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A closure that runs an operation once and returns how long it took, not counting any set-up.
pub type Timed = Box<dyn FnMut() -> Fallible<Duration>>;

/// Returns how long one call of `operation` takes, including the time to drop its result.
pub fn time<T, E: Into<Box<dyn Error + Send + Sync>>>(
    operation: impl FnOnce() -> Result<T, E>,
) -> Fallible<Duration> {
    let start = Instant::now();
    black_box(operation().map_err(E::into)?);
    Ok(start.elapsed())
}

/// The time that one operation takes, in seconds, summarised over all timed batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Times {
    /// The 5th percentile of the seconds per operation. Noise affects it less than the median.
    pub low: f64,
    /// The median of the seconds per operation.
    pub median: f64,
}

impl Times {
    pub(crate) fn of(mut batches: Vec<Duration>) -> Self {
        batches.sort();
        let [low, median] =
            [20, 2].map(|part| batches[batches.len() / part].as_secs_f64() / f64::from(BATCH_SIZE));
        Self { low, median }
    }
}

/// Runs one batch of each contender in turn until `budget` is spent, and returns each contender's
/// times. Every contender runs at least one batch.
pub fn interleave(contenders: &mut [Timed], budget: Duration) -> Fallible<Vec<Times>> {
    let mut batches = vec![Vec::new(); contenders.len()];
    take_turns(contenders, budget, &mut batches)?;
    Ok(batches.into_iter().map(Times::of).collect())
}

/// Times each group of contenders as [`interleave`] does, spending `budget` on each group. The
/// groups also take turns, so that a period of load on the host cannot cover all of one group's
/// time.
pub fn interleave_groups(groups: &mut [Vec<Timed>], budget: Duration) -> Fallible<Vec<Vec<Times>>> {
    const ROUNDS: u32 = 20;
    let mut batches = Vec::from_iter(groups.iter().map(|group| vec![Vec::new(); group.len()]));
    for _ in 0..ROUNDS {
        for (group, batches) in groups.iter_mut().zip(&mut batches) {
            take_turns(group, budget / ROUNDS, batches)?;
        }
    }
    Ok(batches.into_iter().map(|group| group.into_iter().map(Times::of).collect()).collect())
}

/// Runs one batch of each contender in turn until `budget` is spent, and appends the duration of
/// each batch to that contender's list in `batches`.
pub(crate) fn take_turns(
    contenders: &mut [Timed],
    budget: Duration,
    batches: &mut [Vec<Duration>],
) -> Fallible<()> {
    // The first call is not timed, since it pays for set-up such as seeding the random generator.
    for run in &mut *contenders {
        run()?;
    }
    let start = Instant::now();
    loop {
        for (run, batches) in contenders.iter_mut().zip(&mut *batches) {
            batches.push((0..BATCH_SIZE).map(|_| run()).sum::<Fallible<_>>()?);
        }
        if start.elapsed() >= budget {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_the_5th_percentile_and_the_median_for_one_operation() {
        let batches = (0..100).rev().map(|seconds| Duration::from_secs(seconds) * BATCH_SIZE);
        assert_eq!(Times::of(batches.collect()), Times { low: 5.0, median: 50.0 });
    }

    #[test]
    fn each_contender_gets_its_own_times() {
        let taking = |seconds| Box::new(move || Ok(Duration::from_secs(seconds))) as Timed;
        let times = interleave(&mut [taking(3), taking(1)], Duration::ZERO).unwrap();
        assert_eq!(times, [3.0, 1.0].map(|seconds| Times { low: seconds, median: seconds }));
    }

    #[test]
    fn each_group_gets_its_own_times() {
        let taking = |seconds| Box::new(move || Ok(Duration::from_secs(seconds))) as Timed;
        let mut groups = [vec![taking(3), taking(1)], vec![taking(2)]];
        let times = interleave_groups(&mut groups, Duration::ZERO).unwrap();
        let lows = times.iter().map(|group| Vec::from_iter(group.iter().map(|times| times.low)));
        assert_eq!(Vec::from_iter(lows), [vec![3.0, 1.0], vec![2.0]]);
    }

    #[test]
    fn failed_operation_gives_no_time() {
        let failing: Timed = Box::new(|| time(|| Err::<(), _>("refused")));
        assert_eq!(interleave(&mut [failing], Duration::ZERO).unwrap_err().to_string(), "refused");
    }
}
