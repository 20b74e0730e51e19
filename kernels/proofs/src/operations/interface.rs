//! The function signatures of the X25519, Ed25519 and ML-KEM operations, and the layouts of their
//! types, as the proofs assume them.
//!
//! The proofs call machine code, which has no types. So the compiler checks these assumptions
//! instead: here for x86-64, and in `keyshare-subject`, which includes this file, for Arm64.

use std::mem::offset_of;

use keyshare_kernels::Backend;
use keyshare_kernels::ed25519::SigningKey;
use keyshare_kernels::mlkem768::{self, DecapsulationKey, EncapsulationKey};
use keyshare_kernels::x25519::{EphemeralSecret, LowOrderPoint, PublicKey, SharedSecret};

/// The size and the alignment of a `SigningKey`, in bytes.
pub(super) const SIGNING_KEY: (usize, u64) = (104, 8);
/// The alignment in bytes of ML-KEM's encapsulation key and of its decapsulation key.
pub(super) const KEM_KEY_ALIGNMENT: u64 = 32;

type Agreement = Result<SharedSecret, LowOrderPoint>;
type Keys = (PublicKey, SharedSecret);
type Response = Result<Keys, LowOrderPoint>;
pub(super) type Encapsulated = ([u8; 1088], mlkem768::SharedSecret);

const _: fn(&EphemeralSecret) -> PublicKey = EphemeralSecret::public_key;
const _: fn(EphemeralSecret, &PublicKey) -> Agreement = EphemeralSecret::agree;
const _: fn(EphemeralSecret, &PublicKey) -> Response = EphemeralSecret::respond;
const _: fn(&[u8; 32], Backend) -> SigningKey = SigningKey::with_backend;
const _: fn(&SigningKey, &[u8]) -> [u8; 64] = SigningKey::sign;
const _: fn(&mut DecapsulationKey, &[u8; 64], Backend) = DecapsulationKey::replace;
const _: fn(&EncapsulationKey, &[u8; 32]) -> Encapsulated = EncapsulationKey::encapsulate;
const _: fn(&DecapsulationKey, &[u8; 1088]) -> mlkem768::SharedSecret =
    DecapsulationKey::decapsulate;

const _: () = {
    assert!(has_layout::<Backend>((1, 1)));
    assert!(has_layout::<EphemeralSecret>((33, 1)));
    assert!(has_layout::<PublicKey>((32, 1)) && has_layout::<SharedSecret>((32, 1)));
    // The one byte that a `Result` adds to its value can only be its tag.
    assert!(has_layout::<LowOrderPoint>((0, 1)));
    assert!(has_layout::<Agreement>((33, 1)) && has_layout::<Response>((65, 1)));
    assert!(offset_of!(Keys, 0) == 0);
    assert!(has_layout::<SigningKey>(SIGNING_KEY));
    assert!(has_layout::<DecapsulationKey>((10_464, KEM_KEY_ALIGNMENT)));
    assert!(has_layout::<EncapsulationKey>((2752, KEM_KEY_ALIGNMENT)));
    assert!(has_layout::<mlkem768::SharedSecret>((32, 1)));
};

const fn has_layout<T>((size, alignment): (usize, u64)) -> bool {
    size_of::<T>() == size && align_of::<T>() as u64 == alignment
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    #[test]
    fn type_that_the_proofs_would_misread_has_another_layout() {
        assert!(!has_layout::<[u8; 104]>(SIGNING_KEY), "a key that may be at any address");
        assert!(!has_layout::<(Backend, u8)>((1, 1)), "a backend with more state");
        assert!(!has_layout::<Result<SharedSecret, Infallible>>((33, 1)), "a result with no tag");
    }
}
