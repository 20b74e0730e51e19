//! Runs the TLS client and the TLS servers on one copy of an emulated network, with one thread at
//! each end of the network.
//!
//! The endpoints are threads and not processes, because a process spends a tenth of a second
//! initialising its random source, and a run may have hundreds of endpoints.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use keyshare_endpoint::{Client, KeyLog, QuicCounters, QuicCounts};
use keyshare_netsim::{Conditions, End, IpVersion, Path};
use miette::{Report, Result, miette};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use super::clients::{ClientJob, Clients};
use super::other_server::Running;
use super::tls;
use super::workload::Outcome;
use crate::plan::Plan;
use crate::{explain, quic};

/// The port of the server for the scenario's first TLS configuration. Configuration `i` is served
/// on `FIRST_PORT + i`.
const FIRST_PORT: u16 = 4433;
/// The timeout of a warm-up request. It is long because many copies of the emulated network warm up
/// at once, and may have to share one core.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(600);

/// A command for the client thread, with the channel on which the thread replies.
enum Command {
    Attempt(ClientJob, mpsc::Sender<Result<Outcome>>),
    Close(mpsc::Sender<Result<()>>),
}

/// The client thread and the server thread of one copy of the emulated network. Dropping this value
/// ends both threads.
pub(super) struct Endpoints {
    client: UnboundedSender<Command>,
    server: oneshot::Sender<()>,
    /// The external server programs, keyed by the index of the TLS configuration that each program
    /// serves.
    other_servers: BTreeMap<usize, Running>,
    quic_counters: Arc<QuicCounters>,
}

impl Endpoints {
    pub(super) fn start(
        path: &Path,
        plan: &Plan,
        conditions: &Conditions,
        variants: Range<usize>,
        key_log: Option<Arc<KeyLog>>,
    ) -> Result<Self> {
        let mut other_servers = BTreeMap::new();
        for variant in variants.clone() {
            if let Some(server) = &plan.variants[variant].server {
                let address = server_address(conditions.ip, variant);
                other_servers
                    .insert(variant, Running::start(path, plan, variant, server, address)?);
            }
        }
        let ours =
            Vec::from_iter(variants.clone().filter(|variant| !other_servers.contains_key(variant)));
        let quic_counters = Arc::<QuicCounters>::default();
        let (mut clients, mut warm_up_clients) = (Clients::default(), Clients::default());
        for variant in variants {
            // Certificates name the IPv4 address, so that they have the same size on any path.
            let (name, address) = (server_name(variant), server_address(conditions.ip, variant));
            for protocol in plan.protocols() {
                let settings = quic::settings(conditions, End::Client, &quic_counters);
                let client = tls::client(&plan.variants[variant], protocol, settings)?
                    .with_resolve(vec![format!("{name}:{}", address.ip()).parse()?]);
                warm_up_clients.add(variant, protocol, name, client.fresh_client());
                let client = key_log.iter().cloned().fold(client, Client::with_key_log);
                clients.add(variant, protocol, name, client);
            }
        }

        let start_and_warm = || -> Result<_> {
            let server = start_servers(plan, conditions, &ours, &quic_counters)?;
            warm_up(plan, warm_up_clients, &ours)?;
            Ok(server)
        };
        let server = path.enter(End::Server, start_and_warm).map_err(explain)??;
        // A new thread inherits the namespace.
        let client = path.enter(End::Client, || start_client(clients)).map_err(explain)??;
        Ok(Self { client, server, other_servers, quic_counters })
    }

    pub(super) fn servers_are_alive(&mut self) -> Result<()> {
        self.other_servers.values_mut().try_for_each(Running::is_alive)
    }

    /// Builds the error that ends the run when the TLS configuration with index `variant` fails. If
    /// its server is an external program, the error quotes that program's output.
    pub(super) fn failure(&self, plan: &Plan, variant: usize, problem: &str) -> Report {
        match self.other_servers.get(&variant) {
            Some(server) => server.failure(&format!("failed: the client {problem}")),
            None => our_failure(plan, variant, problem),
        }
    }

