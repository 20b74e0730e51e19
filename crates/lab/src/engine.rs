//! Which engines this host can run, and what the others lack.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, io};

use etcetera::BaseStrategy;
use keyshare_endpoint::Keys;
use keyshare_netsim::{self as netsim, BitRate, Conditions, Path, Privilege, vm};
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
        if address_space_limit().is_some() {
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

    /// The keys of its stand-ins, which another use of the same chains need not make again.
    pub fn keys(&self) -> &Keys {
        &self.keys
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

/// The bytes that `ulimit -v` allows, if it sets a limit.
#[cfg(target_os = "linux")]
pub(crate) fn address_space_limit() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok().filter(|&limit| limit != rlimit::INFINITY)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn address_space_limit() -> Option<u64> {
    None
}
