//! Concludes from the probe's handshakes with one IP address whether it has hybrid post-quantum key
//! exchange, and what its operator should change.

use super::{Fix, Heading, Status, Verdict};
use crate::probe::{AddressFindings, ClientCertificate, OtherTls13, Outcome};
use crate::{Group, Negotiated};

const ENABLE: &str = "enable X25519MLKEM768 and put it first (OpenSSL 3.5 or later has it)";
const ENABLE_TLS_1_3: &str =
    "enable TLS 1.3, and then X25519MLKEM768 (OpenSSL 3.5 or later has it)";
const IN_PIECES: &str = "update the server, proxy or firewall that expects the ClientHello in one packet; a hybrid's often takes two";

impl AddressFindings {
    /// Concludes whether this IP address has hybrid post-quantum key exchange, and what its
    /// operator should change. Certificate problems add advice, but never change whether the
    /// address counts as having that key exchange.
    pub fn verdict(&self) -> Verdict {
        let mut verdict = match &self.modern_client.negotiated {
            Some(negotiated) => self.with_key_exchange(negotiated),
            None => self.without_key_exchange(),
        };
        if let Some(problem) =
            self.modern_client.problem.as_ref().filter(|_| self.modern_client.negotiated.is_some())
        {
            verdict.add(
                Fix::Investigate,
                &format!("the handshake then fails: {}", problem.cause),
                &problem.help,
            );
        }
        if self.split_client_hello.as_ref().is_some_and(|split| split.outcome != Outcome::Accepted)
        {
            verdict.add(Fix::AcceptLargeHello, "a split ClientHello fails", IN_PIECES);
        }
        for (index, chain) in self.chains().enumerate() {
            let Some(problem) = &chain.problem else { continue };
            let name = match chain.leaf().filter(|_| index > 0) {
                Some(leaf) => format!("the {} chain", leaf.key_algorithm),
                None => "the chain".into(),
            };
            verdict.add(
                Fix::Nothing,
                &format!("{name} is not trusted"),
                &format!("for {name}, {}", problem.help),
            );
        }
        if !self.refused_alpn.is_empty() && verdict.problem.is_none() {
            verdict.append(&format!("it refuses the ALPN {}", self.refused_alpn.join(",")));
        }
        if self.client_certificate == Some(ClientCertificate::Required) {
            verdict.append("clients need a certificate");
        }
        if self.cut_short {
            verdict.append("it then stopped answering, so not all was tried");
        }
        verdict
    }

    fn with_key_exchange(&self, negotiated: &Negotiated) -> Verdict {
        let cost = if negotiated.is_retried() { ", after a retry" } else { "" };
        let gets = format!("a modern client gets {}{cost}", negotiated.group);
        if !negotiated.post_quantum {
            let (fix, advice) = match self.accepts_hybrid_alone() {
                true => (
                    Fix::PreferHybrid,
                    "the server has X25519MLKEM768 but prefers another group; put it first",
                ),
                false => (Fix::EnableHybrid, ENABLE),
            };
            return Verdict::new(Status::NoHybrid, fix, Heading::Classical, &gets, advice);
        }
        let (fix, advice) = match negotiated.is_retried() {
            true => (Fix::AvoidRetry, "accept the client's first key share, to save a round trip"),
            false => (Fix::Nothing, ""),
        };
        Verdict::new(Status::Hybrid, fix, Heading::PostQuantum, &gets, advice)
    }

