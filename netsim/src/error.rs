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
        /// How to supply it.
        remedy: String,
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
    },
}

/// Names the step that a system error came from.
pub(crate) fn failed_to<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    move |source| Error::System { action, source: source.into() }
}
