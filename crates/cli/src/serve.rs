//! `keyshare serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{ChainSpec, Identity, Name, Server, ServerSettings};
use miette::{Context, IntoDiagnostic, Result};
use tempfile::NamedTempFile;

use crate::arguments::TlsArguments;
use crate::output::{note, print, shell_word, this_program};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub(crate) struct Arguments {
    /// The IP address and port to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4433")]
    listen: SocketAddr,
    /// The certificate chain in PEM, leaf first [default: a temporary one]
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The leaf's private key in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    #[command(flatten)]
    tls: TlsArguments,
}

#[tokio::main]
pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let stop = stop_signal().into_diagnostic()?;
    let (identity, temporary_root) = match arguments.cert.zip(arguments.key) {
        Some((chain, key)) => (Identity::from_files(&chain, &key)?, None),
        None => {
            temporary_identity(arguments.listen).map(|(identity, root)| (identity, Some(root)))?
        }
    };
    let settings =
        ServerSettings { tls: arguments.tls.options(), patience: PATIENCE, tickets: true };
    let server = Server::bind(arguments.listen, &identity, &settings).await?;

    let mut address = server.address()?;
    print(&format!("Listening on https://{address}/"))?;
    if let Some(root) = &temporary_root {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url = shell_word(format!("https://{address}/").as_ref());
        note(&format!(
            "The certificate is temporary. Try:\n  {} get {url} --ca {}",
            this_program(),
            shell_word(root.path())
        ));
    }

    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    tokio::select! {
        never = server.run() => match never {},
        () = stop => Ok(()),
    }
}

/// A new identity, and a file with its root that goes away when the server stops.
fn temporary_identity(listen: SocketAddr) -> Result<(Identity, NamedTempFile)> {
    let mut names = Name::loopback();
    names.push(listen.ip().to_string().parse()?);
    let issued = ChainSpec::default().issue(&names)?;
    let root = tempfile::Builder::new()
        .prefix("keyshare-ca-")
        .suffix(".pem")
        .tempfile()
        .and_then(|mut file| file.write_all(issued.ca.as_bytes()).map(|()| file))
        .into_diagnostic()
        .wrap_err("cannot save a temporary CA; give --cert and --key instead")?;
    Ok((Identity::of(&issued)?, root))
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
