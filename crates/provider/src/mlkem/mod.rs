//! ML-KEM-768 (FIPS 203), from one of three libraries that behave alike on the wire.

mod aws_lc;
mod choice;
mod group;
#[cfg(feature = "mlkem")]
mod keyshare;
#[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
mod pqcrypto;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use keyshare_kernels::{Backend, guarded};
use rustls::Error;
use zeroize::Zeroizing;

use crate::{INVALID_KEY_SHARE, stack};
pub use choice::{MlKem, MlKemUnavailable};
pub(crate) use group::MlKem768;

const ENCAPSULATION_KEY_LEN: usize = 1184;
const CIPHERTEXT_LEN: usize = 1088;
/// The length in bytes of the 768 twelve-bit coefficients that start an encapsulation key. A
/// 32-byte seed follows them.
const COEFFICIENTS_LEN: usize = 1152;
const MODULUS: u32 = 3329;

pub(crate) type Secret = Zeroizing<[u8; 32]>;

/// An ML-KEM library that is built in and runs on this CPU.
///
/// Only Keyshare's library uses the random bytes passed to the methods; the other libraries draw
/// their own. The methods append the caller's `suffix` to each key share, so that a hybrid key
/// share needs only one allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Library {
    #[cfg(feature = "mlkem")]
    Keyshare(Backend),
    #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
    PqCrypto,
    AwsLc,
}

#[cfg_attr(not(feature = "mlkem"), expect(unused_variables, reason = "only ours takes randomness"))]
impl Library {
    /// Generates a key pair, and returns the private key and the encoded public key followed by
    /// `suffix`. Call this inside `guard`, so that the stack is wiped.
    pub(crate) fn generate(
        self,
        seed: &[u8; 64],
        suffix: &[u8],
    ) -> Result<(Box<dyn DecapsulationKey>, Vec<u8>), Error> {
        match self {
            #[cfg(feature = "mlkem")]
            Self::Keyshare(backend) => Ok(keyshare::generate(backend, seed, suffix)),
            #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
            Self::PqCrypto => Ok(pqcrypto::generate(suffix)),
            Self::AwsLc => aws_lc::generate(suffix),
        }
    }

    /// Encapsulates to `key`. Returns the shared secret, and the ciphertext with `suffix` appended.
    /// Call this inside `guard`, so that the stack is wiped.
    ///
    /// A key that fails the modulus check of FIPS 203, section 7.2, is an invalid key share.
    pub(crate) fn encapsulate(
        self,
        key: &[u8; ENCAPSULATION_KEY_LEN],
        random: &[u8; 32],
        suffix: &[u8],
    ) -> Result<(Secret, Vec<u8>), Error> {
        match self {
            #[cfg(feature = "mlkem")]
            Self::Keyshare(backend) => keyshare::encapsulate(backend, key, random, suffix),
            #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
            Self::PqCrypto => pqcrypto::encapsulate(CheckedKey::new(key)?, suffix),
            Self::AwsLc => aws_lc::encapsulate(CheckedKey::new(key)?, suffix),
        }
    }

    /// Runs `operation`, which calls this ML-KEM library, and then wipes the stack that it used.
    pub(crate) fn guard<T>(self, operation: impl FnOnce() -> T) -> T {
        // Keyshare's ML-KEM wipes its deep frames itself, so the shallow wipe for X25519 is enough.
        #[cfg(feature = "mlkem")]
        if let Self::Keyshare(_) = self {
            return guarded::<{ stack::CURVE }, _>(operation);
        }
        guarded::<{ stack::OTHER_ML_KEM }, _>(operation)
    }
}

impl Default for Library {
    fn default() -> Self {
        static DEFAULT: LazyLock<Library> = LazyLock::new(|| {
            let backend = Backend::detect();
            MlKem::default_for(backend).library(backend).expect("a default library is available")
        });
        *DEFAULT
    }
}

pub(crate) trait DecapsulationKey: Send + Sync {
    /// Recovers the shared secret from a ciphertext. Call this inside `Library::guard`, so that the
    /// stack is wiped.
    fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT_LEN]) -> Result<Secret, Error>;
}

/// A peer's encapsulation key whose coefficients are all below the modulus (FIPS 203, section 7.2).
///
/// pqcrypto-mlkem omits this check, and aws-lc-rs does not promise it. Keyshare's ML-KEM does not
/// need this type, because it checks the coefficients while decoding the key.
struct CheckedKey<'a>(&'a [u8; ENCAPSULATION_KEY_LEN]);

impl<'a> CheckedKey<'a> {
    fn new(bytes: &'a [u8; ENCAPSULATION_KEY_LEN]) -> Result<Self, Error> {
        let (pairs, _) = bytes[..COEFFICIENTS_LEN].as_chunks();
        let in_range = pairs.iter().all(|&[low, middle, high]| {
            let pair = u32::from_le_bytes([low, middle, high, 0]);
            pair & 0xfff < MODULUS && pair >> 12 < MODULUS
        });
        in_range.then_some(Self(bytes)).ok_or(INVALID_KEY_SHARE)
    }
}

/// Copies a library's 32-byte secret into storage that is wiped when dropped.
fn secret_from(bytes: &[u8]) -> Secret {
    let mut secret = Secret::default();
    secret.copy_from_slice(bytes);
    secret
}
