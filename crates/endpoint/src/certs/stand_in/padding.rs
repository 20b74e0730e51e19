//! Generates the bytes that replace a key or a signature where only the size matters.

use aws_lc_rs::digest::{SHA256, digest};
use miette::Result;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rcgen::PublicKeyData;

use crate::Algorithm;
use crate::certs::key::Key;

/// Returns `length` pseudorandom bytes, which are as incompressible as a real signature. The bytes
/// depend only on `seed`, so that the same chain always compresses to the same size.
pub(in crate::certs) fn noise(seed: &[u8], length: usize) -> Vec<u8> {
    let mut key = [0; 32];
    key.copy_from_slice(digest(&SHA256, seed).as_ref());
    let mut bytes = vec![0; length];
    ChaCha8Rng::from_seed(key).fill_bytes(&mut bytes);
    bytes
}

/// Returns a SubjectPublicKeyInfo for `algorithm` whose key is pseudorandom bytes derived from
/// `seed`.
pub(super) fn public_key(seed: &[u8], algorithm: Algorithm) -> Result<Vec<u8>> {
    let model = Key::generate(algorithm)?;
    let (mut info, length) = (model.subject_public_key_info(), model.der_bytes().len());
    info.truncate(info.len() - length);
    Ok([info, noise(seed, length)].concat())
}

/// Prefixes `bytes` with a two-byte length, as in a TLS vector. Returns `None` if the length does
/// not fit in two bytes.
pub(super) fn with_length(bytes: &[u8]) -> Option<Vec<u8>> {
    Some([&u16::try_from(bytes.len()).ok()?.to_be_bytes(), bytes].concat())
}
