//! Hands a trace's opportunities to frames, in order. It reads no clock.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Trace;
use crate::platform::ETHERNET_HEADER_BYTES;
use crate::trace::OPPORTUNITY_BYTES;

/// mahimahi counts this header of its tunnel device, where our frames have Ethernet's.
const TUNNEL_HEADER_BYTES: usize = 4;
/// Streams 0 and 1 decide the losses of the two directions, and must not be drawn from here.
const RANDOM_STREAM: u64 = 2;

pub(super) struct Playback {
    trace: Trace,
    /// The trace is at this point of its period when it starts.
    offset: Duration,
    started: Option<Instant>,
    /// This many bytes of the opportunities, counted from the first, are used or lost.
    spent: u128,
}

impl Playback {
    /// A seed picks the same share of any period, so two traces that were recorded together stay
    /// in step.
    pub(super) fn seeded(trace: Trace, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(RANDOM_STREAM);
        let offset = trace.period().mul_f64(random.random());
        Self::from_offset(trace, offset)
    }

    pub(super) fn from_offset(trace: Trace, offset: Duration) -> Self {
        Self { trace, offset, started: None, spent: 0 }
    }

    pub(super) fn reseed(&mut self, seed: u64) {
        *self = Self::seeded(self.trace.clone(), seed);
    }

    /// Only the first call after a seed has an effect, and each gives the time of that one.
    pub(super) fn start(&mut self, now: Instant) -> Instant {
        *self.started.get_or_insert(now)
    }

    /// Gives the time at which the last byte leaves, for a frame that may be sent from `turn` on.
    pub(super) fn send(&mut self, turn: Instant, frame_bytes: usize) -> Instant {
        let (started, size) = (self.start(turn), u128::from(OPPORTUNITY_BYTES));
        let passed = self.trace.opportunities_before(self.offset + (turn - started));
        let bytes = frame_bytes.saturating_sub(ETHERNET_HEADER_BYTES) + TUNNEL_HEADER_BYTES;
        self.spent = self.spent.max(passed * size) + bytes as u128;
        started + (self.trace.time_of((self.spent - 1) / size) - self.offset)
    }
}
