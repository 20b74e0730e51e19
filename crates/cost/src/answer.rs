//! The result of `keyshare cost`: what each migration step costs. These types are serialized as the
//! command's JSON output.

use keyshare_endpoint::{FlightParts, Protocol, Scts};
use keyshare_lab::record::Network;
use keyshare_lab::timeline::{Limit, Timeline};
use serde::Serialize;

use crate::{Change, CpuTimes, Fit, Note, Outlook, Remedy, ServerLoad, Step};

/// The result of `keyshare cost`: the settings that were asked about, and the cost of each
/// migration step.
#[derive(Debug, Serialize)]
pub struct Answer {
    /// Whether the lab did not run. If so, the answer has no times, and its round trips are
    /// predicted from the sizes of the handshakes.
    pub predicted: bool,
    /// The network path that was asked about. For an audience of several networks, this is the one
    /// with the largest share of connections.
    pub network: Network,
    /// The client networks over which every time is weighted, or `None` if the user gave a single
    /// path.
    pub audience: Option<Vec<NetworkShare>>,
    /// The percentage of connections that resume a session, if the user gave `--resumed`.
    pub resumed_percent: Option<f64>,
    /// The CPU and the number of handshakes with which the server's CPU time was measured, or
    /// `None` if it was not measured.
    pub cpu: Option<CpuTimes>,
    /// The version of HTTP that the user chose with `--protocol`.
    pub protocol: Protocol,
    /// How many bytes of TLS one full packet holds on the path that was asked about.
    pub segment_bytes: u64,
    /// How many bytes of TLS the server may send before it must wait for an acknowledgement, when
    /// the client offers the hybrid key exchange.
    pub window_bytes: u64,
    /// The size in bytes of the response that the user chose with `--response`.
    pub response_bytes: u64,
    /// How many connections are timed for each step or remedy. If the networks of an audience get
    /// different numbers, this is the largest.
    pub samples: u32,
    /// The size in bytes of the server's current certificate chain, in DER.
    pub chain_bytes: u64,
    /// The size in bytes of the clients' current certificate chain in DER, if clients send one.
    pub client_chain_bytes: Option<u64>,
    /// The size of the OCSP response that the server staples today, which is 0 if it has none.
    pub ocsp_bytes: u64,
    /// How many signed certificate timestamps (SCTs) the chain embeds. A chain with any is assumed
    /// to come from a public CA.
    pub embedded_scts: usize,
    /// Whether the ML-DSA steps assume that embedded SCTs also move to ML-DSA, or stay classical.
    pub scts: Scts,
    /// Whether every certificate is signed with ML-DSA already.
    #[serde(skip)]
    pub has_post_quantum_issuers: bool,
    /// The issuer at the top of a public chain, if this system does not trust it.
    pub untrusted_issuer: Option<String>,
    /// Problems found in today's chain, such as a certificate that is missing or need not be sent.
    pub notes: Vec<Note>,
    /// The cost of each migration step, in the order of [`Step::ALL`].
    pub options: Vec<Cost>,
}

/// One of the networks that a service's clients are on, with its share of the connections.
#[derive(Debug, Serialize)]
pub struct NetworkShare {
    /// The user's name for the network. It may be any text, so it must be escaped before it is
    /// shown.
    pub name: String,
    /// The percentage of all connections that come over this network.
    pub share_percent: f64,
    /// How many connections are timed on this network for each step or remedy.
    pub samples: u32,
    /// The bandwidth, round-trip time, loss and other settings of the network.
    pub network: Network,
}

impl Answer {
    /// Returns whether times are weighted over a mix of clients, which is so if the user gave
    /// `--audience` or `--resumed`.
    pub fn is_mixed(&self) -> bool {
        self.audience.is_some() || self.resumed_percent.is_some()
    }

    /// Returns whether a certificate seems to be missing from the chain that the user gave.
    pub fn may_lack_certificates(&self) -> bool {
        self.untrusted_issuer.is_some() || self.notes.iter().any(Note::suggests_missing_certificate)
    }

