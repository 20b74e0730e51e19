//! Works out the size of the handshake with each post-quantum option (a `Step`, such as ML-DSA-44
//! certificates). If a handshake overflows the initial congestion window, it also chooses
//! mitigations to try, such as certificate compression.

use keyshare_endpoint::{AddressValidation, Flights, Protocol, Shape, TrustStore};
use keyshare_netsim::Conditions;
use miette::Result;

use crate::prediction::{Fit, Prediction};
use crate::variant::Variant;
use crate::{Note, Outlook, Question, Remedy, Step, notes, quic};

/// The largest initial congestion window, in datagrams, that is tried in order to make a QUIC
/// handshake fit. quinn's pacer spreads even a large window over time. A still larger window would
/// be paced faster, but no operator would configure one.
const MAX_QUIC_INITCWND: u32 = 100;
const USUAL_INITCWND: u32 = 10;

/// All the handshakes that `keyshare cost` must predict or measure for the user's service, with
/// their sizes.
pub struct Plan {
    pub(crate) question: Question,
    pub(crate) notes: Vec<Note>,
    pub(crate) shorter_chain: Option<Shape>,
    /// Every TLS configuration that is evaluated. Each is the service's current one or a
    /// post-quantum option (such as ML-DSA-44 certificates), with at most one mitigation (such as
    /// certificate compression). Those with no mitigation come first, in the order of
    /// [`Step::ALL`].
    pub(crate) variants: Vec<Variant>,
    /// The handshakes of clients that resume a session. This is empty unless the user gave
    /// `--audience` or `--resumed`.
    pub(crate) returning: Vec<Variant>,
    /// The larger initial congestion windows that are tried in order to make handshakes fit, in
    /// packets, as `[client, server]`. This is `None` if no handshake would gain from them.
    pub(crate) larger_windows: Option<[u32; 2]>,
    /// The name of the CA that signed the server's topmost certificate, if this machine does not
    /// trust that CA. It is set only if the leaf has SCTs, which show that it is from a public CA.
    pub(crate) untrusted_issuer: Option<String>,
}

impl Plan {
    /// Computes the size of every handshake to evaluate for the service that `question` describes.
    /// This makes no connection, real or emulated.
    pub fn new(question: Question, trusted: &TrustStore) -> Result<Self> {
        let notes = notes::on_chain(&question.chain, trusted);
        let shorter_chain = notes::shorter_chain(&question.chain, &notes);
        let untrusted_issuer = notes::untrusted_public_issuer(&question.chain, trusted);
        let mut plan = Self {
            question,
            notes,
            shorter_chain,
            variants: Vec::new(),
            returning: Vec::new(),
            larger_windows: None,
            untrusted_issuer,
        };
        for step in Step::ALL {
            plan.variants.push(plan.variant(step, None)?);
        }

        plan.larger_windows = match plan.question.protocol.is_quic() {
            true => plan.quic_window_for_most_steps(),
            false => plan.window_for_every_step(),
        };
        for step in Vec::from_iter(plan.overflowing()) {
            for remedy in plan.remedies_for(step) {
                // Today's chain gets each remedy too, so that the two compare like for like.
                for step in [Step::Today, step] {
                    if plan.find(step, Some(remedy)).is_none() {
                        plan.variants.push(plan.variant(step, Some(remedy))?);
                    }
                }
            }
        }
        if plan.question.audience.is_mixed() {
            plan.returning = plan.returning_variants()?;
        }
        Ok(plan)
    }

    /// Returns the resumed handshakes to evaluate: one for X25519 and one for the hybrid key
    /// exchange. If full handshakes are also tried with a way around QUIC's amplification limit (a
    /// padded ClientHello, an address token or a Retry), resumed ones are too.
    fn returning_variants(&self) -> Result<Vec<Variant>> {
        let mut all: Vec<Variant> = Vec::new();
        for full in &self.variants {
            if !all.iter().any(|known| known.is_resumption_of(full)) {
                let step = if full.step == Step::Today { Step::Today } else { Step::Hybrid };
                let remedy = full.remedy.filter(|remedy| remedy.applies_when_resuming());
                let mut variant = Variant { resumes: true, ..self.variant(step, remedy)? };
                variant.flights = variant.handshake(self.question.protocol).flights();
                all.push(variant);
            }
        }
        Ok(all)
    }

    /// Returns initial congestion windows, as `[client, server]`, that hold the handshake of every
    /// post-quantum option (such as ML-DSA-87 certificates), or `None` if the current windows do. A
    /// side's window is enlarged only if one of those handshakes overflows it.
    fn window_for_every_step(&self) -> Option<[u32; 2]> {
        let network = self.question.audience.shortest_rtt_path();
        let needs = Step::ALL.map(|step| self.predict(self.step(step), network).least_windows);
        let mut windows = network.initial_windows();
        for (side, initcwnd) in windows.iter_mut().enumerate() {
            let most = needs.iter().map(|need| need[side] as u32).fold(0, u32::max);
            if most > *initcwnd {
                // The spare segment keeps the largest flight from being a close fit.
                *initcwnd = (most + 1).next_multiple_of(10);
            }
        }
        (windows != network.initial_windows()).then_some(windows)
    }

