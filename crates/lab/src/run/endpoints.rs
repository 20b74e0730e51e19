//! The client and the server of a lane, each on a thread of its own.
//!
//! They are not processes, because each process spends a tenth of a second starting its random
//! source, and a run may have hundreds of them.

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use keyshare_endpoint::{
    Client, Connection, Identity, Limits, Roots, Server, ServerSettings, Target, TlsOptions,
    milliseconds,
};
use keyshare_netsim::{End, Path};
use miette::{Report, Result, bail, miette};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::Plan;
use crate::explain;
use crate::record::VariantRecord;
use crate::sample::Outcome;

/// Variant `i` is served on this port plus `i`.
const FIRST_PORT: u16 = 4433;
/// The lab's own timeout, which is always shorter, is the one that ends a sample.
const PATIENCE: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) variant: usize,
    pub(super) response_bytes: u64,
    pub(super) timeout: Duration,
}

/// What the client saw, and its connection if it got one.
type Attempt = (Outcome, Option<Connection>);

/// Dropping it ends both threads.
pub(super) struct Endpoints {
    jobs: mpsc::Sender<Job>,
    attempts: mpsc::Receiver<Attempt>,
    server: oneshot::Sender<()>,
}

impl Endpoints {
    pub(super) fn start(path: &Path, plan: &Plan) -> Result<Self> {
        let server = path.enter(End::Server, || start_server(plan)).map_err(explain)??;
        let client = |(variant, issued): (&VariantRecord, &keyshare_endpoint::Issued)| {
            Client::new(&options(variant)?, Some(Roots::from_pem(&issued.ca)?), PATIENCE)
        };
        let clients =
            plan.scenario.tls.iter().zip(&plan.chains).map(client).collect::<Result<Vec<_>>>()?;

        let (runtime, (jobs, queue), (report, attempts)) =
            (runtime()?, mpsc::channel::<Job>(), mpsc::channel());
        let work = move || {
            for job in queue {
                drop(report.send(runtime.block_on(attempt(&clients[job.variant], job))));
            }
        };
        // A new thread inherits the namespace.
        path.enter(End::Client, || spawn("client", work)).map_err(explain)??;
        Ok(Self { jobs, attempts, server })
    }

    /// The connection is left open, so that the lab can stop the loss before it hangs up.
    pub(super) fn attempt(&self, job: Job) -> Result<Attempt> {
        let attempt = self.jobs.send(job).ok().and_then(|()| self.attempts.recv().ok());
        attempt.filter(|_| !self.server.is_closed()).ok_or_else(|| {
            miette!(
                help = "run the same command again to resume",
                "the lab's client or server stopped"
            )
        })
    }
}

fn start_server(plan: &Plan) -> Result<oneshot::Sender<()>> {
    let runtime = runtime()?;
    for (number, (variant, issued)) in plan.scenario.tls.iter().zip(&plan.chains).enumerate() {
        // Tickets would add bytes, and every sample is to be a full handshake.
        let limits = Limits { handshake: PATIENCE, idle: PATIENCE, ..Limits::default() };
        let settings = ServerSettings { tls: options(variant)?, limits, ..Default::default() };
        let server = runtime.block_on(Server::bind(
            server_address(number),
            &[Identity::of(issued)?],
            &settings,
        ))?;
        runtime.spawn(server.run());
    }
    let (lifeline, cut) = oneshot::channel();
    spawn("server", move || drop(runtime.block_on(cut)))?;
    Ok(lifeline)
}

async fn attempt(client: &Client, job: Job) -> Attempt {
    let (mut outcome, mut connection) = (Outcome::default(), None);
    let result =
        tokio::time::timeout(job.timeout, fetch(client, job, &mut outcome, &mut connection)).await;
    outcome.error = match result {
        Ok(result) => result.err().map(|error| format!("{error:#}")),
        Err(_) => Some(format!("timed out after {} s", milliseconds(job.timeout).round() / 1e3)),
    };
    (outcome, connection)
}

/// Fills in `outcome` and `open` as it goes, so that a timeout keeps what there is.
async fn fetch(
    client: &Client,
    job: Job,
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

fn server_address(variant: usize) -> SocketAddr {
    (End::Server.address(), FIRST_PORT + variant as u16).into()
}

fn options(variant: &VariantRecord) -> Result<TlsOptions> {
    Ok(TlsOptions::only(variant.provider.parse()?, variant.group.parse()?))
}

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().map_err(cannot_start)
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop).map_err(cannot_start)
}

pub(super) fn cannot_start(error: io::Error) -> Report {
    miette!(
        help = "use fewer --lanes, or raise `ulimit -n` and `ulimit -u`",
        "cannot start a lane: {error}"
    )
}
