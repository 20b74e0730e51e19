//! The client and the server of a lane, each on a thread of its own.
//!
//! They are not processes, because each process spends a tenth of a second starting its random
//! source, and a run may have hundreds of them.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use keyshare_basics::milliseconds;
use keyshare_endpoint::{Client, Connection, KeyLog};
use keyshare_netsim::{End, IpVersion, Path};
use miette::{Report, Result, miette};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use super::other_server::Running;
use super::tls;
use super::workload::{self, Outcome};
use crate::explain;
use crate::plan::Plan;
use crate::transfer::Workload;

/// Variant `i` is served on this port plus `i`.
const FIRST_PORT: u16 = 4433;
/// Many lanes warm up at once, and may have to share a core for a while.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct Job {
    pub(super) variant: usize,
    pub(super) workload: Workload,
    pub(super) timeout: Duration,
}

/// What the client saw, and its connection if it got one.
pub(super) type Attempt = (Outcome, Option<Connection>);

/// Dropping it ends both threads.
pub(super) struct Endpoints {
    jobs: mpsc::Sender<Job>,
    attempts: mpsc::Receiver<Attempt>,
    server: oneshot::Sender<()>,
    /// By variant.
    other_servers: BTreeMap<usize, Running>,
}

impl Endpoints {
    pub(super) fn start(
        path: &Path,
        plan: &Plan,
        ip: IpVersion,
        variants: Range<usize>,
        key_log: Option<Arc<KeyLog>>,
    ) -> Result<Self> {
        let (mut clients, mut other_servers) = (BTreeMap::new(), BTreeMap::new());
        for variant in variants.clone() {
            // Certificates name the IPv4 address, so that they have the same size on any path.
            let (name, address) = (server_name(variant), server_address(ip, variant));
            let detour = format!("{name}:{}", address.ip()).parse()?;
            let client = tls::client(&plan.variants[variant])?.with_resolve(vec![detour]);
            clients.insert(variant, client);
            if let Some(server) = &plan.variants[variant].server {
                other_servers
                    .insert(variant, Running::start(path, plan, variant, server, address)?);
            }
        }
        let ours = Vec::from_iter(variants.filter(|variant| !other_servers.contains_key(variant)));
        let start_and_warm = || -> Result<_> {
            let server = start_servers(plan, ip, &ours)?;
            warm_up(plan, &clients, &ours)?;
            Ok(server)
        };
        let server = path.enter(End::Server, start_and_warm).map_err(explain)??;
        let with_log = |client| key_log.iter().cloned().fold(client, Client::with_key_log);
        let clients = BTreeMap::from_iter(
            clients.into_iter().map(|(variant, client)| (variant, with_log(client))),
        );

        let (runtime, (jobs, queue), (report, attempts)) =
            (runtime()?, mpsc::channel::<Job>(), mpsc::channel());
        let work = move || {
            for job in queue {
                drop(report.send(runtime.block_on(attempt(&clients[&job.variant], job))));
            }
        };
        // A new thread inherits the namespace.
        path.enter(End::Client, || spawn("client", work)).map_err(explain)??;
        Ok(Self { jobs, attempts, server, other_servers })
    }

    pub(super) fn servers_are_alive(&mut self) -> Result<()> {
        self.other_servers.values_mut().try_for_each(Running::is_alive)
    }

    /// An error that ends the run, with the server's own words if it is another program.
    pub(super) fn failure(&self, plan: &Plan, variant: usize, problem: &str) -> Report {
        match self.other_servers.get(&variant) {
            Some(server) => server.failure(&format!("failed: the client {problem}")),
            None => our_failure(plan, variant, problem),
        }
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

fn our_failure(plan: &Plan, variant: usize, problem: &str) -> Report {
    miette!(
        help = "try it on a faster path with a longer queue, and with `keyshare serve` and `get`",
        "[[tls]] {:?} {problem}",
        plan.variants[variant].name
    )
}

/// Makes a request of each variant from the server's own end, so that no first sample pays for
/// cold code, and no lane waits several round trips for each variant before it can begin.
fn warm_up(plan: &Plan, clients: &BTreeMap<usize, Client>, variants: &[usize]) -> Result<()> {
    let runtime = runtime()?;
    for &variant in variants {
        let job = Job { variant, workload: Workload::ONE_BYTE, timeout: WARM_UP_TIMEOUT };
        let (outcome, connection) = runtime.block_on(attempt(&clients[&variant], job));
        if let Some(error) = outcome.error {
            return Err(our_failure(plan, variant, &format!("cannot connect at all: {error}")));
        }
        connection.map(Connection::abort).transpose()?;
    }
    Ok(())
}

fn start_servers(plan: &Plan, ip: IpVersion, variants: &[usize]) -> Result<oneshot::Sender<()>> {
    let runtime = runtime()?;
    for &variant in variants {
        let server = tls::bind(&plan.variants[variant], server_address(ip, variant));
        runtime.spawn(runtime.block_on(server)?.run());
    }
    let (lifeline, cut) = oneshot::channel();
    spawn("server", move || drop(runtime.block_on(cut)))?;
    Ok(lifeline)
}

async fn attempt(client: &Client, job: Job) -> Attempt {
    let (mut outcome, mut connection) = (Outcome::default(), None);
    let server = server_name(job.variant);
    let work = workload::perform(client, server, &job.workload, &mut outcome, &mut connection);
    let result = tokio::time::timeout(job.timeout, work).await;
    outcome.error = match result {
        Ok(result) => result.err().map(|error| format!("{error:#}")),
        Err(_) => Some(format!("timed out after {} s", milliseconds(job.timeout).round() / 1e3)),
    };
    (outcome, connection)
}

fn server_address(ip: IpVersion, variant: usize) -> SocketAddr {
    (End::Server.address_in(ip), FIRST_PORT + variant as u16).into()
}

/// The host and port of a variant's URL.
fn server_name(variant: usize) -> SocketAddr {
    server_address(IpVersion::V4, variant)
}

pub(crate) fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().map_err(cannot_start)
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop).map_err(cannot_start)
}

pub(crate) fn cannot_start(error: io::Error) -> Report {
    miette!(
        help = "use fewer --lanes, or raise `ulimit -n` and `ulimit -u`",
        "cannot start a lane: {error}"
    )
}
