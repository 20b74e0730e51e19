//! The traits of the `signature` crate, so that generic code can take our Ed25519 keys.

use ::ed25519::Signature;
use signature::{Error, Keypair, Signer, Verifier};

use crate::ed25519::{SigningKey, VerifyingKey};

/// `key.sign(..)` is the inherent method, which gives bytes. Write `Signer::sign(&key, ..)` for a
/// [`Signature`].
impl Signer<Signature> for SigningKey {
    fn try_sign(&self, message: &[u8]) -> Result<Signature, Error> {
        Ok(Signature::from_bytes(&SigningKey::sign(self, message)))
    }
}

/// Decodes the public key on each call, for the fastest backend.
impl Keypair for SigningKey {
    type VerifyingKey = VerifyingKey;

    fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey::from_bytes(self.public_key()).expect("a derived key is a canonical point")
    }
}

/// By the rules of [`VerifyingKey::verify`].
impl Verifier<Signature> for VerifyingKey {
    fn verify(&self, message: &[u8], signature: &Signature) -> Result<(), Error> {
        VerifyingKey::verify(self, message, &signature.to_bytes()).map_err(|_| Error::new())
    }
}
