//! Implements the traits of the `signature` crate, so that generic code can use our Ed25519 keys.

use ::ed25519::Signature;
use signature::{Error, Keypair, Signer, Verifier};

use crate::ed25519::{SigningKey, VerifyingKey};

/// The call `key.sign(..)` resolves to the inherent method, which returns bytes. To get a
/// [`Signature`] from this trait, write `Signer::sign(&key, ..)`.
impl Signer<Signature> for SigningKey {
    fn try_sign(&self, message: &[u8]) -> Result<Signature, Error> {
        Ok(Signature::from_bytes(&SigningKey::sign(self, message)))
    }
}

/// `verifying_key` decodes the public key on each call. The key that it returns uses the default
/// backend, whichever backend the signing key uses.
impl Keypair for SigningKey {
    type VerifyingKey = VerifyingKey;

    fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey::from_bytes(self.public_key()).expect("a derived key is a canonical point")
    }
}

/// This trait accepts the same signatures as [`VerifyingKey::verify`], which is not the strict
/// check.
impl Verifier<Signature> for VerifyingKey {
    fn verify(&self, message: &[u8], signature: &Signature) -> Result<(), Error> {
        VerifyingKey::verify(self, message, &signature.to_bytes()).map_err(|_| Error::new())
    }
}