    fn without_key_exchange(&self) -> Verdict {
        let broken = |fix, detail: &str, advice| {
            Verdict::new(Status::NoHybrid, fix, Heading::Broken, detail, advice)
        };
        let accepted = || self.groups.iter().filter(|trial| trial.outcome == Outcome::Accepted);
        if self.accepts_hybrid_alone() {
            return self.unknown(
                "a modern client's handshake failed, though a later one got X25519MLKEM768",
            );
        }
        if accepted().any(|trial| !trial.post_quantum) {
            let detail = "a modern client cannot connect, though a classical one can";
            return broken(Fix::AcceptLargeHello, detail, IN_PIECES);
        }
        if accepted().next().is_some() {
            let detail = "the server has none of a modern client's groups";
            return broken(Fix::EnableHybrid, detail, ENABLE);
        }
        match (&self.other_tls_1_3, &self.older_tls) {
            (Some(OtherTls13 { group: Some(group), .. }), _) => {
                let detail = format!(
                    "the server has none of a modern client's groups, and asks for {group}"
                );
                broken(Fix::EnableHybrid, &detail, ENABLE)
            }
            (Some(OtherTls13 { cipher_suite: Some(suite), .. }), _) => {
                let detail = format!(
                    "the server has none of a modern client's cipher suites, and asks for {suite}"
                );
                let advice = "enable TLS_AES_128_GCM_SHA256, which every TLS 1.3 client has";
                broken(Fix::Investigate, &detail, advice)
            }
            (Some(_), _) => {
                self.unknown("the server has TLS 1.3, but no handshake of that version works")
            }
            (None, Some(older)) => Verdict::without_tls_1_3(&format!(
                "the server has only {} or older, which has no hybrid",
                older.version
            )),
            (None, None) => self.without_any_handshake(),
        }
    }

    fn without_any_handshake(&self) -> Verdict {
        let (status, fix, heading) = match self.modern_client.outcome {
            Outcome::OlderTls => {
                return Verdict::without_tls_1_3(
                    "the server says that it has only TLS 1.2 or older, which has no hybrid; no \
                     older handshake confirmed that",
                );
            }
            Outcome::NoTls => (Status::NoHybrid, Fix::EnableTls, Heading::Unencrypted),
            Outcome::Unreachable => (Status::Unreachable, Fix::Reach, Heading::Unreachable),
            Outcome::NotTried => (Status::Unknown, Fix::Probe, Heading::Unknown),
            Outcome::Refused => return self.unknown("the server refuses every handshake"),
            Outcome::NoAnswer => return self.unknown("the handshake stalls"),
            _ => return self.unknown("no handshake finishes"),
        };
        self.inconclusive(status, fix, heading, None)
    }

    fn unknown(&self, summary: &str) -> Verdict {
        self.inconclusive(Status::Unknown, Fix::Investigate, Heading::Unknown, Some(summary))
    }

    /// Builds the probe's conclusion about an address at which a handshake that offered a current
    /// browser's key exchange groups failed. The cause of the failure follows any `summary`, and
    /// the error's help text becomes the advice.
    fn inconclusive(
        &self,
        status: Status,
        fix: Fix,
        heading: Heading,
        summary: Option<&str>,
    ) -> Verdict {
        let problem = self.modern_client.problem.as_ref();
        let cause = problem.map(|problem| problem.cause.as_str());
        let detail = Vec::from_iter(summary.into_iter().chain(cause)).join(": ");
        let advice = problem.map_or("", |problem| problem.help.as_str());
        Verdict { problem: problem.cloned(), ..Verdict::new(status, fix, heading, &detail, advice) }
    }

    fn accepts_hybrid_alone(&self) -> bool {
        self.groups
            .iter()
            .any(|trial| trial.group == Group::HYBRID.name() && trial.outcome == Outcome::Accepted)
    }
}

impl Verdict {
    fn new(status: Status, fix: Fix, heading: Heading, detail: &str, advice: &str) -> Self {
        let advice = Vec::from_iter((!advice.is_empty()).then(|| advice.into()));
        Self {
            hybrid: status == Status::Hybrid,
            status,
            fix,
            verdict: heading.line(detail),
            advice,
            problem: None,
            heading,
            detail: detail.into(),
        }
    }

    fn without_tls_1_3(detail: &str) -> Self {
        Self::new(Status::NoHybrid, Fix::EnableTls13, Heading::Classical, detail, ENABLE_TLS_1_3)
    }

    /// Appends one more fault of the server to the one-line summary, and `advice` to the list of
    /// advice. `fix` becomes the recommended change if it is more urgent than the current one.
    fn add(&mut self, fix: Fix, fault: &str, advice: &str) {
        self.fix = self.fix.min(fix);
        self.append(fault);
        self.advice.push(advice.into());
    }
}
