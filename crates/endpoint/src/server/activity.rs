//! Whether a connection is getting anywhere.
//!
//! Only a whole request and the bytes of a response count. Bytes on the wire do not, or a client
//! could keep its place with a trickle of them, or with PINGs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::locked;
use crate::metered::{Meter, UNSENT_BYTES};

/// A slow client takes a burst into its buffers and then shows no sign of life until it has read
/// that. So it gets the time to read all that it has taken, at this many bytes a second.
const READING_RATE: f64 = 64.0 * 1024.0;
/// This much of what seems taken is still with the kernel or in the 64 KiB that rustls buffers.
const OWN_BUFFER_BYTES: u64 = UNSENT_BYTES as u64 + 64 * 1024;
/// Linux lets a socket's send buffer grow to this size.
const KERNEL_BUFFER_BYTES: u64 = 4 << 20;
/// Nothing shows how the end of a response fares once it is buffered, so a connection that is
/// closing assumes that it leaves at no more than this many bytes a second.
const TAIL_RATE: f64 = 8.0 * 1024.0;
/// No client gets more time than this on top of the idle timeout.
pub(super) const LONGEST_GRACE: Duration = Duration::from_secs(30);

pub(super) struct Activity {
    meter: Arc<Meter>,
    state: Mutex<State>,
}

struct State {
    last_progress: Instant,
    /// This is how much had been read when the last request was whole.
    received_by_request: u64,
    /// The client has yet to take this many bytes of the responses that it asked for.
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

    /// The kernel goes on sending after a close, however slowly the client reads. So a connection
    /// that is closing hands it the rest of the responses, if that can fit.
    pub(super) fn leave_rest_to_kernel(&self) {
        if self.owed_bytes() <= KERNEL_BUFFER_BYTES {
            self.meter.lift_unsent_bound();
        }
    }

    /// For HTTP/1.1, in which a client sends nothing but requests.
    pub(super) fn has_part_of_a_request(&self) -> bool {
        self.meter.received() > locked(&self.state).received_by_request
    }

    /// Gives the time that the end of the last response may still need to reach the client.
    pub(super) fn time_for_tail(&self) -> Duration {
        time_for(locked(&self.state).taken_bytes, TAIL_RATE)
    }

    /// Ends once there has been no progress for `time`, and longer for a client that may be busy
    /// with its last burst of an unfinished response.
    pub(super) async fn idle_for(&self, time: Duration) {
        loop {
            let deadline = locked(&self.state).busy_until() + time;
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
            // The deadline moves closer when a response ends.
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
