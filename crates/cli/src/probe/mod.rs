//! `keyshare probe`.

mod report;

use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{Target, probe};
use miette::{Result, bail};

use crate::arguments::with_help;
use crate::output::{json, print};
use crate::reach::{ReachArguments, timeout};
use report::Report;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The server; the port is 443 unless given
    #[arg(value_name = "HOST[:PORT]", value_parser = with_help(Target::from_str))]
    server: Target,
    #[command(flatten)]
    reach: ReachArguments,
    /// The most that each of up to ten handshakes may take
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = with_help(timeout))]
    timeout: Duration,
    /// Exit with 1 unless a modern client gets a hybrid, whether or not the chain is trusted
    #[arg(long)]
    require_hybrid: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { server, reach, .. } = arguments;
    let findings = probe(server, reach.roots()?, &reach.rules(server), arguments.timeout).await?;
    let report = Report { verdict: findings.verdict(), findings };
    print(&if arguments.json { json(&report)? } else { report.to_string() })?;

    let help = report.verdict.advice.first().cloned().unwrap_or_default();
    if !report.findings.conclusive() {
        bail!(help = help, "no TLS handshake with {} finished", report.findings.server);
    }
    if arguments.require_hybrid && !report.verdict.hybrid {
        bail!(help = help, "a modern client gets no hybrid from {}", report.findings.server);
    }
    Ok(())
}
