//! Which steps overflow the first window with one chain. It is quick enough for a whole fleet,
//! since it tries no remedy and runs no lab.

use keyshare_endpoint::{AddressValidation, HandshakePlan, Protocol, Scts, Shape, TrustStore};
use keyshare_netsim::Conditions;
use miette::Result;
use serde::Serialize;

use crate::prediction::Prediction;
use crate::{Fit, Note, Step, notes};

/// What `keyshare cost --sizes-only` would predict for a chain.
#[derive(Clone, Debug, Serialize)]
pub struct Sizing {
    /// The steps, in the order of [`Step::ALL`].
    pub steps: Vec<StepFit>,
    /// The size of the certificates that clients do not need.
    pub unneeded_bytes: usize,
    /// Whether a certificate seems to be missing, so that a whole chain would be larger.
    pub may_lack_certificates: bool,
}

/// How one step fits.
#[derive(Clone, Debug, Serialize)]
pub struct StepFit {
    /// The step's name.
    pub name: &'static str,
    /// The size of the server's flight from ServerHello to Finished, in bytes of TLS.
    pub server_flight_bytes: u64,
    /// How many of those the server may send before its first wait.
    pub allowed_bytes: u64,
    /// Whether the handshake fits the initial window.
    pub fit: Fit,
    /// The round trips that each new connection spends waiting.
    pub window_round_trips: u32,
}

impl Sizing {
    /// Embedded SCTs migrate with the chain, and clients send no certificate.
    pub fn of(
        chain: &Shape,
        network: &Conditions,
        protocol: Protocol,
        trusted: &TrustStore,
    ) -> Result<Self> {
        let fit = |step: Step| {
            let plan = HandshakePlan {
                protocol,
                group: step.group(),
                client_hello_bytes: step.client_hello_bytes(),
                server: &chain.credentials(step.migration(Scts::Migrated))?,
                client: None,
                compression: false,
                resumption: false,
            };
            let flights = plan.flights();
            let prediction = Prediction::new(network, protocol, AddressValidation::None, flights);
            Ok(StepFit {
                name: step.name(),
                server_flight_bytes: flights.server,
                allowed_bytes: prediction.allowed_bytes,
                fit: prediction.fit,
                window_round_trips: prediction.round_trips,
            })
        };
        let notes = notes::on_chain(chain, trusted);
        Ok(Self {
            steps: Step::ALL.into_iter().map(fit).collect::<Result<_>>()?,
            unneeded_bytes: notes.iter().filter_map(Note::unneeded).map(|one| one.bytes).sum(),
            may_lack_certificates: notes.iter().any(Note::is_gap)
                || notes::untrusted_public_issuer(chain, trusted).is_some(),
        })
    }

    /// Whether the hybrid alone adds a round trip.
    pub fn waits_longer_with_hybrid(&self) -> bool {
        let [today, hybrid] =
            [Step::Today, Step::Hybrid].map(|step| self.steps[step as usize].window_round_trips);
        hybrid > today
    }
}
