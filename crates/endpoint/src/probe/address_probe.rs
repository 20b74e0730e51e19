//! Probes one address of a service, by making a series of handshakes one after another.

use std::cmp::Ordering;
use std::time::Duration;

use miette::{Result, miette};
use rustls::AlertDescription;

use super::diagnosis::HandshakeFailure;
use super::offer::{Attempt, Offer};
use super::route::Route;
use super::{
    AddressFindings, ChainFindings, ClientCertificate, GroupTrial, Outcome, Prober, Service,
    Transport, Trial, quic, tcp,
};
use crate::Group;

/// The pause between the pieces of a split ClientHello, which is long enough for the server to read
/// each piece separately.
const PAUSE: Duration = Duration::from_millis(100);
/// The shorter pause between the pieces of a split ClientHello, for an address that was already
/// tested with the full pause under another name. Hundreds of names may share an address, and their
/// probes run one at a time.
const LATER_PAUSE: Duration = Duration::from_millis(5);
/// The most certificate chains that the probe looks for beyond the first. A server has one chain
/// for each key type, such as RSA or ECDSA, so real servers stay under this limit. The limit stops
/// a faulty server from keeping the probe running.
const MAX_OTHER_CHAINS: usize = 7;

/// What earlier probes of an address and port found, for later probes of other names at that
/// address.
#[derive(Default)]
pub(super) struct History {
    /// Set if an earlier probe gave up on this address because its first connection timed out.
    /// Later probes then skip the address, and report the same outcome.
    timeout_outcome: Option<Outcome>,
    has_had_split_hello: bool,
}

pub(super) struct AddressProbe<'a> {
    prober: &'a Prober,
    service: &'a Service,
    route: &'a Route,
    /// The parameters of the probe's browser-like ClientHello. ALPN is removed from them if the
    /// server refused the offered protocols.
    pub(super) offer: Offer,
    refused_alpn: Vec<String>,
    /// Whether the probe has given up on this address, and so makes no more connections.
    has_stopped: bool,
}

