//! Which engines this host can run, and what to do about those that it cannot.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, io};

use etcetera::BaseStrategy;
use keyshare_endpoint::Keys;
use keyshare_netsim::{self as netsim, BitRate, Conditions, Path, Privilege, vm};
use miette::{Report, miette};
use serde::{Deserialize, Serialize};

/// Why this host cannot run an engine.
pub type Unavailable = netsim::Error;

/// What emulates the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The host's netem.
    Netem,
    /// netem in a guest, in virtual time.
    Vm,
    /// Our own link.
    Userspace,
}

impl Engine {
    pub(crate) fn link(self) -> netsim::Engine {
        match self {
            Self::Netem | Self::Vm => netsim::Engine::Netem,
            Self::Userspace => netsim::Engine::Userspace,
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A host that can run scenarios on one engine.
pub struct Lab {
    pub(crate) engine: Engine,
    /// The `vm` engine needs none.
    pub(crate) privilege: Option<Privilege>,
    /// The keys of stand-ins serve every scenario that this lab runs.
    pub(crate) keys: Keys,
}

impl Lab {
    /// Without a choice it takes netem if the host has it, and else the userspace link. Call this
    /// before the process starts a thread.
    ///
    /// For the `vm` engine, the program must call [`guest::main`](crate::guest::main) when its
    /// arguments begin with `lab guest`.
    pub fn open(choice: Option<Engine>) -> Result<Self, Unavailable> {
        if address_space_is_limited() {
            netsim::conserve_address_space();
        }
        if choice == Some(Engine::Vm) {
            let lack = vm::lacks(&cache()).into_iter().next();
            return lack.map_or(
                Ok(Self { engine: Engine::Vm, privilege: None, keys: Keys::default() }),
                Err,
            );
        }
        let privilege = Privilege::acquire()?;
        let engine = match choice {
            Some(Engine::Netem) => try_path(&privilege, Engine::Netem).map(|()| Engine::Netem)?,
            None if try_path(&privilege, Engine::Netem).is_ok() => Engine::Netem,
            _ => Engine::Userspace,
        };
        Ok(Self { engine, privilege: Some(privilege), keys: Keys::default() })
    }

    /// The one that was chosen.
    pub fn engine(&self) -> Engine {
        self.engine
    }
}

/// All that each engine lacks here. Call this before the process starts a thread.
pub fn diagnose() -> [(Engine, Vec<Unavailable>); 3] {
    let vm = vm::lacks(&cache());
    let [netem, userspace] = match Privilege::acquire() {
        Ok(privilege) => {
            [Engine::Netem, Engine::Userspace].map(|engine| try_path(&privilege, engine).err())
        }
        Err(netsim::Error::NotAllowed(cause)) => {
            [(); 2].map(|()| Some(netsim::Error::NotAllowed(io::Error::other(cause.to_string()))))
        }
        Err(_) => [(); 2].map(|()| Some(netsim::Error::NotLinux)),
    };
    [
        (Engine::Netem, Vec::from_iter(netem)),
        (Engine::Vm, vm),
        (Engine::Userspace, Vec::from_iter(userspace)),
    ]
}

fn try_path(privilege: &Privilege, engine: Engine) -> Result<(), Unavailable> {
    let mut any = Conditions::new(
        BitRate::from_bits_per_second(1_000_000).expect("it is not zero"),
        Duration::ZERO,
    );
    // The one that every kernel has.
    any.congestion = "reno".into();
    Path::with_engine(privilege, &any, engine.link()).map(drop)
}

/// Holds the guest's kernel and certificates.
pub(crate) fn cache() -> PathBuf {
    let base = etcetera::choose_base_strategy().map(|folders| folders.cache_dir());
    base.unwrap_or_else(|_| env::current_dir().unwrap_or_default().join(".cache")).join("keyshare")
}

/// The cause of an error, with its fix.
pub fn explain(error: netsim::Error) -> Report {
    use netsim::Error;
    let help = match &error {
        Error::Missing { remedy, .. } => remedy,
        Error::NotLinux => "run this on Linux, for example in a virtual machine",
        Error::BundlesNeedNetem => "use `--engine vm` or `--engine netem`, or drop = \"packet\"",
        Error::Miscalibrated(_) => "try a slower path; on a real-time engine, also an idle host",
        Error::UnknownCongestionControl(_) => {
            "use \"cubic\", \"bbr\" or \"reno\"; on the host, `sudo modprobe tcp_NAME` adds one"
        }
        Error::System { action, .. } if action.contains("IPv6") => {
            "turn IPv6 on in this kernel, or measure over IPv4"
        }
        Error::System { action, .. } if action.contains("cache") => {
            "set XDG_CACHE_HOME to a folder of your own, on a disk with room"
        }
        Error::System { action, .. } if action.contains("guest") || action.contains("QEMU") => {
            "set TMPDIR to a folder of your own, on a disk with room"
        }
        Error::System { source, .. } => match source.kind() {
            io::ErrorKind::Unsupported => "the kernel needs veth; run `sudo modprobe veth`",
            io::ErrorKind::PermissionDenied => "a security policy forbids this; try it with sudo",
            io::ErrorKind::StorageFull => {
                "use fewer --lanes, or raise the limit in /proc/sys/user/max_net_namespaces"
            }
            _ => {
                "use fewer --lanes or raise `ulimit -u`, and check that the kernel has packet sockets"
            }
        },
        _ => "run `keyshare lab doctor`, and see docs/lab.md for what the lab needs",
    };
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
    miette!(help = help.to_owned(), "{error}{}", cause.unwrap_or_default())
}

#[cfg(target_os = "linux")]
pub(crate) fn address_space_is_limited() -> bool {
    rlimit::Resource::AS.get_soft().is_ok_and(|limit| limit != rlimit::INFINITY)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn address_space_is_limited() -> bool {
    false
}
