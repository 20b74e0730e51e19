//! Chooses how the network is emulated: by the host's netem, by netem in a QEMU virtual machine, or
//! by a thread in user space. Also finds out what this host lacks for each of the three.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, io};

use etcetera::BaseStrategy;
use keyshare_endpoint::Keys;
use keyshare_netsim::{self as netsim, BitRate, Conditions, Path, Privilege, vm};
use serde::{Deserialize, Serialize};

/// The reason why this host cannot run one of the lab's network emulators, such as netem.
pub type Unavailable = netsim::Error;

/// The mechanism that emulates the network in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The host kernel's netem emulates the network, in real time.
    Netem,
    /// netem emulates the network inside a QEMU virtual machine, whose clock is simulated and
    /// independent of the host's.
    Vm,
    /// A thread of this process forwards and delays the packets, in real time.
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

/// The network lab, ready to run experiments on this host with one network emulator, such as netem.
pub struct Lab {
    pub(crate) engine: Engine,
    /// The right to create network namespaces. It is `None` if the network is emulated inside a
    /// QEMU virtual machine, which needs no privilege.
    pub(crate) privilege: Option<Privilege>,
    /// The cache of private keys for generated imitations of the user's certificates. Every
    /// scenario that this lab runs shares the cache.
    pub(crate) keys: Keys,
}

impl Lab {
    /// Opens the lab with the chosen network emulator. If `choice` is `None`, the lab uses netem if
    /// the host has it, and otherwise its own userspace emulator. Call this before the process
    /// starts a thread.
    ///
    /// With `Engine::Vm`, the lab starts this same program inside a QEMU virtual machine, with the
    /// arguments `lab guest`. The program must then call [`guest::main`](crate::guest::main).
    pub fn open(choice: Option<Engine>) -> Result<Self, Unavailable> {
        if address_space_limit().is_some() {
            netsim::conserve_address_space();
        }
        if choice == Some(Engine::Vm) {
            let lack = vm::missing_requirements(&cache()).into_iter().next();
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

    /// Returns which network emulator this lab uses, such as the host's netem.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Returns the cached private keys of the generated imitations of the user's certificates, so
    /// that a caller who issues the same chains need not generate the keys again.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }
}

/// Returns each network emulator (netem, netem in QEMU, and userspace) with the reasons why this
/// host cannot run it. An empty list means that the emulator works. Call this before the process
/// starts a thread.
pub fn diagnose() -> [(Engine, Vec<Unavailable>); 3] {
    let vm = vm::missing_requirements(&cache());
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
    // Reno is the only congestion control that every kernel has.
    any.congestion = "reno".into();
    Path::with_engine(privilege, &any, engine.link()).map(drop)
}

/// Returns the folder that caches the Linux kernel and the certificates for the lab's QEMU virtual
/// machines.
pub(crate) fn cache() -> PathBuf {
    let base = etcetera::choose_base_strategy().map(|folders| folders.cache_dir());
    base.unwrap_or_else(|_| env::current_dir().unwrap_or_default().join(".cache")).join("keyshare")
}

/// Returns the limit that `ulimit -v` puts on the address space, in bytes, or `None` if there is no
/// limit.
#[cfg(target_os = "linux")]
pub(crate) fn address_space_limit() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok().filter(|&limit| limit != rlimit::INFINITY)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn address_space_limit() -> Option<u64> {
    None
}
