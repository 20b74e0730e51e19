//! Turns a plan, and whatever the lab measured for it, into the answer.

use keyshare_endpoint::Flights;
use keyshare_lab::timeline::{Content, Limit, Timeline};
use keyshare_lab::{CellSummary, Summary, Times};
use keyshare_netsim::Conditions;

use crate::prediction::Prediction;
use crate::variant::Variant;
use crate::{
    Answer, Change, Cost, Fit, LikeForLike, Note, Plan, Question, Remedy, RemedyCost, ResponseCost,
    Step,
};

/// The lab's summary of each experiment that ran. It is empty if the lab did not run.
#[derive(Default)]
pub struct Measured(pub Vec<Summary>);

impl Measured {
    /// Each cell that timed this variant on this path, after the size of its response.
    fn cells(&self, variant: &Variant, network: &Conditions) -> Vec<(u64, &CellSummary)> {
        let (name, mut found) = (variant.name(), Vec::new());
        for summary in &self.0 {
            let scenario = &summary.run.scenario;
            let index = scenario.tls.iter().position(|tls| tls.name == name);
            if let Some(index) = index
                .filter(|_| scenario.networks[0].initial_windows() == network.initial_windows())
            {
                let comparisons = summary.comparisons.iter();
                found.extend(
                    comparisons.map(|one| (one.transfer.response_bytes, &one.cells[index])),
                );
            }
        }
        found.sort_by_key(|(response_bytes, _)| *response_bytes);
        found
    }
}

/// One variant in one window, as the lab saw it or else as its sizes predict.
struct Outcome<'a> {
    variant: &'a Variant,
    network: &'a Conditions,
    /// The cell of the response that was asked about.
    cell: Option<&'a CellSummary>,
    /// The cells of every size of response.
    cells: Vec<(u64, &'a CellSummary)>,
    flights: Flights,
    /// What the sizes of those flights predict.
    prediction: Prediction,
    /// The segments of the ClientHello and of the server's flight.
    segments: [u64; 2],
    round_trips: u32,
    is_counted: bool,
}

impl Plan {
    /// Sizes and round trips come from a capture wherever `measured` has a clean one.
    pub fn answer(&self, measured: &Measured) -> Answer {
        let Question { chain, client_chain, network, .. } = &self.question;
        let today = self.outcome(measured, self.step(Step::Today), network);
        let with_remedies = |step| {
            let own = self.outcome(measured, self.step(step), network);
            let remedies = if own.round_trips > 0 {
                self.remedies(measured, step, &today)
            } else {
                Vec::new()
            };
            Cost { remedies, ..self.cost(&own, &today) }
        };
        let overflow = Note::OverflowsToday { round_trips: today.round_trips };
        let (hybrid, facts) = (self.predict(self.step(Step::Hybrid), network), chain.facts());
        Answer {
            predicted: measured.0.is_empty(),
            network: network.into(),
            protocol: self.question.protocol,
            segment_bytes: hybrid.packet_bytes,
            window_bytes: hybrid.allowed_bytes,
            response_bytes: self.question.response_bytes,
            samples: self.question.samples,
            chain_bytes: chain.bytes(),
            client_chain_bytes: client_chain.as_ref().map(|chain| chain.bytes()),
            ocsp_bytes: chain.ocsp_response().len() as u64,
            embedded_scts: facts.iter().map(|certificate| certificate.scts).sum(),
            scts: self.question.scts,
            untrusted_issuer: self.untrusted_issuer.clone(),
            has_post_quantum_issuers: facts.iter().all(|one| is_ml_dsa(&one.signature_algorithm)),
            notes: self
                .notes
                .iter()
                .cloned()
                .chain((today.round_trips > 0).then_some(overflow))
                .collect(),
            options: Step::ALL.map(with_remedies).into(),
        }
    }

