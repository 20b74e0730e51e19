//! Works out the size of the handshake with each post-quantum option (a `Step`, such as ML-DSA-44
//! certificates). If a handshake overflows the initial congestion window, it also chooses
//! mitigations to try, such as certificate compression.

use keyshare_endpoint::{Flights, Shape, TrustStore};
use keyshare_netsim::Conditions;
use miette::Result;

use crate::prediction::{Fit, Prediction};
use crate::variant::Variant;
use crate::{Note, Outlook, Question, Remedy, Step, notes, quic};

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
        let mut plan = Self::without_remedies(question, trusted)?;
        plan.shorter_chain = notes::shorter_chain(&plan.question.chain, &plan.notes);
        plan.larger_windows = plan.find_larger_windows();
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

    /// Examines the chain, and computes the size of the full handshake with each post-quantum
    /// option by itself. It tries nothing that would make an oversized handshake fit.
    pub(crate) fn without_remedies(question: Question, trusted: &TrustStore) -> Result<Self> {
        let notes = notes::on_chain(&question.chain, trusted);
        let untrusted_issuer = notes::untrusted_public_issuer(&question.chain, trusted);
        let mut plan = Self {
            question,
            notes,
            shorter_chain: None,
            variants: Vec::new(),
            returning: Vec::new(),
            larger_windows: None,
            untrusted_issuer,
        };
        for step in Step::ALL {
            plan.variants.push(plan.variant(step, None)?);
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

    pub(crate) fn predict(&self, variant: &Variant, network: &Conditions) -> Prediction {
        Prediction::new(network, self.question.protocol, variant.validation(), variant.flights)
    }

    pub(crate) fn overflowing(&self) -> impl Iterator<Item = Step> {
        let fit =
            |step| self.predict(self.step(step), self.question.audience.shortest_rtt_path()).fit;
        Step::ALL.into_iter().filter(move |&step| fit(step) == Fit::Over)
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
