//! `keyshare get`.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use keyshare_endpoint::{Client, Handshake, Roots, Target, TlsOptions, Transfer};
use keyshare_report::thousands;
use miette::{IntoDiagnostic, Result, bail, miette};
use serde::Serialize;

use crate::arguments::{TlsArguments, with_help};
use crate::download::Download;
use crate::output::print;
use crate::signals::stop_requested;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub(crate) struct Arguments {
    /// An https URL
    #[arg(value_parser = with_help(Target::from_str))]
    url: Target,
    /// Trust only the CA certificates in this PEM file [default: the system's]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    #[command(flatten)]
    tls: TlsArguments,
    /// Save the body to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(arguments: &Arguments) -> Result<()> {
    let roots = arguments.ca.as_deref().map(Roots::from_file).transpose()?;
    let (tls, stop) = (arguments.tls.options(), stop_requested()?);
    let fetched = tokio::select! {
        fetched = fetch(&arguments.url, &tls, roots, arguments.output.as_deref()) => fetched?,
        () = stop => bail!("interrupted"),
    };
    if arguments.json {
        print(&serde_json::to_string(&fetched).into_diagnostic()?)
    } else {
        print(&fetched.to_string())
    }
}

/// One request, from its connect to its last byte.
#[derive(Serialize)]
pub(crate) struct Fetched {
    provider: &'static str,
    backend: Option<&'static str>,
    #[serde(flatten)]
    handshake: Handshake,
    client_share_bytes: usize,
    server_share_bytes: usize,
    #[serde(flatten)]
    transfer: Transfer,
}

pub(crate) async fn fetch(
    target: &Target,
    tls: &TlsOptions,
    roots: Option<Roots>,
    output: Option<&Path>,
) -> Result<Fetched> {
    let cannot_write = |error: io::Error| {
        let path = output.unwrap_or(Path::new("")).display();
        miette!(help = "give --output a file that you can write", "cannot write {path}: {error}")
    };
    let mut download =
        output.map_or(Ok(Download::Discarded(io::sink())), Download::open).map_err(cannot_write)?;

    let mut connection = Client::new(tls, roots, PATIENCE)?.connect(target).await?;
    let transfer = connection.get(target, download.writer()).await?;
    let handshake = connection.handshake().clone();
    let [client_share_bytes, server_share_bytes] = connection.key_share_bytes()?;
    connection.close().await;
    download.finish().map_err(cannot_write)?;

    let (provider, backend) = (tls.provider.name(), tls.provider.backend());
    Ok(Fetched { provider, backend, handshake, client_share_bytes, server_share_bytes, transfer })
}

impl fmt::Display for Fetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { handshake, transfer, .. } = self;
        let negotiated = &handshake.negotiated;
        let strength = if negotiated.post_quantum { "post-quantum" } else { "classical" };
        let shares =
            [self.client_share_bytes, self.server_share_bytes].map(|bytes| thousands(bytes as u64));
        let backend = self.backend.map(|name| format!(", backend {name}")).unwrap_or_default();
        writeln!(f, " Key exchange  {} ({strength})", negotiated.group)?;
        writeln!(
            f,
            " Key shares    {} bytes from the client, {} from the server",
            shares[0], shares[1]
        )?;
        writeln!(f, " Cipher suite  {}", negotiated.cipher_suite)?;
        writeln!(f, " Handshake     TLS 1.3, {}", negotiated.handshake_kind)?;
        writeln!(f, " Certificates  {} bytes, verified", thousands(handshake.chain_bytes))?;
        writeln!(f, " Provider      {}{backend}", self.provider)?;
        writeln!(
            f,
            " Response      HTTP {}, body of {} bytes",
            transfer.status,
            thousands(transfer.body_bytes)
        )?;

        let handshake_bytes = [handshake.handshake_bytes_sent, handshake.handshake_bytes_received];
        let total_bytes = [transfer.bytes_sent, transfer.bytes_received];
        let http_bytes = [0, 1].map(|way| total_bytes[way] - handshake_bytes[way]);
        write!(f, "\n {:20}{:>12}{:>12}{:>16}", "", "time", "bytes sent", "bytes received")?;
        for (phase, time, bytes) in [
            ("TCP connect", handshake.connect_ms, [0, 0]),
            ("TLS handshake", handshake.handshake_ms - handshake.connect_ms, handshake_bytes),
            ("Request and response", transfer.ttlb_ms - handshake.handshake_ms, http_bytes),
            ("Total", transfer.ttlb_ms, total_bytes),
        ] {
            let [sent, received] = bytes.map(thousands);
            write!(f, "\n {phase:20}{time:9.2} ms{sent:>12}{received:>16}")?;
        }
        Ok(())
    }
}
