//! Computes when each frame in one direction of the userspace link is delivered. This module does
//! no I/O and reads no clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rand::distr::Open01;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::jitter::pareto_normal;
use super::playback::Playback;
use crate::{BitRate, Conditions, End};

/// What the queue did with a frame that it was given.
#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Queued,
    Lost,
    Overflowed,
}

/// One direction of the userspace link. Each frame may be lost at random. Otherwise the frame is
/// delayed, waits behind earlier frames, and is then transmitted at the link's rate.
pub(super) struct Queue {
    /// The link's fixed rate, or the mean rate if the link follows a trace.
    bandwidth: BitRate,
    playback: Option<Playback>,
    trace_suspended: bool,
    delay: Duration,
    jitter: Duration,
    /// The most frames that may wait for transmission. Frames that are still being delayed do not
    /// count.
    limit: usize,
    loss: f64,
    /// The probability of losing a frame if the previous frame arrived (index 0) or was lost (index
    /// 1).
    loss_after: [f64; 2],
    lost_last: Option<bool>,
    loss_paused: bool,
    random: ChaCha8Rng,
    frames: VecDeque<InFlight>,
}

struct InFlight {
    /// The time at which the frame's propagation delay ends and its transmission may begin.
    earliest: Instant,
    /// The time at which the frame reaches the far end.
    due: Instant,
    bytes: Vec<u8>,
}

