//! Emulated network paths between two Linux network namespaces.
//!
//! Real programs run at the two ends, on the kernel's own TCP. Between them an [`Engine`] gives
//! each frame the delay, rate and loss that were asked for. The default engine needs no root and
//! no other program. The namespaces have no names, so even a killed process leaves nothing behind.
//! [`vm`] runs a program in a guest that has netem and a virtual clock.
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

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::{Child, Command};
use std::time::Duration;

pub use conditions::{BitRate, Conditions, DropMode, IpVersion, Probability};
pub use error::{Error, Lack, Subsystem};
pub use limits::{Invalid, Setting};
pub use observations::{Calibration, Counters, Frame};
pub use trace::Trace;

/// Makes all threads of this process share one heap, for a process whose address space is limited,
/// as by `ulimit -v`. glibc otherwise reserves 64 MiB for each thread, up to eight times for each
/// core. Call this before any thread starts. With another C library it does nothing.
pub fn conserve_address_space() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    platform::share_one_heap();
}

/// Proof that this process may make network namespaces.
#[derive(Debug)]
pub struct Privilege(());

impl Privilege {
    /// Unless the process is privileged already, moves it into a new user namespace for the
    /// rest of its life. It keeps its user's access to files and to the host's network, but
    /// gives up any capabilities over them, such as root's to write anywhere.
    ///
    /// # Errors
    ///
    /// [`Error::NotAllowed`] if the host forbids that, or if the process has a second thread.
    pub fn acquire() -> Result<Self, Error> {
        platform::acquire_privilege().map(Self)
    }
}

/// One of the two ends of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The end that is meant to connect.
    Client,
    /// The end that is meant to listen.
    Server,
}

impl End {
    /// This end's IPv4 address. It is the same on every path, and exists only inside one.
    pub fn address(self) -> Ipv4Addr {
        // RFC 2544 sets 198.18.0.0/15 aside for benchmarks.
        Ipv4Addr::new(198, 18, 0, 1 + self as u8)
    }

    /// This end's address on a path of either version of IP.
    pub fn address_in(self, version: IpVersion) -> IpAddr {
        match version {
            IpVersion::V4 => self.address().into(),
            // RFC 5180 sets 2001:2::/48 aside for benchmarks.
            IpVersion::V6 => Ipv6Addr::new(0x2001, 2, 0, 0, 0, 0, 0, 1 + self as u16).into(),
        }
    }
}

/// What stands between the two ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// A thread of this process.
    Userspace,
    /// The kernel's netem, set up with iproute2's `tc`.
    Netem,
}

impl Engine {
    /// Whether this engine can honour every setting, on a host that can run it.
    ///
    /// # Errors
    ///
    /// The first setting that it cannot.
    pub fn honours(self, conditions: &Conditions) -> Result<(), Error> {
        let is_traced = conditions.trace.is_some() || conditions.uplink_trace.is_some();
        match (self, conditions.drop) {
            (Self::Userspace, DropMode::GsoBundle) => Err(Error::BundlesNeedNetem),
            (Self::Netem, _) if is_traced => Err(Error::TraceNeedsUserspace),
            _ => Ok(()),
        }
    }
}

/// Two network namespaces and the link between them. Dropping it stops the link, and kills
/// the programs that it started.
pub struct Path(platform::Path);

impl Path {
    /// Builds a path on the userspace link. Paths are independent, and many can run at once.
    ///
    /// # Errors
    ///
    /// If the kernel lacks a device type or the congestion control, or refuses a step.
    pub fn new(privilege: &Privilege, conditions: &Conditions) -> Result<Self, Error> {
        Self::with_engine(privilege, conditions, Engine::Userspace)
    }

    /// Builds a path on any engine.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and [`Error::Missing`] if the host lacks what the engine needs.
    pub fn with_engine(
        _: &Privilege,
        conditions: &Conditions,
        engine: Engine,
    ) -> Result<Self, Error> {
        engine.honours(conditions)?;
        platform::Path::new(conditions, engine).map(Self)
    }

    /// Starts a program at one end. The kernel kills it when the path is dropped or this process
    /// ends, however that happens.
    ///
    /// # Errors
    ///
    /// If the program cannot be started.
    pub fn spawn(&self, end: End, command: Command) -> Result<Child, Error> {
        self.0.spawn(end, command)
    }

    /// Calls `open` on a thread at one end. Sockets that it makes stay at that end.
    ///
    /// # Errors
    ///
    /// If the thread cannot enter the namespace.
    pub fn enter<T: Send>(&self, end: End, open: impl FnOnce() -> T + Send) -> Result<T, Error> {
        self.0.enter(end, open)
    }

    /// Runs `work`, and gives the first `most` frames that passed either end meanwhile, in order of
    /// time. On netem, a frame leaves its sender only after its delay, and a lost one never does.
    ///
    /// # Errors
    ///
    /// If a packet socket cannot be opened.
    pub fn capture<T>(
        &self,
        most: usize,
        work: impl FnOnce() -> T,
    ) -> Result<(T, Vec<Frame>), Error> {
        self.0.capture(most, work)
    }

    /// Restarts the random loss and jitter. If the path [takes seeds](Self::takes_seeds), one seed
    /// always drops the same positions in each direction. The two directions are independent, and
    /// so are any two seeds, even consecutive ones.
    ///
    /// The seed also moves each [`Trace`] to a point of its period, the same share of it for both.
    /// They run on from there when the next packet is sent, from either end.
    ///
    /// Every new path starts from seed 0, so paths that are to lose different packets each need a
    /// seed of their own.
    pub fn reseed(&self, seed: u64) {
        self.0.reseed(seed);
    }

    /// False only for netem before Linux 6.6 or iproute2 6.6.
    pub fn takes_seeds(&self) -> bool {
        self.0.takes_seeds()
    }

    /// Stops the random loss and jitter, until the next [`reseed`](Self::reseed). Meanwhile a
    /// [`Trace`] gives way to its mean rate, also for packets that are waiting out an outage.
    pub fn pause_loss(&self) {
        self.0.pause_loss();
    }

    /// Waits until nothing is in flight, and says whether that happened within `limit`.
    #[must_use]
    pub fn wait_until_idle(&self, limit: Duration) -> bool {
        self.0.wait_until_idle(limit)
    }

    /// What the link has done since the last call.
    ///
    /// # Errors
    ///
    /// If the link has failed and stopped.
    pub fn take_counters(&self) -> Result<Counters, Error> {
        self.0.take_counters()
    }

    /// Measures the path's delay and rates from its ends with UDP. It takes about two round trips
    /// and half a second, during which a [`Trace`] gives way to its mean rate.
    ///
    /// # Errors
    ///
    /// If a socket fails.
    pub fn calibrate(&self) -> Result<Calibration, Error> {
        self.0.calibrate()
    }

    /// Measures delay, rates and loss, and checks them against `expected`, in up to three tries.
    /// It resets the seed and the counters. Of a [`Trace`], it checks only the mean rate.
    ///
    /// # Errors
    ///
    /// [`Error::Miscalibrated`] if a figure is further off than chance and the host's lateness
    /// can explain.
    pub fn verify(&self, expected: &Conditions) -> Result<Calibration, Error> {
        self.0.verify(expected)
    }
}
