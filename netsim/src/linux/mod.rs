//! The Linux implementation of an emulated network, which is two network namespaces with a link
//! between them. The link's wiring depends on whether a userspace thread or netem shapes the
//! traffic:
//!
//! ```text
//! userspace:  client [eth0] --veth-- [client]  thread  [server] --veth-- [eth0] server
//! netem:      client [netem, eth0] -----------veth----------- [eth0, netem] server
//! ```

pub(crate) mod init;
mod namespace;
mod netem;
mod probe;
mod sys;
mod tap;
mod tcp_counters;
mod threads;
mod userspace;
mod verify;
mod wiring;

#[cfg(test)]
#[path = "../../tests/seeds/independence.rs"]
mod independence;
#[cfg(test)]
#[path = "../../tests/seeds/model.rs"]
mod model;

use std::process::{Child, Command};
use std::time::Duration;
use std::{fmt, thread};

use crate::error::failed_to;
use crate::{Calibration, Conditions, Counters, End, Engine, Error, Frame};
use namespace::Namespace;
pub(crate) use namespace::acquire_privilege;
#[cfg(target_env = "gnu")]
pub(crate) use sys::share_one_heap;
pub(crate) use sys::spawn_tied_to_thread;
use tcp_counters::TcpCounters;

const ENDS: [End; 2] = [End::Client, End::Server];
const ETHERNET_HEADER_BYTES: usize = 14;
/// How long the link must carry nothing before it counts as idle. A program that answers a frame is
/// assumed to do so within this time.
const QUIET_PERIOD: Duration = Duration::from_millis(2);

/// The methods of an emulated network ([`crate::Path`]) that netem and the userspace forwarder
/// implement differently, such as seeding packet loss and reading the packet counters.
trait Link: Send + Sync {
    fn takes_seeds(&self) -> bool;
    fn reseed(&self, seed: u64);
    fn pause_loss(&self);
    /// Turns the link's bandwidth traces off (`true`) or back on (`false`), independently of
    /// `pause_loss`. While a trace is off, its direction runs at the trace's mean rate.
    fn suspend_traces(&self, _suspended: bool) {}
    fn wait_until_idle(&self, limit: Duration) -> bool;
    fn take_counters(&self) -> Result<Counters, Error>;
}

pub(crate) struct Path {
    conditions: Conditions,
    link: Box<dyn Link>,
    tcp: TcpCounters,
    ends: [Namespace; 2],
}

impl fmt::Debug for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Path").field("conditions", &self.conditions).finish_non_exhaustive()
    }
}

impl Path {
    pub(crate) fn new(conditions: &Conditions, engine: Engine) -> Result<Self, Error> {
        let ends = [Namespace::new()?, Namespace::new()?];
        let middle = Namespace::new()?;
        let link: Box<dyn Link> = match engine {
            Engine::Userspace => {
                // The sockets keep the middle namespace alive.
                let sockets = middle.enter(|| wiring::join_by_sockets(&ends, conditions))??;
                Box::new(userspace::Forwarder::start(sockets, conditions)?)
            }
            Engine::Netem => {
                middle.enter(|| wiring::join_directly(&ends))??;
                Box::new(netem::Netem::start(&ends, conditions)?)
            }
        };
        for (end, namespace) in ENDS.into_iter().zip(&ends) {
            namespace.enter(|| wiring::configure(end, conditions))??;
        }
        for (end, namespace) in ENDS.into_iter().zip(&ends) {
            namespace.enter(|| wiring::await_end(end, conditions.ip))??;
        }
        if engine == Engine::Userspace {
            middle.enter(wiring::await_middle)??;
        }
        let tcp = TcpCounters::open(&ends)?;
        Ok(Self { conditions: conditions.clone(), link, tcp, ends })
    }

    pub(crate) fn spawn(&self, end: End, command: Command) -> Result<Child, Error> {
        self.ends[end as usize].spawn(command)
    }

    pub(crate) fn enter<T: Send>(
        &self,
        end: End,
        open: impl FnOnce() -> T + Send,
    ) -> Result<T, Error> {
        self.ends[end as usize].enter_on(thread::Builder::new(), open)
    }

    pub(crate) fn capture<T>(
        &self,
        most: usize,
        work: impl FnOnce() -> T,
    ) -> Result<(T, Vec<Frame>), Error> {
        tap::capture(&self.ends, most, work)
    }

    pub(crate) fn takes_seeds(&self) -> bool {
        self.link.takes_seeds()
    }

    pub(crate) fn reseed(&self, seed: u64) {
        self.link.reseed(seed);
    }

    pub(crate) fn pause_loss(&self) {
        self.link.pause_loss();
    }

    pub(crate) fn wait_until_idle(&self, limit: Duration) -> bool {
        self.link.wait_until_idle(limit)
    }

    pub(crate) fn take_counters(&self) -> Result<Counters, Error> {
        self.tcp.take(self.link.take_counters()?)
    }

    pub(crate) fn calibrate(&self) -> Result<Calibration, Error> {
        Ok(probe::Probes::open(self, &self.conditions)?.delay_and_rates()?.0)
    }

    pub(crate) fn verify(&self, expected: &Conditions) -> Result<Calibration, Error> {
        verify::verify(self, expected)
    }
}
