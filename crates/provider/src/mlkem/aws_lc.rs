//! Runs ML-KEM-768 on aws-lc-rs, which supports every target and wipes its own secrets.

use aws_lc_rs::kem::{self, ML_KEM_768};
use rustls::Error;

use super::{CIPHERTEXT_LEN, CheckedKey, DecapsulationKey, Secret, secret_from};
use crate::INVALID_KEY_SHARE;

pub(super) fn generate(suffix: &[u8]) -> Result<(Box<dyn DecapsulationKey>, Vec<u8>), Error> {
    let failed = |_| Error::General("ML-KEM key generation failed".into());
    let key = kem::DecapsulationKey::generate(&ML_KEM_768).map_err(failed)?;
    let public = key.encapsulation_key().and_then(|key| key.key_bytes()).map_err(failed)?;
    Ok((Box::new(key), [public.as_ref(), suffix].concat()))
}

pub(super) fn encapsulate(key: CheckedKey<'_>, suffix: &[u8]) -> Result<(Secret, Vec<u8>), Error> {
    let key = kem::EncapsulationKey::new(&ML_KEM_768, key.0).map_err(|_| INVALID_KEY_SHARE)?;
    let (ciphertext, secret) = key.encapsulate().map_err(|_| INVALID_KEY_SHARE)?;
    Ok((secret_from(secret.as_ref()), [ciphertext.as_ref(), suffix].concat()))
}

impl DecapsulationKey for kem::DecapsulationKey {
    fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT_LEN]) -> Result<Secret, Error> {
        let secret = self.decapsulate(ciphertext[..].into()).map_err(|_| INVALID_KEY_SHARE)?;
        Ok(secret_from(secret.as_ref()))
    }
}
