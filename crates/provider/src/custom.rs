//! Providers for a backend and an ML-KEM library that the caller chooses.
//!
//! rustls takes the parts of a provider as `&'static` references, so parts that hold a run-time
//! choice must be leaked. The parts for each choice are allocated on first use, and then reused.

use std::sync::{Mutex, PoisonError};

use keyshare_kernels::Backend;
use rustls::crypto::{CryptoProvider, SupportedKxGroup};

use crate::mlkem::{Library, MlKem, MlKem768, MlKemUnavailable};
use crate::{ALL_KX_GROUPS, DEFAULT_KX_GROUPS, default_provider, hybrid, sign, verify, x25519};

/// Every custom provider that this process has asked for so far.
static CACHE: Mutex<Vec<&'static CustomProvider>> = Mutex::new(Vec::new());

/// The provider and the full list of key exchange groups for one backend and one ML-KEM library.
pub(crate) struct CustomProvider {
    choice: (Backend, Library),
    pub(crate) provider: CryptoProvider,
    pub(crate) all_kx_groups: Vec<&'static dyn SupportedKxGroup>,
}

impl CustomProvider {
    /// Returns the cached provider for a backend and a library, and builds it on the first call.
    pub(crate) fn get(backend: Backend, ml_kem: MlKem) -> Result<&'static Self, MlKemUnavailable> {
        let library = ml_kem.library(backend)?;
        // The lock is held while building, so that two threads cannot both leak the same parts.
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = cache.iter().copied().find(|each| each.choice == (backend, library));
        Ok(cached.unwrap_or_else(|| {
            let built = leak(Self::new(backend, library));
            cache.push(built);
            built
        }))
    }

    fn new(backend: Backend, library: Library) -> Self {
        let chosen: [&'static dyn SupportedKxGroup; _] = [
            leak(hybrid::X25519MlKem768 { backend: Some(backend), library: Some(library) }),
            leak(x25519::X25519(Some(backend))),
            leak(MlKem768(Some(library))),
        ];
        let as_chosen = |&group: &&'static dyn SupportedKxGroup| {
            chosen.into_iter().find(|each| each.name() == group.name()).unwrap_or(group)
        };
        let ed25519: verify::Algorithm = leak(verify::Ed25519(Some(backend)));
        let algorithms = leak(verify::Algorithms::with_ed25519(leak([ed25519])));
        let provider = CryptoProvider {
            kx_groups: DEFAULT_KX_GROUPS.iter().map(as_chosen).collect(),
            signature_verification_algorithms: algorithms.for_rustls(),
            key_provider: leak(sign::KeyLoader(Some(backend))),
            ..default_provider()
        };
        let all_kx_groups = ALL_KX_GROUPS.iter().map(as_chosen).collect();
        Self { choice: (backend, library), provider, all_kx_groups }
    }
}

fn leak<T>(part: T) -> &'static T {
    Box::leak(Box::new(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This must be the only unit test that asks for a custom provider, since the cache is global.
    #[test]
    fn parts_are_allocated_only_on_request_and_only_once() {
        let cached = || CACHE.lock().unwrap().len();
        let _ = (default_provider(), crate::hybrid_only_provider());
        assert_eq!(cached(), 0);

        for (earlier, backend) in Backend::available().enumerate() {
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| crate::provider_with(backend, MlKem::AwsLc).unwrap());
                    scope.spawn(|| crate::all_kx_groups_with(backend, MlKem::AwsLc).unwrap());
                }
            });
            assert_eq!(cached(), earlier + 1);
        }
    }
}
