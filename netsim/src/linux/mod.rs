//! A path is three namespaces:
//!
//! ```text
//! client [eth0] --veth-- [client]  link thread  [server] --veth-- [eth0] server
//! ```

mod calibrate;
mod link;
mod namespace;
mod queue;
mod sys;
mod wiring;

use std::io;
use std::process::{Child, Command};
use std::time::Duration;

use crate::{Calibration, Conditions, Counters, End, Error};
use link::Link;
use namespace::Namespace;
pub(crate) use namespace::acquire_privilege;

const ENDS: [End; 2] = [End::Client, End::Server];

pub(crate) struct Path {
    conditions: Conditions,
    ends: [Namespace; 2],
    /// Its sockets keep the middle namespace alive.
    link: Link,
}

impl Path {
    pub(crate) fn new(conditions: &Conditions) -> Result<Self, Error> {
        let ends = [Namespace::new()?, Namespace::new()?];
        let middle = Namespace::new()?;
        let sockets = middle.enter(|| wiring::join(&ends))??;
        for (end, namespace) in ENDS.into_iter().zip(&ends) {
            namespace.enter(|| wiring::configure(end, conditions))??;
        }
        Ok(Self { conditions: conditions.clone(), ends, link: Link::start(sockets, conditions)? })
    }

    pub(crate) fn spawn(&self, end: End, command: Command) -> Result<Child, Error> {
        self.ends[end as usize].spawn(command)
    }

    pub(crate) fn enter<T: Send>(
        &self,
        end: End,
        open: impl FnOnce() -> T + Send,
    ) -> Result<T, Error> {
        self.ends[end as usize].enter(open)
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
        self.link.take_counters()
    }

    pub(crate) fn calibrate(&self) -> Result<Calibration, Error> {
        calibrate::measure(self)
    }
}

/// Names the step that a system error came from.
fn failed_to<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    move |source| Error::System { action, source: source.into() }
}
