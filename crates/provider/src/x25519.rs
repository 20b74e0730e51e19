//! The X25519 group (RFC 8446, section 7.4.2).

use keyshare_kernels::x25519::{self, EphemeralSecret, PublicKey};
use rustls::crypto::{ActiveKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup};
use zeroize::Zeroizing;

use crate::INVALID_KEY_SHARE;
use crate::stack::{CURVE, wiped_after};

pub(crate) const SHARE_LEN: usize = 32;

#[derive(Debug)]
pub(crate) struct X25519;

impl SupportedKxGroup for X25519 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        wiped_after::<CURVE, _>(|| Ok(Box::new(KeyPair::generate()?) as _))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

pub(crate) struct KeyPair {
    /// Bytes that are only ever borrowed. An `EphemeralSecret` would have to be moved out of
    /// rustls's `Box` to be used, and that frees the box without wiping it.
    secret: Zeroizing<[u8; 32]>,
    public: PublicKey,
}

impl KeyPair {
    pub(crate) fn generate() -> Result<Self, Error> {
        let mut secret = Zeroizing::new([0; 32]);
        aws_lc_rs::rand::fill(&mut *secret).map_err(|_| Error::FailedToGetRandomBytes)?;
        Ok(Self { public: EphemeralSecret::from_bytes(&secret).public_key(), secret })
    }

    pub(crate) fn agree(&self, peer_share: &[u8]) -> Result<x25519::SharedSecret, Error> {
        let peer = PublicKey::from_bytes(peer_share.try_into().map_err(|_| INVALID_KEY_SHARE)?);
        EphemeralSecret::from_bytes(&self.secret).agree(&peer).map_err(|_| INVALID_KEY_SHARE)
    }

    /// Ends an exchange of X25519 alone.
    pub(crate) fn finish(&self, peer_share: &[u8]) -> Result<SharedSecret, Error> {
        wiped_after::<CURVE, _>(|| Ok(self.agree(peer_share)?.as_bytes()[..].into()))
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
