//! The choice of provider, ML-KEM library and key exchange groups.

use std::str::FromStr;
use std::sync::Arc;

use keyshare_basics::by_name;
use keyshare_kernels::Backend;
use miette::{Report, Result, bail};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{CommonState, NamedGroup};

const AVAILABLE: &str = "`with_ml_kem` accepts only an available library";

/// Whose cryptography runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    /// Our provider, with the ML-KEM library that is its default on this CPU.
    #[default]
    Keyshare,
    /// Our provider, with a chosen ML-KEM library. Only [`Provider::with_ml_kem`] makes one.
    #[non_exhaustive]
    KeyshareWith(MlKem),
    /// The baseline.
    AwsLc,
}

impl Provider {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Keyshare | Self::KeyshareWith(_) => "keyshare",
            Self::AwsLc => "aws-lc",
        }
    }

    /// The kernel backend, for the provider that has them.
    pub fn backend(self) -> Option<&'static str> {
        (self != Self::AwsLc).then(keyshare_provider::backend_name)
    }

    /// The library that supplies ML-KEM-768.
    pub fn ml_kem(self) -> MlKem {
        match self {
            Self::Keyshare => MlKem(keyshare_provider::MlKem::default_for(Backend::detect())),
            Self::KeyshareWith(chosen) => chosen,
            Self::AwsLc => MlKem(keyshare_provider::MlKem::AwsLc),
        }
    }

    /// The same provider with the ML-KEM of a chosen library, if that is built in and runs on this
    /// CPU. The baseline has only its own.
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

    fn all_groups(self) -> &'static [&'static dyn SupportedKxGroup] {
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

/// An ML-KEM library, which this build or this CPU may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MlKem(keyshare_provider::MlKem);

impl MlKem {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        self.0.name()
    }
}

impl FromStr for MlKem {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        use keyshare_provider::MlKem::{self as Library, AwsLc, Keyshare, PqCrypto};
        by_name("ML-KEM library", text, &[Keyshare, PqCrypto, AwsLc], Library::name).map(Self)
    }
}

/// A key exchange group that both providers have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group(&'static str, NamedGroup, [usize; 2]);

impl Group {
    /// The hybrid of ML-KEM-768 and X25519 that browsers offer.
    pub const HYBRID: Self = Self("X25519MLKEM768", NamedGroup::X25519MLKEM768, [1216, 1120]);
    /// The classical key exchange that most connections use.
    pub const X25519: Self = Self("X25519", NamedGroup::X25519, [32, 32]);
    pub(crate) const P256: Self = Self("secp256r1", NamedGroup::secp256r1, [65, 65]);
    const P384: Self = Self("secp384r1", NamedGroup::secp384r1, [97, 97]);
    pub(crate) const ALL: [Self; 8] = [
        Self::HYBRID,
        Self("SecP256r1MLKEM768", NamedGroup::secp256r1MLKEM768, [1249, 1153]),
        Self("SecP384r1MLKEM1024", NamedGroup::secp384r1MLKEM1024, [1665, 1665]),
        Self::X25519,
        Self::P256,
        Self::P384,
        Self("MLKEM768", NamedGroup::MLKEM768, [1184, 1088]),
        Self("MLKEM1024", NamedGroup::MLKEM1024, [1568, 1568]),
    ];
    pub(crate) const CLIENT_DEFAULT: &[Self] =
        &[Self::HYBRID, Self::X25519, Self::P256, Self::P384];
    /// A rustls server ranks P-384 above X25519, and would spend a round trip to get it.
    pub(crate) const SERVER_DEFAULT: &[Self] = &[Self::HYBRID, Self::X25519, Self::P256];

    /// Its IANA name.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Reads names separated by `,` or `:`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut groups = Vec::new();
        for name in text.split([',', ':']) {
            let group = name.parse()?;
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
        Ok(groups)
    }

    /// Whether it resists a quantum computer, as a hybrid or alone.
    pub(crate) fn post_quantum(self) -> bool {
        // rustls leaves this hybrid out of its list.
        self.1.post_quantum_secure() || self.1 == NamedGroup::secp384r1MLKEM1024
    }

    /// The sizes of the client's and the server's key share.
    pub(crate) fn share_bytes(self) -> [usize; 2] {
        self.2
    }

    pub(crate) fn of(code: NamedGroup) -> Option<Self> {
        Self::ALL.into_iter().find(|group| group.1 == code)
    }

    pub(crate) fn negotiated(connection: &CommonState) -> Option<Self> {
        Self::of(connection.negotiated_key_exchange_group()?.name())
    }
}

impl FromStr for Group {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("group", text, &Self::ALL, Self::name)
    }
}

/// What a client or a server may negotiate.
#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    /// Whose cryptography runs.
    pub provider: Provider,
    /// In order of preference. `None` is the default list, which is the same for both providers.
    pub groups: Option<Vec<Group>>,
}

impl TlsOptions {
    /// With one group and no other.
    pub fn only(provider: Provider, group: Group) -> Self {
        Self { provider, groups: Some(vec![group]) }
    }

    pub(crate) fn crypto(&self, default_groups: &[Group]) -> Arc<CryptoProvider> {
        // The random source takes tens of milliseconds to start, which would land in the first
        // handshake. If it is broken, that handshake will say so.
        let _ = ::aws_lc_rs::rand::fill(&mut [0]);

        let all = self.provider.all_groups();
        let wanted = self.groups.as_deref().unwrap_or(default_groups).iter();
        let kx_groups = wanted.filter_map(|group| all.iter().find(|kx| kx.name() == group.1));
        Arc::new(CryptoProvider {
            kx_groups: kx_groups.copied().collect(),
            ..self.provider.defaults()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_providers_have_every_group_with_shares_of_the_stated_sizes() {
        for provider in [Provider::Keyshare, Provider::AwsLc] {
            for group in Group::ALL {
                let exchange = TlsOptions::only(provider, group).crypto(&[]).kx_groups[0];
                let client = exchange.start().unwrap();
                let server = exchange.start_and_complete(client.pub_key()).unwrap();
                assert_eq!([client.pub_key().len(), server.pub_key.len()], group.share_bytes());
            }
        }
    }

    /// All libraries behave alike on the wire, so only a group itself can tell which it holds.
    #[test]
    fn both_groups_with_ml_kem_768_run_on_the_chosen_library() {
        for library in keyshare_provider::MlKem::available() {
            let provider = Provider::Keyshare.with_ml_kem(library.name().parse().unwrap()).unwrap();
            for group in [Group::HYBRID, "MLKEM768".parse().unwrap()] {
                let held = format!("{:?}", TlsOptions::only(provider, group).crypto(&[]).kx_groups);
                assert!(held.contains(&format!("Some({library:?}")), "{held}");
            }
        }
    }
}
