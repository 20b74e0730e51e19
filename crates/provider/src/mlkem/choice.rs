//! Finds the ML-KEM libraries that are built in and run on this CPU, and picks the default.

use std::fmt;

use keyshare_kernels::Backend;

use super::Library;

/// A library that supplies ML-KEM-768. A peer cannot tell the libraries apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MlKem {
    /// Keyshare's ML-KEM, which needs the Cargo feature `mlkem`. That feature is on by default.
    Keyshare,
    /// The ML-KEM of the unmaintained crate pqcrypto-mlkem. It needs the Cargo feature `pqcrypto`,
    /// x86-64 Linux, and a CPU with AVX2, BMI1, BMI2 and POPCNT.
    PqCrypto,
    /// The ML-KEM of aws-lc-rs, which is always available.
    AwsLc,
}

impl MlKem {
    /// Every library in order of preference, including those that are not
    /// [available](Self::available).
    pub const ALL: &[Self] = &[Self::Keyshare, Self::PqCrypto, Self::AwsLc];

    /// Returns the ML-KEM libraries that are built in and run on this CPU. The library that
    /// [`default_provider`](crate::default_provider) uses comes first.
    pub fn available() -> impl Iterator<Item = Self> {
        let backend = Backend::detect();
        let default = Self::default_for(backend);
        let others = Self::ALL.iter().copied().filter(move |&other| other != default);
        [default].into_iter().chain(others.filter(move |other| other.library(backend).is_ok()))
    }

    /// Returns the library that [`provider_with_backend`](crate::provider_with_backend) uses.
    ///
    /// The order of preference is Keyshare, pqcrypto-mlkem, aws-lc-rs, and the first available
    /// library wins. Keyshare's ML-KEM is skipped where it would run as portable Rust: on targets
    /// other than x86-64, and on the backends `x86-64` and `portable`.
    pub fn default_for(backend: Backend) -> Self {
        let suits = |&each: &Self| {
            each.library(backend).is_ok() && (each != Self::Keyshare || has_avx2(backend.name()))
        };
        Self::ALL.iter().copied().find(suits).unwrap_or(Self::AwsLc)
    }

    /// Returns the library's short name: `keyshare`, `pqcrypto` or `aws-lc`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Keyshare => "keyshare",
            Self::PqCrypto => "pqcrypto",
            Self::AwsLc => "aws-lc",
        }
    }

    #[cfg_attr(not(feature = "mlkem"), expect(unused_variables, reason = "only ours has backends"))]
    pub(crate) fn library(self, backend: Backend) -> Result<Library, MlKemUnavailable> {
        let library = match self {
            #[cfg(feature = "mlkem")]
            Self::Keyshare => Ok(Library::Keyshare(backend)),
            #[cfg(not(feature = "mlkem"))]
            Self::Keyshare => Err(Reason::FeatureOff("mlkem")),
            Self::PqCrypto => pqcrypto(),
            Self::AwsLc => Ok(Library::AwsLc),
        };
        library.map_err(|reason| MlKemUnavailable { ml_kem: self, reason })
    }
}

/// Returns whether a backend uses AVX2. Every x86-64 backend except the baseline `x86-64` does, and
/// the names of those backends all have a suffix, as in `x86-64-adx`.
fn has_avx2(backend_name: &str) -> bool {
    backend_name.starts_with("x86-64-")
}

fn pqcrypto() -> Result<Library, Reason> {
    #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
    if super::pqcrypto::runs_on_this_cpu() {
        return Ok(Library::PqCrypto);
    }
    Err(if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        Reason::OtherTarget
    } else if cfg!(feature = "pqcrypto") {
        Reason::OlderCpu
    } else {
        Reason::FeatureOff("pqcrypto")
    })
}

/// The error for an ML-KEM library that is not built in, or cannot run on this machine. The message
/// gives the reason and lists the libraries that are available.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MlKemUnavailable {
    ml_kem: MlKem,
    reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    FeatureOff(&'static str),
    OtherTarget,
    OlderCpu,
}

impl fmt::Display for MlKemUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the ML-KEM library \"{}\" ", self.ml_kem.name())?;
        match self.reason {
            Reason::FeatureOff(feature) => {
                write!(f, "is not built in; build with the Cargo feature \"{feature}\", or")?
            }
            Reason::OtherTarget => f.write_str("is built only for x86-64 Linux;")?,
            Reason::OlderCpu => f.write_str("needs a CPU with AVX2, BMI1, BMI2 and POPCNT;")?,
        }
        let available = Vec::from_iter(MlKem::available().map(MlKem::name));
        write!(f, " choose \"{}\"", available.join("\" or \""))
    }
}

impl std::error::Error for MlKemUnavailable {}
