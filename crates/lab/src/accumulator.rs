//! Accumulates timings and counts as samples are read from a file, for one cell (combination of
//! network, workload and TLS configuration).

use crate::record::{SampleMetrics, ScenarioRecord};
use crate::round_trips::RoundTripEstimator;
use crate::timeline::Timeline;
use crate::{CellSummary, Proportion, Times};

/// The timings and the running totals of the samples read so far for one cell (combination of
/// network, workload and TLS configuration).
#[derive(Default)]
pub(crate) struct CellAccumulator {
    estimator: Option<RoundTripEstimator>,
    handshake_ms: Vec<f64>,
    ttfb_ms: Vec<f64>,
    ttlb_ms: Vec<f64>,
    rounds: Vec<u32>,
    /// How many round trips each measured handshake took, as estimated from its duration and size.
    /// A failed handshake has `u32::MAX`.
    round_trips: Vec<u32>,
    late_samples: usize,
    extra_round_trip: usize,
    timed_out: usize,
    delayed: usize,
    /// The totals of four packet counts, in this order: dropped by the host, lost at random,
    /// dropped from a full queue, and retransmitted.
    packets: [u64; 4],
    lacks_retransmissions: bool,
    lacks_timeouts: bool,
    lacks_first_bytes: bool,
}

impl CellAccumulator {
    pub(crate) fn new(scenario: &ScenarioRecord, cell: usize) -> Self {
        let cell = scenario.grid().cell(cell);
        let estimator = RoundTripEstimator::new(
            &scenario.networks[cell.network],
            scenario.transfers[cell.transfer].protocol,
            scenario.tls[cell.variant].features.client_algorithm.is_some(),
        );
        Self { estimator, ..Self::default() }
    }

    pub(crate) fn samples(&self) -> usize {
        self.rounds.len()
    }

    pub(crate) fn add(&mut self, sample: &SampleMetrics) {
        let SampleMetrics { handshake_ms, ttfb_ms, ttlb_ms, retransmissions, link, .. } = sample;
        self.handshake_ms.push(handshake_ms.unwrap_or(f64::INFINITY));
        self.ttfb_ms.push(ttfb_ms.unwrap_or(f64::INFINITY));
        self.ttlb_ms.push(ttlb_ms.unwrap_or(f64::INFINITY));
        self.rounds.push(sample.round);
        self.late_samples += usize::from(link.was_late(*ttlb_ms));
        self.lacks_retransmissions |= retransmissions.is_none();
        self.lacks_first_bytes |=
            ttfb_ms.is_none() && (ttlb_ms.is_some() || sample.timeouts.is_none());
        let packets = [link.missed, link.lost, link.queue_drops, retransmissions.unwrap_or(0)];
        for (sum, count) in self.packets.iter_mut().zip(packets) {
            *sum = sum.saturating_add(count);
        }
        self.count_delays(sample);
    }

    fn count_delays(&mut self, sample: &SampleMetrics) {
        let mut took_extra = false;
        if let Some(estimator) = &self.estimator {
            let bytes = [sample.handshake_bytes_sent, sample.handshake_bytes_received];
            let count = |time| estimator.round_trips(time, bytes.map(Option::unwrap_or_default));
            let round_trips = sample.handshake_ms.map_or(u32::MAX, count);
            self.round_trips.push(round_trips);
            took_extra = round_trips > estimator.fewest;
        }
        let timed_out = sample.timeouts.is_some_and(|count| count > 0);
        self.lacks_timeouts |= sample.timeouts.is_none();
        self.extra_round_trip += usize::from(took_extra);
        self.timed_out += usize::from(timed_out);
        self.delayed += usize::from(took_extra || timed_out);
    }

    /// Returns the median sample's number (`round`) and its time to last byte, or `None` if that
    /// sample failed.
    pub(crate) fn median(&self) -> Option<(u32, f64)> {
        let median = Times::new(self.ttlb_ms.clone())?.at(50);
        let index = self.ttlb_ms.iter().position(|&time| time == median && time.is_finite())?;
        Some((self.rounds[index], median))
    }

    pub(crate) fn summarize(mut self, timeline: Option<Timeline>) -> Option<CellSummary> {
        let [missed_packets, lost, queue_drops, retransmissions] = self.packets;
        let total = self.samples();
        let share = |count, is_known: bool| is_known.then_some(Proportion { count, total });
        let (counts_round_trips, counts_timeouts) =
            (self.estimator.is_some(), !self.lacks_timeouts);
        self.round_trips.sort_unstable();
        let median_round_trips = self.round_trips.get(total.saturating_sub(1) / 2).copied();
        Some(CellSummary {
            handshake: Times::new(self.handshake_ms)?,
            ttfb: Times::new(self.ttfb_ms).filter(|_| !self.lacks_first_bytes),
            ttlb: Times::new(self.ttlb_ms)?,
            round_trips: median_round_trips.filter(|&count| count != u32::MAX),
            extra_round_trip: share(self.extra_round_trip, counts_round_trips),
            timed_out: share(self.timed_out, counts_timeouts),
            delayed: share(self.delayed, counts_round_trips && counts_timeouts),
            late_samples: self.late_samples,
            missed_packets,
            lost,
            queue_drops,
            retransmissions: (!self.lacks_retransmissions).then_some(retransmissions),
            timeline,
        })
    }
}
