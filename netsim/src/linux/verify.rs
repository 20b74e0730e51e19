//! Decides whether a path is what it was asked to be. A host that is merely late passes, since
//! its lateness is counted for each transfer.

use std::time::Duration;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::Path;
use super::probe::Probes;
use crate::{BitRate, Calibration, Conditions, End, Error, Probability};

const TRIES: u64 = 3;
const DELAY_TOLERANCE: f64 = 0.02;
const RATE_TOLERANCE: f64 = 0.05;
/// What system calls and timers may add to a span of time.
const SLACK: Duration = Duration::from_millis(1);
/// A count of losses is wrong if one as extreme has less than this chance.
const LEAST_CHANCE: f64 = 1e-5;
/// A stray drop on a path without loss is no fault.
const STRAY_LOSS: f64 = 0.001;

pub(super) fn verify(path: &Path, expected: &Conditions) -> Result<Calibration, Error> {
    let mut faults = Vec::new();
    for seed in 0..TRIES {
        // New sockets, so that no probe is left over from the last try.
        let probes = Probes::open(path, expected)?;
        path.pause_loss();
        path.take_counters()?;
        let mut measured = probes.delay_and_rates()?;
        let slack = SLACK + 2 * path.take_counters()?.max_lateness;
        path.reseed(seed);
        let (lost, sent) = probes.losses()?;
        measured.loss = Probability::from_percent(lost as f64 / sent as f64 * 100.0);
        path.take_counters()?;

        let rate = |sender, rate| {
            let span_bytes = probes.rate_span_bytes(sender);
            rate_fault(sender, rate, expected.rate_from(sender), span_bytes, SLACK + slack)
        };
        let found = [
            delay_fault(measured.rtt, expected.rtt, slack),
            rate(End::Server, measured.bandwidth),
            rate(End::Client, measured.uplink),
            loss_fault(lost, sent, expected.loss),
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
    measured: Option<BitRate>,
    expected: BitRate,
    span_bytes: u64,
    slack: Duration,
) -> Option<String> {
    let name = if sender == End::Client { "rate to the server" } else { "rate to the client" };
    let Some(rate) = measured else { return Some(format!("too few probes of its {name} arrived")) };
    let span = expected.time_to_send(span_bytes);
    (rate.time_to_send(span_bytes).abs_diff(span) > span.mul_f64(RATE_TOLERANCE) + slack).then(
        || {
            format!(
                "its {name} is {} bit/s, not {}",
                rate.bits_per_second(),
                expected.bits_per_second()
            )
        },
    )
}

fn loss_fault(lost: u64, sent: u64, expected: Probability) -> Option<String> {
    let chance = expected.percent() / 100.0;
    let at_most = |count, chance| Binomial::new(chance, sent).map_or(1.0, |law| law.cdf(count));
    let too_few = at_most(lost, chance) < LEAST_CHANCE;
    let too_many = at_most(sent - lost, 1.0 - chance.max(STRAY_LOSS)) < LEAST_CHANCE;
    (too_few || too_many)
        .then(|| format!("it lost {lost} of {sent} probes, not {}%", expected.percent()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn count_of_losses_is_judged_in_both_tails() {
        let passes = |lost, percent| {
            loss_fault(lost, 2000, Probability::from_percent(percent).unwrap()).is_none()
        };
        assert_eq!(
            [100, 160, 200, 240, 300].map(|lost| passes(lost, 10.0)),
            [false, true, true, true, false]
        );
        assert_eq!([0, 2, 20].map(|lost| passes(lost, 0.0)), [true, true, false]);
        assert_eq!([0, 20].map(|lost| passes(lost, 1.0)), [false, true]);
    }
}
