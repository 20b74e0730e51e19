//! Combines the predicted handshake sizes with the network lab's measurements into the result of
//! `keyshare cost`.

use keyshare_lab::Estimate;

use crate::measured::Timing;
use crate::other_windows::with_windows;
use crate::path_outcome::PathOutcome;
use crate::variant::Variant;
use crate::{
    Answer, Cost, CpuTimes, LikeForLike, Measured, NetworkShare, Note, Plan, Question, Remedy,
    RemedyCost, ResponseCost, Step,
};

/// The packets, round trips and times of one TLS configuration with given initial windows, over all
/// of the clients' networks.
struct Outcome<'a> {
    variant: &'a Variant,
    /// The initial windows of the client and of the server, in packets.
    windows: [u32; 2],
    /// The packets and round trips on each client network, in the order of `Audience::members`.
    by_path: Vec<PathOutcome<'a>>,
    /// The times for the response size that the user asked about, if the lab measured them.
    timing: Option<Timing>,
    /// The times for every response size that the lab measured, smallest response first.
    timings: Vec<Timing>,
}

impl Plan {
    /// Builds the result of `keyshare cost`: the bytes, round trips and times of each TLS
    /// configuration. Sizes and round trips come from a packet capture in `measured`, if it has no
    /// packet loss and would show every wait by a sender. They are predicted otherwise.
    pub fn answer(&self, measured: &Measured) -> Answer {
        let Question { chain, client_chain, audience, .. } = &self.question;
        let windows = audience.shortest_rtt_path().initial_windows();
        let today = self.outcome(measured, self.step(Step::Today), windows);
        let with_remedies = |step| {
            let own = self.outcome(measured, self.step(step), windows);
            let remedies = if own.worst().round_trips > 0 {
                self.remedies(measured, step, &today)
            } else {
                Vec::new()
            };
            Cost { remedies, ..self.cost(&own, &today, measured.cpu.as_ref()) }
        };
        let round_trips = today.worst().round_trips;
        let overflow = (round_trips > 0).then_some(Note::OverflowsToday { round_trips });
        let samples = self.samples();
        let (hybrid, facts) =
            (self.predict(self.step(Step::Hybrid), audience.shortest_rtt_path()), chain.facts());
        Answer {
            predicted: measured.parts.is_empty(),
            network: (&audience.members[audience.largest()].path).into(),
            audience: audience.is_listed.then(|| self.network_shares(&samples)),
            resumed_percent: audience.resumed.map(percent),
            cpu: measured.cpu.clone(),
            protocol: self.question.protocol,
            segment_bytes: hybrid.packet_bytes,
            window_bytes: hybrid.allowed_bytes,
            response_bytes: self.question.response_bytes,
            samples: samples.iter().copied().fold(0, u32::max),
            chain_bytes: chain.bytes(),
            client_chain_bytes: client_chain.as_ref().map(|chain| chain.bytes()),
            ocsp_bytes: chain.ocsp_response().len() as u64,
            embedded_scts: facts.iter().map(|certificate| certificate.scts).sum(),
            scts: self.question.scts,
            untrusted_issuer: self.untrusted_issuer.clone(),
            has_post_quantum_issuers: facts
                .iter()
                .all(|one| Step::level_of(&one.signature_algorithm).is_some()),
            notes: self.notes.iter().cloned().chain(overflow).collect(),
            options: Step::ALL.map(with_remedies).into(),
        }
    }

    fn network_shares(&self, samples: &[u32]) -> Vec<NetworkShare> {
        let members = self.question.audience.members.iter().zip(samples);
        Vec::from_iter(members.map(|(member, &samples)| NetworkShare {
            name: member.name.clone(),
            share_percent: percent(member.share),
            samples,
            network: (&member.path).into(),
        }))
    }

    fn remedies(&self, measured: &Measured, step: Step, today: &Outcome<'_>) -> Vec<RemedyCost> {
        let tried = |remedy, own: &Variant, alike: &Variant, windows| {
            let [own, alike] = [own, alike].map(|one| self.outcome(measured, one, windows));
            let change = |time| Timing::change(own.timing, alike.timing, time);
            RemedyCost {
                remedy,
                worked: own.worst().round_trips == 0,
                cost: self.cost(&own, today, None),
                like_for_like: LikeForLike {
                    extra_round_trips: own.round_trips_beyond(&alike),
                    handshake_change: change(|of| of.handshake_p50),
                    ttlb_change: change(|of| of.ttlb_p50),
                    handshake_p95_change: change(|of| of.handshake_p95),
                    ttlb_p95_change: change(|of| of.ttlb_p95),
                },
            }
        };
        let (own, windows) = (self.step(step), today.windows);
        let mut all = Vec::from_iter(self.remedies_for(step).into_iter().filter_map(|remedy| {
            let [own, alike] = [step, Step::Today].map(|step| self.find(step, Some(remedy)));
            Some(tried(remedy, own?, alike?, windows))
        }));
        all.extend(self.larger_windows.and_then(|larger| {
            let also_needed = self.remedy_with_larger_window();
            let [own, alike] = [step, Step::Today].map(|step| self.find(step, also_needed));
            let remedy = also_needed.map_or(Remedy::Initcwnd, |_| Remedy::AddressTokenAndInitcwnd);
            Some(tried(remedy, own?, alike?, larger))
        }));

        let own_level = Step::level_of(own.server.key_algorithm()).unwrap_or(0);
        let smaller = Step::LEVELS.into_iter().take(own_level).rev().map(|level| self.step(level));
        let smaller =
            smaller.map(|level| tried(Remedy::SmallerLevel, level, today.variant, windows));
        all.extend(smaller.reduce(|best, next| if best.worked { best } else { next }));
        all.sort_by_key(|tried| tried.remedy as u8);
        all
    }

