//! Tracks whether a connection is making progress, for the server's idle timeout.
//!
//! Only a complete request, or response bytes that the client takes, count as progress. Other
//! traffic does not, or a client could hold a connection open with PINGs or a trickle of bytes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::locked;
use crate::metered::{Meter, UNSENT_BYTES};

/// The slowest rate, in bytes per second, at which a client is assumed to read buffered data. A
/// slow client takes a burst into its buffers and then looks idle, so the idle timeout is extended
/// by the time that reading takes at this rate.
const READING_RATE: f64 = 64.0 * 1024.0;
/// How many response bytes can wait unsent in the server's kernel and in rustls's 64 KiB buffer. To
/// estimate how much the client has buffered, the server subtracts this amount from the bytes that
/// it has written.
const OWN_BUFFER_BYTES: u64 = UNSENT_BYTES as u64 + 64 * 1024;
/// The size in bytes to which Linux lets a socket's send buffer grow by default.
const KERNEL_BUFFER_BYTES: u64 = 4 << 20;
/// The rate, in bytes per second, at which the last bytes of a response are assumed to travel from
/// the send buffers to the client. The server cannot observe that progress, so it uses this rate to
/// decide how long to keep a closing connection open.
const TAIL_RATE: f64 = 8.0 * 1024.0;
/// The most extra time that a slow client gets on top of the idle timeout.
pub(super) const LONGEST_GRACE: Duration = Duration::from_secs(30);

pub(super) struct Activity {
    meter: Arc<Meter>,
    state: Mutex<State>,
}

struct State {
    last_progress: Instant,
    /// The number of bytes that the connection had received when the latest request was complete.
    received_by_request: u64,
    /// The number of bytes of requested responses that the client has not yet taken.
    owed_bytes: u64,
    taken_bytes: u64,
}

impl Activity {
    pub(super) fn new(meter: Arc<Meter>) -> Self {
        let state = State {
            last_progress: Instant::now(),
            received_by_request: meter.received(),
            owed_bytes: 0,
            taken_bytes: 0,
        };
        Self { meter, state: Mutex::new(state) }
    }

    pub(super) fn request_arrived(&self, response_bytes: u64) {
        let mut state = locked(&self.state);
        state.received_by_request = self.meter.received();
        state.owed_bytes += response_bytes;
        state.last_progress = Instant::now();
    }

    pub(super) fn progressed(&self) {
        locked(&self.state).last_progress = Instant::now();
    }

    pub(super) fn response_taken(&self, bytes: u64) {
        let mut state = locked(&self.state);
        state.last_progress = Instant::now();
        state.owed_bytes -= bytes;
        state.taken_bytes += bytes;
    }

    pub(super) fn response_abandoned(&self, bytes: u64) {
        locked(&self.state).owed_bytes -= bytes;
    }

    pub(super) fn last_progress(&self) -> Instant {
        locked(&self.state).last_progress
    }

    pub(super) fn owed_bytes(&self) -> u64 {
        locked(&self.state).owed_bytes
    }

    /// Lifts the socket's limit on unsent bytes, so that the kernel can buffer the remaining
    /// response bytes of a closing connection. Does nothing if they would not fit. The kernel keeps
    /// sending after the socket is closed, however slowly the client reads.
    pub(super) fn leave_rest_to_kernel(&self) {
        if self.owed_bytes() <= KERNEL_BUFFER_BYTES {
            self.meter.lift_unsent_bound();
        }
    }

    /// Returns whether bytes have arrived since the last complete request. In HTTP/1.1, where a
    /// client sends only requests, such bytes are the start of another request.
    pub(super) fn has_part_of_a_request(&self) -> bool {
        self.meter.received() > locked(&self.state).received_by_request
    }

    /// Estimates how long the last response's final bytes, which may still be in send buffers, need
    /// to reach the client.
    pub(super) fn time_for_tail(&self) -> Duration {
        time_for(locked(&self.state).taken_bytes, TAIL_RATE)
    }

    /// Waits until the connection has made no progress for `time`. While a response is unfinished,
    /// the wait is extended by the time that the client may need to read what it has buffered.
    pub(super) async fn idle_for(&self, time: Duration) {
        loop {
            let deadline = locked(&self.state).busy_until() + time;
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
            // The sleep is capped because the deadline moves closer when a response ends.
            sleep(left.min(time)).await;
        }
    }
}

impl State {
    fn busy_until(&self) -> Instant {
        if self.owed_bytes == 0 {
            return self.last_progress;
        }
        self.last_progress
            + time_for(self.taken_bytes.saturating_sub(OWN_BUFFER_BYTES), READING_RATE)
    }
}

fn time_for(bytes: u64, bytes_per_second: f64) -> Duration {
    Duration::from_secs_f64(bytes as f64 / bytes_per_second).min(LONGEST_GRACE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taken_bytes_earn_bounded_grace_and_only_while_more_is_owed() {
        const KIB: u64 = 1024;
        for (response, taken, seconds) in [
            (1024 * KIB, 128 * KIB, 0),
            (1024 * KIB, 768 * KIB, 10),
            (1024 * KIB, 1024 * KIB, 0),
            (1 << 30, 1 << 29, 30),
        ] {
            let activity = Activity::new(Arc::default());
            activity.request_arrived(response);
            activity.response_taken(taken);
            let state = locked(&activity.state);
            assert_eq!(state.busy_until() - state.last_progress, Duration::from_secs(seconds));
        }
    }
}
