//! ML-KEM-768 (FIPS 203), from one of two libraries that behave alike on the wire.

mod aws_lc;
mod group;
#[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
mod pqcrypto;
#[cfg(test)]
mod tests;

use rustls::Error;
use zeroize::Zeroizing;

use crate::INVALID_KEY_SHARE;
pub(crate) use group::MlKem768;

const ENCAPSULATION_KEY_LEN: usize = 1184;
const CIPHERTEXT_LEN: usize = 1088;
/// The key is 768 coefficients of 12 bits, then a seed.
const COEFFICIENTS_LEN: usize = 1152;
const MODULUS: u32 = 3329;

pub(crate) type Secret = Zeroizing<[u8; 32]>;

pub(crate) fn implementation() -> &'static dyn MlKem {
    #[cfg(all(feature = "pqcrypto", target_arch = "x86_64", target_os = "linux"))]
    if pqcrypto::runs_on_this_cpu() {
        return &pqcrypto::PqCrypto;
    }
    &aws_lc::AwsLc
}

/// Each call returns a key share that ends in `suffix`, so that a hybrid's is allocated once.
pub(crate) trait MlKem: std::fmt::Debug {
    /// A new key pair, with its public half encoded.
    fn generate(&self, suffix: &[u8]) -> Result<(Box<dyn DecapsulationKey>, Vec<u8>), Error>;

    /// A new secret, and the ciphertext that carries it.
    fn encapsulate(
        &self,
        key: EncapsulationKey<'_>,
        suffix: &[u8],
    ) -> Result<(Secret, Vec<u8>), Error>;
}

pub(crate) trait DecapsulationKey: Send + Sync {
    fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT_LEN]) -> Result<Secret, Error>;
}

/// A peer's key that has passed the modulus check of FIPS 203, section 7.2.
pub(crate) struct EncapsulationKey<'a>(&'a [u8; ENCAPSULATION_KEY_LEN]);

impl<'a> EncapsulationKey<'a> {
    /// pqcrypto-mlkem leaves this check out.
    pub(crate) fn checked(bytes: &'a [u8; ENCAPSULATION_KEY_LEN]) -> Result<Self, Error> {
        let (pairs, _) = bytes[..COEFFICIENTS_LEN].as_chunks();
        let in_range = pairs.iter().all(|&[low, middle, high]| {
            let pair = u32::from_le_bytes([low, middle, high, 0]);
            pair & 0xfff < MODULUS && pair >> 12 < MODULUS
        });
        in_range.then_some(Self(bytes)).ok_or(INVALID_KEY_SHARE)
    }
}

/// Both libraries hand out their 32-byte secret as a slice.
fn secret_from(bytes: &[u8]) -> Secret {
    let mut secret = Secret::default();
    secret.copy_from_slice(bytes);
    secret
}
