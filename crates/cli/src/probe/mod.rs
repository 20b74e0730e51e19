//! `keyshare probe`, which finds out whether servers are ready for post-quantum clients.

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
use crate::connection::{ConnectionArguments, curl_timeout};
use crate::output::{json, print};
use entry::Entry;

/// The longest `--alpn` list that is accepted, in bytes. The limit keeps the ClientHello near its
/// usual size.
const MAX_ALPN_BYTES: usize = 255;

#[derive(Args)]
#[command(group = ArgGroup::new("endpoints").required(true))]
pub(crate) struct Arguments {
    /// The server to probe, or a URL such as smtp://HOST; the default port is 443, or that of the
    /// URL's scheme
    #[arg(value_name = "HOST[:PORT]", group = "endpoints", value_parser = with_help(service_text))]
    server: Option<String>,
    /// Probe every endpoint in this file: one host, HOST:PORT or URL per line, or a CSV file with a
    /// column of them
    #[arg(long, value_name = "FILE", group = "endpoints")]
    targets: Option<PathBuf>,
    /// How many endpoints of the --targets list are probed at once (up to 1,000)
    #[arg(long, value_name = "N", default_value_t = 64, conflicts_with = "server", value_parser = value_parser!(u16).range(1..=1000))]
    jobs: u16,
    /// Save the results for --targets in this folder, as report.html and endpoints.csv
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    out: Option<PathBuf>,
    /// Connect in plain text and then upgrade to TLS, using smtp, imap, pop3 or postgres
    #[arg(long, value_name = "PROTOCOL", value_parser = with_help(StartTls::from_str))]
    starttls: Option<StartTls>,
    /// Probe QUIC on the UDP port instead of TLS over TCP
    #[arg(long, conflicts_with = "starttls")]
    quic: bool,
    /// The ALPN protocols to offer, separated by "," [default: h2,http/1.1 for https, and h3 for
    /// QUIC]
    #[arg(long, value_name = "LIST", value_parser = with_help(protocol_names))]
    // Spelling out `std::vec::Vec` keeps clap from treating the flag as a repeatable one.
    alpn: Option<std::vec::Vec<String>>,
    /// The server name to send in SNI and to check the certificate against; an IP address sends no
    /// SNI [default: the host]
    #[arg(long, value_name = "NAME", value_parser = with_help(server_name))]
    sni: Option<ServerName<'static>>,
    #[command(flatten)]
    connection: ConnectionArguments,
    /// The time limit for each connect and each handshake
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = with_help(curl_timeout))]
    timeout: Duration,
    /// Exit with 1 unless every endpoint gives a modern client a hybrid key exchange; untrusted
    /// certificates do not affect this
    #[arg(long)]
    require_hybrid: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Checks the syntax of the server argument, so that clap reports a mistake as a usage error. The
/// text is parsed again later, because its meaning depends on `--starttls` and `--quic`.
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
    /// Returns the transport that `--starttls` or `--quic` selects for endpoints with no URL
    /// scheme.
    fn transport(&self) -> Transport {
        match self.starttls {
            Some(protocol) => Transport::StartTls(protocol),
            None if self.quic => Transport::Quic,
            None => Transport::Tls,
        }
    }

    /// Builds the prober for `services` from the flags. Warnings refer to the services as `name`.
    fn prober(&self, services: &[&Service], name: &str) -> Result<Prober> {
        let over_quic = services.iter().filter(|service| service.transport() == Transport::Quic);
        self.connection.check_direct(over_quic.map(|service| service.target()))?;
        Ok(Prober::new(ProbeSettings {
            roots: self.connection.roots()?,
            rules: self
                .connection
                .resolve_rules(services.iter().map(|service| service.target()), name),
            proxies: self.connection.proxies(),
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
        (server, None) => probe_one(server.as_deref().unwrap_or_default(), arguments),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn probe_one(server: &str, arguments: &Arguments) -> Result<()> {
    let (from_flags, service) =
        (arguments.transport(), Service::parse(server, arguments.transport())?);
    ensure!(
        from_flags == Transport::Tls || from_flags == service.transport(),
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
