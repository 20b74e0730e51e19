//! Runs ML-KEM-768 on pqcrypto-mlkem, and adds the CPU check and the wiping that the crate omits.

use pqcrypto_mlkem::mlkem768;
use pqcrypto_traits::kem::{Ciphertext as _, PublicKey as _, SecretKey as _, SharedSecret as _};
use rustls::Error;

use super::{CIPHERTEXT_LEN, CheckedKey, DecapsulationKey, Secret, secret_from};
use crate::INVALID_KEY_SHARE;

/// Returns whether the CPU has every extension that pqcrypto-mlkem's AVX2 code is compiled with.
/// The crate itself checks only for AVX2.
pub(super) fn runs_on_this_cpu() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// A private key's bytes, which are wiped when dropped. pqcrypto-mlkem's `SecretKey` is `Copy` and
/// never wiped, so the provider keeps that type only on the stack, for the length of one call.
pub(super) struct SecretKeyBytes(pub(super) Box<[u8]>);

impl Drop for SecretKeyBytes {
    /// Wipes the 2,400-byte key with one fill. `Zeroizing` would be slower, since it writes a byte
    /// at a time and wipes a `Vec` twice.
    fn drop(&mut self) {
        self.0.fill(0);
        zeroize::optimization_barrier(&*self.0);
    }
}

pub(super) fn generate(suffix: &[u8]) -> (Box<dyn DecapsulationKey>, Vec<u8>) {
    let (public, secret) = mlkem768::keypair();
    let secret = SecretKeyBytes(secret.as_bytes().into());
    (Box::new(secret), [public.as_bytes(), suffix].concat())
}

pub(super) fn encapsulate(key: CheckedKey<'_>, suffix: &[u8]) -> Result<(Secret, Vec<u8>), Error> {
    let key = mlkem768::PublicKey::from_bytes(key.0).map_err(|_| INVALID_KEY_SHARE)?;
    let (secret, ciphertext) = mlkem768::encapsulate(&key);
    Ok((secret_from(secret.as_bytes()), [ciphertext.as_bytes(), suffix].concat()))
}

impl DecapsulationKey for SecretKeyBytes {
    fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT_LEN]) -> Result<Secret, Error> {
        let key = mlkem768::SecretKey::from_bytes(&self.0).map_err(|_| INVALID_KEY_SHARE)?;
        let ciphertext =
            mlkem768::Ciphertext::from_bytes(ciphertext).map_err(|_| INVALID_KEY_SHARE)?;
        Ok(secret_from(mlkem768::decapsulate(&ciphertext, &key).as_bytes()))
    }
}
