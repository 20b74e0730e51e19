//! The X25519MLKEM768 key exchange group. Despite the order in that name, the ML-KEM bytes come
//! before the X25519 bytes in both key shares and in the shared secret.

use keyshare_kernels::Backend;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, ProtocolVersion};

use crate::mlkem::{self, DecapsulationKey, Library};
use crate::{INVALID_KEY_SHARE, random, x25519};

/// The hybrid group, with the backend that runs X25519 and the library that runs ML-KEM. A field
/// that is `None` stands for the default on this CPU.
#[derive(Debug)]
pub(crate) struct X25519MlKem768 {
    pub(crate) backend: Option<Backend>,
    pub(crate) library: Option<Library>,
}

impl SupportedKxGroup for X25519MlKem768 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let library = self.library.unwrap_or_default();
        library.guard(|| {
            let random = random::bytes::<{ 64 + 32 }>()?;
            let (seed, classical_random) = random::split(&random);
            let classical = x25519::KeyPair::new(self.backend, classical_random);
            let (post_quantum, share) = library.generate(seed, classical.pub_key())?;
            Ok(Box::new(ClientKeys { library, post_quantum, classical, share }) as _)
        })
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let library = self.library.unwrap_or_default();
        let (encapsulation_key, classical_share) = split(client_share)?;
        library.guard(|| {
            let random = random::bytes::<{ 32 + 32 }>()?;
            let (message, classical_random) = random::split(&random);
            let (classical, classical_secret) =
                x25519::respond(self.backend, classical_random, classical_share)?;
            let (post_quantum_secret, share) =
                library.encapsulate(encapsulation_key, message, classical.as_bytes())?;

            Ok(CompletedKeyExchange {
                group: self.name(),
                pub_key: share,
                secret: combine(&post_quantum_secret, classical_secret.as_bytes()),
            })
        })
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

struct ClientKeys {
    library: Library,
    post_quantum: Box<dyn DecapsulationKey>,
    classical: x25519::KeyPair,
    share: Vec<u8>,
}

impl ActiveKeyExchange for ClientKeys {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        let (ciphertext, classical_share) = split(server_share)?;
        self.library.guard(|| {
            // Moving the keys into the closure lets the guard wipe the stack that dropping them
            // uses.
            let keys = self;
            let classical_secret = keys.classical.agree(classical_share)?;
            Ok(combine(&keys.post_quantum.decapsulate(ciphertext)?, classical_secret.as_bytes()))
        })
    }

    /// Lets rustls also offer the X25519 half as a separate key share, so that a server without the
    /// hybrid group needs no HelloRetryRequest.
    fn hybrid_component(&self) -> Option<(NamedGroup, &[u8])> {
        Some((NamedGroup::X25519, self.classical.pub_key()))
    }

    fn complete_hybrid_component(
        self: Box<Self>,
        peer_share: &[u8],
    ) -> Result<SharedSecret, Error> {
        self.classical.finish(peer_share)
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }
}

/// Splits a hybrid key share into `N` bytes of ML-KEM and an X25519 public key. Fails if the share
/// has any other length.
fn split<const N: usize>(share: &[u8]) -> Result<(&[u8; N], &[u8]), Error> {
    let parts = share.split_first_chunk();
    parts.filter(|(_, classical)| classical.len() == x25519::SHARE_LEN).ok_or(INVALID_KEY_SHARE)
}

fn combine(post_quantum: &mlkem::Secret, classical: &[u8; 32]) -> SharedSecret {
    [&post_quantum[..], classical].concat().into()
}

#[cfg(all(test, feature = "mlkem"))]
mod tests {
    use super::*;

    /// Adds up the three heap allocations that a client holds while it waits for the server: the
    /// exchange's state, the ML-KEM key and the key share. The kernels allocate nothing more.
    #[test]
    fn pending_key_of_a_client_is_under_16_kib() {
        for backend in Backend::available() {
            let library = Library::Keyshare(backend);
            let group = X25519MlKem768 { backend: Some(backend), library: Some(library) };
            let pending = group.start().unwrap();
            let (key, share) = library.generate(&[1; 64], &[2; x25519::SHARE_LEN]).unwrap();
            assert_eq!(share.len(), pending.pub_key().len());
            let held = size_of_val(&*pending) + size_of_val(&*key) + share.capacity();
            assert!(held < 16 * 1024, "{held} bytes on {backend:?}");
        }
    }
}
