//! `keyshare serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::{Args, ValueEnum};
use keyshare_endpoint::{
    ClientAuth, Identity, KeyLog, Name, QuicSettings, Role, Server, ServerSettings, TemporaryCa,
};
use miette::{Context, IntoDiagnostic, Result, bail, miette};
use tempfile::NamedTempFile;

use crate::arguments::{TlsArguments, roots, with_help};
use crate::output::{note, print, shell_word, this_program, warn};
use crate::signals::stop_requested;

mod limits;
mod logs;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The address and port to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4433", value_parser = with_help(listen_address))]
    listen: SocketAddr,
    /// The certificate chain in PEM, DER or PKCS#7, leaf first [default: a temporary one]
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The leaf's private key in PEM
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
    /// Whether a client must have one
    #[arg(
        long,
        value_name = "WHEN",
        default_value = "required",
        requires = "client_ca",
        ignore_case = true
    )]
    client_auth: Need,
    /// Also serve HTTP/3, over QUIC on the UDP port of the same number
    #[arg(long)]
    http3: bool,
    /// Answer /metrics for any client, and not only for those on loopback
    #[arg(long)]
    public_metrics: bool,
    #[command(flatten)]
    limits: limits::LimitArguments,
    #[command(flatten)]
    logs: logs::LogArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Need {
    Required,
    Optional,
}

fn listen_address(text: &str) -> Result<SocketAddr> {
    // A bare system may have no hosts file.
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

#[tokio::main]
pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    // Wrong usage ends the program at once, so it must be found before there is a file to remove.
    let tls = arguments.tls.options();
    let stop = stop_requested()?;
    arguments.logs.start();
    let (identities, temporary_root) = match arguments.cert.as_ref().zip(arguments.key.as_ref()) {
        Some((chain, key)) => (vec![Identity::from_files(chain, key)?], None),
        None => temporary_ca(&arguments).map(|(identities, root)| (identities, Some(root)))?,
    };
    identities.iter().flat_map(Identity::warnings).for_each(|warning| warn(&warning));
    let client_roots =
        arguments.client_ca.as_deref().map(|path| roots(path, Role::Client)).transpose()?;
    let required = arguments.client_auth == Need::Required;
    let settings = ServerSettings {
        tls,
        limits: arguments.limits.with_descriptors(),
        tickets: true,
        compression: false,
        client_auth: client_roots.map(|roots| ClientAuth { roots, required }),
        public_metrics: arguments.public_metrics,
        key_log: KeyLog::from_environment()?,
        quic: arguments.http3.then(QuicSettings::default),
        advertises_quic: true,
        ..ServerSettings::default()
    };
    if settings.key_log.is_some() {
        tracing::warn!("SSLKEYLOGFILE is set: whoever reads that file can decrypt every session");
    }
    let server = Server::bind(arguments.listen, &identities, &settings).await?;
    drop(identities);
    let provider = settings.tls.provider;
    let (backend, ml_kem) = (provider.backend(), provider.ml_kem().name());
    tracing::debug!(provider = provider.name(), backend, ml_kem, "cryptography");

    print(&format!("Listening on https://{}/", server.address()?))?;
    if let Some(root) = &temporary_root {
        note(&invitation(server.address()?, root.path(), arguments.http3));
    }

    let (begin_stopping, begun) = tokio::sync::oneshot::channel::<()>();
    let asked_twice = async {
        stop.await;
        let again = stop_requested()?;
        drop(begin_stopping);
        again.await;
        bail!("stopped at once, with requests in flight")
    };
    // On a worker, so that a connection starts on the thread that accepted it.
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

/// New identities, and a file with their root that goes away when the server stops.
fn temporary_ca(arguments: &Arguments) -> Result<(Vec<Identity>, NamedTempFile)> {
    let (mut names, address) = (Name::loopback(), arguments.listen.ip());
    let listening = (!address.is_unspecified()).then(|| address.to_string().parse()).transpose()?;
    for name in listening.iter().chain(&arguments.name) {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let TemporaryCa { root, identities } = TemporaryCa::new(&names)?;
    let root = tempfile::Builder::new()
        .prefix("keyshare-ca-")
        .suffix(".pem")
        .tempfile()
        .and_then(|mut file| file.write_all(root.as_bytes()).map(|()| file))
        .into_diagnostic()
        .wrap_err("cannot save a temporary CA; give --cert and --key instead")?;
    Ok((identities, root))
}

fn invitation(mut address: SocketAddr, root: &Path, http3: bool) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let [page, json] = ["", "connection.json"]
        .map(|path| shell_word(format!("https://{address}/{path}").as_ref()));
    let (root, days) = (shell_word(root), TemporaryCa::DAYS);
    let flag = if http3 { " --http3" } else { "" };
    format!(
        "The certificate is temporary, and lasts {days} days. Try:\n  \
         {} get {page} --ca {root}{flag}\n  \
         curl --cacert {root} {json}\n\
         or open the page in a browser, which will warn that it does not know the issuer.",
        this_program()
    )
}
