use std::io;

/// The reason why an emulated network or a QEMU guest could not be built or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host is not running Linux, so it has no network namespaces.
    #[error("network namespaces exist only on Linux")]
    NotLinux,
    /// The host does not let this process make namespaces.
    #[error("this host does not let this process make network namespaces")]
    NotAllowed(#[source] io::Error),
    /// The kernel has no TCP congestion control with the given name.
    #[error("this kernel has no TCP congestion control named {0:?}")]
    UnknownCongestionControl(String),
    /// The userspace link emulator was asked to drop whole segmentation-offload bundles
    /// ([`DropMode::GsoBundle`](crate::DropMode::GsoBundle)), which only netem can do.
    #[error("the userspace link sees only single packets, so it cannot drop GSO bundles")]
    BundlesNeedNetem,
    /// The host lacks a program, a kernel or a kernel module that netem or the QEMU virtual machine
    /// needs.
    #[error("{what}")]
    #[non_exhaustive]
    Missing {
        /// A message for the user that says what is missing.
        what: String,
        /// Advice on how to supply the missing item, worded to suit any Linux distribution.
        remedy: String,
        /// What is missing, such as QEMU or `tc`. A caller can use this to give the user more
        /// specific advice than `remedy` does.
        lack: Lack,
    },
    /// The emulated network's measured delay, rate or loss differs from what was asked for. The
    /// text says how.
    #[error("the link failed calibration: {0}")]
    Miscalibrated(String),
    /// An external program, such as `tc` or QEMU, failed.
    #[error("{name} failed: {output}")]
    #[non_exhaustive]
    Program {
        /// The name of the program that failed.
        name: &'static str,
        /// The last few lines of the failed program's output.
        output: String,
    },
    /// A system call failed.
    #[error("could not {action}")]
    #[non_exhaustive]
    System {
        /// What the failed system call was meant to do, worded to follow "could not" in the
        /// message.
        action: &'static str,
        /// The error that the operating system returned.
        source: io::Error,
        /// What this crate was doing when the system call failed, such as configuring IPv6. A
        /// caller can use this to suggest a fix to the user.
        subsystem: Subsystem,
    },
    /// netem was asked to follow a [`Trace`](crate::Trace), a recording of a link's capacity over
    /// time. Only the userspace link emulator can do that.
    #[error("netem has a fixed rate, so it cannot follow a trace")]
    TraceNeedsUserspace,
    /// A text could not be parsed as a [`Trace`](crate::Trace), for the reason given.
    #[error("the trace is not valid: {0}")]
    InvalidTrace(String),
}

/// The kind of requirement that an [`Error::Missing`] reports as unmet.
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
    /// The environment variable `KEYSHARE_KERNEL` names a folder that has no readable Linux kernel
    /// with netem for the QEMU guest to boot.
    NamedKernel,
    /// No kernel for the QEMU guest is cached or available from `apt`. A kernel installed on the
    /// host would work, but the environment variable `KEYSHARE_KERNEL` must select it.
    KernelChoice,
    /// No Linux kernel with netem, which the QEMU guest needs, is installed, cached or available
    /// from `apt`.
    AnyKernel,
    /// `apt` lists a kernel for the QEMU virtual machine, but the download failed.
    KernelDownload,
    /// The kernel in the cache folder is unreadable or lacks netem, so the QEMU virtual machine
    /// cannot use it.
    CachedKernel,
    /// This program is not built for x86-64 Linux, so it cannot run in the QEMU virtual machine.
    GuestPlatform,
    /// [`vm::serve`](crate::vm::serve) was called by a process that is not the init process of a
    /// QEMU virtual machine.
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

/// What this crate was doing, such as configuring IPv6, when an [`Error::System`] occurred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subsystem {
    /// The system call failed while IPv6 was being configured at one end of an emulated network.
    Ipv6,
    /// The system call failed while writing to the folder that caches the kernel for the QEMU
    /// virtual machine.
    Cache,
    /// The system call failed while building the initramfs for a QEMU virtual machine, or while
    /// starting or running the machine. All three tasks keep their files in the host's temporary
    /// folder.
    Guest,
    /// The system call failed during a task that the rest of this enum does not cover, such as
    /// creating a namespace, a device, a socket or a thread.
    Other,
}

impl Subsystem {
    pub(crate) fn failed_to<E: Into<io::Error>>(self, action: &'static str) -> impl Fn(E) -> Error {
        move |source| Error::System { action, source: source.into(), subsystem: self }
    }
}

/// Returns a function for `map_err` that wraps an I/O error as "could not `action`".
pub(crate) fn failed_to<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    Subsystem::Other.failed_to(action)
}

/// Quotes the start of `text` for an error message, with `?` for each character that is not
/// printable ASCII.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 16;
    let printable = |letter: char| if matches!(letter, ' '..='~') { letter } else { '?' };
    let mut letters = text.chars();
    let start = String::from_iter(letters.by_ref().take(MAX_CHARS).map(printable));
    format!("\"{start}{}\"", if letters.next().is_some() { "..." } else { "" })
}
