//! A probe's findings, for the terminal.

use std::fmt::{self, Formatter};

use keyshare_basics::{printable, thousands};
use keyshare_endpoint::{
    ChainFindings, ClientCertificate, Findings, Outcome, Problem, Trial, Verdict,
};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    pub(super) findings: Findings,
    #[serde(flatten)]
    pub(super) verdict: Verdict,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { findings, verdict } = self;
        row(f, "Server", &format!("{} at {}", findings.server, findings.address))?;
        row(f, "Modern client", &modern(&findings.modern_client))?;
        if let Some(split) = &findings.split_client_hello {
            row(f, "Split ClientHello", &ending(split.outcome, split.problem.as_ref()))?;
        }
        match findings.client_certificate {
            Some(ClientCertificate::Required) => row(f, "Client certificate", "required")?,
            Some(ClientCertificate::Requested) => row(f, "Client certificate", "requested")?,
            Some(ClientCertificate::NotRequested) | None => {}
        }
        writeln!(f, "\n Each group alone")?;
        for trial in &findings.groups {
            let kind = if trial.post_quantum { "post-quantum" } else { "classical" };
            let ending = ending(trial.outcome, trial.problem.as_ref());
            row(f, &format!("  {}", trial.group), &format!("{kind:14}{ending}"))?;
        }
        if let Some(findings) = &findings.chain {
            chain(f, findings)?;
        }
        write!(f, "\n {:22}{}", "Verdict", printable(&verdict.verdict))?;
        if verdict.advice.is_empty() {
            write!(f, "\n {:22}nothing", "To do")?;
        }
        verdict
            .advice
            .iter()
            .try_for_each(|advice| write!(f, "\n {:22}{}", "To do", printable(advice)))
    }
}

/// Every value is escaped here, since any may quote the server.
fn row(f: &mut Formatter<'_>, label: &str, value: &str) -> fmt::Result {
    writeln!(f, " {label:22}{}", printable(value))
}

fn modern(trial: &Trial) -> String {
    let Some(negotiated) = &trial.negotiated else {
        return ending(trial.outcome, trial.problem.as_ref());
    };
    let strength = if negotiated.post_quantum { "post-quantum" } else { "classical" };
    let retry = match negotiated.is_retried() {
        true => "after a retry, which costs a round trip",
        false => "no retry",
    };
    format!("{} ({strength}), {retry}", negotiated.group)
}

fn ending(outcome: Outcome, problem: Option<&Problem>) -> String {
    match outcome {
        Outcome::Accepted => "accepted".into(),
        Outcome::Refused => "refused".into(),
        Outcome::OlderTls => "refused: no TLS 1.3".into(),
        Outcome::Closed => "closed with no alert".into(),
        Outcome::NoAnswer => "no answer".into(),
        Outcome::Failed => format!("failed: {}", problem.map_or("", |problem| &problem.cause)),
    }
}

fn chain(f: &mut Formatter<'_>, chain: &ChainFindings) -> fmt::Result {
    let bytes = |count: usize| format!("{} bytes", thousands(count as u64));
    let trust = chain
        .problem
        .as_ref()
        .map_or("trusted".into(), |problem| format!("NOT TRUSTED: {}", problem.cause));
    writeln!(f)?;
    row(f, "Chain", &format!("{}, {trust}", bytes(chain.bytes)))?;
    for (number, facts) in (1..).zip(&chain.certificates) {
        let label = format!("  Certificate {number}");
        let Some(facts) = facts else {
            row(f, &label, "not valid X.509")?;
            continue;
        };
        row(f, &label, &facts.subject)?;
        row(f, "    issuer", &facts.issuer)?;
        row(f, "    expires", &facts.not_after)?;
        let (key, signature) = (&facts.key_algorithm, &facts.signature_algorithm);
        let parts = format!(
            "{key} key {}, {signature} signature {}",
            thousands(facts.key_bytes as u64),
            thousands(facts.signature_bytes as u64)
        );
        row(f, "    size", &format!("{}: {parts}", bytes(facts.bytes)))?;
    }
    Ok(())
}