    /// Returns the cost of a migration step with no remedy applied.
    pub fn of(&self, step: Step) -> &Cost {
        &self.options[step as usize]
    }
}

/// The sizes, round trips and times of one migration step, with or without a remedy. A time is
/// `None` if the lab did not measure it, or if too many connections failed. Times are weighted over
/// the whole audience, while packets and round trips are those of a new client on the network where
/// the step does worst.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// The name of the step and of any remedy. The `[[tls]]` table in the generated scenario has
    /// the same name.
    pub name: String,
    /// The kind of certificate chain, such as public or private, that is likely to take this step.
    pub outlook: Outlook,
    /// The name of the key exchange group, such as `X25519MLKEM768`.
    pub group: &'static str,
    /// The algorithm of the public key in the server's leaf certificate.
    pub signature: String,
    /// The server's initial window, in segments.
    pub initcwnd: u32,
    /// The client's initial window, in segments.
    pub client_initcwnd: u32,
    /// The size in bytes, in DER, of the stand-in chain that is generated for this step.
    pub chain_bytes: u64,
    /// The size of the ClientHello, in bytes of TLS.
    pub client_flight_bytes: u64,
    /// How many packets the ClientHello takes.
    pub client_segments: u64,
    /// The size of the server's flight from ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// How many packets the server's flight, from ServerHello to Finished, takes.
    pub server_segments: u64,
    /// How many bytes of the server's flight are keys, signatures and so on, or `None` if the
    /// certificates are compressed.
    pub server_flight_parts: Option<FlightParts>,
    /// The size of the client's last flight (any certificates, and Finished), in bytes of TLS.
    pub client_last_flight_bytes: u64,
    /// How many packets the client's last flight takes.
    pub client_last_segments: u64,
    /// How many bytes of TLS the server may send before it must first wait for the client. Over
    /// QUIC, this depends on the size of the ClientHello.
    pub allowed_bytes: u64,
    /// The limit that sets `allowed_bytes`: the congestion window, or QUIC's amplification limit.
    pub limit: Limit,
    /// How many bytes the server's flight could grow before it exceeded `allowed_bytes`. This is
    /// negative if the flight is already too large.
    pub room_bytes: i64,
    /// Whether the ClientHello, the server's flight and the client's last flight can each be sent
    /// without waiting for an acknowledgement.
    pub fit: Fit,
    /// Whether one of the client's flights is larger than the client's initial window.
    pub client_overflows: bool,
    /// The smallest initial window, in segments, that holds the server's flight. This is `None`
    /// over QUIC, where the amplification limit applies as well.
    pub least_initcwnd: Option<u64>,
    /// The smallest initial window, in packets, that holds each of the client's flights and its
    /// request.
    pub least_client_initcwnd: u64,
    /// The round trips that each new connection spends waiting for a congestion window, for QUIC's
    /// amplification limit or for a Retry.
    pub window_round_trips: u32,
    /// How many more round trips this step waits than today's handshake does. This is negative if
    /// the step saves round trips.
    pub extra_round_trips: i64,
    /// The round trips that this step is predicted to wait over QUIC. This is `None` if the answer
    /// is for QUIC already, or if the path's MTU is too small for QUIC.
    pub quic_round_trips: Option<u32>,
    /// Whether the round trips were predicted from the sizes rather than counted in a packet
    /// capture.
    pub round_trips_predicted: bool,
    /// The median handshake time, which ends when the client has written its last flight. A wait
    /// for the client's congestion window comes later, so it shows only in the time to last byte.
    pub handshake_p50_ms: Option<f64>,
    /// The 95th percentile of the handshake time.
    pub handshake_p95_ms: Option<f64>,
    /// The median time until the last byte of the response.
    pub ttlb_p50_ms: Option<f64>,
    /// The 95th percentile of the time until the last byte of the response.
    pub ttlb_p95_ms: Option<f64>,
    /// The 95% confidence interval of the median handshake time. If there are too few samples, the
    /// lower end is zero, or the upper end is infinite (null in JSON).
    pub handshake_p50_interval_ms: Option<[f64; 2]>,
    /// The 95% confidence interval of the 95th percentile of the handshake time.
    pub handshake_p95_interval_ms: Option<[f64; 2]>,
    /// The 95% confidence interval of the median time to last byte.
    pub ttlb_p50_interval_ms: Option<[f64; 2]>,
    /// The 95% confidence interval of the 95th percentile of the time to last byte.
    pub ttlb_p95_interval_ms: Option<[f64; 2]>,
    /// How much longer the median handshake takes with this step than it does today.
    pub handshake_increase_ms: Option<f64>,
    /// How much longer the median time to last byte is with this step than it is today.
    pub ttlb_increase_ms: Option<f64>,
    /// The change from today in the median handshake time, with its confidence interval.
    pub handshake_change: Option<Change>,
    /// The change from today in the median time to last byte, with its confidence interval.
    pub ttlb_change: Option<Change>,
    /// The change from today in the 95th percentile of the handshake time.
    pub handshake_p95_change: Option<Change>,
    /// The change from today in the 95th percentile of the time to last byte.
    pub ttlb_p95_change: Option<Change>,
    /// The CPU time and the bytes sent that this step's handshakes cost the server.
    #[serde(flatten)]
    pub load: ServerLoad,
    /// The time to last byte for each response size that was timed, smallest response first.
    pub responses: Vec<ResponseCost>,
    /// The remedies that were tried. This is empty unless the step overflows the initial window.
    pub remedies: Vec<RemedyCost>,
    /// Whether the lab timed this step. The lab cannot time a chain of over 60 KB, and for a mix of
    /// clients it skips remedies that are predicted not to work.
    #[serde(skip)]
    pub is_timed: bool,
    /// The captured packets of this step's median connection, on the network with the largest share
    /// of connections.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// A migration step's time to last byte for one size of response.
