//! The processes at the two ends of a path.
//!
//! A worker reads JSON lines on standard input and answers each with one. The first gives its
//! role; a client then gets a `Job` and a `HangUp` for each connection. It ends when its input
//! does. Certificates travel the same way, so no key touches the disk.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use keyshare_endpoint::{
    Client, Connection, Identity, Issued, Roots, Server, ServerSettings, Target, TlsOptions,
};
use keyshare_netsim::End;
use miette::{IntoDiagnostic, Result, bail, miette};
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};
use zeroize::Zeroizing;

use crate::record::VariantRecord;
use crate::sample::Outcome;

/// The program must call [`main`] when it is given these.
pub(crate) const ARGUMENTS: [&str; 2] = ["lab", "worker"];
/// Variant `i` is served on this port plus `i`.
const FIRST_PORT: u16 = 4433;
/// The lab's own timeout, which is always shorter, is the one that ends a sample.
const PATIENCE: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Serialize, Deserialize)]
pub(crate) enum Role {
    /// Each variant with its chain.
    Server(Vec<(VariantRecord, Issued)>),
    /// Each variant with its root.
    Client(Vec<(VariantRecord, String)>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) variant: usize,
    pub(crate) response_bytes: u64,
    pub(crate) timeout: Duration,
}

/// Follows each job, once the lab has stopped dropping packets.
#[derive(Serialize, Deserialize)]
pub(crate) struct HangUp;

/// The whole life of a worker process.
pub fn main() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build().into_diagnostic()?;
    match receive()? {
        Some(Role::Server(variants)) => runtime.block_on(serve(&variants)),
        Some(Role::Client(variants)) => take_jobs(&runtime, &variants),
        None => Ok(()),
    }
}

fn server_address(variant: usize) -> SocketAddr {
    (End::Server.address(), FIRST_PORT + variant as u16).into()
}

fn options(variant: &VariantRecord) -> Result<TlsOptions> {
    Ok(TlsOptions::only(variant.provider.parse()?, variant.group.parse()?))
}

async fn serve(variants: &[(VariantRecord, Issued)]) -> Result<()> {
    for (variant, (record, issued)) in variants.iter().enumerate() {
        // Tickets would add bytes, and every sample is to be a full handshake.
        let settings = ServerSettings {
            tls: options(record)?,
            patience: PATIENCE,
            tickets: false,
        };
        let server =
            Server::bind(server_address(variant), &Identity::of(issued)?, &settings).await?;
        tokio::spawn(server.run());
    }
    send(&())?;
    tokio::task::spawn_blocking(receive::<()>).await.into_diagnostic()?.map(drop)
}

fn take_jobs(runtime: &Runtime, variants: &[(VariantRecord, String)]) -> Result<()> {
    let client = |(record, root): &(VariantRecord, String)| {
        Client::new(&options(record)?, Some(Roots::from_pem(root)?), PATIENCE)
    };
    let clients = variants.iter().map(client).collect::<Result<Vec<_>>>()?;
    send(&())?;

    while let Some(job) = receive::<Job>()? {
        let client = clients.get(job.variant).ok_or_else(|| miette!("no such variant"))?;
        let (mut outcome, mut connection) = (Outcome::default(), None);
        let attempt = runtime.block_on(async {
            tokio::time::timeout(job.timeout, fetch(client, &job, &mut outcome, &mut connection))
                .await
        });
        outcome.error = match attempt {
            Ok(result) => result.err().map(|error| format!("{error:#}")),
            Err(_) => Some(format!("timed out after {} s", job.timeout.as_millis() as f64 / 1e3)),
        };
        send(&outcome)?;

        if receive::<HangUp>()?.is_some() {
            connection.map(Connection::abort).transpose()?;
            send(&())?;
        }
    }
    Ok(())
}

/// Fills in `outcome` and `open` as it goes, so that a timeout keeps what there is.
async fn fetch(
    client: &Client,
    job: &Job,
    outcome: &mut Outcome,
    open: &mut Option<Connection>,
) -> Result<()> {
    let target: Target =
        format!("{}/bytes/{}", server_address(job.variant), job.response_bytes).parse()?;
    let connection = open.insert(client.connect(&target).await?);
    let handshake = connection.handshake();
    outcome.handshake = Some(handshake.clone());
    if job.response_bytes == 0 {
        outcome.finish(
            handshake.handshake_ms,
            handshake.handshake_bytes_sent,
            handshake.handshake_bytes_received,
        );
        return Ok(());
    }
    let transfer = connection.get(&target, &mut io::sink()).await?;
    if (transfer.status, transfer.body_bytes) != (200, job.response_bytes) {
        bail!("the server answered {} with {} bytes", transfer.status, transfer.body_bytes);
    }
    outcome.finish(transfer.ttlb_ms, transfer.bytes_sent, transfer.bytes_received);
    Ok(())
}

fn receive<T: serde::de::DeserializeOwned>() -> Result<Option<T>> {
    read_message(&mut io::stdin().lock()).into_diagnostic()
}

fn send(message: &impl Serialize) -> Result<()> {
    write_message(&mut io::stdout(), message).into_diagnostic()
}

/// `None` at the end of the input.
pub(crate) fn read_message<T: serde::de::DeserializeOwned>(
    from: &mut impl io::BufRead,
) -> io::Result<Option<T>> {
    let mut line = Zeroizing::new(String::new());
    if from.read_line(&mut line)? == 0 {
        return Ok(None);
    }
    Ok(Some(serde_json::from_str(&line)?))
}

pub(crate) fn write_message(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(Zeroizing::new(serde_json::to_string(message)? + "\n").as_bytes())?;
    to.flush()
}
