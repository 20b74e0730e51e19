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
    /// A system call failed.
    #[error("could not {action}")]
    #[non_exhaustive]
    System {
        /// What was being done.
        action: &'static str,
        /// What the system said.
        source: io::Error,
    },
}