    fn remedies(&self, measured: &Measured, step: Step, today: &Outcome<'_>) -> Vec<RemedyCost> {
        let tried = |remedy, own: &Variant, alike: &Variant, network| {
            let [own, alike] = [own, alike].map(|one| self.outcome(measured, one, network));
            let [handshake_change, ttlb_change] = own.changes_from(&alike);
            let extra_round_trips = own.round_trips_beyond(&alike);
            RemedyCost {
                remedy,
                worked: own.round_trips == 0,
                cost: self.cost(&own, today),
                like_for_like: LikeForLike { extra_round_trips, handshake_change, ttlb_change },
            }
        };
        let (own, network) = (self.step(step), today.network);
        let mut all = Vec::from_iter(self.remedies_for(step).into_iter().filter_map(|remedy| {
            let [own, alike] = [step, Step::Today].map(|step| self.find(step, Some(remedy)));
            Some(tried(remedy, own?, alike?, network))
        }));
        all.extend(self.larger_window.as_ref().and_then(|larger| {
            let companion = self.companion_of_larger_window();
            let [own, alike] = [step, Step::Today].map(|step| self.find(step, companion));
            let remedy = companion.map_or(Remedy::Initcwnd, |_| Remedy::AddressTokenAndInitcwnd);
            Some(tried(remedy, own?, alike?, larger))
        }));

        // The names of the levels sort as their sizes do.
        let algorithm = own.server.key_algorithm();
        let is_smaller =
            |level: &&Variant| is_ml_dsa(algorithm) && level.server.key_algorithm() < algorithm;
        let smaller =
            Step::LEVELS.into_iter().rev().map(|level| self.step(level)).filter(is_smaller);
        let smaller =
            smaller.map(|level| tried(Remedy::SmallerLevel, level, today.variant, network));
        all.extend(smaller.reduce(|best, next| if best.worked { best } else { next }));
        all.sort_by_key(|tried| tried.remedy as u8);
        all
    }

    fn outcome<'a>(
        &self,
        measured: &'a Measured,
        variant: &'a Variant,
        network: &'a Conditions,
    ) -> Outcome<'a> {
        let cells = measured.cells(variant, network);
        let asked = cells.iter().find(|(bytes, _)| *bytes == self.question.response_bytes);
        let cell = asked.map(|(_, cell)| *cell);
        // Loss hides the waits for the window, and can change how a flight is cut into packets.
        let counted = cell.and_then(|cell| {
            let timeline = cell.timeline.as_ref()?;
            Some((captured_flights(timeline), timeline.handshake_waits()?))
        });
        let flights = counted.map_or(variant.flights, |((flights, _), _)| flights);
        let protocol = self.question.protocol;
        let mut prediction = Prediction::new(network, protocol, variant.validation(), flights);
        let counted =
            counted.filter(|&(_, waits)| !self.may_hide_a_wait(&prediction, flights, waits));
        if let Some((_, waits)) =
            counted.filter(|_| protocol.is_quic() && !prediction.client_overflows)
        {
            // A datagram's room is known only to some bytes, and at the very limit the capture decides.
            prediction.allowed_bytes = match waits {
                0 => prediction.allowed_bytes.max(flights.server),
                _ => prediction.allowed_bytes.min(flights.server - 1),
            };
        }
        let (segments, round_trips) = match counted {
            Some(((_, segments), waits)) => {
                (segments, waits as u32 + u32::from(variant.remedy == Some(Remedy::Retry)))
            }
            None => ([prediction.packets[0], prediction.packets[1]], prediction.round_trips),
        };
        Outcome {
            variant,
            network,
            cell,
            cells,
            flights,
            prediction,
            segments,
            round_trips,
            is_counted: counted.is_some(),
        }
    }

    /// A capture shows the waits for an acknowledgement that came before the client was done.
    fn may_hide_a_wait(&self, prediction: &Prediction, flights: Flights, waits: usize) -> bool {
        let is_paced = self.question.protocol.is_quic()
            && waits == 0
            && flights.server > prediction.allowed_bytes
            && prediction.limit == Limit::CongestionWindow;
        // With no request to make, a client is done before its own flight has left.
        is_paced || (prediction.client_overflows && self.question.response_bytes == 0)
    }

    fn cost(&self, own: &Outcome<'_>, today: &Outcome<'_>) -> Cost {
        let Outcome { variant, flights, prediction, cell, .. } = *own;
        let room_bytes = prediction.allowed_bytes as i64 - flights.server as i64;
        let [least_client_initcwnd, least_initcwnd] = prediction.least_windows;
        let [handshake_change, ttlb_change] = own.changes_from(today);
        let response = |&(response_bytes, cell): &(u64, &CellSummary)| {
            let baseline = today.cells.iter().find(|(bytes, _)| *bytes == response_bytes);
            ResponseCost {
                response_bytes,
                ttlb_p50_ms: time_at(&cell.ttlb, 50),
                ttlb_change: baseline
                    .and_then(|(_, today)| Change::between(&cell.ttlb, &today.ttlb)),
            }
        };
        Cost {
            name: variant.name(),
            outlook: variant.step.outlook(),
            group: variant.step.group().name(),
            signature: variant.server.key_algorithm().into(),
            initcwnd: own.network.initcwnd,
            client_initcwnd: own.network.initial_windows()[0],
            chain_bytes: variant.server.chain_bytes(),
            client_flight_bytes: flights.client_hello,
            client_segments: own.segments[0],
            server_flight_bytes: flights.server,
            server_segments: own.segments[1],
            server_flight_parts: variant.handshake(self.question.protocol).parts(flights.server),
            client_last_flight_bytes: flights.client_finished,
            client_last_segments: prediction.packets[2],
            allowed_bytes: prediction.allowed_bytes,
            limit: prediction.limit,
            room_bytes,
            fit: match prediction.fit {
                // A client saves a packet if it sends its ChangeCipherSpec with its certificates, and
                // QUIC may fit a few bytes more than was predicted.
                Fit::Over if own.round_trips == 0 && room_bytes >= 0 => Fit::Close,
                // What a capture shows counts for more than a prediction.
                _ if own.round_trips > 0 => Fit::Over,
                fit => fit,
            },
            client_overflows: own.round_trips > 0 && prediction.client_overflows,
            least_initcwnd: Some(least_initcwnd).filter(|_| !self.question.protocol.is_quic()),
            least_client_initcwnd,
            window_round_trips: own.round_trips,
            extra_round_trips: own.round_trips_beyond(today),
            quic_round_trips: self.round_trips_over_quic(variant, own.network),
            round_trips_predicted: !own.is_counted,
            handshake_p50_ms: cell.and_then(|cell| time_at(&cell.handshake, 50)),
            handshake_p95_ms: cell.and_then(|cell| time_at(&cell.handshake, 95)),
            ttlb_p50_ms: cell.and_then(|cell| time_at(&cell.ttlb, 50)),
            ttlb_p95_ms: cell.and_then(|cell| time_at(&cell.ttlb, 95)),
            handshake_increase_ms: handshake_change.map(|change| change.ms),
            ttlb_increase_ms: ttlb_change.map(|change| change.ms),
            handshake_change,
            ttlb_change,
            responses: own.cells.iter().map(response).collect(),
            remedies: Vec::new(),
            is_timed: cell.is_some(),
            timeline: cell.and_then(|cell| cell.timeline.clone()),
        }
    }
}

