//! `keyshare get`, an HTTPS client that reports what was negotiated and how long each phase took.

mod download;
mod fetched;
mod repeated;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::{Args, value_parser};
use indicatif::ProgressBar;
use keyshare_endpoint::{
    Client, Exchange, Identity, KeyLog, Protocol, ProtocolRefused, Roots, Target, TlsOptions,
};
use miette::{IntoDiagnostic, Report, Result, bail, miette};
use tokio::runtime::Builder;

use crate::arguments::{TlsArguments, with_help};
use crate::connection::{ConnectionArguments, curl_timeout};
use crate::output::{json, note, print, warn};
use crate::signals::StopRequests;
use download::{Download, is_standard_output};
pub(crate) use fetched::Fetched;
use repeated::Repeated;

/// How long the client waits for a silent server, unless `--timeout` is given.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// How many file descriptors to allow for, on top of one for each concurrent connection.
const SPARE_DESCRIPTORS: u64 = 64;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The https URL to fetch
    #[arg(value_parser = with_help(Target::from_str))]
    url: Target,
    #[command(flatten)]
    connection: ConnectionArguments,
    #[command(flatten)]
    tls: TlsArguments,
    /// Use HTTP/2 [default: HTTP/1.1; without --repeat, HTTP/2 is tried if the server refuses that]
    #[arg(long, conflicts_with = "http3")]
    http2: bool,
    /// Use HTTP/3 over QUIC, and never fall back to TCP
    #[arg(long)]
    http3: bool,
    /// A client certificate chain in PEM, DER or PKCS#7, leaf first
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The client certificate's private key in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// The time limit for a whole request, like 5s or 500ms [default: give up after 30 s of
    /// silence]
    #[arg(long, value_name = "TIME", value_parser = with_help(curl_timeout))]
    timeout: Option<Duration>,
    /// Save the body to this file; "-" is standard output, and moves the summary to standard error
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make N requests, each with a new full handshake, and report rate and percentiles (up to
    /// 10,000,000)
    #[arg(long, value_name = "N", conflicts_with = "output", value_parser = value_parser!(u32).range(1..=10_000_000))]
    repeat: Option<u32>,
    /// How many of the --repeat requests run at once (up to 10,000)
    #[arg(long, value_name = "N", default_value_t = 1, requires = "repeat", value_parser = value_parser!(u32).range(1..=10_000))]
    concurrency: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let client = arguments.client()?;
    let mut builder = match arguments.concurrency {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = builder.enable_all().build().into_diagnostic()?;
    match arguments.repeat {
        Some(requests) => runtime.block_on(fetch_repeatedly(client, requests, arguments)),
        None => runtime.block_on(fetch_once(client, arguments)),
    }
}

impl Arguments {
    fn client(&self) -> Result<Client> {
        let mut client = Client::new(&self.tls.options(), self.connection.roots()?, IDLE_TIMEOUT)?
            .with_resolve(
                self.connection.resolve_rules([&self.url].into_iter(), self.url.host_header()),
            );
        if self.http2 {
            client = client.with_protocol(Protocol::Http2);
        }
        if self.http3 {
            self.connection.check_direct([&self.url].into_iter())?;
            client = client.with_protocol(Protocol::Http3);
        } else if let Some(proxy) = self.connection.proxy_for(&self.url)? {
            client = client.with_proxy(proxy);
        }
        if let Some((chain, key)) = self.cert.as_ref().zip(self.key.as_ref()) {
            let identity = Identity::from_files(chain, key)?;
            identity.warnings().iter().for_each(warn);
            client = client.with_identity(&identity)?;
        }
        if let Some(log) = KeyLog::from_environment()? {
            client = client.with_key_log(log);
        }
        Ok(match self.timeout {
            Some(deadline) => client.with_deadline(deadline),
            None => client,
        })
    }
}

async fn fetch_once(client: Client, arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref();
    let mut download = open_download(output)?;
    let proxy = client.proxy().cloned();
    // Signals are caught only so that the temporary file can be removed. A pipe or a device has no
    // such file, and a blocked write would keep the program from acting on a caught signal.
    let mut stop =
        if download.may_block() { StopRequests::default() } else { StopRequests::listen()? };
    let result = tokio::select! {
        result = fetch_with_fallback(client, &arguments.url, download.writer()) => result,
        () = stop.next() => bail!("interrupted"),
    };
    if download.reader_closed() {
        return Ok(());
    }
    let fetched =
        Fetched::new(arguments.tls.provider(), finish_download(result?, download, output)?)
            .through(proxy.as_ref());
    drop(stop);
    let summary = if arguments.json { json(&fetched)? } else { fetched.to_string() };
    if output.is_some_and(is_standard_output) {
        note(&summary);
        return Ok(());
    }
    print(&summary)
}

/// Fetches `url`, and tries HTTP/2 on a second connection if the server refuses HTTP/1.1. Offering
/// both protocols at once would add bytes to every ClientHello that is measured.
async fn fetch_with_fallback(
    client: Client,
    url: &Target,
    sink: &mut dyn Write,
) -> Result<Exchange> {
    match client.fetch(url, sink).await {
        Err(error) if refused_protocol(&error) == Some(Protocol::Http1) => {}
        result => return result,
    }
    let result = client.with_protocol(Protocol::Http2).fetch(url, sink).await;
    result.map_err(|error| match refused_protocol(&error) {
        Some(_) => miette!(
            help = "check that it is a web server; `keyshare probe` examines any TLS server",
            "the server of {url} speaks neither HTTP/1.1 nor HTTP/2"
        ),
        None => error.wrap_err("the server refused HTTP/1.1, and HTTP/2 failed too"),
    })
}

fn refused_protocol(error: &Report) -> Option<Protocol> {
    error.downcast_ref().map(|&ProtocolRefused(protocol)| protocol)
}

async fn fetch_repeatedly(client: Client, requests: u32, arguments: &Arguments) -> Result<()> {
    let concurrency = arguments.concurrency.min(requests);
    // If the descriptor limit cannot be raised, the requests that hit it fail with that cause.
    drop(rlimit::increase_nofile_limit(u64::from(concurrency) + SPARE_DESCRIPTORS));
    let proxy = client.proxy().cloned();
    let bar = ProgressBar::new(requests.into());
    let (shown, mut stop) = (bar.clone(), StopRequests::listen()?);
    let tally = client
        .repeat(&arguments.url, requests, concurrency, stop.next(), move || shown.inc(1))
        .await;
    drop(stop);
    bar.finish_and_clear();

    let mut tally = tally?;
    let (ended, failures) = (tally.requests(), tally.failures);
    if let Some(report) =
        Repeated::of(&mut tally, arguments.tls.provider(), concurrency, proxy.as_ref())
    {
        print(&if arguments.json { json(&report)? } else { report.to_string() })?;
    }
    match tally.causes.into_iter().max_by_key(|cause| cause.count) {
        Some(commonest) => {
            let error = match refused_protocol(&commonest.error) {
                Some(Protocol::Http1) => miette!(help = "try --http2", "{:#}", commonest.error),
                _ => commonest.error,
            };
            Err(error.wrap_err(format!("{failures} of {ended} requests failed")))
        }
        None if ended < requests => bail!("interrupted after {ended} of {requests} requests"),
        None => Ok(()),
    }
}

/// Makes one HTTP/1.1 request with the default timeout, and discards the body.
pub(crate) async fn fetch(target: &Target, tls: &TlsOptions, roots: Roots) -> Result<Fetched> {
    let exchange =
        Client::new(tls, Some(roots), IDLE_TIMEOUT)?.fetch(target, &mut io::sink()).await?;
    Ok(Fetched::new(tls.provider, exchange))
}

fn open_download(output: Option<&Path>) -> Result<Download> {
    let download = output.map_or(Ok(Download::Discarded(io::sink())), Download::open);
    download.map_err(|error| cannot_write(output, &error))
}

fn finish_download(
    exchange: Exchange,
    download: Download,
    output: Option<&Path>,
) -> Result<Exchange> {
    download.finish().map(|()| exchange).map_err(|error| cannot_write(output, &error))
}

fn cannot_write(output: Option<&Path>, error: &io::Error) -> Report {
    let path = output.unwrap_or(Path::new("")).display();
    miette!(help = "give --output a file that you can write", "cannot write {path}: {error}")
}
