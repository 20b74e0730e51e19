//! The result of `keyshare cost`: the bytes, round trips and time of a handshake with each
//! post-quantum option, such as ML-DSA-44 certificates. These types are serialized as the command's
//! JSON output.

use keyshare_endpoint::{FlightParts, Protocol, Scts};
use keyshare_lab::record::Network;
use keyshare_lab::timeline::{Limit, Timeline};
use serde::Serialize;

use crate::{Change, CpuTimes, Fit, Note, Outlook, Remedy, ServerLoad, Step, notes};

/// The result of `keyshare cost`: the user's settings, and the bytes, round trips and time of a
/// handshake with each post-quantum option, such as the hybrid key exchange or ML-DSA-44
/// certificates.
#[derive(Debug, Serialize)]
pub struct Answer {
    /// True if no connection was timed on an emulated network. No handshake or download times are
    /// then reported, and round trips are predicted from the sizes of the handshakes.
    pub predicted: bool,
    /// The bandwidth, round-trip time and other settings of the user's network. If `--audience`
    /// lists several networks, this is the one with the largest share of connections.
    pub network: Network,
    /// The networks that `--audience` lists, or `None` without that flag. Each reported time is a
    /// percentile over all of them, weighted by their shares of the connections.
    pub audience: Option<Vec<NetworkShare>>,
    /// The percentage of connections that resume a session, if the user gave `--resumed`.
    pub resumed_percent: Option<f64>,
    /// The CPU and the number of handshakes with which the server's CPU time was measured, or
    /// `None` if it was not measured.
    pub cpu: Option<CpuTimes>,
    /// The version of HTTP that the user chose with `--protocol`.
    pub protocol: Protocol,
    /// How many bytes of TLS one full packet holds, given the user's MTU, IP version and protocol.
    pub segment_bytes: u64,
    /// How many bytes of TLS the server may send before it must wait for an acknowledgement, when
    /// the client offers the hybrid key exchange.
    pub window_bytes: u64,
    /// The size in bytes of the response that the user chose with `--response`.
    pub response_bytes: u64,
    /// How many connections are timed for each TLS configuration on one network. If the number
    /// differs between the networks of `--audience`, this is the largest.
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
    /// Whether embedded SCTs are assumed to get ML-DSA signatures when the certificates do, or to
    /// stay classical.
    pub scts: Scts,
    /// Whether every certificate is signed with ML-DSA already.
    #[serde(skip)]
    pub has_post_quantum_issuers: bool,
    /// The name of the issuer at the top of the chain, if the chain has SCTs (and so comes from a
    /// public CA) but this system does not trust that issuer.
    pub untrusted_issuer: Option<String>,
    /// Problems found in today's chain, such as a certificate that is missing or need not be sent.
    pub notes: Vec<Note>,
    /// The bytes, round trips and times of the service's current configuration and of each
    /// post-quantum option (such as ML-DSA-44 certificates), in the order of [`Step::ALL`].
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
    /// How many connections are timed on this network for each TLS configuration.
    pub samples: u32,
    /// The bandwidth, round-trip time, loss and other settings of the network.
    pub network: Network,
}

impl Answer {
    /// Returns whether the reported times combine several kinds of client, each weighted by its
    /// share. That is so with `--audience` (a list of client networks) or `--resumed` (the share of
    /// clients that resume a session).
    pub fn is_mixed(&self) -> bool {
        self.audience.is_some() || self.resumed_percent.is_some()
    }

    /// Returns whether a certificate seems to be missing from the chain that the user gave.
    pub fn may_lack_certificates(&self) -> bool {
        notes::may_lack_certificates(&self.notes, self.untrusted_issuer.as_deref())
    }

    /// Returns the bytes, round trips and times of the post-quantum option `step` (such as
    /// ML-DSA-44 certificates) by itself, with no mitigation such as a larger initcwnd.
    pub fn of(&self, step: Step) -> &Cost {
        &self.options[step as usize]
    }
}