    /// Returns larger initial congestion windows for QUIC, as `[client, server]`, or `None` if they
    /// would not help. The server's window minimizes the total of extra round trips over all
    /// post-quantum options (such as ML-DSA-44 certificates), assuming that the client has an
    /// address token. A tie goes to the window that leaves more handshakes a packet to spare, and
    /// then to the smaller window.
    fn quic_window_for_most_steps(&self) -> Option<[u32; 2]> {
        let (network, protocol) =
            (self.question.audience.shortest_rtt_path(), self.question.protocol);
        let [client, _] = self.window_for_every_step()?;
        let waits = |path: &Conditions| {
            let predict = |step| {
                Prediction::new(path, protocol, AddressValidation::Token, self.step(step).flights)
            };
            Step::ALL
                .map(predict)
                .iter()
                .map(|one| (one.round_trips, one.fit != Fit::Fits))
                .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + u32::from(one.1)))
        };
        let larger = (10..=MAX_QUIC_INITCWND).step_by(10).filter(|&size| size > network.initcwnd);
        let paths = [network.initcwnd].into_iter().chain(larger);
        let best = paths.map(|server| with_windows(network, [client, server])).min_by_key(waits)?;
        (best != *network).then(|| best.initial_windows())
    }

    pub(crate) fn predict(&self, variant: &Variant, network: &Conditions) -> Prediction {
        Prediction::new(network, self.question.protocol, variant.validation(), variant.flights)
    }

    /// Predicts the extra round trips that a handshake with the TLS configuration `variant` would
    /// take if the service moved from TCP to QUIC. Returns `None` if the service uses QUIC already,
    /// or if the MTU of `network` is too small for QUIC.
    pub(crate) fn round_trips_over_quic(
        &self,
        variant: &Variant,
        network: &Conditions,
    ) -> Option<u32> {
        // A route's initcwnd only affects TCP, so QUIC is predicted with its library's default
        // window.
        let network = &with_windows(network, [USUAL_INITCWND; 2]);
        (!self.question.protocol.is_quic() && keyshare_lab::check_quic(network).is_ok()).then(
            || {
                let flights = variant.handshake(Protocol::Http3).flights();
                quic::predict(network, variant.validation(), flights).round_trips
            },
        )
    }

    pub(crate) fn overflowing(&self) -> impl Iterator<Item = Step> {
        let fit =
            |step| self.predict(self.step(step), self.question.audience.shortest_rtt_path()).fit;
        Step::ALL.into_iter().filter(move |&step| fit(step) == Fit::Over)
    }

    /// Returns what else is needed for a larger initial congestion window to help. Over QUIC the
    /// client needs an address token, or the amplification limit stops the server first. Over TCP
    /// nothing else is needed.
    pub(crate) fn remedy_with_larger_window(&self) -> Option<Remedy> {
        self.question.protocol.is_quic().then_some(Remedy::AddressToken)
    }

    pub(crate) fn step(&self, step: Step) -> &Variant {
        &self.variants[step as usize]
    }

    pub(crate) fn find(&self, step: Step, remedy: Option<Remedy>) -> Option<&Variant> {
        self.variants.iter().find(|variant| (variant.step, variant.remedy) == (step, remedy))
    }

    /// Returns the mitigations to try if the handshake of the post-quantum option `step` overflows
    /// the initial congestion window. It lists only those that change what is sent, such as
    /// certificate compression, because each of them needs its own TLS configuration.
    pub(crate) fn remedies_for(&self, step: Step) -> Vec<Remedy> {
        let has_issuers = step.outlook() != Outlook::Public && self.question.chain.depth() > 1;
        let is_quic = self.question.protocol.is_quic();
        let possible = [
            (Remedy::ShorterChain, has_issuers && self.shorter_chain.is_some()),
            (Remedy::NoIntermediate, has_issuers),
            (Remedy::PaddedHello, is_quic),
            (Remedy::AddressToken, is_quic),
            (Remedy::Retry, is_quic),
            (Remedy::Compression, true),
            (Remedy::Resumption, true),
        ];
        possible.into_iter().filter_map(|(remedy, applies)| applies.then_some(remedy)).collect()
    }

    /// Returns the server's current certificate chain, with no post-quantum changes. If `remedy` is
    /// `ShorterChain`, the certificates that clients do not need are left out.
    fn original(&self, remedy: Option<Remedy>) -> &Shape {
        let shorter = self.shorter_chain.as_ref().filter(|_| remedy == Some(Remedy::ShorterChain));
        shorter.unwrap_or(&self.question.chain)
    }

    fn variant(&self, step: Step, remedy: Option<Remedy>) -> Result<Variant> {
        let Question { client_chain, scts, .. } = &self.question;
        let (server, client) = match remedy {
            None | Some(Remedy::ShorterChain) => {
                let client = client_chain.as_ref();
                let client = client.map(|chain| chain.credentials(step.client_migration(*scts)));
                (self.original(remedy).credentials(step.migration(*scts))?, client.transpose()?)
            }
            Some(_) => (self.step(step).server.clone(), self.step(step).client.clone()),
        };
        let server = match remedy {
            Some(Remedy::NoIntermediate) => server.without_intermediates(),
            _ => server,
        };
        let client_hello_bytes = match remedy {
            Some(Remedy::PaddedHello) => {
                quic::padded_client_hello_bytes(self.question.audience.shortest_rtt_path())
            }
            _ => step.client_hello_bytes(),
        };
        let mut variant = Variant {
            step,
            remedy,
            resumes: remedy == Some(Remedy::Resumption),
            server,
            client,
            client_hello_bytes,
            flights: Flights::default(),
        };
        variant.flights = variant.handshake(self.question.protocol).flights();
        Ok(variant)
    }
}

pub(crate) fn with_windows(network: &Conditions, [client, server]: [u32; 2]) -> Conditions {
    let mut path = network.clone();
    (path.initcwnd, path.client_initcwnd) = (server, Some(client).filter(|&own| own != server));
    path
}
