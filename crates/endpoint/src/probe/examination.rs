//! The handshakes with one address, one after another.

use std::cmp::Ordering;
use std::time::Duration;

use miette::{Result, miette};
use rustls::AlertDescription;

use super::diagnosis::Setback;
use super::offer::{Attempt, Offer};
use super::route::Route;
use super::{
    AddressFindings, ChainFindings, ClientCertificate, GroupTrial, Outcome, Prober, Service,
    Transport, Trial, quic, tcp,
};
use crate::Group;

/// This is long enough for each piece of a split ClientHello to be read alone.
const PAUSE: Duration = Duration::from_millis(100);
/// Hundreds of names may share an address, and they wait for each other. Whatever reads the first
/// piece there has had the long pause with the first name.
const LATER_PAUSE: Duration = Duration::from_millis(5);
/// No real server has keys of more kinds, and a faulty one must not keep the probe going.
const MAX_OTHER_CHAINS: usize = 7;

/// What earlier examinations of an address and port leave for later ones.
#[derive(Default)]
pub(super) struct History {
    /// This is how the very first attempt of an examination ended, if it got no answer.
    silence: Option<Outcome>,
    has_had_split_hello: bool,
}

pub(super) struct Examination<'a> {
    prober: &'a Prober,
    service: &'a Service,
    route: &'a Route,
    /// This is the modern client's offer, less any application protocols that the server refused.
    pub(super) offer: Offer,
    refused_alpn: Vec<String>,
    /// Whether no more connections are to be made.
    has_stopped: bool,
}

impl<'a> Examination<'a> {
    pub(super) fn new(
        prober: &'a Prober,
        service: &'a Service,
        route: &'a Route,
        offer: Offer,
    ) -> Self {
        Self { prober, service, route, offer, refused_alpn: Vec::new(), has_stopped: false }
    }

    pub(super) async fn run(mut self, history: &mut History) -> Result<AddressFindings> {
        let address = self.route.address();
        if let Some(outcome) = history.silence {
            let reason = miette!(
                help = "probe this endpoint alone, or raise --timeout",
                "not tried, since this address and port gave another endpoint no answer"
            );
            let found = AddressFindings::new(address, Trial::failed(outcome, (&reason).into()));
            return Ok(AddressFindings {
                drops_connects: outcome == Outcome::Unreachable,
                ..found
            });
        }
        let modern = self.modern().await?;
        let mut found = AddressFindings::new(address, trial(&modern));
        if let Some(setback) =
            modern.setback.as_ref().filter(|_| self.has_stopped && !modern.is_accepted())
        {
            found.drops_connects = setback.is_silence && setback.outcome == Outcome::Unreachable;
            history.silence = setback.is_silence.then_some(setback.outcome);
            return Ok(found);
        }

        if modern.is_accepted() && !self.is_quic() {
            let is_later = std::mem::replace(&mut history.has_had_split_hello, true);
            found.split_client_hello =
                self.split(if is_later { LATER_PAUSE } else { PAUSE }).await?;
        }
        let mut with_chain = has_chain(&modern).then(|| (self.offer.clone(), modern));
        for group in Group::ALL {
            let offer = self.offer.with_only(group);
            let Some(attempt) = self.later(&offer, None).await? else { break };
            let Trial { outcome, problem, .. } = trial(&attempt);
            found.groups.push(GroupTrial {
                group: group.name(),
                post_quantum: group.post_quantum(),
                outcome,
                problem,
            });
            with_chain = with_chain.or(has_chain(&attempt).then_some((offer, attempt)));
        }
        if found.modern_client.outcome != Outcome::Accepted
            && found.groups.iter().any(|trial| trial.outcome == Outcome::Accepted)
        {
            // A hybrid that works only now and then stays unknown, so only a classical result counts.
            let again = self.again().await?.as_ref().map(trial);
            let is_classical =
                |again: &Trial| again.negotiated.as_ref().is_some_and(|one| !one.post_quantum);
            found.modern_client = again.filter(is_classical).unwrap_or(found.modern_client);
        }
        let outcomes = Vec::from_iter(
            found.groups.iter().map(|trial| trial.outcome).chain([found.modern_client.outcome]),
        );
        if let Some((offer, attempt)) = with_chain {
            self.find_chains(offer, attempt, &mut found).await?;
        } else if !outcomes.contains(&Outcome::Accepted)
            && outcomes.iter().any(|&one| one != Outcome::NoAnswer)
        {
            self.look_below_tls_1_3(&mut found).await;
        }
        Ok(AddressFindings {
            refused_alpn: self.refused_alpn,
            cut_short: self.has_stopped,
            ..found
        })
    }

    /// Makes only the handshakes that it takes to get one chain.
    pub(super) async fn first_chain(mut self) -> Result<(Trial, Option<ChainFindings>)> {
        let attempt = self.modern().await?;
        let mut found = AddressFindings::new(None, trial(&attempt));
        found.chain = self.judge(&attempt);
        if !attempt.is_accepted() && found.modern_client.outcome != Outcome::NoAnswer {
            self.look_below_tls_1_3(&mut found).await;
        }
        Ok((found.modern_client, found.chain))
    }

