//! The MLKEM768 group, which is ML-KEM with no classical half.

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, ProtocolVersion};

use super::{DecapsulationKey, Library};
use crate::{INVALID_KEY_SHARE, random};

/// The MLKEM768 group, which runs on the given library, or on this CPU's default if that is `None`.
#[derive(Debug)]
pub(crate) struct MlKem768(pub(crate) Option<Library>);

impl SupportedKxGroup for MlKem768 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let library = self.0.unwrap_or_default();
        let (key, share) = library.guard(|| library.generate(&*random::bytes()?, &[]))?;
        Ok(Box::new(ClientKey { library, key, share }))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (library, key) = (self.0.unwrap_or_default(), exact_length(client_share)?);
        library.guard(|| {
            let (secret, pub_key) = library.encapsulate(key, &*random::bytes()?, &[])?;
            Ok(CompletedKeyExchange { group: self.name(), pub_key, secret: secret[..].into() })
        })
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::MLKEM768
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

struct ClientKey {
    library: Library,
    key: Box<dyn DecapsulationKey>,
    share: Vec<u8>,
}

impl ActiveKeyExchange for ClientKey {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        let ciphertext = exact_length(server_share)?;
        self.library.guard(|| {
            // Moving the key into the closure lets the guard wipe the stack that dropping it uses.
            let client = self;
            Ok(client.key.decapsulate(ciphertext)?[..].into())
        })
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::MLKEM768
    }
}

fn exact_length<const N: usize>(share: &[u8]) -> Result<&[u8; N], Error> {
    share.try_into().map_err(|_| INVALID_KEY_SHARE)
}
