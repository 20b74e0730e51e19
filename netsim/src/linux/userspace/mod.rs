//! Emulates a link in userspace: a thread forwards frames between two packet sockets, through one
//! `Queue` for each direction.

mod jitter;
mod playback;
mod queue;

use std::num::NonZeroU64;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::{Errno, read, write};

use super::{ENDS, ETHERNET_HEADER_BYTES, Link, QUIET_PERIOD, failed_to, sys, threads};
use crate::{Conditions, Counters, Error};
use queue::{Queue, Verdict};

/// The most frames that are delivered in one direction before the sockets are read again. The
/// number is small because TCP can reply to each frame at once, as with an ACK, and those replies
/// must be read.
const DELIVERIES_BETWEEN_READS: usize = 4;

pub(super) struct Forwarder {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    sockets: [OwnedFd; 2],
    /// An eventfd that wakes the forwarding thread, so that the thread stops or recomputes its next
    /// deadline.
    wakeup: OwnedFd,
    largest_frame: usize,
    state: Mutex<State>,
    emptied: Condvar,
}

struct State {
    /// The queue of each direction: `queues[i]` holds the frames that were read from `sockets[i]`.
    queues: [Queue; 2],
    counters: Counters,
    last_delivery: Instant,
    failure: Option<Errno>,
    stopping: bool,
}

impl Forwarder {
    pub(super) fn start(sockets: [OwnedFd; 2], conditions: &Conditions) -> Result<Self, Error> {
        let shared = Arc::new(Shared {
            sockets,
            wakeup: eventfd(0, EventfdFlags::CLOEXEC).map_err(failed_to("start the link"))?,
            largest_frame: conditions.mtu as usize + ETHERNET_HEADER_BYTES,
            state: Mutex::new(State {
                queues: ENDS.map(|sender| Queue::new(conditions, sender)),
                counters: Counters::default(),
                last_delivery: Instant::now(),
                failure: None,
                stopping: false,
            }),
            emptied: Condvar::new(),
        });
        let forwarder = Arc::clone(&shared);
        let thread = threads::small()
            .name("link".into())
            .spawn(move || {
                let outcome = forwarder.forward();
                forwarder.state().failure = outcome.err();
            })
            .map_err(failed_to("start the link"))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Applies `change` to the queue of each direction. If a queue then sends at its bandwidth
    /// trace's mean rate instead of following the trace, its waiting frames are rescheduled. The
    /// forwarding thread is woken if the time of the next delivery has changed.
    fn change_pace(&self, change: impl Fn(&mut Queue)) {
        let mut state = self.shared.state();
        let (now, deadline) = (Instant::now(), state.next_deadline());
        for queue in &mut state.queues {
            change(queue);
            queue.release_from_trace(now);
        }
        if state.next_deadline() != deadline {
            state.failure = state.failure.or(self.shared.wake().err());
        }
    }
}

impl Link for Forwarder {
    fn takes_seeds(&self) -> bool {
        true
    }

    fn reseed(&self, seed: u64) {
        self.shared.state().queues.iter_mut().for_each(|queue| queue.reseed(seed));
    }

    fn pause_loss(&self) {
        self.change_pace(Queue::pause_loss);
    }

    fn suspend_traces(&self, suspended: bool) {
        self.change_pace(|queue| queue.suspend_trace(suspended));
    }

    fn wait_until_idle(&self, limit: Duration) -> bool {
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            thread::sleep(QUIET_PERIOD.min(left));
            let state = self.shared.state();
            if state.next_deadline().is_some() {
                drop(self.shared.emptied.wait_timeout(state, left));
            } else if state.last_delivery.elapsed() >= QUIET_PERIOD {
                return true;
            }
        }
        false
    }

    fn take_counters(&self) -> Result<Counters, Error> {
        let mut state = self.shared.state();
        state.failure.map_or(Ok(()), Err).map_err(failed_to("forward a packet"))?;
        for socket in &self.shared.sockets {
            state.counters.missed +=
                sys::take_missed_frames(socket).map_err(failed_to("read the link's counters"))?;
        }
        Ok(std::mem::take(&mut state.counters))
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.shared.state().stopping = true;
        if self.shared.wake().is_ok() {
            drop(self.thread.take().map(JoinHandle::join));
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self) -> Result<(), Errno> {
        write(&self.wakeup, &1_u64.to_ne_bytes()).map(drop)
    }

    fn forward(&self) -> Result<(), Errno> {
        // By default the kernel may wake a thread 50 microseconds late.
        rustix::thread::set_current_timer_slack(Some(NonZeroU64::MIN))?;
        let mut frame = vec![0; self.largest_frame];
        loop {
            let mut state = self.state();
            if state.stopping {
                return Ok(());
            }
            for from in 0..2 {
                state.receive(from, &self.sockets[from], &mut frame)?;
                state.deliver(from, &self.sockets[1 - from])?;
            }
            let deadline = state.next_deadline();
            drop(state);
            if deadline.is_none() {
                self.emptied.notify_all();
            }

            let wait = deadline.map(|due| due.saturating_duration_since(Instant::now()));
            let wait = wait.and_then(|wait| Timespec::try_from(wait).ok());
            let mut watched = [&self.wakeup, &self.sockets[0], &self.sockets[1]]
                .map(|descriptor| PollFd::new(descriptor, PollFlags::IN));
            match poll(&mut watched, wait.as_ref()) {
                Ok(_) if !watched[0].revents().is_empty() => drop(read(&self.wakeup, &mut [0; 8])?),
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl State {
    fn receive(
        &mut self,
        direction: usize,
        socket: &OwnedFd,
        frame: &mut [u8],
    ) -> Result<(), Errno> {
        loop {
            let length = match read(socket, &mut *frame) {
                Err(Errno::AGAIN) => return Ok(()),
                other => other?,
            };
            // The delay counts from when the frame was sent, so that a slow read here shows up as
            // lateness and not as extra delay.
            let sent = sys::arrival_of_last(socket);
            self.queues.iter_mut().for_each(|queue| queue.start_trace(sent));
            match self.queues[direction].enqueue(sent, &frame[..length]) {
                Verdict::Queued => {}
                Verdict::Lost => self.counters.lost += 1,
                Verdict::Overflowed => self.counters.queue_drops += 1,
            }
        }
    }

    fn deliver(&mut self, direction: usize, socket: &OwnedFd) -> Result<(), Errno> {
        for _ in 0..DELIVERIES_BETWEEN_READS {
            let now = Instant::now();
            let Some((frame, lateness)) = self.queues[direction].pop_due(now) else { break };
            match write(socket, &frame) {
                Ok(_) => self.counters.delivered += 1,
                Err(Errno::AGAIN | Errno::NOBUFS) => self.counters.missed += 1,
                Err(error) => return Err(error),
            }
            self.counters.max_lateness = self.counters.max_lateness.max(lateness);
            self.last_delivery = now;
        }
        Ok(())
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.queues.iter().filter_map(Queue::next_deadline).min()
    }
}
