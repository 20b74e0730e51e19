//! Emulates a link with Linux's netem. Each end of the link has two netem qdiscs in series: the
//! first applies loss and delay, and the second applies the rate and the queue limit.
//!
//! A single netem would give each packet the same timing. However, it would count random losses and
//! queue overflows together, and would count packets that are only being delayed against the queue
//! limit.

mod seed;
mod tc;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::namespace::Namespace;
use super::wiring::DEVICE;
use super::{ENDS, Link, QUIET_PERIOD};
use crate::{Conditions, Counters, End, Error, Probability};
use tc::{Qdisc, Tc};

const DELAY_STAGE: &str = "1:";
const RATE_STAGE: &str = "2:";
/// A queue limit that is larger than the number of packets that any emulated network has in flight.
const UNLIMITED: u32 = i32::MAX as u32;

pub(super) struct Netem {
    conditions: Conditions,
    takes_seeds: bool,
    state: Mutex<State>,
}

struct State {
    ends: [Tc; 2],
    taken: Totals,
    failure: Option<Error>,
}

/// netem's packet counts since the emulated network was built, summed over both ends.
#[derive(Clone, Copy, Default, PartialEq)]
struct Totals {
    delivered: u64,
    /// The drop count of the first netem qdisc, which applies loss and delay. The count includes
    /// the queue overflows of the second qdisc, which limits the rate.
    dropped: u64,
    overflowed: u64,
    in_flight: u64,
}

impl Netem {
    pub(super) fn start(ends: &[Namespace; 2], conditions: &Conditions) -> Result<Self, Error> {
        let mut ends = [Tc::start(&ends[0])?, Tc::start(&ends[1])?];
        let mut takes_seeds = true;
        for (sender, tc) in ENDS.into_iter().zip(&mut ends) {
            let rate = conditions.rate_from(sender).bits_per_second();
            let stages = tc.run(&format!(
                "qdisc add {}\nqdisc add dev {DEVICE} parent {DELAY_STAGE}1 handle {RATE_STAGE} netem limit {} rate {rate}bit\n",
                delay_stage(conditions),
                conditions.queue
            ))?;
            takes_seeds &= stages.iter().all(|stage| stage.options.seed.is_some());
        }
        let state = Mutex::new(State { ends, taken: Totals::default(), failure: None });
        let netem = Self { conditions: conditions.clone(), takes_seeds, state };
        netem.reseed(0);
        Ok(netem)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reconfigures, at both ends, the netem qdisc that applies loss and delay. If `tc` fails, the
    /// error is kept for the next `take_counters` to return.
    fn change_delay_stage(&self, settings: impl Fn(End) -> String) {
        if self.conditions.loss == Probability::NEVER && self.conditions.jitter.is_zero() {
            return;
        }
        let state = &mut *self.state();
        for (sender, tc) in ENDS.into_iter().zip(&mut state.ends) {
            if let Err(error) = tc.run(&format!("qdisc change {}\n", settings(sender))) {
                state.failure.get_or_insert(error);
            }
        }
    }
}

/// Returns the `tc qdisc` arguments for the netem that applies loss and delay. Every setting is
/// spelled out, because `tc qdisc change` keeps the old values of some omitted settings.
fn delay_stage(conditions: &Conditions) -> String {
    let &Conditions { rtt, jitter, loss, .. } = conditions;
    let loss = match conditions.loss_after() {
        // `gemodel` takes the probabilities of entering and of leaving the bad state, which by
        // default loses every packet.
        [start, stay] if start != stay => {
            format!("gemodel {}% {}%", 100.0 * start, 100.0 * (1.0 - stay))
        }
        _ => format!("{}%", loss.percent()),
    };
    let [delay, spread] = [rtt, jitter].map(|time| (time / 2).as_micros());
    // Setting a rate, however high, stops netem's jitter from reordering packets.
    let shape = if spread > 0 { " distribution paretonormal rate 1tbit" } else { "" };
    format!(
        "dev {DEVICE} root handle {DELAY_STAGE} netem limit {UNLIMITED} loss {loss} delay {delay}us {spread}us{shape}"
    )
}

impl Link for Netem {
    fn takes_seeds(&self) -> bool {
        self.takes_seeds
    }

    fn reseed(&self, seed: u64) {
        self.change_delay_stage(|sender| {
            let stage = delay_stage(&self.conditions);
            if self.takes_seeds {
                format!("{stage} seed {}", seed::for_sender(seed, sender))
            } else {
                stage
            }
        });
    }

    fn pause_loss(&self) {
        self.change_delay_stage(|_| {
            delay_stage(&Conditions::new(self.conditions.bandwidth, self.conditions.rtt))
        });
    }

    fn wait_until_idle(&self, limit: Duration) -> bool {
        let (start, mut last) = (Instant::now(), None);
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            // A failure of `tc` is left for `take_counters` to report.
            let Ok(totals) = self.state().totals() else { return true };
            if totals.in_flight == 0 && last == Some(totals) {
                return true;
            }
            last = Some(totals);
            let crossing =
                if totals.in_flight == 0 { Duration::ZERO } else { self.conditions.rtt / 2 };
            thread::sleep((crossing + QUIET_PERIOD).min(left));
        }
        false
    }

    fn take_counters(&self) -> Result<Counters, Error> {
        let mut state = self.state();
        state.failure.take().map_or(Ok(()), Err)?;
        let now = state.totals()?;
        let before = std::mem::replace(&mut state.taken, now);
        let queue_drops = now.overflowed.saturating_sub(before.overflowed);
        Ok(Counters {
            delivered: now.delivered.saturating_sub(before.delivered),
            lost: now.dropped.saturating_sub(before.dropped + queue_drops),
            queue_drops,
            ..Counters::default()
        })
    }
}

impl State {
    fn totals(&mut self) -> Result<Totals, Error> {
        let mut totals = Totals::default();
        for tc in &mut self.ends {
            for Qdisc { handle, packets, drops, qlen, .. } in tc.run("")? {
                totals.in_flight += qlen;
                if handle == RATE_STAGE {
                    totals.delivered += packets;
                    totals.overflowed += drops;
                } else {
                    totals.dropped += drops;
                }
            }
        }
        Ok(totals)
    }
}
