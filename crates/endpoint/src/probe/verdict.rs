//! From findings to one line, and what to do.

use serde::Serialize;

use super::{ClientCertificate, Findings, Outcome};
use crate::{Group, Negotiated};

const ENABLE: &str = "enable X25519MLKEM768 and put it first (OpenSSL 3.5 or later has it)";
const IN_PIECES: &str = "update the server, proxy or firewall that expects the ClientHello in one packet; a hybrid's often takes two";

/// The conclusion.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// Whether a modern client gets a hybrid, whatever the chain is worth.
    pub hybrid: bool,
    /// In one line.
    pub verdict: String,
    /// What to do, most pressing first.
    pub advice: Vec<String>,
}

impl Findings {
    /// Whether the server gave an answer to conclude from: a handshake, or that it has no TLS 1.3.
    pub fn conclusive(&self) -> bool {
        self.chain.is_some() || self.modern_client.outcome == Outcome::OlderTls
    }

    /// Weighs the findings.
    pub fn verdict(&self) -> Verdict {
        let negotiated = self.modern_client.negotiated.as_ref();
        let (mut verdict, first) = match negotiated {
            Some(negotiated) => self.with_handshake(negotiated),
            None => self.without_handshake(),
        };
        let mut advice: Vec<String> = first.into_iter().map(Into::into).collect();
        if self.split_client_hello.as_ref().is_some_and(|split| split.outcome != Outcome::Accepted)
        {
            verdict += "; a split ClientHello fails";
            advice.push(IN_PIECES.into());
        }
        if let Some(problem) = self.chain.as_ref().and_then(|chain| chain.problem.as_ref()) {
            verdict += "; the chain is not trusted";
            advice.push(format!("for the chain, {}", problem.help));
        }
        if self.client_certificate == Some(ClientCertificate::Required) {
            verdict += "; clients need a certificate";
        }
        let hybrid = negotiated.is_some_and(|negotiated| negotiated.post_quantum);
        Verdict { hybrid, verdict, advice }
    }

    fn with_handshake(&self, negotiated: &Negotiated) -> (String, Option<&'static str>) {
        let retry = negotiated.is_retried();
        let cost = if retry { ", after a retry" } else { "" };
        let gets = format!("a modern client gets {}{cost}", negotiated.group);
        if negotiated.post_quantum {
            let advice = "accept the client's first key share, to save a round trip";
            return (format!("post-quantum: {gets}"), retry.then_some(advice));
        }
        let hybrid = self.groups.iter().find(|trial| trial.group == Group::HYBRID.name());
        let advice = match hybrid.map(|trial| trial.outcome) {
            Some(Outcome::Accepted) => {
                "the server has X25519MLKEM768 but prefers another group; put it first"
            }
            _ => ENABLE,
        };
        (format!("classical: {gets}"), Some(advice))
    }

    fn without_handshake(&self) -> (String, Option<&'static str>) {
        let small_hello_works = self
            .groups
            .iter()
            .any(|trial| !trial.post_quantum && trial.outcome == Outcome::Accepted);
        let (verdict, advice) = match self.modern_client.outcome {
            Outcome::OlderTls => (
                "classical: the server has only TLS 1.2 or older, which has no hybrid",
                "enable TLS 1.3, and then X25519MLKEM768 (OpenSSL 3.5 or later has it)",
            ),
            _ if small_hello_works => {
                ("broken: a modern client cannot connect, though a classical one can", IN_PIECES)
            }
            _ if self.chain.is_some() => {
                ("broken: the server has none of a modern client's groups", ENABLE)
            }
            Outcome::Refused => (
                "unknown: the server refuses every TLS 1.3 handshake",
                "it may have only TLS 1.2, or not serve this name; enable TLS 1.3, and see its log",
            ),
            Outcome::NoAnswer => (
                "unknown: the port is open, but no handshake gets an answer",
                "check that it speaks TLS, and any firewall on the way; or raise --timeout",
            ),
            _ => (
                "unknown: no handshake finishes",
                "check that the server speaks TLS 1.3 on this port, and see its log",
            ),
        };
        (verdict.into(), Some(advice))
    }
}