impl Outcome<'_> {
    fn round_trips_beyond(&self, baseline: &Self) -> i64 {
        i64::from(self.round_trips) - i64::from(baseline.round_trips)
    }

    /// The changes in the handshake and in the time to last byte.
    fn changes_from(&self, baseline: &Self) -> [Option<Change>; 2] {
        let Some((own, baseline)) = self.cell.zip(baseline.cell) else { return [None; 2] };
        [
            Change::between(&own.handshake, &baseline.handshake),
            Change::between(&own.ttlb, &baseline.ttlb),
        ]
    }
}

/// The flights in a capture, with the segments of the ClientHello and of the server's flight.
fn captured_flights(timeline: &Timeline) -> (Flights, [u64; 2]) {
    let (hello_segments, client_hello) = timeline.flight(true, &[Content::ClientHello]);
    let (server_segments, _) =
        timeline.flight(false, &[Content::ServerHello, Content::Authentication]);
    let handshake = &timeline.handshake;
    let last_over_tcp = handshake.handshake_bytes_sent.saturating_sub(client_hello);
    let [client_hello, server, client_finished] = handshake.tls_flight_bytes.unwrap_or([
        client_hello,
        handshake.handshake_bytes_received,
        last_over_tcp,
    ]);
    let flights = Flights { client_hello, server, client_finished };
    (flights, [hello_segments, server_segments])
}

fn time_at(times: &Times, percent: usize) -> Option<f64> {
    Some(times.at(percent)).filter(|time| time.is_finite())
}

fn is_ml_dsa(algorithm: &str) -> bool {
    algorithm.starts_with("ml-dsa")
}
