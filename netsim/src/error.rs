use std::io;

/// Why a path could not be built or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Network namespaces exist only on Linux.
    #[error("network namespaces exist only on Linux")]
    NotLinux,
    /// The host does not let this process make namespaces.
    #[error("this host does not let this process make network namespaces")]
    NotAllowed(#[source] io::Error),
    /// The kernel has no congestion control of this name.
    #[error("this kernel has no TCP congestion control named {0:?}")]
    UnknownCongestionControl(String),
    /// The userspace link cannot do [`DropMode::GsoBundle`](crate::DropMode::GsoBundle).
    #[error("the userspace link sees only single packets, so it cannot drop GSO bundles")]
    BundlesNeedNetem,
    /// The host lacks something.
    #[error("{what}")]
    #[non_exhaustive]
    Missing {
        /// What is not there.
        what: String,
        /// This says how to supply it, in words that suit any distribution.
        remedy: String,
        /// A program can choose advice of its own by this.
        lack: Lack,
    },
    /// The path does not measure as it should.
    #[error("the link failed calibration: {0}")]
    Miscalibrated(String),
    /// Another program failed.
    #[error("{name} failed: {output}")]
    #[non_exhaustive]
    Program {
        /// Which one.
        name: &'static str,
        /// The last that it said.
        output: String,
    },
    /// A system call failed.
    #[error("could not {action}")]
    #[non_exhaustive]
    System {
        /// What was being done.
        action: &'static str,
        /// What the system said.
        source: io::Error,
        /// A program can choose its advice by this.
        subsystem: Subsystem,
    },
    /// netem cannot follow a [`Trace`](crate::Trace).
    #[error("netem has a fixed rate, so it cannot follow a trace")]
    TraceNeedsUserspace,
    /// The text is not a [`Trace`](crate::Trace), for the reason given.
    #[error("the trace is not valid: {0}")]
    InvalidTrace(String),
}

/// This tells the causes of [`Error::Missing`] apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lack {
    /// iproute2's `tc` is not installed.
    Tc,
    /// QEMU for x86-64 is not installed.
    Qemu,
    /// `ldd` is not installed.
    Ldd,
    /// netem's module is installed, but not loaded.
    LoadedNetem,
    /// The running kernel's modules are installed, but netem is not among them.
    NetemModule,
    /// netem is not loaded, and the running kernel's modules cannot be seen, as in a container.
    HostModules,
    /// The folder that `KEYSHARE_KERNEL` names has no kernel that suits a guest.
    NamedKernel,
    /// The host's installed kernel would suit a guest, but `KEYSHARE_KERNEL` does not name it.
    KernelChoice,
    /// No kernel that suits a guest is installed, cached or on offer.
    AnyKernel,
    /// The guest's kernel is on offer, but could not be fetched.
    KernelDownload,
    /// The kernel in the cache does not suit a guest.
    CachedKernel,
    /// This program is not built for x86-64 Linux, so it cannot run in a guest.
    GuestPlatform,
    /// This process is not the first one of a guest.
    Guest,
}

impl Lack {
    pub(crate) fn error(self, what: impl Into<String>) -> Error {
        let remedy = match self {
            Self::Tc => "install iproute2",
            Self::Qemu => "install QEMU for x86-64",
            Self::Ldd => "install the C library's tools",
            Self::LoadedNetem => "load the sch_netem module",
            Self::NetemModule => "install and load the sch_netem module",
            Self::HostModules => "load the sch_netem module on the host, or use a guest",
            Self::NamedKernel => "unpack a kernel's packages there, or unset KEYSHARE_KERNEL",
            Self::KernelChoice => "set KEYSHARE_KERNEL to / to use the installed one",
            Self::AnyKernel => {
                "unpack a kernel's packages into a folder, and name it in KEYSHARE_KERNEL"
            }
            Self::KernelDownload => "check the network, and update the lists of packages",
            Self::CachedKernel => "remove that folder, or name another in KEYSHARE_KERNEL",
            Self::GuestPlatform => "use an x86-64 Linux host",
            Self::Guest => "let the host's side start it",
        };
        Error::Missing { what: what.into(), remedy: remedy.into(), lack: self }
    }
}

/// This tells what the failed step of an [`Error::System`] was working on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subsystem {
    /// It was setting IPv6 up at an end.
    Ipv6,
    /// It was writing to the folder that keeps the guest's kernel.
    Cache,
    /// It was packing, starting or running a guest, whose files are temporary ones.
    Guest,
    /// It was any other step, such as making a namespace, a device, a socket or a thread.
    Other,
}

impl Subsystem {
    pub(crate) fn failed_to<E: Into<io::Error>>(self, action: &'static str) -> impl Fn(E) -> Error {
        move |source| Error::System { action, source: source.into(), subsystem: self }
    }
}

/// Names the step that a system error came from.
pub(crate) fn failed_to<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    Subsystem::Other.failed_to(action)
}

/// Quotes only the start of `text`, and nothing that could disturb a terminal.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 16;
    let printable = |letter: char| if matches!(letter, ' '..='~') { letter } else { '?' };
    let mut letters = text.chars();
    let start = String::from_iter(letters.by_ref().take(MAX_CHARS).map(printable));
    format!("\"{start}{}\"", if letters.next().is_some() { "..." } else { "" })
}