/// The sizes, round trips and times of one TLS configuration: a post-quantum option such as
/// ML-DSA-44 certificates, possibly with a mitigation such as certificate compression.
///
/// Times are percentiles over all of the clients' networks, weighted by their shares. A time is
/// `None` if the lab did not measure it, or if too many connections failed. Packets and round trips
/// are those of a first-time client, on the network where its handshake waits the most round trips.
#[derive(Debug, Serialize)]
pub struct Cost {
    /// The name of this TLS configuration, such as `ML-DSA-44` or `ML-DSA-44, compressed`. The
    /// `[[tls]]` table in the generated scenario has the same name.
    pub name: String,
    /// Who is likely to deploy this configuration, such as services with a public or a private CA.
    pub outlook: Outlook,
    /// The name of the key exchange group, such as `X25519MLKEM768`.
    pub group: &'static str,
    /// The algorithm of the public key in the server's leaf certificate.
    pub signature: String,
    /// The server's initial window, in segments.
    pub initcwnd: u32,
    /// The client's initial window, in segments.
    pub client_initcwnd: u32,
    /// The size in bytes, in DER, of the generated imitation of the server's chain that this
    /// configuration uses.
    pub chain_bytes: u64,
    /// The size of the ClientHello, in bytes of TLS.
    pub client_flight_bytes: u64,
    /// How many packets the ClientHello takes.
    pub client_segments: u64,
    /// The size of the server's flight from ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// How many packets the server's flight, from ServerHello to Finished, takes.
    pub server_segments: u64,
    /// A breakdown of the server's flight into the bytes of keys, of signatures and of other
    /// contents, or `None` if the certificates are compressed.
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
    /// The smallest initial window, in packets, with which the client can send its handshake
    /// flights and its HTTP request without waiting for an acknowledgement.
    pub least_client_initcwnd: u64,
    /// The round trips that each new connection spends waiting for a congestion window, for QUIC's
    /// amplification limit or for a Retry.
    pub window_round_trips: u32,
    /// How many more round trips this handshake waits than the service's current handshake does, on
    /// the network where the difference is largest. This is negative if it waits fewer.
    pub extra_round_trips: i64,
    /// The predicted value of `window_round_trips` if this handshake ran over QUIC instead of TCP.
    /// This is `None` if the user chose QUIC already, or if the MTU is too small for QUIC.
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
    /// How much longer the median handshake takes than with the service's current configuration.
    pub handshake_increase_ms: Option<f64>,
    /// How much longer the median time to last byte is than with the current configuration.
    pub ttlb_increase_ms: Option<f64>,
    /// The change from today in the median handshake time, with its confidence interval.
    pub handshake_change: Option<Change>,
    /// The change from today in the median time to last byte, with its confidence interval.
    pub ttlb_change: Option<Change>,
    /// The change from today in the 95th percentile of the handshake time.
    pub handshake_p95_change: Option<Change>,
    /// The change from today in the 95th percentile of the time to last byte.
    pub ttlb_p95_change: Option<Change>,
    /// The CPU time that the server spends, and the bytes that it sends, per handshake with this
    /// TLS configuration.
    #[serde(flatten)]
    pub load: ServerLoad,
    /// The time to last byte for each response size that was timed, smallest response first.
    pub responses: Vec<ResponseCost>,
    /// The ways of making the handshake fit the initial window that were tried, such as certificate
    /// compression. This is empty unless the handshake overflows that window.
    pub remedies: Vec<RemedyCost>,
    /// Whether this TLS configuration was timed on an emulated network. A chain of over 60 KB
    /// cannot be timed. With `--audience` or `--resumed`, a configuration with a mitigation (such
    /// as certificate compression) is also skipped if it is still predicted to need an extra round
    /// trip.
    #[serde(skip)]
    pub is_timed: bool,
    /// A packet capture from a rerun of the connection that had the median time to last byte. It is
    /// taken on the emulated network with the largest share of connections.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// The time to last byte of one TLS configuration, for one size of response.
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

/// The bytes, round trips and times of a post-quantum option, such as ML-DSA-44 certificates,
/// together with one remedy. A remedy is a change, such as certificate compression, that is meant
/// to make the handshake fit the initial congestion window.
#[derive(Debug, Serialize)]
pub struct RemedyCost {
    /// The change that was tried in order to make the handshake fit, such as a larger initcwnd.
    pub remedy: Remedy,
    /// Whether the mitigation in `remedy` (such as certificate compression) removed all of the
    /// handshake's extra round trips, on every network.
    pub worked: bool,
    /// The bytes, round trips and times of the post-quantum option with the mitigation in `remedy`
    /// (such as a larger initcwnd), compared with the service's current configuration without it.
    #[serde(flatten)]
    pub cost: Cost,
    /// The round trips and time that the post-quantum option adds, if the mitigation in `remedy`
    /// (such as a larger initcwnd) is applied both to it and to the service's current
    /// configuration.
    pub like_for_like: LikeForLike,
}

/// A comparison of a post-quantum TLS configuration with the service's current one, when both have
/// the same mitigation, such as a larger initcwnd. This leaves out the gain that the mitigation
/// would bring to the current configuration too.
#[derive(Debug, Serialize)]
pub struct LikeForLike {
    /// How many more round trips a handshake takes with the post-quantum TLS configuration than
    /// with the current one, when both have the same mitigation (such as a larger initcwnd).
    pub extra_round_trips: i64,
    /// The median handshake time with the post-quantum TLS configuration minus that with the
    /// current one, when both have the same mitigation (such as a larger initcwnd).
    pub handshake_change: Option<Change>,
    /// The median time to last byte with the post-quantum TLS configuration minus that with the
    /// current one, when both have the same mitigation (such as a larger initcwnd).
    pub ttlb_change: Option<Change>,
    /// The 95th percentile of the handshake time with the post-quantum TLS configuration minus that
    /// with the current one, when both have the same mitigation (such as a larger initcwnd).
    pub handshake_p95_change: Option<Change>,
    /// The 95th percentile of the time to last byte with the post-quantum TLS configuration minus
    /// that with the current one, when both have the same mitigation (such as a larger initcwnd).
    pub ttlb_p95_change: Option<Change>,
}
