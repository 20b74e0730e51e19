//! `keyshare serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{ChainSpec, Identity, Name, Server, ServerSettings};
use miette::{Context, IntoDiagnostic, Result, miette};
use tempfile::NamedTempFile;

use crate::arguments::{TlsArguments, with_help};
use crate::output::{note, print, shell_word, this_program};
use crate::signals::stop_requested;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub(crate) struct Arguments {
    /// The address and port to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4433", value_parser = with_help(listen_address))]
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

fn listen_address(text: &str) -> Result<SocketAddr> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        miette!(help = "write it like 127.0.0.1:4433 or [::]:4433", "not an address and a port")
    })
}

#[tokio::main]
pub(crate) async fn run(arguments: Arguments) -> Result<()> {
    let stop = stop_requested()?;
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
