//! Anonymous network namespaces. A namespace lasts as long as a file descriptor or a process refers
//! to it.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::Builder;

use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, LinkNameSpaceType, capabilities, move_into_link_name_space};

use super::{failed_to, sys, threads};
use crate::Error;

pub(crate) fn acquire_privilege() -> Result<(), Error> {
    let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW;
    if !capabilities(None).is_ok_and(|held| held.effective.contains(needed)) {
        become_root_of_a_user_namespace().map_err(Error::NotAllowed)?;
    }
    // Some hosts allow a user namespace but still refuse network namespaces inside it.
    match Namespace::new() {
        Err(Error::System { source, .. }) => Err(Error::NotAllowed(source)),
        other => other.map(drop),
    }
}

fn become_root_of_a_user_namespace() -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    sys::unshare_user()?;
    // Root may not write a UID map for itself without CAP_SETFCAP, and has the same capabilities
    // without a map.
    if user.is_root() {
        return Ok(());
    }
    fs::write("/proc/self/uid_map", format!("0 {} 1", user.as_raw()))?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/gid_map", format!("0 {} 1", group.as_raw()))
}

pub(super) struct Namespace {
    pub(super) descriptor: OwnedFd,
    /// One channel for each program started in this namespace. Dropping a sender ends the thread
    /// that started the program, which makes the kernel kill the program.
    shutdown_senders: Mutex<Vec<Sender<()>>>,
}

impl Namespace {
    pub(super) fn new() -> Result<Self, Error> {
        let file = threads::run_on(threads::small(), || {
            sys::unshare_network()?;
            File::open("/proc/thread-self/ns/net")
        });
        let descriptor = file.map_err(failed_to("make a network namespace"))?.into();
        Ok(Self { descriptor, shutdown_senders: Mutex::default() })
    }

    pub(super) fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
        self.enter_on(threads::small(), work)
    }

    /// Runs `work` on a new thread inside this namespace. Namespaces are per thread, so the calling
    /// thread stays where it is.
    pub(super) fn enter_on<T: Send>(
        &self,
        thread: Builder,
        work: impl FnOnce() -> T + Send,
    ) -> Result<T, Error> {
        threads::run_on(thread, || {
            move_into_link_name_space(self.descriptor.as_fd(), Some(LinkNameSpaceType::Network))?;
            Ok(work())
        })
        .map_err(failed_to("enter a network namespace"))
    }

    /// Starts a program in this namespace. The kernel kills the program when the thread that
    /// started it ends, so each program gets a parent thread that lives as long as the `Namespace`.
    pub(super) fn spawn(&self, command: Command) -> Result<Child, Error> {
        let (shutdown, shutdown_signal) = mpsc::channel();
        let (report, started) = mpsc::channel();
        let parent = move || {
            drop(report.send(sys::spawn_tied_to_thread(command)));
            let _ = shutdown_signal.recv();
        };
        // A new thread inherits the namespace, and hands it on to the child.
        let child = self.enter(|| threads::small().spawn(parent))?;
        let child = child.and_then(|_| started.recv().map_err(io::Error::other)?);
        self.shutdown_senders.lock().unwrap_or_else(PoisonError::into_inner).push(shutdown);
        child.map_err(failed_to("start a program in a namespace"))
    }
}
