//! Formats what `keyshare probe` learned about one TLS endpoint as text for the terminal.

use std::fmt::{self, Formatter};

use keyshare_basics::{printable, thousands};
use keyshare_endpoint::{
    AddressFindings, ClientCertificate, Outcome, Problem, Status, Transport, Trial,
};
use keyshare_report::fleet::{overflows, recipe_heading};

use super::entry::{Entry, Migration};

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_addresses(f)?;
        write_handshakes(f, self.weakest)?;
        self.migration.iter().try_for_each(|migration| write_chain(f, migration))?;
        write!(f, "\n {:22}{}", "Verdict", printable(&self.verdict.verdict))?;
        if self.verdict.advice.is_empty() {
            write!(f, "\n {:22}nothing", "To do")?;
        }
        for advice in &self.verdict.advice {
            write!(f, "\n {:22}{}", "To do", printable(advice))?;
        }
        for recipe in self.recipes {
            write!(f, "\n\n {}", recipe_heading(recipe))?;
            recipe.lines.iter().try_for_each(|line| write!(f, "\n     {line}"))?;
        }
        Ok(())
    }
}

impl Entry<'_> {
    fn write_addresses(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let findings = self.findings;
        let manner = match findings.transport {
            Transport::Tls => String::new(),
            Transport::Quic => ", over QUIC".into(),
            upgraded => format!(", with {}'s upgrade to TLS", upgraded.name()),
        };
        let address = self.weakest.address.filter(|_| !findings.is_looked_up_by_proxy);
        let place = address.map(|address| format!(" at {address}")).unwrap_or_default();
        if self.addresses.len() > 1 {
            for one in &self.addresses {
                let address =
                    one.found.address.map(|address| address.to_string()).unwrap_or_default();
                let remark = if one.verdict.status == Status::Unreachable {
                    "; it does not count"
                } else {
                    ""
                };
                row(f, "Address", &format!("{address}  {}{remark}", one.verdict.verdict))?;
            }
            writeln!(f)?;
        }
        row(f, "Server", &format!("{}{place}{manner}", findings.server))?;
        if let Some(proxy) = &findings.proxy {
            let limit = if findings.is_looked_up_by_proxy {
                ", which chose the address; any others were not probed"
            } else {
                ""
            };
            row(f, "Proxy", &format!("{proxy}{limit}"))?;
        }
        findings.sni.iter().try_for_each(|name| row(f, "Name asked for", name))
    }
}

fn write_handshakes(f: &mut Formatter<'_>, found: &AddressFindings) -> fmt::Result {
    row(f, "Modern client", &modern_client_text(&found.modern_client))?;
    if let Some(split) = &found.split_client_hello {
        row(f, "Split ClientHello", &outcome_text(split.outcome, split.problem.as_ref()))?;
    }
    if !found.refused_alpn.is_empty() {
        row(
            f,
            "ALPN",
            &format!("refused {}, so the probe offered none", found.refused_alpn.join(",")),
        )?;
    }
    found.alpn.iter().try_for_each(|name| row(f, "ALPN", name))?;
    match found.client_certificate {
        Some(ClientCertificate::Required) => row(f, "Client certificate", "required")?,
        Some(ClientCertificate::Requested) => row(f, "Client certificate", "requested")?,
        Some(ClientCertificate::NotRequested) | None => {}
    }
    if let Some(older) = &found.older_tls {
        row(f, older.version, &format!("accepted, with {}", older.cipher_suite))?;
        let groups = if older.groups.is_empty() {
            "no elliptic curve".into()
        } else {
            older.groups.join(", ")
        };
        row(f, "  its groups", &groups)?;
    }
    if !found.groups.is_empty() {
        writeln!(f, "\n Each group alone, in TLS 1.3")?;
    }
    found.groups.iter().try_for_each(|trial| {
        let kind = if trial.post_quantum { "post-quantum" } else { "classical" };
        let outcome = outcome_text(trial.outcome, trial.problem.as_ref());
        row(f, &format!("  {}", trial.group), &format!("{kind:14}{outcome}"))
    })
}

/// Writes one labelled line. Control characters in `value` are escaped, because any value may
/// contain text from the server.
fn row(f: &mut Formatter<'_>, label: &str, value: &str) -> fmt::Result {
    writeln!(f, " {label:22}{}", printable(value))
}

fn modern_client_text(trial: &Trial) -> String {
    let Some(negotiated) = &trial.negotiated else {
        return outcome_text(trial.outcome, trial.problem.as_ref());
    };
    let strength = if negotiated.post_quantum { "post-quantum" } else { "classical" };
    let retry = match negotiated.is_retried() {
        true => "after a retry, which costs a round trip",
        false => "no retry",
    };
    format!("{} ({strength}), {retry}", negotiated.group)
}

fn outcome_text(outcome: Outcome, problem: Option<&Problem>) -> String {
    match outcome {
        Outcome::Accepted => "accepted".into(),
        Outcome::Refused => "refused".into(),
        Outcome::OlderTls => "refused: no TLS 1.3".into(),
        Outcome::Closed => "closed with no alert".into(),
        Outcome::NoAnswer => "no answer".into(),
        Outcome::Failed | Outcome::NoTls | Outcome::Unreachable | Outcome::NotTried => {
            format!("failed: {}", problem.map_or("", |problem| &problem.cause))
        }
    }
}

fn write_chain(f: &mut Formatter<'_>, migration: &Migration<'_>) -> fmt::Result {
    let chain = migration.chain;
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
    let unknown = || {
        format!("not known: {}", migration.problem.as_ref().map_or("", |problem| &problem.cause))
    };
    row(f, "  First window", &migration.sizing.as_ref().map_or_else(unknown, overflows))
}
