//! Checks that an emulated network's measured delay, rates and loss match its settings. Scheduling
//! delays on the host do not fail the check: the link records how late it delivered packets, and
//! the tolerances grow to match.

use std::time::Duration;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::Path;
use super::probe::{BurstTiming, Probes};
use crate::{BitRate, Calibration, Conditions, Counters, End, Error, Probability};

const TRIES: u64 = 3;
const DELAY_TOLERANCE: f64 = 0.02;
const RATE_TOLERANCE: f64 = 0.05;
/// The extra tolerance on the measured round-trip time, which allows for system calls and timers.
const DELAY_SLACK: Duration = Duration::from_millis(1);
const RATE_SLACK: Duration = Duration::from_micros(250);
/// The loss check fails if the probability of a count at least as extreme as the measured count is
/// below this value.
const SIGNIFICANCE_LEVEL: f64 = 1e-5;
/// The loss rate that is always tolerated, so that a stray drop does not fail the check of an
/// emulated network that is set to lose nothing.
const STRAY_LOSS: f64 = 0.001;

pub(super) fn verify(path: &Path, expected: &Conditions) -> Result<Calibration, Error> {
    let mut faults = Vec::new();
    for seed in 0..TRIES {
        // Each try opens new sockets, so that no probe is left over from the previous try.
        let probes = Probes::open(path, expected)?;
        path.pause_loss();
        path.take_counters()?;
        let (mut measured, burst_timings) = probes.delay_and_rates()?;
        let lateness = 2 * path.take_counters()?.max_lateness;
        path.reseed(seed);
        let (absent, sent) = probes.losses()?;
        // Jitter bunches the probes, which a short queue then drops.
        let Counters { queue_drops, missed, .. } = path.take_counters()?;
        let lost = absent.saturating_sub(queue_drops + missed);
        measured.loss = Probability::from_percent(lost as f64 / sent as f64 * 100.0);

        let rate = |sender: End| {
            rate_fault(
                sender,
                burst_timings[sender as usize].as_ref(),
                expected.rate_from(sender),
                RATE_SLACK + lateness,
            )
        };
        let found = [
            delay_fault(measured.rtt, expected.rtt, DELAY_SLACK + lateness),
            rate(End::Server),
            rate(End::Client),
            loss_fault(lost, sent, expected.loss, expected.burst),
        ];
        faults = found.into_iter().flatten().collect();
        if faults.is_empty() {
            return Ok(measured);
        }
    }
    Err(Error::Miscalibrated(faults.join("; ")))
}

fn delay_fault(measured: Option<Duration>, expected: Duration, slack: Duration) -> Option<String> {
    let Some(rtt) = measured else { return Some("no probe of its RTT arrived".into()) };
    (rtt.abs_diff(expected) > expected.mul_f64(DELAY_TOLERANCE) + slack)
        .then(|| format!("its RTT is {rtt:.1?}, not {expected:?}"))
}

fn rate_fault(
    sender: End,
    burst_timing: Option<&BurstTiming>,
    expected: BitRate,
    slack: Duration,
) -> Option<String> {
    let name = if sender == End::Client { "rate to the server" } else { "rate to the client" };
    let Some(burst_timing) = burst_timing else {
        return Some(format!("too few probes of its {name} arrived"));
    };
    // A link cannot deliver faster than the probes were sent, so a slow sender is allowed for.
    let due = expected.time_to_send(burst_timing.bytes);
    let (room, fed) = (due.mul_f64(RATE_TOLERANCE) + slack, due.max(burst_timing.to_send));
    (burst_timing.to_arrive + room < due || burst_timing.to_arrive > fed + room).then(|| {
        format!(
            "its {name} is {} bit/s, not {}",
            burst_timing.rate().map_or(0, BitRate::bits_per_second),
            expected.bits_per_second()
        )
    })
}

fn loss_fault(lost: u64, sent: u64, expected: Probability, burst: u32) -> Option<String> {
    let chance = expected.percent() / 100.0;
    // Bursts of loss raise the variance of the count, as if there were `spread` times fewer probes.
    let spread = (2 * u64::from(burst)).saturating_sub(1).max(1);
    let (trials, fewest, most) = (sent.div_ceil(spread), lost / spread, lost.div_ceil(spread));
    let at_most = |count, chance| {
        Binomial::new(chance, trials).map_or(1.0, |distribution| distribution.cdf(count))
    };
    let too_few = at_most(most, chance) < SIGNIFICANCE_LEVEL;
    let too_many = at_most(trials - fewest, 1.0 - chance.max(STRAY_LOSS)) < SIGNIFICANCE_LEVEL;
    (too_few || too_many)
        .then(|| format!("it lost {lost} of {sent} probes, not {}%", expected.percent()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_link_is_held_to_its_rate_unless_the_sender_was_slow() {
        let passes = |to_send, to_arrive| {
            let [to_send, to_arrive] = [to_send, to_arrive].map(Duration::from_micros);
            let gigabit = BitRate::from_bits_per_second(1_000_000_000).unwrap();
            rate_fault(
                End::Server,
                Some(&BurstTiming { bytes: 50_000, to_send, to_arrive }),
                gigabit,
                RATE_SLACK,
            )
            .is_none()
        };
        assert_eq!([40, 400, 800].map(|micros| passes(40, micros)), [false, true, false]);
        assert_eq!([800, 4000].map(|micros| passes(800, micros)), [true, false]);
    }

    #[test]
    fn count_of_losses_is_judged_in_both_tails() {
        let passes = |lost, percent| {
            loss_fault(lost, 2000, Probability::from_percent(percent).unwrap(), 1).is_none()
        };
        assert_eq!(
            [100, 160, 200, 240, 300].map(|lost| passes(lost, 10.0)),
            [false, true, true, true, false]
        );
        assert_eq!([0, 2, 20].map(|lost| passes(lost, 0.0)), [true, true, false]);
        assert_eq!([0, 20].map(|lost| passes(lost, 1.0)), [false, true]);
    }
}
