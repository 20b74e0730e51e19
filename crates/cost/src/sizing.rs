//! Predicts, for a given certificate chain, which post-quantum options (such as ML-DSA-44
//! certificates) make the handshake overflow the initial congestion window. It only calculates
//! sizes, and tries no fixes, so it is quick enough to run for every endpoint that is probed.

use keyshare_endpoint::{Protocol, Scts, Shape, TrustStore};
use keyshare_netsim::Conditions;
use miette::Result;
use serde::Serialize;

use crate::{Audience, Fit, Note, Plan, Question, Step, notes};

/// Whether one server's handshake would fit the initial congestion window with each post-quantum
/// option, such as ML-DSA-44 certificates. `keyshare cost --sizes-only` makes the same prediction.
#[derive(Clone, Debug, Serialize)]
pub struct Sizing {
    /// The predicted handshake size, and whether it fits the initial congestion window, for the
    /// current configuration and for each post-quantum option (such as ML-DSA-44 certificates). The
    /// order is that of [`Step::ALL`].
    pub steps: Vec<StepFit>,
    /// The total size in bytes of the certificates that are sent although clients do not need them.
    pub unneeded_bytes: usize,
    /// Whether the server's chain seems to lack a certificate, such as an intermediate. If so, the
    /// handshake with the complete chain would be larger than predicted.
    pub may_lack_certificates: bool,
}

/// The predicted size of the handshake with one post-quantum option (such as ML-DSA-44
/// certificates), and whether it fits the initial congestion window.
#[derive(Clone, Debug, Serialize)]
pub struct StepFit {
    /// The name of the post-quantum option, such as `hybrid` or `ML-DSA-44`, or `today` for the
    /// current configuration.
    pub name: &'static str,
    /// The size of the server's flight from ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// How many bytes of TLS the server may send before it must first wait for the client.
    pub allowed_bytes: u64,
    /// Whether the handshake fits the initial window.
    pub fit: Fit,
    /// The round trips that each new connection spends waiting for a congestion window or for
    /// QUIC's amplification limit.
    pub window_round_trips: u32,
}

impl Sizing {
    /// Predicts the size and extra round trips of a handshake on `network` with each post-quantum
    /// option, such as an ML-DSA-44 version of `chain`. It assumes that embedded SCTs get ML-DSA
    /// signatures when the chain does, and that clients send no certificate.
    pub fn of(
        chain: &Shape,
        network: &Conditions,
        protocol: Protocol,
        trusted: &TrustStore,
    ) -> Result<Self> {
        let question = Question {
            chain: chain.clone(),
            client_chain: None,
            scts: Scts::Migrated,
            audience: Audience::on(network.clone()),
            protocol,
            response_bytes: 0,
            samples: None,
        };
        let plan = Plan::without_remedies(question, trusted)?;
        let fit = |step: Step| {
            let outcome = plan.path_outcome(plan.step(step), network, None);
            StepFit {
                name: step.name(),
                server_flight_bytes: outcome.flights.server,
                allowed_bytes: outcome.prediction.allowed_bytes,
                fit: outcome.fit(),
                window_round_trips: outcome.round_trips,
            }
        };
        let (found, untrusted_issuer) = (&plan.notes, plan.untrusted_issuer.as_deref());
        Ok(Self {
            steps: Step::ALL.map(fit).into(),
            unneeded_bytes: found.iter().filter_map(Note::unneeded).map(|one| one.bytes).sum(),
            may_lack_certificates: notes::may_lack_certificates(found, untrusted_issuer),
        })
    }

    /// Returns whether turning on the hybrid key exchange, with no change to the chain, adds a
    /// round trip.
    pub fn waits_longer_with_hybrid(&self) -> bool {
        let [today, hybrid] =
            [Step::Today, Step::Hybrid].map(|step| self.steps[step as usize].window_round_trips);
        hybrid > today
    }
}