#[derive(Debug, Serialize)]
pub struct ResponseCost {
    /// The size of the response's body.
    pub response_bytes: u64,
    /// The median time until the last byte of the response, or `None` if too many connections
    /// failed.
    pub ttlb_p50_ms: Option<f64>,
    /// The change from today in the median time to last byte, for a response of the same size.
    pub ttlb_change: Option<Change>,
}

/// The cost of a migration step when one remedy is applied to make its handshake fit the window.
#[derive(Debug, Serialize)]
pub struct RemedyCost {
    /// The remedy that was tried.
    pub remedy: Remedy,
    /// Whether, with the remedy, the handshake no longer waits any round trip for the window.
    pub worked: bool,
    /// The cost of the step with the remedy, compared with today's service without the remedy.
    #[serde(flatten)]
    pub cost: Cost,
    /// The cost of the step with the remedy, compared with today's service with the same remedy.
    pub like_for_like: LikeForLike,
}

/// The cost of a migration step when both it and today's service have the same remedy. This leaves
/// out the gain that the remedy would bring even without the migration.
#[derive(Debug, Serialize)]
pub struct LikeForLike {
    /// How many more round trips the step waits than today's service, when both have the remedy.
    pub extra_round_trips: i64,
    /// The change in the median handshake time, when both the step and today's service have the
    /// remedy.
    pub handshake_change: Option<Change>,
    /// The change in the median time to last byte, when both the step and today's service have the
    /// remedy.
    pub ttlb_change: Option<Change>,
    /// The change in the 95th percentile of the handshake time, when both the step and today's
    /// service have the remedy.
    pub handshake_p95_change: Option<Change>,
    /// The change in the 95th percentile of the time to last byte, when both the step and today's
    /// service have the remedy.
    pub ttlb_p95_change: Option<Change>,
}
