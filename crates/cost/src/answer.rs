//! What each step costs. These shapes are the JSON of `keyshare cost`.

use keyshare_lab::Summary;
use keyshare_lab::record::Network;
use keyshare_lab::timeline::Timeline;
use serde::Serialize;

use crate::plan::{STEPS, client_hello_bytes, predicted_waits};
use crate::window::{SEGMENT_BYTES, segments};
use crate::{Plan, Remedy};

/// The first step whose certificates are ML-DSA.
const FIRST_LEVEL: usize = 2;

/// The whole answer.
#[derive(Debug, Serialize)]
pub struct Answer {
    /// Whether the lab did not run, so that there are no times, and round trips are worked out.
    pub predicted: bool,
    /// The path that was asked about.
    pub network: Network,
    /// Of the body.
    pub response_bytes: u64,
    /// Connections for each time.
    pub samples: u32,
    /// The DER bytes of the user's own chain.
    pub chain_bytes: u64,
    /// The steps, today's first.
    pub options: Vec<Cost>,
}

/// One step, with or without a remedy.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// As in the scenario.
    pub name: String,
    /// The key exchange.
    pub group: String,
    /// The algorithm of the leaf's key.
    pub signature: String,
    /// In segments.
    pub initcwnd: u32,
    /// The DER bytes of the stand-in.
    pub chain_bytes: u64,
    /// The ClientHello, in bytes of TLS.
    pub client_flight_bytes: u64,
    /// The same in TCP segments.
    pub client_segments: u64,
    /// From ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// The same in TCP segments.
    pub server_segments: u64,
    /// What the initial window holds beyond that flight; below zero if the flight is too large.
    pub room_bytes: i64,
    /// In the handshake, beyond today's.
    pub extra_round_trips: i64,
    /// Whether that is worked out from the sizes, and not counted in a capture.
    pub round_trips_predicted: bool,
    /// The median. It is missing if the lab did not run, or if half of the connections failed.
    pub handshake_p50_ms: Option<f64>,
    /// The same to the last byte.
    pub ttlb_p50_ms: Option<f64>,
    /// Over today's.
    pub handshake_increase_ms: Option<f64>,
    /// Over today's.
    pub ttlb_increase_ms: Option<f64>,
    /// What was tried, if the step costs a round trip.
    pub remedies: Vec<RemedyCost>,
    /// The packets of its median connection.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// A step with a remedy.
#[derive(Debug, Serialize)]
pub struct RemedyCost {
    /// Which.
    pub remedy: Remedy,
    /// Whether the step then takes no more round trips than today.
    pub worked: bool,
    /// What it then costs.
    #[serde(flatten)]
    pub cost: Cost,
}

impl Plan {
    /// `summary` is that of this plan's scenario, if the lab could run.
    pub fn answer(&self, summary: Option<&Summary>) -> Answer {
        let with_remedies = |step| {
            let mut own = self.cost(summary, 0, step);
            if own.extra_round_trips > 0 {
                own.remedies = self.remedies(summary, step);
            }
            own
        };
        Answer {
            predicted: summary.is_none(),
            network: self.record.networks[0].clone(),
            response_bytes: self.question.response_bytes,
            samples: self.question.samples,
            chain_bytes: self.question.chain.bytes(),
            options: (0..STEPS.len()).map(with_remedies).collect(),
        }
    }

    fn remedies(&self, summary: Option<&Summary>, step: usize) -> Vec<RemedyCost> {
        let tried = |remedy, network, variant| {
            let cost = self.cost(summary, network, variant);
            RemedyCost { remedy, worked: cost.extra_round_trips <= 0, cost }
        };
        let window = self.larger_initcwnd.map(|_| tried(Remedy::Initcwnd, 1, step));
        let smaller = (FIRST_LEVEL..step).rev().find_map(|level| {
            Some(tried(Remedy::SmallerLevel, 0, level))
                .filter(|tried| tried.worked || level == FIRST_LEVEL)
        });
        let others = self.variants.iter().enumerate().filter_map(|(index, (variant, _))| {
            Some(tried(variant.remedy.filter(|_| variant.step == step)?, 0, index))
        });
        window.into_iter().chain(smaller).chain(others).collect()
    }

    fn cost(&self, summary: Option<&Summary>, network: usize, variant: usize) -> Cost {
        let cell =
            |network: usize, variant: usize| summary?.comparisons.get(network)?.cells.get(variant);
        let timeline = |network, variant| cell(network, variant)?.timeline.as_ref();
        // The lab's chains are new ones, and their signatures may differ by a few bytes.
        let sizes = |network, variant: usize| {
            timeline(network, variant).map_or(&self.variants[variant].1, |seen| &seen.handshake)
        };
        let counted = |network, variant| timeline(network, variant)?.handshake_waits();
        let waits = |network: usize, variant| {
            let predicted =
                || predicted_waits(sizes(network, variant), self.record.networks[network].initcwnd);
            counted(network, variant).unwrap_or_else(predicted) as i64
        };
        let medians = |network, variant| {
            let times = cell(network, variant)
                .map(|cell| [&cell.handshake, &cell.ttlb].map(|times| times.at(50)));
            [0, 1].map(|which| Some(times?[which]).filter(|time| time.is_finite()))
        };
        let (own, today) = (medians(network, variant), medians(0, 0));
        let increase = |which: usize| Some(((own[which]? - today[which]?) * 1e3).round() / 1e3);

        let (record, initcwnd) =
            (&self.record.tls[variant], self.record.networks[network].initcwnd);
        let handshake = sizes(network, variant);
        let (client, server) = (client_hello_bytes(handshake), handshake.handshake_bytes_received);
        Cost {
            name: record.name.clone(),
            group: record.group.clone(),
            signature: record.algorithm.clone(),
            initcwnd,
            chain_bytes: handshake.chain_bytes,
            client_flight_bytes: client,
            client_segments: segments(client),
            server_flight_bytes: server,
            server_segments: segments(server),
            room_bytes: (u64::from(initcwnd) * SEGMENT_BYTES) as i64 - server as i64,
            extra_round_trips: waits(network, variant) - waits(0, 0),
            round_trips_predicted: counted(network, variant).is_none(),
            handshake_p50_ms: own[0],
            ttlb_p50_ms: own[1],
            handshake_increase_ms: increase(0),
            ttlb_increase_ms: increase(1),
            remedies: Vec::new(),
            timeline: timeline(network, variant).cloned(),
        }
    }
}
