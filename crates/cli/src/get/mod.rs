//! `keyshare get`.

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
use crate::download::{Download, is_standard_output};
use crate::output::{json, note, print, warn};
use crate::reach::{ReachArguments, timeout};
use crate::signals::stop_requested;
pub(crate) use fetched::Fetched;
use repeated::Repeated;

const PATIENCE: Duration = Duration::from_secs(30);
/// Descriptors for all that is not a connection.
const SPARE_FILES: u64 = 64;

#[derive(Args)]
pub(crate) struct Arguments {
    /// An https URL
    #[arg(value_parser = with_help(Target::from_str))]
    url: Target,
    #[command(flatten)]
    reach: ReachArguments,
    #[command(flatten)]
    tls: TlsArguments,
    /// Use HTTP/2 [default: HTTP/1.1, and HTTP/2 for one request to a server that refuses that]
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
    /// The most that a whole request may take, like 5s or 500ms [default: until 30 s of silence]
    #[arg(long, value_name = "TIME", value_parser = with_help(timeout))]
    timeout: Option<Duration>,
    /// Save the body to this file; "-" is standard output, and moves the summary to standard error
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Make N requests, each with a new full handshake, and report rate and percentiles (up to 10,000,000)
    #[arg(long, value_name = "N", conflicts_with = "output", value_parser = value_parser!(u32).range(1..=10_000_000))]
    repeat: Option<u32>,
    /// How many of those requests run at once (up to 10,000)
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
        Some(requests) => runtime.block_on(many(client, requests, arguments)),
        None => runtime.block_on(one(client, arguments)),
    }
}

impl Arguments {
    fn client(&self) -> Result<Client> {
        let mut client = Client::new(&self.tls.options(), self.reach.roots()?, PATIENCE)?
            .with_resolve(self.reach.rules([&self.url].into_iter(), self.url.host_header()));
        if self.http2 {
            client = client.with_protocol(Protocol::Http2);
        }
        if self.http3 {
            self.reach.check_direct([&self.url].into_iter())?;
            client = client.with_protocol(Protocol::Http3);
        } else if let Some(proxy) = self.reach.proxy_for(&self.url)? {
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

async fn one(client: Client, arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref();
    let mut download = open(output)?;
    let proxy = client.proxy().cloned();
    // A write that blocks would keep a caught signal waiting, and there is no file to remove.
    let stop = (!download.may_block()).then(stop_requested).transpose()?;
    let stop = async {
        match stop {
            Some(stop) => stop.await,
            None => std::future::pending().await,
        }
    };
    let result = tokio::select! {
        result = fetch_in_either(client, &arguments.url, download.writer()) => result,
        () = stop => bail!("interrupted"),
    };
    if download.reader_left() {
        return Ok(());
    }
    let fetched = Fetched::new(arguments.tls.provider(), keep(result?, download, output)?)
        .through(proxy.as_ref());
    let summary = if arguments.json { json(&fetched)? } else { fetched.to_string() };
    if output.is_some_and(is_standard_output) {
        note(&summary);
        return Ok(());
    }
    print(&summary)
}

/// Offers HTTP/2 only on a second connection, since offering both would add bytes to every hello.
async fn fetch_in_either(client: Client, url: &Target, sink: &mut dyn Write) -> Result<Exchange> {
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

async fn many(client: Client, requests: u32, arguments: &Arguments) -> Result<()> {
    let concurrency = arguments.concurrency.min(requests);
    // If the limit stays too low, the failed requests say so.
    drop(rlimit::increase_nofile_limit(u64::from(concurrency) + SPARE_FILES));
    let proxy = client.proxy().cloned();
    let bar = ProgressBar::new(requests.into());
    let (shown, stop) = (bar.clone(), stop_requested()?);
    let tally =
        client.repeat(&arguments.url, requests, concurrency, stop, move || shown.inc(1)).await;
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

/// One request with the default settings.
pub(crate) async fn fetch(target: &Target, tls: &TlsOptions, roots: Roots) -> Result<Fetched> {
    let exchange = Client::new(tls, Some(roots), PATIENCE)?.fetch(target, &mut io::sink()).await?;
    Ok(Fetched::new(tls.provider, exchange))
}

fn open(output: Option<&Path>) -> Result<Download> {
    let download = output.map_or(Ok(Download::Discarded(io::sink())), Download::open);
    download.map_err(|error| cannot_write(output, &error))
}

fn keep(exchange: Exchange, download: Download, output: Option<&Path>) -> Result<Exchange> {
    download.finish().map(|()| exchange).map_err(|error| cannot_write(output, &error))
}

fn cannot_write(output: Option<&Path>, error: &io::Error) -> Report {
    let path = output.unwrap_or(Path::new("")).display();
    miette!(help = "give --output a file that you can write", "cannot write {path}: {error}")
}