impl<'a> AddressProbe<'a> {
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
        if let Some(outcome) = history.timeout_outcome {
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
        if let Some(failure) =
            modern.failure.as_ref().filter(|_| self.has_stopped && !modern.is_accepted())
        {
            found.drops_connects = failure.is_timeout && failure.outcome == Outcome::Unreachable;
            history.timeout_outcome = failure.is_timeout.then_some(failure.outcome);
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
            let Some(attempt) = self.follow_up(&offer, None).await? else { break };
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
            // The repeated offer counts only if its result is classical. A hybrid that works only
            // some of the time is reported as unknown.
            let again = self.repeat_modern().await?.as_ref().map(trial);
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

    /// Fetches one certificate chain from the server, with as few handshakes as possible. Returns
    /// the result of the initial, browser-like handshake, and the chain if the server sent any.
    pub(super) async fn first_chain(mut self) -> Result<(Trial, Option<ChainFindings>)> {
        let attempt = self.modern().await?;
        let mut found = AddressFindings::new(None, trial(&attempt));
        found.chain = self.verify_chain(&attempt);
        if !attempt.is_accepted() && found.modern_client.outcome != Outcome::NoAnswer {
            self.look_below_tls_1_3(&mut found).await;
        }
        Ok((found.modern_client, found.chain))
    }

    /// Makes the handshake of a modern client. If the server rejects the handshake, tries again
    /// without ALPN to find out whether ALPN was the cause.
    async fn modern(&mut self) -> Result<Attempt> {
        let first = self.attempt(&self.offer.clone(), None).await?;
        let Some(failure) = first.failure.as_ref().filter(|_| !has_chain(&first)) else {
            return Ok(first);
        };
        self.has_stopped |= failure.is_fatal;
        // QUIC requires ALPN, so a QUIC handshake is never retried without it.
        if failure.is_timeout || self.offer.alpn.is_empty() || self.is_quic() {
            return Ok(first);
        }
        let is_about_alpn = failure.alert == Some(AlertDescription::NoApplicationProtocol);
        // Some servers refuse the ALPN only after the key exchange, in an encrypted alert.
        let progress = |attempt: &Attempt| (attempt.is_accepted(), has_chain(attempt));
        let without = Offer { alpn: Vec::new(), ..self.offer.clone() };
        let Some(second) = self.follow_up(&without, None).await? else { return Ok(first) };
        let is_alpn_at_fault = match progress(&second).cmp(&progress(&first)) {
            Ordering::Greater if is_about_alpn => true,
            Ordering::Greater => {
                self.repeat_modern().await?.is_none_or(|again| progress(&again) < progress(&second))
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

    /// Makes a handshake whose ClientHello is split over three packets. Returns `None` if the
    /// server has stopped accepting an unsplit ClientHello too, since the split is then not to
    /// blame.
    async fn split(&mut self, pause: Duration) -> Result<Option<Trial>> {
        let Some(split) = self.follow_up(&self.offer.clone(), Some(pause)).await? else {
            return Ok(None);
        };
        if !split.is_accepted()
            && self.repeat_modern().await?.is_some_and(|whole| !whole.is_accepted())
        {
            self.has_stopped = true;
            return Ok(None);
        }
        Ok(Some(trial(&split)))
    }

    /// Repeats the initial, browser-like handshake as a control. When two ClientHellos get
    /// different results, this shows whether the cause was their contents or a transient fault.
    async fn repeat_modern(&mut self) -> Result<Option<Attempt>> {
        self.follow_up(&self.offer.clone(), None).await
    }

    /// Records the server's first chain in `found`, and then looks for further chains. Each new
    /// handshake omits the signature schemes of the keys seen so far, until the server has no other
    /// key.
    async fn find_chains(
        &mut self,
        mut offer: Offer,
        first: Attempt,
        found: &mut AddressFindings,
    ) -> Result<()> {
        found.alpn.clone_from(&first.flight.alpn);
        found.chain = self.verify_chain(&first);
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
            let Some(attempt) = self.follow_up(&offer, None).await?.filter(has_chain) else {
                break;
            };
            if !seen.contains(&attempt.flight.chain) {
                found.other_chains.extend(self.verify_chain(&attempt));
            }
            scheme = attempt.flight.scheme;
            seen.push(attempt.flight.chain);
        }
        Ok(())
    }

    /// Makes a further handshake with an address that the probe has already contacted. Returns
    /// `None` if the probe has given up on this address.
    async fn follow_up(
        &mut self,
        offer: &Offer,
        pause: Option<Duration>,
    ) -> Result<Option<Attempt>> {
        if self.has_stopped {
            return Ok(None);
        }
        let mut attempt = self.attempt(offer, pause).await?;
        // An address that has answered once is never reported as unreachable.
        if let Some(failure) =
            attempt.failure.as_mut().filter(|one| one.outcome == Outcome::Unreachable)
        {
            failure.outcome = Outcome::Failed;
        }
        Ok(Some(attempt))
    }

    async fn attempt(&mut self, offer: &Offer, pause: Option<Duration>) -> Result<Attempt> {
        let (route, time_limit) = (self.route, self.time_limit());
        let attempt = match route {
            Route::Direct(address) if self.is_quic() => {
                quic::attempt(*address, offer, time_limit).await?
            }
            _ => match route.open(self.service.transport(), time_limit).await {
                Ok(stream) => tcp::attempt(stream, offer, pause, time_limit).await?,
                Err(failure) => failure.into(),
            },
        };
        self.note_timeout(attempt.failure.as_ref().is_some_and(|failure| failure.is_timeout));
        Ok(attempt)
    }

    /// Opens a TCP connection for a handshake with TLS 1.2 or older. Returns `None` if the connect
    /// fails, if the probe has given up, or if the service uses QUIC, which requires TLS 1.3.
    pub(super) async fn open_tcp(&mut self) -> Option<tokio::net::TcpStream> {
        if self.has_stopped || self.is_quic() {
            return None;
        }
        let opened = self.route.open(self.service.transport(), self.time_limit()).await;
        self.note_timeout(matches!(opened, Err(HandshakeFailure { is_timeout: true, .. })));
        opened.ok()
    }

    /// Gives up on the address after a timeout, but only when probing a list of targets. A probe of
    /// a single server continues, because a smaller ClientHello may still get an answer.
    pub(super) fn note_timeout(&mut self, is_timeout: bool) {
        self.has_stopped |= is_timeout && self.prober.settings.is_fleet;
    }

    pub(super) fn verify_chain(&self, attempt: &Attempt) -> Option<ChainFindings> {
        self.prober.chain_verifier.verify(attempt, &self.offer.name)
    }

    pub(super) fn time_limit(&self) -> Duration {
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
    let (negotiated, failure) = (attempt.negotiated(), attempt.failure.as_ref());
    let outcome = match negotiated {
        Some(_) => Outcome::Accepted,
        None => failure.map_or(Outcome::Failed, |failure| failure.outcome),
    };
    Trial { outcome, negotiated, problem: failure.map(|failure| failure.problem.clone()) }
}
