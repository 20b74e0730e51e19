//! Runs ML-KEM-768 on Keyshare's kernels.

use keyshare_kernels::{Backend, mlkem768};
use rustls::Error;

use super::{CIPHERTEXT_LEN, DecapsulationKey, ENCAPSULATION_KEY_LEN, Secret, secret_from};
use crate::INVALID_KEY_SHARE;

pub(super) fn generate(
    backend: Backend,
    seed: &[u8; 64],
    suffix: &[u8],
) -> (Box<dyn DecapsulationKey>, Vec<u8>) {
    let mut key = blank_key();
    key.replace(seed, backend);
    let share = [key.encapsulation_key(), suffix].concat();
    (key, share)
}

/// Allocates a placeholder key on the heap. An unoptimised build copies the large value through the
/// stack, so this is a separate function: its frame is gone before any secret exists, and does not
/// push later frames below the part of the stack that is wiped.
#[inline(never)]
fn blank_key() -> Box<mlkem768::DecapsulationKey> {
    Box::new(mlkem768::DecapsulationKey::BLANK)
}

/// Encapsulates to `key`. Returns the shared secret, and the ciphertext with `suffix` appended.
/// Inlining would put the large decoded key in the caller's frame, and the caller's X25519 would
/// then run deeper in the stack.
#[inline(never)]
pub(super) fn encapsulate(
    backend: Backend,
    key: &[u8; ENCAPSULATION_KEY_LEN],
    random: &[u8; 32],
    suffix: &[u8],
) -> Result<(Secret, Vec<u8>), Error> {
    // The key and the ciphertext are borrowed in place, since a move would copy them.
    let key = mlkem768::EncapsulationKey::with_backend(key, backend);
    let (ciphertext, secret) = &key.as_ref().map_err(|_| INVALID_KEY_SHARE)?.encapsulate(random);
    Ok((secret_from(secret.as_bytes()), [ciphertext, suffix].concat()))
}

impl DecapsulationKey for mlkem768::DecapsulationKey {
    fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT_LEN]) -> Result<Secret, Error> {
        Ok(secret_from(self.decapsulate(ciphertext).as_bytes()))
    }
}