    /// Has the client thread run `job`, and waits for the outcome. The connections stay open, so
    /// that the lab can pause packet loss before closing them.
    pub(super) fn attempt(&self, job: &ClientJob) -> Result<Outcome> {
        self.ask(|answer| Command::Attempt(job.clone(), answer))
    }

    pub(super) fn close_connections(&self) -> Result<()> {
        self.ask(Command::Close)
    }

    /// Returns QUIC's lost packets and probe timeouts since the last call, summed over the lab's
    /// client and built-in servers.
    pub(super) fn take_quic_counts(&self) -> QuicCounts {
        self.quic_counters.take()
    }

    fn ask<T>(&self, command: impl FnOnce(mpsc::Sender<Result<T>>) -> Command) -> Result<T> {
        let (answer, answers) = mpsc::channel();
        let answer = self.client.send(command(answer)).ok().and_then(|()| answers.recv().ok());
        answer.filter(|_| !self.server.is_closed()).ok_or_else(|| {
            miette!(
                help = "run the same command again to resume",
                "the lab's client or server stopped"
            )
        })?
    }
}

fn our_failure(plan: &Plan, variant: usize, problem: &str) -> Report {
    miette!(
        help = "try it on a faster path with a longer queue, and with `keyshare serve` and `get`",
        "[[tls]] {:?} {problem}",
        plan.variants[variant].name
    )
}

/// Sends a request to the server of each TLS configuration in `variants`, so that the first samples
/// do not pay for running code for the first time. The requests start in the server's own network
/// namespace, and so cost no emulated round trips.
fn warm_up(plan: &Plan, mut clients: Clients, variants: &[usize]) -> Result<()> {
    /// Lets only one warm-up at a time compress certificates. Otherwise many parallel warm-ups
    /// would miss the compression cache at once, and each would slowly compress the same chain.
    static COMPRESSING: Mutex<()> = Mutex::new(());
    let runtime = runtime()?;
    for &variant in variants {
        let _guard = plan.variants[variant].tls.compression.then(|| COMPRESSING.lock());
        for protocol in plan.protocols() {
            let job = ClientJob::warm_up(variant, protocol, 1, WARM_UP_TIMEOUT);
            if let Some(error) = runtime.block_on(clients.attempt(&job))?.error {
                let problem = format!("cannot connect at all over {protocol}: {error}");
                return Err(our_failure(plan, variant, &problem));
            }
            runtime.block_on(clients.close_connections())?;
        }
    }
    Ok(())
}

/// Starts the client thread, and returns the channel for its commands. The thread's runtime keeps
/// running between samples, because QUIC's timers and connection closes are tasks on that runtime.
fn start_client(mut clients: Clients) -> Result<UnboundedSender<Command>> {
    let (runtime, (sender, mut commands)) = (runtime()?, unbounded_channel());
    let serve_commands = async move {
        while let Some(command) = commands.recv().await {
            match command {
                Command::Attempt(job, answer) => drop(answer.send(clients.attempt(&job).await)),
                Command::Close(answer) => drop(answer.send(clients.close_connections().await)),
            }
        }
    };
    spawn("client", move || runtime.block_on(serve_commands)).map(|()| sender)
}

fn start_servers(
    plan: &Plan,
    conditions: &Conditions,
    variants: &[usize],
    counters: &Arc<QuicCounters>,
) -> Result<oneshot::Sender<()>> {
    let runtime = runtime()?;
    for &variant in variants {
        let quic = plan.has_quic().then(|| quic::settings(conditions, End::Server, counters));
        let server =
            tls::bind(&plan.variants[variant], server_address(conditions.ip, variant), quic);
        runtime.spawn(runtime.block_on(server)?.run());
    }
    let (shutdown, shutdown_signal) = oneshot::channel();
    spawn("server", move || drop(runtime.block_on(shutdown_signal)))?;
    Ok(shutdown)
}

fn server_address(ip: IpVersion, variant: usize) -> SocketAddr {
    (End::Server.address_in(ip), FIRST_PORT + variant as u16).into()
}

/// Returns the host and port in the URL of the TLS configuration with index `variant`. The host is
/// the server's IPv4 address even on an IPv6 network, because the certificates name that address.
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
