//! Emulates a network between two Linux network namespaces.
//!
//! An emulated network, called a *path*, has two ends, a client and a server, where real programs
//! run on the kernel's TCP. Between the ends, an [`Engine`] gives each frame the delay, rate and
//! loss of the path's [`Conditions`]. The default engine needs neither root nor any other program.
//! The namespaces are anonymous, so even a killed process leaves nothing behind. The [`vm`] module
//! runs a program in a QEMU virtual machine (the *guest*) that has netem and a virtual clock.
//!
//! ```no_run
//! use std::{process::Command, time::Duration};
//! use keyshare_netsim::{BitRate, Conditions, End, Path, Privilege};
//!
//! let privilege = Privilege::acquire()?; // before any thread starts
//! let bandwidth = BitRate::from_bits_per_second(1_000_000).unwrap();
//! let path = Path::new(&privilege, &Conditions::new(bandwidth, Duration::from_millis(200)))?;
//!
//! let mut ping = Command::new("ping");
//! ping.args(["-c", "3", &End::Server.address().to_string()]);
//! path.spawn(End::Client, ping)?.wait()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_debug_implementations)]

pub mod vm;

mod conditions;
mod error;
mod limits;
mod observations;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;
mod programs;
mod trace;

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::{Child, Command};
use std::time::Duration;

pub use conditions::{BitRate, Conditions, DropMode, IpVersion, Probability};
pub use error::{Error, Lack, Subsystem};
pub use limits::{Invalid, Setting};
pub use observations::{Calibration, Counters, Frame};
pub use trace::Trace;

/// Makes all threads of this process share one malloc arena, which helps when the address space is
/// limited, as by `ulimit -v`. glibc otherwise reserves 64 MiB for each thread's arena, up to eight
/// arenas for each core. Call this function before any thread starts. It does nothing with another
/// C library.
pub fn conserve_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    platform::share_one_heap();
}

/// A token that proves that this process may create network namespaces.
#[derive(Debug)]
pub struct Privilege(());

impl Privilege {
    /// Obtains the right to create network namespaces. A process that is not privileged already
    /// moves into a new user namespace for the rest of its life. The process keeps its user's
    /// access to files and to the host's network, but loses any capabilities over them, such as
    /// root's right to write anywhere.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NotAllowed`] if the host forbids the namespaces, or if the process needs a
    /// user namespace and has already started a second thread.
    pub fn acquire() -> Result<Self, Error> {
        platform::acquire_privilege().map(Self)
    }
}

/// One of the two ends of an emulated network: the client's or the server's. Each end is a network
/// namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The end of the emulated network at which the connecting program runs.
    Client,
    /// The end of the emulated network at which the listening program runs.
    Server,
}

impl End {
    /// Returns this end's IPv4 address, which is the same in every emulated network and is
    /// reachable only from inside that network.
    pub fn address(self) -> Ipv4Addr {
        // RFC 2544 sets 198.18.0.0/15 aside for benchmarks.
        Ipv4Addr::new(198, 18, 0, 1 + self as u8)
    }

    /// Returns this end's address in an emulated network that carries the given version of IP.
    pub fn address_in(self, version: IpVersion) -> IpAddr {
        match version {
            IpVersion::V4 => self.address().into(),
            // RFC 5180 sets 2001:2::/48 aside for benchmarks.
            IpVersion::V6 => Ipv6Addr::new(0x2001, 2, 0, 0, 0, 0, 0, 1 + self as u16).into(),
        }
    }
}

/// The mechanism that delays, rate-limits and drops the frames between the two ends of an emulated
/// network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// A thread of this process forwards every frame between two packet sockets.
    Userspace,
    /// The kernel's netem queueing discipline shapes the traffic. It is set up with iproute2's
    /// `tc`.
    Netem,
}

impl Engine {
    /// Checks that this link emulator (netem or the userspace forwarder) supports every setting in
    /// `conditions`. Whether the host can run the emulator is not checked.
    ///
    /// # Errors
    ///
    /// Returns [`Error::BundlesNeedNetem`] or [`Error::TraceNeedsUserspace`] for a setting that
    /// only the other emulator supports.
    pub fn honours(self, conditions: &Conditions) -> Result<(), Error> {
        let is_traced = conditions.trace.is_some() || conditions.uplink_trace.is_some();
        match (self, conditions.drop) {
            (Self::Userspace, DropMode::GsoBundle) => Err(Error::BundlesNeedNetem),
            (Self::Netem, _) if is_traced => Err(Error::TraceNeedsUserspace),
            _ => Ok(()),
        }
    }
}

/// An emulated network: two network namespaces and the link between them. Dropping this value stops
/// the link and kills the programs that were started on it.
pub struct Path(platform::Path);

impl fmt::Debug for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, formatter)
    }
}

