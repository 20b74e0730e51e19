//! The backends, which hold all code that differs between CPUs, and the run-time choice among them.

#[macro_use]
mod formulas;
#[macro_use]
mod list;
mod arithmetic;
mod choice;
mod curve;
mod lattice;
mod multiplier;
pub(crate) mod portable;

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        #[macro_use]
        mod assembly;
        mod x86_64;
        use assembly::Detect;
        use x86_64 as target;
        pub(crate) use x86_64::shapes_of_routine;
    } else if #[cfg(all(
        target_arch = "aarch64",
        target_endian = "little",
        any(
            target_os = "linux",
            target_os = "windows",
            all(target_vendor = "apple", target_pointer_width = "64"),
        ),
    ))] {
        #[macro_use]
        mod assembly;
        mod arm64;
        use arm64 as target;
        use assembly::Detect;
    } else {
        mod target {
            backends! { $ }

            pub(super) fn identify() -> super::choice::Cpu {
                super::choice::Cpu::Other
            }

            /// The functions that run before and after each computation on secrets, to clear the
            /// registers. On a target with no assembly they do nothing, because Rust alone cannot
            /// clear registers.
            pub(crate) mod guard {
                #[derive(Clone, Copy)]
                pub(crate) struct Ticket;

                pub(crate) fn enter() -> Ticket {
                    Ticket
                }

                pub(crate) fn leave(_: Ticket) {}
            }
        }
    }
}

use core::fmt;
use core::str::FromStr;
use core::sync::atomic::{AtomicU8, Ordering};

pub(crate) use arithmetic::Arithmetic;
pub(crate) use curve::{FixedBase, Ladder, Verification};
pub(crate) use lattice::Lattice;
pub(crate) use target::{Kind, dispatch, guard};

/// An implementation of this crate's arithmetic that the current CPU can run. All backends give the
/// same results, and differ only in speed.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Backend(pub(crate) Kind);

impl Backend {
    /// Returns the fastest backend for this CPU, which every key uses unless it is made by a
    /// `with_backend` constructor.
    ///
    /// The backend is looked up from the CPU's family and features, without running a benchmark.
    #[inline]
    pub fn detect() -> Self {
        const UNKNOWN: u8 = u8::MAX;
        // Identifying the CPU traps into the hypervisor or the kernel, so the answer is cached.
        static FASTEST: AtomicU8 = AtomicU8::new(UNKNOWN);
        if FASTEST.load(Ordering::Relaxed) == UNKNOWN {
            FASTEST.store(Self::number_of_fastest(), Ordering::Relaxed);
        }
        Self(Kind::detect(FASTEST.load(Ordering::Relaxed)))
    }

    /// Returns every backend that this CPU can run, with the fastest first and `portable` last.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let fastest = Self::detect();
        [fastest].into_iter().chain(Self::listed().filter(move |&other| other != fastest))
    }

    /// Returns the backend's short name, such as `x86-64-adx` or `portable`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Returns the backends that this CPU can run, in the order in which the target declares them.
    #[inline]
    fn listed() -> impl Iterator<Item = Self> {
        let assembly = Kind::NUMBERS.iter().map(|&number| Kind::detect(number));
        assembly.filter(|&kind| kind != Kind::Portable).chain([Kind::Portable]).map(Self)
    }

    /// Returns the number of the fastest backend. `choice` supplies only a name, which is looked up
    /// among the detected backends, so a wrong choice cannot select code that the CPU cannot run.
    #[cold]
    fn number_of_fastest() -> u8 {
        let fastest = choice::fastest(target::identify());
        let chosen = Self::listed().find(|backend| backend.name() == fastest);
        chosen.or_else(|| Self::listed().next()).map_or(0, |backend| backend.0.number())
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A backend is displayed as its [name](Backend::name).
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Parses the [name](Backend::name) of a backend, in any letter case. Only the backends of
/// [`Backend::available`] can be parsed, so the result always runs on this CPU.
impl FromStr for Backend {
    type Err = UnavailableBackend;

    #[inline]
    fn from_str(name: &str) -> Result<Self, UnavailableBackend> {
        let mut backends = Self::available();
        backends.find(|backend| backend.name().eq_ignore_ascii_case(name)).ok_or(UnavailableBackend)
    }
}

/// The error from parsing a name that belongs to no backend, or to a backend that this CPU cannot
/// run. The error's message lists the backends that this CPU can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnavailableBackend;

impl fmt::Display for UnavailableBackend {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the backend is unknown, or this CPU cannot run it; use one of")?;
        for (i, backend) in Backend::available().enumerate() {
            write!(f, "{} {backend}", if i == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl core::error::Error for UnavailableBackend {}