    /// Makes the first attempt, and if that is turned down, another with no ALPN.
    async fn modern(&mut self) -> Result<Attempt> {
        let first = self.attempt(&self.offer.clone(), None).await?;
        let Some(setback) = first.setback.as_ref().filter(|_| !has_chain(&first)) else {
            return Ok(first);
        };
        self.has_stopped |= setback.is_final;
        // QUIC has no handshake without ALPN.
        if setback.is_silence || self.offer.alpn.is_empty() || self.is_quic() {
            return Ok(first);
        }
        let is_about_alpn = setback.alert == Some(AlertDescription::NoApplicationProtocol);
        // Some servers refuse the ALPN only after the key exchange, in an encrypted alert.
        let progress = |attempt: &Attempt| (attempt.is_accepted(), has_chain(attempt));
        let without = Offer { alpn: Vec::new(), ..self.offer.clone() };
        let Some(second) = self.later(&without, None).await? else { return Ok(first) };
        let is_alpn_at_fault = match progress(&second).cmp(&progress(&first)) {
            Ordering::Greater if is_about_alpn => true,
            Ordering::Greater => {
                self.again().await?.is_none_or(|again| progress(&again) < progress(&second))
            }
            Ordering::Equal => is_about_alpn,
            Ordering::Less => false,
        };
        if !is_alpn_at_fault {
            return Ok(first);
        }
        self.refused_alpn = std::mem::take(&mut self.offer.alpn);
        Ok(second)
    }

    /// The result is `None` if the server has stopped taking a whole ClientHello too.
    async fn split(&mut self, pause: Duration) -> Result<Option<Trial>> {
        let Some(split) = self.later(&self.offer.clone(), Some(pause)).await? else {
            return Ok(None);
        };
        if !split.is_accepted() && self.again().await?.is_some_and(|whole| !whole.is_accepted()) {
            self.has_stopped = true;
            return Ok(None);
        }
        Ok(Some(trial(&split)))
    }

    /// Repeats the modern client's offer, so that a passing fault is not blamed on what was offered.
    async fn again(&mut self) -> Result<Option<Attempt>> {
        self.later(&self.offer.clone(), None).await
    }

    /// Withdraws the signature schemes of each key that the server uses, until it has no other.
    async fn find_chains(
        &mut self,
        mut offer: Offer,
        first: Attempt,
        found: &mut AddressFindings,
    ) -> Result<()> {
        found.alpn.clone_from(&first.flight.alpn);
        found.chain = self.judge(&first);
        found.client_certificate =
            Some(match (first.flight.asks_for_certificate, first.needs_certificate) {
                (false, _) => ClientCertificate::NotRequested,
                (true, false) => ClientCertificate::Requested,
                (true, true) => ClientCertificate::Required,
            });
        let (mut scheme, mut seen) = (first.flight.scheme, vec![first.flight.chain]);
        while seen.len() <= MAX_OTHER_CHAINS
            && scheme.is_some_and(|used| offer.withdraw_key_of(used))
        {
            let Some(attempt) = self.later(&offer, None).await?.filter(has_chain) else { break };
            if !seen.contains(&attempt.flight.chain) {
                found.other_chains.extend(self.judge(&attempt));
            }
            scheme = attempt.flight.scheme;
            seen.push(attempt.flight.chain);
        }
        Ok(())
    }

    /// The result is `None` once the examination has stopped.
    async fn later(&mut self, offer: &Offer, pause: Option<Duration>) -> Result<Option<Attempt>> {
        if self.has_stopped {
            return Ok(None);
        }
        let mut attempt = self.attempt(offer, pause).await?;
        // An address that has answered once is never set aside as unreachable.
        if let Some(setback) =
            attempt.setback.as_mut().filter(|one| one.outcome == Outcome::Unreachable)
        {
            setback.outcome = Outcome::Failed;
        }
        Ok(Some(attempt))
    }

    async fn attempt(&mut self, offer: &Offer, pause: Option<Duration>) -> Result<Attempt> {
        let (route, patience) = (self.route, self.patience());
        let attempt = match route {
            Route::Direct(address) if self.is_quic() => {
                quic::attempt(*address, offer, patience).await?
            }
            _ => match route.open(self.service.transport(), patience).await {
                Ok(stream) => tcp::attempt(stream, offer, pause, patience).await?,
                Err(setback) => setback.into(),
            },
        };
        self.note_silence(attempt.setback.as_ref().is_some_and(|setback| setback.is_silence));
        Ok(attempt)
    }

    /// Opens a connection for a handshake below TLS 1.3, which QUIC does not have.
    pub(super) async fn open_tcp(&mut self) -> Option<tokio::net::TcpStream> {
        if self.has_stopped || self.is_quic() {
            return None;
        }
        let opened = self.route.open(self.service.transport(), self.patience()).await;
        self.note_silence(matches!(opened, Err(Setback { is_silence: true, .. })));
        opened.ok()
    }

    /// A single probe goes on, since a smaller ClientHello may get an answer, and that is a finding.
    pub(super) fn note_silence(&mut self, is_silence: bool) {
        self.has_stopped |= is_silence && self.prober.settings.is_fleet;
    }

    pub(super) fn judge(&self, attempt: &Attempt) -> Option<ChainFindings> {
        self.prober.judge.judge(attempt, &self.offer.name)
    }

    pub(super) fn patience(&self) -> Duration {
        self.prober.settings.timeout
    }

    fn is_quic(&self) -> bool {
        self.service.transport() == Transport::Quic
    }
}

fn has_chain(attempt: &Attempt) -> bool {
    attempt.is_accepted() && !attempt.flight.chain.is_empty()
}

fn trial(attempt: &Attempt) -> Trial {
    let (negotiated, setback) = (attempt.negotiated(), attempt.setback.as_ref());
    let outcome = match negotiated {
        Some(_) => Outcome::Accepted,
        None => setback.map_or(Outcome::Failed, |setback| setback.outcome),
    };
    Trial { outcome, negotiated, problem: setback.map(|setback| setback.problem.clone()) }
}
