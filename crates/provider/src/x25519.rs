//! The X25519 key exchange group (RFC 8446, section 7.4.2).

use keyshare_kernels::x25519::{self, EphemeralSecret, PublicKey};
use keyshare_kernels::{Backend, guarded};
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup};
use zeroize::Zeroizing;

use crate::stack::CURVE;
use crate::{INVALID_KEY_SHARE, random};

pub(crate) const SHARE_LEN: usize = 32;

/// The X25519 group, which runs on the given backend, or on the fastest backend if that is `None`.
#[derive(Debug)]
pub(crate) struct X25519(pub(crate) Option<Backend>);

impl SupportedKxGroup for X25519 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        guarded::<CURVE, _>(|| Ok(Box::new(KeyPair::new(self.0, &*random::bytes()?)) as _))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        guarded::<CURVE, _>(|| {
            let (public, secret) = respond(self.0, &*random::bytes()?, client_share)?;
            Ok(CompletedKeyExchange {
                group: self.name(),
                pub_key: public.as_bytes().to_vec(),
                secret: secret.as_bytes()[..].into(),
            })
        })
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

/// Runs the server's side of an exchange, and returns the server's public key and the shared
/// secret.
pub(crate) fn respond(
    backend: Option<Backend>,
    random: &[u8; 32],
    client_share: &[u8],
) -> Result<(PublicKey, x25519::SharedSecret), Error> {
    let peer = peer_key(client_share)?;
    let secret = EphemeralSecret::with_backend(random, backend.unwrap_or_else(Backend::detect));
    secret.respond(&peer).map_err(|_| INVALID_KEY_SHARE)
}

fn peer_key(share: &[u8]) -> Result<PublicKey, Error> {
    share.try_into().map(PublicKey::from_bytes).map_err(|_| INVALID_KEY_SHARE)
}

pub(crate) struct KeyPair {
    /// The private key, as bytes that can be used through a reference. An `EphemeralSecret` would
    /// have to be moved out of rustls's `Box` to be used, which frees the box without wiping it.
    secret: Zeroizing<[u8; 32]>,
    public: PublicKey,
    backend: Backend,
}

impl KeyPair {
    pub(crate) fn new(backend: Option<Backend>, random: &[u8; 32]) -> Self {
        let backend = backend.unwrap_or_else(Backend::detect);
        let public = EphemeralSecret::with_backend(random, backend).public_key();
        Self { secret: Zeroizing::new(*random), public, backend }
    }

    pub(crate) fn agree(&self, peer_share: &[u8]) -> Result<x25519::SharedSecret, Error> {
        let peer = peer_key(peer_share)?;
        let secret = EphemeralSecret::with_backend(&self.secret, self.backend);
        secret.agree(&peer).map_err(|_| INVALID_KEY_SHARE)
    }

    /// Computes the shared secret of a plain (not hybrid) X25519 exchange, and wipes the stack.
    pub(crate) fn finish(&self, peer_share: &[u8]) -> Result<SharedSecret, Error> {
        guarded::<CURVE, _>(|| Ok(self.agree(peer_share)?.as_bytes()[..].into()))
    }
}

impl ActiveKeyExchange for KeyPair {
    fn complete(self: Box<Self>, peer_share: &[u8]) -> Result<SharedSecret, Error> {
        self.finish(peer_share)
    }

    fn pub_key(&self) -> &[u8] {
        self.public.as_bytes()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}
