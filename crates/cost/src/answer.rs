//! What each step costs. These shapes are the JSON of `keyshare cost`.

use keyshare_endpoint::{FlightParts, Protocol, Scts};
use keyshare_lab::record::Network;
use keyshare_lab::timeline::{Limit, Timeline};
use serde::Serialize;

use crate::{Change, CpuTimes, Fit, Note, Outlook, Remedy, ServerLoad, Step};

/// The whole answer.
#[derive(Debug, Serialize)]
pub struct Answer {
    /// Whether the lab did not run, so that there are no times, and round trips are worked out.
    pub predicted: bool,
    /// The path that was asked about, or the one with the largest share of an audience.
    pub network: Network,
    /// The networks that every time is weighted over, if the user listed any.
    pub audience: Option<Vec<NetworkShare>>,
    /// The share of connections that resume a session, if the user gave one.
    pub resumed_percent: Option<f64>,
    /// What the server's CPU time was measured on, if it was.
    pub cpu: Option<CpuTimes>,
    /// The version of HTTP that was asked about.
    pub protocol: Protocol,
    /// How many bytes of TLS one packet holds on that path.
    pub segment_bytes: u64,
    /// How many bytes of TLS the server may send at first to a client that offers the hybrid.
    pub window_bytes: u64,
    /// The size of the response that was asked about.
    pub response_bytes: u64,
    /// How many connections each variant is timed with, on the network that gets the most.
    pub samples: u32,
    /// The size of the user's own chain in DER.
    pub chain_bytes: u64,
    /// The same for the clients' chain, if they have one.
    pub client_chain_bytes: Option<u64>,
    /// The size of the OCSP response that the server staples today, which is 0 if it has none.
    pub ocsp_bytes: u64,
    /// How many SCTs the chain embeds. A chain with any is taken for a public one.
    pub embedded_scts: usize,
    /// What the ML-DSA steps assume about those SCTs.
    pub scts: Scts,
    /// Whether every certificate is signed with ML-DSA already.
    #[serde(skip)]
    pub has_post_quantum_issuers: bool,
    /// The issuer at the top of a public chain, if this system does not trust it.
    pub untrusted_issuer: Option<String>,
    /// What the owner of today's chain should know about it.
    pub notes: Vec<Note>,
    /// The steps, in the order of [`Step::ALL`].
    pub options: Vec<Cost>,
}

/// One network of an audience.
#[derive(Debug, Serialize)]
pub struct NetworkShare {
    /// What the user calls it, which may be any text.
    pub name: String,
    /// Its share of all connections.
    pub share_percent: f64,
    /// How many connections each variant is timed with on it.
    pub samples: u32,
    /// The path to its clients.
    pub network: Network,
}

impl Answer {
    /// Whether times are weighted over several kinds of connection.
    pub fn is_mixed(&self) -> bool {
        self.audience.is_some() || self.resumed_percent.is_some()
    }

    /// Whether there are signs that the server sends more certificates than were given.
    pub fn may_lack_certificates(&self) -> bool {
        self.untrusted_issuer.is_some() || self.notes.iter().any(Note::is_gap)
    }

    /// What this step costs with no remedy.
    pub fn of(&self, step: Step) -> &Cost {
        &self.options[step as usize]
    }
}

