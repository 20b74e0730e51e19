//! Whether a connection is getting anywhere.
//!
//! Bytes alone do not count, or a client could keep its place with a trickle of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::metered::Meter;

pub(super) struct Activity {
    meter: Arc<Meter>,
    start: Instant,
    /// Since `start`.
    last_progress_ms: AtomicU64,
    /// How much had been read when the last request was whole.
    received_by_request: AtomicU64,
}

impl Activity {
    pub(super) fn new(meter: Arc<Meter>) -> Self {
        let received_by_request = meter.received().into();
        Self { meter, start: Instant::now(), last_progress_ms: 0.into(), received_by_request }
    }

    pub(super) fn request_arrived(&self) {
        self.received_by_request.store(self.meter.received(), Relaxed);
        self.progressed();
    }

    pub(super) fn progressed(&self) {
        self.last_progress_ms.store(self.start.elapsed().as_millis() as u64, Relaxed);
    }

    /// For HTTP/1.1, in which a client sends nothing but requests.
    pub(super) fn has_part_of_a_request(&self) -> bool {
        self.meter.received() > self.received_by_request.load(Relaxed)
    }

    /// Ends once there has been no progress for `time`.
    pub(super) async fn idle_for(&self, time: Duration) {
        let deadline =
            || self.start + Duration::from_millis(self.last_progress_ms.load(Relaxed)) + time;
        while Instant::now() < deadline() {
            sleep_until(deadline()).await;
        }
    }
}
