//! The choice of rustls crypto provider, and of the ML-KEM library within Keyshare's provider.

use std::str::FromStr;

use keyshare_basics::by_name;
use keyshare_kernels::Backend;
use miette::{Report, Result, bail};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};

const AVAILABLE: &str = "`with_ml_kem` accepts only an available library";

/// The rustls crypto provider that a client or a server runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// Keyshare's provider, with the ML-KEM library that is the default on this CPU.
    #[default]
    Keyshare,
    /// Keyshare's provider, with a chosen ML-KEM library. Only [`Provider::with_ml_kem`] constructs
    /// this variant.
    #[non_exhaustive]
    KeyshareWith(MlKem),
    /// rustls's aws-lc-rs provider, which is the baseline that Keyshare is compared with.
    AwsLc,
}

impl Provider {
    /// Returns the provider's name on the command line: `keyshare` or `aws-lc`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Keyshare | Self::KeyshareWith(_) => "keyshare",
            Self::AwsLc => "aws-lc",
        }
    }

    /// Returns the name of the implementation of the cryptographic routines that Keyshare's
    /// provider selects for this CPU, such as `portable`. Returns `None` for the aws-lc provider.
    pub fn backend(self) -> Option<&'static str> {
        (self != Self::AwsLc).then(keyshare_provider::backend_name)
    }

    /// Returns the library that implements ML-KEM-768 for this provider.
    pub fn ml_kem(self) -> MlKem {
        match self {
            Self::Keyshare => MlKem(keyshare_provider::MlKem::default_for(Backend::detect())),
            Self::KeyshareWith(chosen) => chosen,
            Self::AwsLc => MlKem(keyshare_provider::MlKem::AwsLc),
        }
    }

    /// Returns this provider with ML-KEM-768 from the library `ml_kem`. Fails if the library is not
    /// built in or cannot run on this CPU. The aws-lc provider accepts only aws-lc's ML-KEM.
    pub fn with_ml_kem(self, ml_kem: MlKem) -> Result<Self> {
        match self {
            Self::Keyshare | Self::KeyshareWith(_) => {
                match keyshare_provider::provider_with(Backend::detect(), ml_kem.0) {
                    Ok(_) => Ok(Self::KeyshareWith(ml_kem)),
                    Err(why) => {
                        bail!(help = why.to_string(), "{:?} is not available", ml_kem.name())
                    }
                }
            }
            Self::AwsLc if ml_kem == self.ml_kem() => Ok(self),
            Self::AwsLc => bail!(
                help = "that provider has only its own ML-KEM, so remove one of the two settings",
                "{:?} cannot go with the provider {:?}",
                ml_kem.name(),
                self.name()
            ),
        }
    }

    pub(crate) fn defaults(self) -> CryptoProvider {
        match self {
            Self::Keyshare => keyshare_provider::default_provider(),
            Self::KeyshareWith(MlKem(chosen)) => {
                keyshare_provider::provider_with(Backend::detect(), chosen).expect(AVAILABLE)
            }
            Self::AwsLc => aws_lc_rs::default_provider(),
        }
    }

    pub(super) fn all_groups(self) -> &'static [&'static dyn SupportedKxGroup] {
        match self {
            Self::Keyshare => keyshare_provider::ALL_KX_GROUPS,
            Self::KeyshareWith(MlKem(chosen)) => {
                keyshare_provider::all_kx_groups_with(Backend::detect(), chosen).expect(AVAILABLE)
            }
            Self::AwsLc => aws_lc_rs::ALL_KX_GROUPS,
        }
    }
}

impl FromStr for Provider {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("provider", text, &[Self::Keyshare, Self::AwsLc], Self::name)
    }
}

/// A library that implements ML-KEM-768. The library may be unavailable in this build or on this
/// CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MlKem(keyshare_provider::MlKem);

impl MlKem {
    /// Returns the name by which `--ml-kem` selects this library.
    pub fn name(self) -> &'static str {
        self.0.name()
    }
}

impl FromStr for MlKem {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        use keyshare_provider::MlKem as Library;
        by_name("ML-KEM library", text, Library::ALL, Library::name).map(Self)
    }
}
