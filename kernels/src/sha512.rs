//! SHA-512 from the `sha2` crate, behind a single function that the proofs can check separately.

use sha2::{Digest, Sha512};

/// Returns the SHA-512 digest of `head` followed by `message`.
#[inline]
pub(crate) fn sha512(head: &[u8], message: &[u8]) -> [u8; 64] {
    let mut digest = [0; 64];
    digest_into(&mut digest, head, message);
    digest
}

/// Writes the SHA-512 digest of `head` followed by `message`. The proofs find this function by its
/// symbol name, and check it separately from its callers.
#[inline(never)]
fn digest_into(digest: &mut [u8; 64], head: &[u8], message: &[u8]) {
    let mut hasher = Sha512::new();
    hasher.update(head);
    hasher.update(message);
    hasher.finalize_into(digest.into());
}
