//! Bytes that take the place of a key or a signature where only the size matters.

use aws_lc_rs::digest::{SHA256, digest};
use miette::Result;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rcgen::PublicKeyData;

use crate::Algorithm;
use crate::certs::key::Key;

/// Certificate compression can shrink these bytes no more than a real signature. They follow from
/// `seed`, so that the same chain always gets the same sizes.
pub(in crate::certs) fn noise(seed: &[u8], length: usize) -> Vec<u8> {
    let mut key = [0; 32];
    key.copy_from_slice(digest(&SHA256, seed).as_ref());
    let mut bytes = vec![0; length];
    ChaCha8Rng::from_seed(key).fill_bytes(&mut bytes);
    bytes
}

/// A SubjectPublicKeyInfo of this algorithm, with noise for its key.
pub(super) fn public_key(seed: &[u8], algorithm: Algorithm) -> Result<Vec<u8>> {
    let model = Key::generate(algorithm)?;
    let (mut info, length) = (model.subject_public_key_info(), model.der_bytes().len());
    info.truncate(info.len() - length);
    Ok([info, noise(seed, length)].concat())
}

/// A TLS vector with a length of two bytes. The result is `None` if it is too long for that.
pub(super) fn with_length(bytes: &[u8]) -> Option<Vec<u8>> {
    Some([&u16::try_from(bytes.len()).ok()?.to_be_bytes(), bytes].concat())
}