    fn outcome<'a>(
        &self,
        measured: &'a Measured,
        variant: &'a Variant,
        windows: [u32; 2],
    ) -> Outcome<'a> {
        let asked = self.question.response_bytes;
        let path_outcome = |(network, path)| {
            let cells = measured.cells(variant, network, windows);
            let cell = cells.into_iter().find(|(bytes, _)| *bytes == asked);
            let timeline = cell.and_then(|(_, cell)| cell.timeline.as_ref());
            self.path_outcome(variant, &with_windows(path, windows), timeline)
        };
        let by_path = self.question.audience.paths().enumerate().map(path_outcome).collect();
        let timings = self.timings(measured, variant, windows);
        let timing = timings.iter().find(|timing| timing.response_bytes == asked).copied();
        Outcome { variant, windows, by_path, timing, timings }
    }

    fn cost(&self, own: &Outcome<'_>, today: &Outcome<'_>, cpu: Option<&CpuTimes>) -> Cost {
        type Time = fn(Timing) -> Estimate;
        let (audience, worst) = (&self.question.audience, own.worst());
        let (&Outcome { variant, timing, .. }, &PathOutcome { flights, prediction, .. }) =
            (own, worst);
        let [least_client_initcwnd, least_initcwnd] = prediction.least_windows;
        let value = |time: Time| timing.map(time).and_then(finite);
        let interval = |time: Time| timing.map(time).map(|found| [found.low, found.high]);
        let change = |time: Time| Timing::change(timing, today.timing, time);
        let [handshake_change, ttlb_change] =
            [change(|of| of.handshake_p50), change(|of| of.ttlb_p50)];
        let response = |&own: &Timing| {
            let baseline = today.timings.iter().find(|of| of.response_bytes == own.response_bytes);
            ResponseCost {
                response_bytes: own.response_bytes,
                ttlb_p50_ms: finite(own.ttlb_p50),
                ttlb_change: Timing::change(Some(own), baseline.copied(), |of| of.ttlb_p50),
            }
        };
        Cost {
            name: variant.name(),
            outlook: variant.step.outlook(),
            group: variant.step.group().name(),
            signature: variant.server.key_algorithm().into(),
            initcwnd: own.windows[1],
            client_initcwnd: own.windows[0],
            chain_bytes: variant.server.chain_bytes(),
            client_flight_bytes: flights.client_hello,
            client_segments: worst.segments[0],
            server_flight_bytes: flights.server,
            server_segments: worst.segments[1],
            server_flight_parts: variant.handshake(self.question.protocol).parts(flights.server),
            client_last_flight_bytes: flights.client_finished,
            client_last_segments: prediction.packets[2],
            allowed_bytes: prediction.allowed_bytes,
            limit: prediction.limit,
            room_bytes: worst.room_bytes(),
            fit: worst.fit(),
            client_overflows: worst.round_trips > 0 && prediction.client_overflows,
            least_initcwnd: Some(least_initcwnd).filter(|_| !self.question.protocol.is_quic()),
            least_client_initcwnd,
            window_round_trips: worst.round_trips,
            extra_round_trips: own.round_trips_beyond(today),
            quic_round_trips: self.round_trips_over_quic(variant, audience.shortest_rtt_path()),
            round_trips_predicted: !worst.is_from_capture,
            handshake_p50_ms: value(|of| of.handshake_p50),
            handshake_p95_ms: value(|of| of.handshake_p95),
            ttlb_p50_ms: value(|of| of.ttlb_p50),
            ttlb_p95_ms: value(|of| of.ttlb_p95),
            handshake_p50_interval_ms: interval(|of| of.handshake_p50),
            handshake_p95_interval_ms: interval(|of| of.handshake_p95),
            ttlb_p50_interval_ms: interval(|of| of.ttlb_p50),
            ttlb_p95_interval_ms: interval(|of| of.ttlb_p95),
            handshake_increase_ms: handshake_change.map(|change| change.ms),
            ttlb_increase_ms: ttlb_change.map(|change| change.ms),
            handshake_change,
            ttlb_change,
            handshake_p95_change: change(|of| of.handshake_p95),
            ttlb_p95_change: change(|of| of.ttlb_p95),
            load: self.load(cpu, variant, flights.server),
            responses: own.timings.iter().map(response).collect(),
            remedies: Vec::new(),
            is_timed: timing.is_some(),
            timeline: own.by_path[audience.largest()].timeline.cloned(),
        }
    }
}

impl Outcome<'_> {
    /// Returns the outcome on the network where the handshake waits longest, however small that
    /// network's share of connections.
    fn worst(&self) -> &PathOutcome<'_> {
        let badness =
            |one: &&PathOutcome<'_>| (one.round_trips, one.fit() as u8, one.is_from_capture);
        self.by_path.iter().max_by_key(badness).expect("an audience has a network")
    }

    /// Subtracts the round trips of `baseline` from those of `self` on each network, and returns
    /// the largest difference.
    fn round_trips_beyond(&self, baseline: &Self) -> i64 {
        let pairs = self.by_path.iter().zip(&baseline.by_path);
        let added =
            pairs.map(|(own, other)| i64::from(own.round_trips) - i64::from(other.round_trips));
        added.max().unwrap_or(0)
    }
}

fn finite(time: Estimate) -> Option<f64> {
    Some(time.value).filter(|time| time.is_finite())
}

/// Converts a fraction to a percentage, rounded so that floating-point noise stays out of the JSON.
fn percent(share: f64) -> f64 {
    (share * 1e10).round() / 1e8
}
