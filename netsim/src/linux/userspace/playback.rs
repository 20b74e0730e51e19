//! Plays a bandwidth trace, which lists *delivery opportunities*: times at which the link may
//! deliver 1,504 bytes. Frames use up the opportunities in order. The caller supplies all times, so
//! this module reads no clock.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Trace;
use crate::platform::ETHERNET_HEADER_BYTES;
use crate::trace::OPPORTUNITY_BYTES;

/// The size of the header of mahimahi's tunnel device. A frame is charged for this header in place
/// of its Ethernet header, to match mahimahi.
const TUNNEL_HEADER_BYTES: usize = 4;
/// The ChaCha8 stream that picks where a trace starts. Streams 0 and 1 are reserved for the losses
/// of the two directions.
const RANDOM_STREAM: u64 = 2;

pub(super) struct Playback {
    trace: Trace,
    /// The point in the trace's period at which playback starts.
    offset: Duration,
    started: Option<Instant>,
    /// The position in the trace, in bytes from its beginning, at 1,504 bytes for each time that it
    /// lists. The count includes capacity that passed unused.
    spent: u128,
}

impl Playback {
    /// Returns a playback that starts partway through `trace`, such as 30% of the way. The fraction
    /// depends only on `seed`, so an uplink and a downlink trace that were recorded together stay
    /// aligned.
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

    /// Starts the playback at `now`, unless it has already started since the last `reseed`. Returns
    /// the time at which the playback started.
    pub(super) fn start(&mut self, now: Instant) -> Instant {
        *self.started.get_or_insert(now)
    }

    /// Schedules a frame that may be sent from the time `ready` on, and returns the time at which
    /// the frame's last byte leaves.
    pub(super) fn send(&mut self, ready: Instant, frame_bytes: usize) -> Instant {
        let (started, size) = (self.start(ready), u128::from(OPPORTUNITY_BYTES));
        let passed = self.trace.opportunities_before(self.offset + (ready - started));
        let bytes = frame_bytes.saturating_sub(ETHERNET_HEADER_BYTES) + TUNNEL_HEADER_BYTES;
        self.spent = self.spent.max(passed * size) + bytes as u128;
        started + (self.trace.time_of((self.spent - 1) / size) - self.offset)
    }
}
