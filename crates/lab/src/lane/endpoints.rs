//! The client and the server of a lane, each on a thread of its own.
//!
//! They are not processes, because each process spends a tenth of a second starting its random
//! source, and a run may have hundreds of them.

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

use super::other_server::Running;
use super::visitors::{Job, Visitors};
use super::workload::Outcome;
use super::{quic, tls};
use crate::explain;
use crate::plan::Plan;

/// Variant `i` is served on this port plus `i`.
const FIRST_PORT: u16 = 4433;
/// Many lanes warm up at once, and may have to share a core for a while.
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(600);

/// Each order has a channel for its answer.
enum Order {
    Attempt(Job, mpsc::Sender<Result<Outcome>>),
    HangUp(mpsc::Sender<Result<()>>),
}

/// Dropping it ends both threads.
pub(super) struct Endpoints {
    client: UnboundedSender<Order>,
    server: oneshot::Sender<()>,
    /// These are the variants that another program serves.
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
        let (mut visitors, mut warmers) = (Visitors::default(), Visitors::default());
        for variant in variants {
            // Certificates name the IPv4 address, so that they have the same size on any path.
            let (name, address) = (server_name(variant), server_address(conditions.ip, variant));
            for protocol in plan.protocols() {
                let settings = quic::settings(conditions, End::Client, &quic_counters);
                let client = tls::client(&plan.variants[variant], protocol, settings)?
                    .with_resolve(vec![format!("{name}:{}", address.ip()).parse()?]);
                warmers.add(variant, protocol, name, client.another_visitor());
                let client = key_log.iter().cloned().fold(client, Client::with_key_log);
                visitors.add(variant, protocol, name, client);
            }
        }

        let start_and_warm = || -> Result<_> {
            let server = start_servers(plan, conditions, &ours, &quic_counters)?;
            warm_up(plan, warmers, &ours)?;
            Ok(server)
        };
        let server = path.enter(End::Server, start_and_warm).map_err(explain)??;
        // A new thread inherits the namespace.
        let client = path.enter(End::Client, || start_client(visitors)).map_err(explain)??;
        Ok(Self { client, server, other_servers, quic_counters })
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

    /// The connections are left open, so that the lab can stop the loss before it hangs up.
    pub(super) fn attempt(&self, job: &Job) -> Result<Outcome> {
        self.ask(|answer| Order::Attempt(job.clone(), answer))
    }

    pub(super) fn hang_up(&self) -> Result<()> {
        self.ask(Order::HangUp)
    }

    /// What QUIC has had to make up for since the last call, at our client and our servers.
    pub(super) fn take_quic_counts(&self) -> QuicCounts {
        self.quic_counters.take()
    }

    fn ask<T>(&self, order: impl FnOnce(mpsc::Sender<Result<T>>) -> Order) -> Result<T> {
        let (answer, answers) = mpsc::channel();
        let answer = self.client.send(order(answer)).ok().and_then(|()| answers.recv().ok());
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

/// Makes a request of each variant from the server's own end, so that no first sample pays for
/// cold code, and no lane waits several round trips for each variant before it can begin.
fn warm_up(plan: &Plan, mut visitors: Visitors, variants: &[usize]) -> Result<()> {
    /// Lanes that all missed the cache at once would each compress the same chain, at length.
    static COMPRESSING: Mutex<()> = Mutex::new(());
    let runtime = runtime()?;
    for &variant in variants {
        let _turn = plan.variants[variant].tls.compression.then(|| COMPRESSING.lock());
        for protocol in plan.protocols() {
            let job = Job::warm_up(variant, protocol, 1, WARM_UP_TIMEOUT);
            if let Some(error) = runtime.block_on(visitors.attempt(&job))?.error {
                let problem = format!("cannot connect at all over {protocol}: {error}");
                return Err(our_failure(plan, variant, &problem));
            }
            runtime.block_on(visitors.hang_up())?;
        }
    }
    Ok(())
}

/// The runtime runs between samples too, since QUIC's timers and goodbyes are its tasks.
fn start_client(mut visitors: Visitors) -> Result<UnboundedSender<Order>> {
    let (runtime, (sender, mut orders)) = (runtime()?, unbounded_channel());
    let obey = async move {
        while let Some(order) = orders.recv().await {
            match order {
                Order::Attempt(job, answer) => drop(answer.send(visitors.attempt(&job).await)),
                Order::HangUp(answer) => drop(answer.send(visitors.hang_up().await)),
            }
        }
    };
    spawn("client", move || runtime.block_on(obey)).map(|()| sender)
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
    let (lifeline, cut) = oneshot::channel();
    spawn("server", move || drop(runtime.block_on(cut)))?;
    Ok(lifeline)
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