impl Queue {
    pub(super) fn new(conditions: &Conditions, sender: End) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        // Each direction has its own random stream, so that their losses are independent.
        random.set_stream(sender as u64);
        Self {
            bandwidth: conditions.rate_from(sender),
            playback: conditions.trace_from(sender).map(|trace| Playback::seeded(trace.clone(), 0)),
            trace_suspended: false,
            delay: conditions.rtt / 2,
            jitter: conditions.jitter / 2,
            limit: conditions.queue as usize,
            loss: conditions.loss.percent() / 100.0,
            loss_after: conditions.loss_after(),
            lost_last: None,
            loss_paused: false,
            random,
            frames: VecDeque::new(),
        }
    }

    pub(super) fn reseed(&mut self, seed: u64) {
        let stream = self.random.get_stream();
        self.random = ChaCha8Rng::seed_from_u64(seed);
        self.random.set_stream(stream);
        (self.loss_paused, self.lost_last) = (false, None);
        if let Some(playback) = &mut self.playback {
            playback.reseed(seed);
        }
    }

    pub(super) fn pause_loss(&mut self) {
        self.loss_paused = true;
    }

    pub(super) fn suspend_trace(&mut self, suspended: bool) {
        self.trace_suspended = suspended;
    }

    /// Starts playing this direction's bandwidth trace, if it has not started yet. The forwarding
    /// thread calls this on both directions for every frame, so that the two traces start together.
    pub(super) fn start_trace(&mut self, now: Instant) {
        if let Some(playback) = self.running_trace() {
            playback.start(now);
        }
    }

    /// If `pause_loss` or `suspend_trace` has turned the bandwidth trace off, reschedules the
    /// waiting frames at the trace's mean rate. Otherwise a frame could keep waiting for the end of
    /// an outage in a trace that no longer applies.
    pub(super) fn release_from_trace(&mut self, now: Instant) {
        if self.playback.is_none() || self.running_trace().is_some() {
            return;
        }
        let mut free = now;
        for frame in &mut self.frames {
            let sending = self.bandwidth.time_to_send(frame.bytes.len() as u64);
            frame.due = frame.due.min(free.max(frame.earliest) + sending);
            free = free.max(frame.due);
        }
    }

    fn running_trace(&mut self) -> Option<&mut Playback> {
        self.playback.as_mut().filter(|_| !self.loss_paused && !self.trace_suspended)
    }

    pub(super) fn enqueue(&mut self, now: Instant, frame: &[u8]) -> Verdict {
        if !self.loss_paused && self.loses_next() {
            return Verdict::Lost;
        }
        let earliest = now + self.next_delay();
        let on_the_wire = self.frames.partition_point(|ahead| ahead.due <= earliest);
        if self.frames.len() - on_the_wire >= self.limit {
            return Verdict::Overflowed;
        }
        let ready = self.frames.back().map_or(earliest, |ahead| earliest.max(ahead.due));
        let due = match self.running_trace() {
            Some(playback) => playback.send(ready, frame.len()),
            None => ready + self.bandwidth.time_to_send(frame.len() as u64),
        };
        self.frames.push_back(InFlight { earliest, due, bytes: frame.to_vec() });
        Verdict::Queued
    }

    fn loses_next(&mut self) -> bool {
        let chance = self.lost_last.map_or(self.loss, |lost| self.loss_after[usize::from(lost)]);
        *self.lost_last.insert(self.random.random_bool(chance))
    }

    fn next_delay(&mut self) -> Duration {
        if self.loss_paused || self.jitter.is_zero() {
            return self.delay;
        }
        let offset = self.jitter.as_secs_f64() * pareto_normal(self.random.sample(Open01));
        Duration::from_secs_f64((self.delay.as_secs_f64() + offset).max(0.0))
    }

    /// Removes the first frame if it is due by `now`, and returns the frame and how late it is.
    pub(super) fn pop_due(&mut self, now: Instant) -> Option<(Vec<u8>, Duration)> {
        let frame = self.frames.pop_front_if(|frame| frame.due <= now)?;
        Some((frame.bytes, now - frame.due))
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.frames.front().map(|frame| frame.due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::{ENDS, independence};
    use crate::{Probability, Trace};

    /// Returns the settings of a link on which 1,250 bytes take 10 ms to send and the one-way delay
    /// is 100 ms.
    fn slow(loss_percent: f64) -> Conditions {
        let bandwidth = BitRate::from_bits_per_second(1_000_000).unwrap();
        let loss = Probability::from_percent(loss_percent).unwrap();
        Conditions { loss, ..Conditions::new(bandwidth, Duration::from_millis(200)) }
    }

    #[test]
    fn frames_wait_their_turn_and_an_idle_wire_saves_no_credit() {
        let (mut queue, start) = (Queue::new(&slow(0.0), End::Client), Instant::now());
        let at = |millis| start + Duration::from_millis(millis);
        for (tag, sent) in [(1, 0), (2, 0), (3, 50)] {
            assert_eq!(queue.enqueue(at(sent), &[tag; 1250]), Verdict::Queued);
        }
        for (tag, due) in [(1, 110), (2, 120), (3, 160)] {
            assert_eq!(queue.next_deadline(), Some(at(due)));
            assert_eq!(queue.pop_due(at(due - 1)), None);
            assert_eq!(
                queue.pop_due(at(due + 2)),
                Some((vec![tag; 1250], Duration::from_millis(2)))
            );
        }
        assert_eq!(queue.next_deadline(), None);
    }

    #[test]
    fn only_frames_that_are_still_waiting_count_against_the_limit() {
        let (mut queue, start) = (Queue::new(&slow(0.0), End::Client), Instant::now());
        let mut accepted =
            |now| (0..2000).filter(|_| queue.enqueue(now, &[0; 1250]) == Verdict::Queued).count();
        assert_eq!(accepted(start), 1000);
        assert_eq!(accepted(start + Duration::from_millis(50)), 5);
    }

    /// The size of an Ethernet frame that holds a 1,500-byte IP packet.
    const FULL: usize = 1514;

    /// Returns a queue and its start time. The queue delays frames by 100 ms, and plays the
    /// bandwidth trace `text` from `offset_ms` milliseconds into the trace.
    fn traced(text: &str, offset_ms: u64) -> (Queue, Instant) {
        let trace = Trace::parse(text).unwrap();
        let conditions = Conditions { trace: Some(trace.clone()), ..slow(0.0) };
        let (mut queue, start) = (Queue::new(&conditions, End::Server), Instant::now());
        queue.playback = Some(Playback::from_offset(trace, Duration::from_millis(offset_ms)));
        queue.start_trace(start);
        (queue, start)
    }

    /// Enqueues `frames`, each given as its send time in milliseconds and its length. Returns the
    /// delivery time of every frame in the queue, in milliseconds after `start`.
    fn due_ms(queue: &mut Queue, start: Instant, frames: &[(u64, usize)]) -> Vec<u128> {
        for &(sent, bytes) in frames {
            queue.enqueue(start + Duration::from_millis(sent), &vec![0; bytes]);
        }
        queue.frames.iter().map(|frame| (frame.due - start).as_millis()).collect()
    }

    #[test]
    fn full_packets_take_one_opportunity_each_after_their_delay_and_the_trace_repeats() {
        let (mut queue, start) = traced("50\n110\n110\n200", 0);
        assert_eq!(due_ms(&mut queue, start, &[(0, FULL); 6]), [110, 110, 200, 250, 310, 310]);
        let (mut queue, start) = traced("50\n110\n110\n200", 130);
        assert_eq!(due_ms(&mut queue, start, &[(0, FULL); 4]), [120, 180, 180, 270]);
    }

    #[test]
    fn small_packets_share_an_opportunity_and_a_large_one_spans_several() {
        // With mahimahi's header in place of Ethernet's, four of these make 1,504 bytes.
        let (mut queue, start) = traced("10", 5);
        assert_eq!(due_ms(&mut queue, start, &[(0, 386); 5]), [105, 105, 105, 105, 115]);
        let (mut queue, start) = traced("10", 5);
        let frames = [(0, 4014), (0, 518), (0, 15)];
        assert_eq!(due_ms(&mut queue, start, &frames), [125, 125, 135]);
    }

    #[test]
    fn unused_opportunity_is_lost_and_so_is_the_rest_of_a_used_one() {
        let (mut queue, start) = traced("10", 0);
        let frames = [(0, 100), (1, 100), (55, FULL), (55, FULL)];
        assert_eq!(due_ms(&mut queue, start, &frames), [100, 110, 160, 170]);
    }

    #[test]
    fn queue_fills_during_an_outage_and_a_dropped_frame_takes_no_opportunity() {
        let (mut queue, start) = traced("1000\n1000\n1001\n1002", 0);
        queue.limit = 2;
        let frames = [(0, FULL), (1, FULL), (500, FULL), (900, FULL)];
        assert_eq!(due_ms(&mut queue, start, &frames), [1000, 1000, 1001]);
    }

    #[test]
    fn pause_sends_waiting_and_new_frames_at_the_mean_rate() {
        // At the mean rate, 1,504 bytes take 10 ms.
        let (mut queue, start) = traced(&"5000\n".repeat(500), 0);
        assert_eq!(due_ms(&mut queue, start, &[(0, 1504), (0, 1504), (150, 1504)]), [5000; 3]);
        queue.pause_loss();
        queue.release_from_trace(start + Duration::from_millis(200));
        assert_eq!(due_ms(&mut queue, start, &[(200, 1504)]), [210, 220, 260, 310]);
    }

    #[test]
    fn seed_picks_one_point_of_the_period_for_both_directions_from_the_first_packet_on() {
        let trace = Trace::parse("1000").ok();
        let conditions = Conditions { uplink_trace: trace.clone(), trace, ..slow(0.0) };
        let wait = |seed, sender, idle_ms| {
            let (mut queue, start) = (Queue::new(&conditions, sender), Instant::now());
            queue.start_trace(start);
            queue.reseed(seed);
            let first = start + Duration::from_millis(idle_ms);
            queue.start_trace(first);
            due_ms(&mut queue, first, &[(0, FULL)])[0] - 100
        };
        let mut quarters = [0; 4];
        for seed in 0..400 {
            assert_eq!(wait(seed, End::Client, 0), wait(seed, End::Server, 12_345));
            quarters[wait(seed, End::Client, 0) as usize / 250] += 1;
        }
        assert!(quarters.iter().all(|count| (70..130).contains(count)), "{quarters:?}");
    }

    #[test]
    fn trace_does_not_change_which_packets_a_seed_loses() {
        let verdicts = |trace| {
            let conditions = Conditions { trace, jitter: Duration::from_millis(20), ..slow(30.0) };
            let (mut queue, start) = (Queue::new(&conditions, End::Server), Instant::now());
            queue.reseed(7);
            Vec::from_iter((0..200).map(|_| queue.enqueue(start, &[0; 100])))
        };
        assert_eq!(verdicts(Trace::parse("3\n40").ok()), verdicts(None));
    }

    #[test]
    fn bursts_have_their_mean_length_and_leave_the_rate_alone() {
        let mut queue = Queue::new(&Conditions { burst: 4, ..slow(10.0) }, End::Client);
        let lost: Vec<bool> = (0..200_000).map(|_| queue.loses_next()).collect();
        let runs =
            Vec::from_iter(lost.chunk_by(|a, b| a == b).filter(|run| run[0]).map(<[_]>::len));
        let total: usize = runs.iter().sum();
        assert!((19_000..21_000).contains(&total), "{total}");
        assert!((3.8..4.2).contains(&(total as f64 / runs.len() as f64)));
    }

    #[test]
    fn loss_has_its_rate_and_follows_seed_and_direction() {
        let losses = |seed, sender| -> Vec<u64> {
            let (mut queue, start) = (Queue::new(&slow(10.0), sender), Instant::now());
            queue.pause_loss();
            assert!((0..100).all(|_| queue.enqueue(start, &[0]) == Verdict::Queued));
            queue.reseed(seed);
            let lost =
                |i: &u64| queue.enqueue(start + Duration::from_secs(*i), &[0]) == Verdict::Lost;
            (0..20_000).filter(lost).collect()
        };
        assert!((1850..2150).contains(&losses(1, End::Client).len()));
        assert_eq!(losses(1, End::Client), losses(1, End::Client));
        assert_ne!(losses(1, End::Client), losses(2, End::Client));
        assert_ne!(losses(1, End::Client), losses(1, End::Server));
    }

    #[test]
    fn directions_and_consecutive_seeds_lose_independently() {
        let mut queues = ENDS.map(|sender| Queue::new(&slow(100.0 * independence::LOSS), sender));
        let trial = |seed| {
            queues.each_mut().map(|queue| {
                queue.reseed(seed);
                std::array::from_fn(|_| queue.loses_next())
            })
        };
        let trials = Vec::from_iter((0..4000).map(trial));
        independence::between_directions(&trials).unwrap();
        independence::between_successive_trials(&trials).unwrap();
    }
}