/// One step, with or without a remedy. Its times are missing if the lab did not time it, or if too
/// many of its connections failed. They are over the whole audience, while its packets and round
/// trips are those of a new client on the network where it fares worst.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// Its name, which is also that of its `[[tls]]` in the scenario.
    pub name: String,
    /// Which chains are likely to take this step.
    pub outlook: Outlook,
    /// The name of the key exchange.
    pub group: &'static str,
    /// The algorithm of the leaf's key.
    pub signature: String,
    /// The server's initial window, in segments.
    pub initcwnd: u32,
    /// The client's initial window, in segments.
    pub client_initcwnd: u32,
    /// The size of the stand-in in DER.
    pub chain_bytes: u64,
    /// The size of the ClientHello, in bytes of TLS.
    pub client_flight_bytes: u64,
    /// The packets that the ClientHello takes.
    pub client_segments: u64,
    /// The size of the server's flight from ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// The packets that this flight takes.
    pub server_segments: u64,
    /// What this flight is made of, unless it is compressed.
    pub server_flight_parts: Option<FlightParts>,
    /// The size of the client's last flight, with any certificates and its Finished.
    pub client_last_flight_bytes: u64,
    /// The packets that this flight takes.
    pub client_last_segments: u64,
    /// How many bytes of TLS the server may send before its first wait. Over QUIC that depends on
    /// the ClientHello.
    pub allowed_bytes: u64,
    /// What allows it no more.
    pub limit: Limit,
    /// What that leaves beyond the server's flight. It is negative if that overflows.
    pub room_bytes: i64,
    /// Whether all three flights fit the initial window.
    pub fit: Fit,
    /// Whether a flight of the client's overflows.
    pub client_overflows: bool,
    /// The smallest window in which the server's flight fits. Over QUIC, no window alone settles that.
    pub least_initcwnd: Option<u64>,
    /// The smallest window in which the client's flights and its request fit.
    pub least_client_initcwnd: u64,
    /// The round trips that each new connection spends waiting for a limit, or on a Retry.
    pub window_round_trips: u32,
    /// How many more those are than today's.
    pub extra_round_trips: i64,
    /// The round trips that it is predicted to wait over QUIC, if the question is about TCP.
    pub quic_round_trips: Option<u32>,
    /// Whether the round trips are worked out from the sizes, and not counted in a capture.
    pub round_trips_predicted: bool,
    /// The median time until the client has written its last flight. A wait for the client's own
    /// window comes after that, and shows only in the last byte.
    pub handshake_p50_ms: Option<f64>,
    /// The time that all but one in twenty handshakes stayed within.
    pub handshake_p95_ms: Option<f64>,
    /// The median time until the last byte of the response.
    pub ttlb_p50_ms: Option<f64>,
    /// The time that all but one in twenty responses stayed within.
    pub ttlb_p95_ms: Option<f64>,
    /// The 95% interval of the median handshake. An end that the samples cannot give is zero or
    /// infinite, which is null in JSON.
    pub handshake_p50_interval_ms: Option<[f64; 2]>,
    /// The same for the handshake's 95th percentile.
    pub handshake_p95_interval_ms: Option<[f64; 2]>,
    /// The same for the median last byte.
    pub ttlb_p50_interval_ms: Option<[f64; 2]>,
    /// The same for the last byte's 95th percentile.
    pub ttlb_p95_interval_ms: Option<[f64; 2]>,
    /// How much longer the median handshake is than today's.
    pub handshake_increase_ms: Option<f64>,
    /// How much later the median last byte comes than today's.
    pub ttlb_increase_ms: Option<f64>,
    /// The handshake's increase again, with its interval.
    pub handshake_change: Option<Change>,
    /// The last byte's increase again, with its interval.
    pub ttlb_change: Option<Change>,
    /// How much longer the handshake's 95th percentile is than today's.
    pub handshake_p95_change: Option<Change>,
    /// How much later the last byte's 95th percentile comes than today's.
    pub ttlb_p95_change: Option<Change>,
    /// What its handshakes cost the server.
    #[serde(flatten)]
    pub load: ServerLoad,
    /// The last byte at each size of response that was timed, from the smallest up.
    pub responses: Vec<ResponseCost>,
    /// What was tried, if the step overflows the window.
    pub remedies: Vec<RemedyCost>,
    /// Whether the lab timed it. It cannot time a chain of over 60 KB, and in a mix it leaves
    /// out a remedy that does not work.
    #[serde(skip)]
    pub is_timed: bool,
    /// The packets of its median connection, on the network with the largest share.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// A step's time to last byte for one size of response.
#[derive(Debug, Serialize)]
pub struct ResponseCost {
    /// The size of the response's body.
    pub response_bytes: u64,
    /// The median time until its last byte.
    pub ttlb_p50_ms: Option<f64>,
    /// How much later that is than today's for the same size.
    pub ttlb_change: Option<Change>,
}

/// A step with a remedy.
#[derive(Debug, Serialize)]
pub struct RemedyCost {
    /// The remedy that was tried.
    pub remedy: Remedy,
    /// Whether the step then waits no round trip for the window.
    pub worked: bool,
    /// What the step then costs, against today's service with no remedy.
    #[serde(flatten)]
    pub cost: Cost,
    /// What it costs against today's service with the same remedy.
    pub like_for_like: LikeForLike,
}

/// The cost of a step itself, without the gain that its remedy would bring today's service too.
#[derive(Debug, Serialize)]
pub struct LikeForLike {
    /// How many more round trips it waits for the window.
    pub extra_round_trips: i64,
    /// How much longer its median handshake is.
    pub handshake_change: Option<Change>,
    /// How much later its median last byte comes.
    pub ttlb_change: Option<Change>,
    /// How much longer its handshake's 95th percentile is.
    pub handshake_p95_change: Option<Change>,
    /// How much later its last byte's 95th percentile comes.
    pub ttlb_p95_change: Option<Change>,
}