impl Path {
    /// Builds an emulated network in which a thread of this process forwards the frames. Such
    /// networks are independent of each other, and many can run at once.
    ///
    /// # Errors
    ///
    /// Fails if the kernel lacks a device type or the congestion control, or refuses a system call.
    pub fn new(privilege: &Privilege, conditions: &Conditions) -> Result<Self, Error> {
        Self::with_engine(privilege, conditions, Engine::Userspace)
    }

    /// Builds an emulated network. `engine` chooses what delays and drops its frames: the kernel's
    /// netem, or a thread of this process.
    ///
    /// # Errors
    ///
    /// Fails for the same reasons as [`new`](Self::new), or with [`Error::Missing`] if the host
    /// lacks something that `engine` needs.
    pub fn with_engine(
        _: &Privilege,
        conditions: &Conditions,
        engine: Engine,
    ) -> Result<Self, Error> {
        engine.honours(conditions)?;
        platform::Path::new(conditions, engine).map(Self)
    }

    /// Starts a program at one end of the emulated network. The kernel kills the program when
    /// `self` is dropped or when this process ends, even by a signal.
    ///
    /// # Errors
    ///
    /// Fails if the program cannot be started.
    pub fn spawn(&self, end: End, command: Command) -> Result<Child, Error> {
        self.0.spawn(end, command)
    }

    /// Calls `open` on a thread inside the network namespace of `end`. Sockets that `open` creates
    /// stay in that namespace, whichever thread uses them later.
    ///
    /// # Errors
    ///
    /// Fails if the thread cannot enter the namespace.
    pub fn enter<T: Send>(&self, end: End, open: impl FnOnce() -> T + Send) -> Result<T, Error> {
        self.0.enter(end, open)
    }

    /// Runs `work` while capturing packets at both ends. Returns the result of `work` and the first
    /// `most` frames, in order of time. With netem, the sending end sees a frame only after the
    /// frame's delay, and never sees a lost frame.
    ///
    /// # Errors
    ///
    /// Fails if a packet socket cannot be opened.
    pub fn capture<T>(
        &self,
        most: usize,
        work: impl FnOnce() -> T,
    ) -> Result<(T, Vec<Frame>), Error> {
        self.0.capture(most, work)
    }

    /// Restarts the random loss and jitter from `seed`. If [`takes_seeds`](Self::takes_seeds) is
    /// true, the same seed always drops the packets at the same positions in each direction. The
    /// two directions are independent, and so are any two seeds, even consecutive ones.
    ///
    /// The seed also picks the point at which each [`Trace`] (a looping recording of link capacity)
    /// starts, as the same fraction of its length for both directions. The traces start playing
    /// when either end sends its next packet.
    ///
    /// Every new emulated network starts with seed 0, so give each one its own seed if they should
    /// lose different packets.
    pub fn reseed(&self, seed: u64) {
        self.0.reseed(seed);
    }

    /// Returns whether loss and jitter follow the seed given to [`reseed`](Self::reseed). They
    /// always do, except with netem on a Linux or an iproute2 older than 6.6.
    pub fn takes_seeds(&self) -> bool {
        self.0.takes_seeds()
    }

    /// Turns off random loss and jitter until the next [`reseed`](Self::reseed). Until then, a
    /// direction that follows a [`Trace`] runs at the trace's mean rate instead. Packets that were
    /// waiting for an outage in the trace to end are sent at that rate too.
    pub fn pause_loss(&self) {
        self.0.pause_loss();
    }

    /// Waits until no packet is in flight. Returns `false` if the link is still busy after `limit`.
    #[must_use]
    pub fn wait_until_idle(&self, limit: Duration) -> bool {
        self.0.wait_until_idle(limit)
    }

    /// Returns the packet counts of the link and of TCP since the last call, and resets them.
    ///
    /// # Errors
    ///
    /// Fails if the link has stopped because of an error, or if the counters cannot be read.
    pub fn take_counters(&self) -> Result<Counters, Error> {
        self.0.take_counters()
    }

    /// Measures the emulated network's round-trip time and bit rates with UDP probes between its
    /// ends. This takes about two round trips plus half a second, during which a link that follows
    /// a [`Trace`] (a recording of capacity over time) runs at the recording's mean rate.
    ///
    /// # Errors
    ///
    /// Fails if a probe's socket cannot be opened or used.
    pub fn calibrate(&self) -> Result<Calibration, Error> {
        self.0.calibrate()
    }

    /// Measures the emulated network's round-trip time, bit rates and loss, and checks them against
    /// `expected`, trying up to three times. The check resets the packet counters and the seed for
    /// loss and jitter. If the link follows a [`Trace`] (a recording of capacity over time), only
    /// the mean rate is checked.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Miscalibrated`] if a measurement is further off than chance and the host's
    /// scheduling delays can explain.
    pub fn verify(&self, expected: &Conditions) -> Result<Calibration, Error> {
        self.0.verify(expected)
    }
}
