//! Chooses the engine that emulates the network, and finds out what each engine lacks on this host.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, io};

use etcetera::BaseStrategy;
use keyshare_endpoint::Keys;
use keyshare_netsim::{self as netsim, BitRate, Conditions, Path, Privilege, vm};
use serde::{Deserialize, Serialize};

/// The reason why this host cannot run an emulation engine.
pub type Unavailable = netsim::Error;

/// The mechanism that emulates the network in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The host kernel's netem emulates the network, in real time.
    Netem,
    /// netem emulates the network inside a QEMU guest, in virtual time.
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

/// The network lab, ready to run scenarios on this host with one engine.
pub struct Lab {
    pub(crate) engine: Engine,
    /// The right to create network namespaces. It is `None` for the `vm` engine, which needs no
    /// privilege.
    pub(crate) privilege: Option<Privilege>,
    /// The cache of private keys for generated imitations of the user's certificates. Every
    /// scenario that this lab runs shares the cache.
    pub(crate) keys: Keys,
}

impl Lab {
    /// Opens the lab with the chosen engine. If `choice` is `None`, the engine is netem if the host
    /// has netem, and otherwise the userspace engine. Call this before the process starts a thread.
    ///
    /// For the `vm` engine, the program must call [`guest::main`](crate::guest::main) when its
    /// arguments begin with `lab guest`.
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

    /// Returns the engine that this lab runs scenarios on.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Returns the cached private keys of the generated imitations of the user's certificates, so
    /// that a caller who issues the same chains need not generate the keys again.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }
}

/// Returns each engine with the reasons why this host cannot run it. An empty list means that the
/// engine works. Call this before the process starts a thread.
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

/// Returns the folder that caches the Linux kernel and the certificates for the `vm` engine's QEMU
/// guests.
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
