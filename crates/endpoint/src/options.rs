//! The TLS options that clients and servers share: the crypto provider and the key exchange groups.

mod group;
mod provider;
mod serialization;
mod sized_kem;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

pub use group::Group;
pub use provider::{MlKem, Provider};

/// The crypto provider and the key exchange groups that a client or a server uses.
#[derive(Clone, Debug, Default)]
pub struct TlsOptions {
    /// The rustls crypto provider that performs the cryptography.
    pub provider: Provider,
    /// The key exchange groups, in order of preference. `None` selects the default list, which is
    /// the same for both providers.
    pub groups: Option<Vec<Group>>,
}

impl TlsOptions {
    /// Returns options that allow only the key exchange `group`, on `provider`.
    pub fn only(provider: Provider, group: Group) -> Self {
        Self { provider, groups: Some(vec![group]) }
    }

    pub(crate) fn crypto(&self, default_groups: &[Group]) -> Arc<CryptoProvider> {
        // The random source is warmed up here, because it takes tens of milliseconds to start,
        // which would be counted in the first handshake. If the source is broken, that handshake
        // reports it.
        let _ = ::aws_lc_rs::rand::fill(&mut [0]);

        let all = self.provider.all_groups();
        let wanted = self.groups.as_deref().unwrap_or(default_groups).iter();
        let kx_groups = wanted.filter_map(|group| match group.sizes_only() {
            Some(share_bytes) => Some(sized_kem::with_shares(share_bytes)),
            None => all.iter().copied().find(|kx| kx.name() == group.code()),
        });
        Arc::new(CryptoProvider { kx_groups: kx_groups.collect(), ..self.provider.defaults() })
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

    /// All ML-KEM libraries behave alike on the wire, so this test reads each group's `Debug`
    /// output to see which library the group uses.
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
