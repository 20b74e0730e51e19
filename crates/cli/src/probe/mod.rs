//! `keyshare probe`.

mod entry;
mod fleet;
mod list;
mod report;

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};
use keyshare_endpoint::{ProbeSettings, Prober, Service, StartTls, Status, Transport, TrustStore};
use miette::{Context, Report, Result, bail, ensure, miette};
use rustls::pki_types::ServerName;

use crate::arguments::with_help;
use crate::output::{json, print};
use crate::reach::{ReachArguments, timeout};
use entry::Entry;

/// Together they must fit one extension of a ClientHello that is still of a usual size.
const MAX_ALPN_BYTES: usize = 255;

#[derive(Args)]
#[command(group = ArgGroup::new("endpoints").required(true))]
pub(crate) struct Arguments {
    /// The server, or a URL such as smtp://HOST; the port is 443 unless given or implied
    #[arg(value_name = "HOST[:PORT]", group = "endpoints", value_parser = with_help(service_text))]
    server: Option<String>,
    /// Probe a whole list: a host, HOST:PORT or URL on each line, or a CSV file with such a column
    #[arg(long, value_name = "FILE", group = "endpoints")]
    targets: Option<PathBuf>,
    /// How many endpoints of the list are probed at once (up to 1,000)
    #[arg(long, value_name = "N", default_value_t = 64, conflicts_with = "server", value_parser = value_parser!(u16).range(1..=1000))]
    jobs: u16,
    /// Save the list's results in this folder, as report.html and endpoints.csv
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    out: Option<PathBuf>,
    /// Start in plain text, and upgrade as smtp, imap, pop3 or postgres does
    #[arg(long, value_name = "PROTOCOL", value_parser = with_help(StartTls::from_str))]
    starttls: Option<StartTls>,
    /// Probe QUIC on the UDP port, in place of TCP
    #[arg(long, conflicts_with = "starttls")]
    quic: bool,
    /// The application protocols to offer, separated by "," [default: h2,http/1.1 for https, and h3 for QUIC]
    #[arg(long, value_name = "LIST", value_parser = with_help(protocol_names))]
    // The full path keeps clap from taking this for a repeated argument.
    alpn: Option<std::vec::Vec<String>>,
    /// The name to ask for, and to find in the certificate; an IP address sends none [default: the host]
    #[arg(long, value_name = "NAME", value_parser = with_help(server_name))]
    sni: Option<ServerName<'static>>,
    #[command(flatten)]
    reach: ReachArguments,
    /// The most that each connect and each handshake may take
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = with_help(timeout))]
    timeout: Duration,
    /// Exit with 1 unless a modern client gets a hybrid everywhere, whether or not chains are trusted
    #[arg(long)]
    require_hybrid: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The service itself depends on other flags, but a mistake in its text is wrong usage all the same.
fn service_text(text: &str) -> Result<String> {
    Service::parse(text, Transport::Tls).map(|_| text.into())
}

fn protocol_names(text: &str) -> Result<Vec<String>> {
    ensure!(
        text.len() <= MAX_ALPN_BYTES,
        help = "write it like h2,http/1.1",
        "the list is over the limit of {MAX_ALPN_BYTES} bytes"
    );
    Ok(text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect())
}

fn server_name(text: &str) -> Result<ServerName<'static>> {
    text.trim().to_owned().try_into().map_err(|_| {
        miette!(help = "write it like www.example.com, with no port", "not a DNS name")
    })
}

impl Arguments {
    /// The transport of an endpoint that has no scheme.
    fn transport(&self) -> Transport {
        match self.starttls {
            Some(protocol) => Transport::StartTls(protocol),
            None if self.quic => Transport::Quic,
            None => Transport::Tls,
        }
    }

    /// `name` stands for all the `services` in a warning.
    fn prober(&self, services: &[&Service], name: &str) -> Result<Prober> {
        let over_quic = services.iter().filter(|service| service.transport() == Transport::Quic);
        self.reach.check_direct(over_quic.map(|service| service.target()))?;
        Ok(Prober::new(ProbeSettings {
            roots: self.reach.roots()?,
            rules: self.reach.rules(services.iter().map(|service| service.target()), name),
            proxies: self.reach.proxies(),
            timeout: self.timeout,
            alpn: self.alpn.clone(),
            sni: self.sni.clone(),
            is_fleet: self.targets.is_some(),
        }))
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    match (&arguments.server, &arguments.targets) {
        (_, Some(list)) => fleet::run(list, arguments),
        (server, None) => one(server.as_deref().unwrap_or_default(), arguments),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn one(server: &str, arguments: &Arguments) -> Result<()> {
    let (usual, service) = (arguments.transport(), Service::parse(server, arguments.transport())?);
    ensure!(
        usual == Transport::Tls || usual == service.transport(),
        help = "give HOST:PORT with the flag, or the URL without it",
        "the URL's scheme contradicts --{}",
        if arguments.quic { "quic" } else { "starttls" }
    );
    let findings = arguments.prober(&[&service], service.server())?.probe(&service).await?;
    let entry = Entry::new(&findings, &TrustStore::of_this_system());
    let (server, verdict) = (&findings.server, &entry.verdict);
    let unreachable = verdict.problem.as_ref().filter(|_| verdict.status == Status::Unreachable);
    if arguments.json {
        print(&json(&entry)?)?;
    } else if unreachable.is_none() {
        print(&entry.to_string())?;
    }

    if let Some(problem) = unreachable {
        return Err(Report::from(problem)).wrap_err(format!("cannot connect to {server}"));
    }
    let help = verdict.advice.first().cloned().unwrap_or_default();
    if !findings.conclusive() {
        let cause = verdict.problem.as_ref().map(|problem| format!(": {}", problem.cause));
        bail!(help = help, "no TLS handshake with {server} finished{}", cause.unwrap_or_default());
    }
    if arguments.require_hybrid && !verdict.hybrid {
        let place = entry.weakest.address.filter(|_| findings.addresses.len() > 1);
        let place = place.map(|address| format!(" at {address}")).unwrap_or_default();
        bail!(help = help, "a modern client gets no hybrid from {server}{place}");
    }
    Ok(())
}
