//! `keyshare serve`, which starts the TLS 1.3 server, and reloads or stops it on signals.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use keyshare_endpoint::{
    Certificates, KeyLog, Name, QuicSettings, Server, ServerSettings, TlsOptions,
};
use miette::{IntoDiagnostic, Result, bail, miette};
use tempfile::NamedTempFile;

use crate::arguments::{TlsArguments, with_help};
use crate::output::{explained, note, print};
use crate::signals::{ReloadRequests, stop_requested};
use certificates::Sources;
use detached::detached;
use logs::Log;

mod certificates;
mod detached;
mod limits;
mod logs;
mod temporary;

const GROUPS_HELP: &str = "Key exchange groups to accept, by IANA name, separated by \",\" or \":\". \
    Their order has no effect: a post-quantum group wins, then secp384r1, then the client's order";

#[derive(Args)]
#[command(mut_arg("groups", |groups| groups.help(GROUPS_HELP)))]
pub(crate) struct Arguments {
    /// The address and port to listen on; port 0 picks a free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4433", value_parser = with_help(listen_address))]
    listen: SocketAddr,
    /// The certificate chain in PEM, DER or PKCS#7, leaf first; SIGHUP reloads it unless the server
    /// runs on a terminal [default: a temporary certificate]
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The leaf certificate's private key in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Another DNS name or IP address for the temporary certificate; repeat for more
    #[arg(long, conflicts_with = "cert", value_parser = with_help(Name::from_str))]
    name: Vec<Name>,
    #[command(flatten)]
    tls: TlsArguments,
    /// Ask clients for a certificate from a CA in this file
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,
    /// Whether clients must present a certificate when --client-ca is given
    #[arg(
        long,
        value_name = "WHEN",
        default_value = "required",
        requires = "client_ca",
        ignore_case = true
    )]
    client_auth: ClientAuthMode,
    /// Also serve HTTP/3 over QUIC, on the UDP port with the same number
    #[arg(long)]
    http3: bool,
    /// Serve /metrics to every client, not only to clients on loopback
    #[arg(long)]
    public_metrics: bool,
    #[command(flatten)]
    limits: limits::LimitArguments,
    #[command(flatten)]
    logs: logs::LogArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ClientAuthMode {
    Required,
    Optional,
}

fn listen_address(text: &str) -> Result<SocketAddr> {
    // `localhost` is resolved here, because a minimal system may have no hosts file.
    let text = match text.split_once(':') {
        Some((host, port)) if host.eq_ignore_ascii_case("localhost") => {
            &format!("127.0.0.1:{port}")
        }
        _ => text,
    };
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        miette!(help = "write it like 127.0.0.1:4433 or [::]:4433", "not an address and a port")
    })
}

/// Runs the server until it is stopped. Unlike the other commands, this function prints any error
/// itself, through the log, because a direct write to standard error could block forever.
pub(crate) fn run(arguments: Arguments) -> ExitCode {
    // A usage error exits without running destructors, so the flags are checked before the
    // temporary CA file is created.
    let tls = arguments.tls.options();
    let log = match arguments.logs.start() {
        Ok(log) => log,
        Err(error) => {
            note(&format!("error: {}", explained(&error)));
            return ExitCode::FAILURE;
        }
    };
    let outcome = serve(&arguments, tls, &log);
    if let Err(error) = &outcome {
        log.note(&format!("error: {}", explained(error)));
    }
    log.0.drain();
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[tokio::main]
async fn serve(arguments: &Arguments, tls: TlsOptions, log: &Log) -> Result<()> {
    let mut stop = Box::pin(stop_requested()?);
    let reload_requests = ReloadRequests::listen()?;
    let (sources, temporary_root) = Sources::of(arguments)?;
    let (server, key_log) = tokio::select! {
        listening = listen(arguments, tls, sources.clone(), log) => listening?,
        () = &mut stop => return Ok(()),
    };
    tokio::spawn(sources.reload_on(reload_requests, server.reloader()));
    let announced = announce(server.address()?, temporary_root.as_ref(), arguments.http3, log);

    let outcome = tokio::select! {
        stopped = serve_until(server, stop) => stopped,
        Err(error) = announced => Err(error),
    };
    if let Some(spool) = key_log.as_deref().and_then(KeyLog::spool) {
        spool.drain();
    }
    outcome
}

async fn listen(
    arguments: &Arguments,
    tls: TlsOptions,
    sources: Arc<Sources>,
    log: &Log,
) -> Result<(Server, Option<Arc<KeyLog>>)> {
    let (Certificates { identities, client_auth }, warnings) =
        detached(move || sources.load()).await?;
    warnings.iter().for_each(|warning| log.warn(warning));
    let settings = ServerSettings {
        tls,
        limits: arguments.limits.with_descriptors(),
        tickets: true,
        compression: false,
        client_auth,
        public_metrics: arguments.public_metrics,
        key_log: detached(KeyLog::spooled_from_environment).await?,
        log: Some(log.0.clone()),
        bounds_unsent_bytes: true,
        quic: arguments.http3.then(QuicSettings::default),
        advertises_quic: true,
        ..ServerSettings::default()
    };
    if settings.key_log.is_some() {
        tracing::warn!("SSLKEYLOGFILE is set: whoever reads that file can decrypt every session");
    }
    let server = Server::bind(arguments.listen, &identities, &settings).await?;
    let provider = settings.tls.provider;
    let (backend, ml_kem) = (provider.backend(), provider.ml_kem().name());
    tracing::debug!(provider = provider.name(), backend, ml_kem, "cryptography");
    Ok((server, settings.key_log))
}

/// Prints the listening address, and how to connect if the certificate is temporary. The printing
/// runs on a separate thread, so that a stalled standard output cannot hold up the server.
fn announce(
    address: SocketAddr,
    temporary_root: Option<&NamedTempFile>,
    http3: bool,
    log: &Log,
) -> impl Future<Output = Result<()>> + use<> {
    let usage_hint = temporary_root.map(|root| temporary::usage_hint(address, root.path(), http3));
    let log = log.clone();
    detached(move || {
        // The log is flushed first, so that a terminal shows any warnings above the address.
        log.0.drain();
        print(&format!("Listening on https://{address}/"))?;
        if let Some(usage_hint) = usage_hint {
            log.note(&usage_hint);
        }
        Ok(())
    })
}

/// Serves until `stop` completes, and then shuts down gracefully. A second signal to stop ends the
/// shutdown at once, with an error.
async fn serve_until(server: Server, stop: impl Future<Output = ()>) -> Result<()> {
    let (begin_stopping, begun) = tokio::sync::oneshot::channel::<()>();
    let asked_twice = async {
        stop.await;
        let again = stop_requested()?;
        drop(begin_stopping);
        again.await;
        bail!("stopped at once, with requests in flight")
    };
    // The accept loop runs on a tokio worker thread, so that each connection's task starts on the
    // thread that accepted the connection.
    let serving = tokio::spawn(server.run_until(async { begun.await.unwrap_or_default() }));
    let cut_off = tokio::select! {
        cut_off = serving => cut_off.into_diagnostic()?,
        stopped = asked_twice => return stopped,
    };
    if cut_off > 0 {
        tracing::warn!(connections = cut_off, "cut off at the end of --shutdown-timeout");
    }
    Ok(())
}
