//! The size of each step's handshake, and the remedies that are worth trying.

use keyshare_endpoint::{Credentials, Flights, HandshakePlan, Shape, TrustStore};
use keyshare_netsim::Conditions;
use miette::Result;
use serde::Serialize;

use crate::window::{Fit, Window, initial_windows};
use crate::{Note, Outlook, Question, Step, notes};

/// A way to make a handshake fit the window. They are reported in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// The server leaves out the certificates that clients do not need.
    ShorterChain,
    /// The side that overflows gets a larger initial window.
    Initcwnd,
    /// The chain takes the next ML-DSA level that fits, or else the smallest.
    SmallerLevel,
    /// The server sends the leaf alone.
    NoIntermediate,
    /// Certificates are compressed with Brotli.
    Compression,
    /// The client resumes a session, so that no certificates are sent.
    Resumption,
}

/// One kind of handshake, which is one `[[tls]]` of a scenario.
pub(crate) struct Variant {
    pub(crate) step: Step,
    /// A larger window and a smaller level need no variant of their own, so they never stand here.
    pub(crate) remedy: Option<Remedy>,
    pub(crate) server: Credentials,
    pub(crate) client: Option<Credentials>,
    pub(crate) flights: Flights,
}

/// Every handshake that the answer needs, with its size.
pub struct Plan {
    pub(crate) question: Question,
    pub(crate) notes: Vec<Note>,
    pub(crate) shorter_chain: Option<Shape>,
    /// The steps come first, in the order of [`Step::ALL`].
    pub(crate) variants: Vec<Variant>,
    /// This is the path with initial windows in which every step fits, if any step needs those.
    pub(crate) larger_window: Option<Conditions>,
    /// The name of the issuer at the top of a public chain, if this system does not trust it.
    pub(crate) untrusted_issuer: Option<String>,
}

impl Plan {
    /// Works out the sizes, which needs neither the lab nor a connection.
    pub fn new(question: Question, trusted: &TrustStore) -> Result<Self> {
        let notes = notes::on_chain(&question.chain, trusted);
        let shorter_chain = notes::shorter_chain(&question.chain, &notes);
        let untrusted_issuer = notes::untrusted_public_issuer(&question.chain, trusted);
        let mut plan = Self {
            question,
            notes,
            shorter_chain,
            variants: Vec::new(),
            larger_window: None,
            untrusted_issuer,
        };
        for step in Step::ALL {
            plan.variants.push(plan.variant(step, None)?);
        }

        plan.larger_window = plan.window_for_every_step();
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
        Ok(plan)
    }

    /// Only a side that some step overflows gets a larger window.
    fn window_for_every_step(&self) -> Option<Conditions> {
        let network = &self.question.network;
        let needs =
            Step::ALL.map(|step| Window::new(network).least_windows(self.step(step).flights));
        let mut windows = initial_windows(network);
        for (side, initcwnd) in windows.iter_mut().enumerate() {
            let most = needs.iter().map(|need| need[side] as u32).fold(0, u32::max);
            if most > *initcwnd {
                // The spare segment keeps the largest flight from being a close fit.
                *initcwnd = (most + 1).next_multiple_of(10);
            }
        }
        (windows != initial_windows(network)).then(|| {
            let (mut larger, [client, server]) = (network.clone(), windows);
            (larger.initcwnd, larger.client_initcwnd) =
                (server, Some(client).filter(|&own| own != server));
            larger
        })
    }

    pub(crate) fn overflowing(&self) -> impl Iterator<Item = Step> {
        let window = Window::new(&self.question.network);
        Step::ALL.into_iter().filter(move |&step| window.fit(self.step(step).flights) == Fit::Over)
    }

    pub(crate) fn step(&self, step: Step) -> &Variant {
        &self.variants[step as usize]
    }

    pub(crate) fn find(&self, step: Step, remedy: Option<Remedy>) -> Option<&Variant> {
        self.variants.iter().find(|variant| (variant.step, variant.remedy) == (step, remedy))
    }

    /// The remedies that change what this step sends.
    pub(crate) fn remedies_for(&self, step: Step) -> Vec<Remedy> {
        let has_issuers = step.outlook() != Outlook::Public && self.question.chain.depth() > 1;
        let possible = [
            (Remedy::ShorterChain, has_issuers && self.shorter_chain.is_some()),
            (Remedy::NoIntermediate, has_issuers),
            (Remedy::Compression, true),
            (Remedy::Resumption, true),
        ];
        possible.into_iter().filter_map(|(remedy, applies)| applies.then_some(remedy)).collect()
    }

    /// The user's chain that a variant with this remedy stands in for.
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
        let flights = handshake(step, remedy, &server, client.as_ref()).flights();
        Ok(Variant { step, remedy, server, client, flights })
    }
}

impl Variant {
    pub(crate) fn name(&self) -> String {
        let suffix = match self.remedy {
            Some(Remedy::ShorterChain) => ", shorter chain",
            Some(Remedy::NoIntermediate) => ", leaf only",
            Some(Remedy::Compression) => ", compressed",
            Some(Remedy::Resumption) => ", resumed",
            Some(Remedy::Initcwnd | Remedy::SmallerLevel) | None => "",
        };
        format!("{}{suffix}", self.step.name())
    }

    pub(crate) fn handshake(&self) -> HandshakePlan<'_> {
        handshake(self.step, self.remedy, &self.server, self.client.as_ref())
    }
}

fn handshake<'a>(
    step: Step,
    remedy: Option<Remedy>,
    server: &'a Credentials,
    client: Option<&'a Credentials>,
) -> HandshakePlan<'a> {
    HandshakePlan {
        group: step.group(),
        client_hello_bytes: step.client_hello_bytes(),
        server,
        client,
        compression: remedy == Some(Remedy::Compression),
        resumption: remedy == Some(Remedy::Resumption),
    }
}
