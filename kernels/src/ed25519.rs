//! Ed25519 signatures (RFC 8032).
//!
//! B is the base point, and L is its prime order. A private key is a scalar a, and the public key
//! is A = \[a\]B. To sign, the signer derives a nonce r from the private key and the message, and
//! computes R = \[r\]B, the challenge k = SHA-512(R, A, message), and S = r + k a mod L. The
//! signature is (R, S), and it satisfies \[S\]B = R + \[k\]A.
//!
//! # Which signatures verify
//!
//! Implementations agree on honest signatures and differ on crafted ones. [`VerifyingKey::verify`]
//! accepts exactly the same signatures as aws-lc-rs:
//!
//! 1. The key A must be the canonical encoding of a point.
//! 2. S must be below the group order L.
//! 3. With k = SHA-512(R, A, message) reduced mod L, the encoding of \[S\]B - \[k\]A must equal
//!    R byte for byte. There is no multiplication by the cofactor, and an R that is not
//!    canonical can never match.
//! 4. Points of small or mixed order are accepted, as A and as R.
//!
//! Under a key of small order, one signature can be valid for many messages. If the signer is not
//! trusted to make a key honestly, use [`VerifyingKey::verify_strict`].

use core::fmt;
use core::hash::{Hash, Hasher};

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::backend::{Arithmetic, Backend, dispatch};
use crate::group::{self, Point};
use crate::guard::{STACK_BYTES, guarded};
use crate::scalar::{Scalar, clamp};
use crate::sha512::sha512;
use crate::{count, random};

/// An Ed25519 private key, which is wiped when dropped.
///
/// The public key is always derived from the seed and cannot be supplied, because signing with a
/// mismatched public key would reveal the private key.
#[repr(C)]
pub struct SigningKey {
    /// The secret scalar a: the first half of the seed's SHA-512 digest, clamped and reduced mod L.
    scalar: Zeroizing<Scalar>,
    /// The second half of the seed's SHA-512 digest, which is hashed with a message to get a nonce.
    nonce_prefix: Zeroizing<[u8; 32]>,
    public_key: [u8; 32],
    backend: Backend,
}

impl SigningKey {
    /// Expands a 32-byte seed, which RFC 8032 calls the private key, in constant time.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self::with_backend(seed, Backend::detect())
    }

    /// Generates a key from a 32-byte seed that is drawn from `rng` and then wiped.
    ///
    /// A `SigningKey` does not keep its seed, so this key cannot be stored. For a key that must
    /// outlive the process, draw the seed yourself and call [`from_seed`](Self::from_seed).
    pub fn from_rng<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        random::with_seed::<STACK_BYTES, _, _>(rng, Self::from_seed)
    }

    /// Expands a 32-byte seed (RFC 8032, section 5.1.5) into a key that signs on `backend`.
    #[inline(never)]
    pub fn with_backend(seed: &[u8; 32], backend: Backend) -> Self {
        guarded::<STACK_BYTES, _>(|| {
            let expanded = sha512(seed, &[]);
            let (halves, _) = expanded.as_chunks();
            let (scalar, public_key) = dispatch!(backend, |arithmetic| {
                let scalar = Scalar::reduce(arithmetic, &clamp(halves[0]));
                let public_key = group::mul_base(arithmetic, &scalar).encode(arithmetic);
                (scalar, public_key)
            });
            Self {
                public_key,
                scalar: Zeroizing::new(scalar),
                nonce_prefix: Zeroizing::new(halves[1]),
                backend,
            }
        })
    }

    /// Returns the encoded public key, which [`VerifyingKey::from_bytes`] accepts.
    pub fn public_key(&self) -> &[u8; 32] {
        &self.public_key
    }

    /// Signs `message` (RFC 8032, section 5.1.6), in a time that depends only on its length.
    #[inline(never)]
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        count!(SIGNATURES);
        guarded::<STACK_BYTES, _>(|| {
            let (r, s) = dispatch!(self.backend, |arithmetic| {
                let nonce = Scalar::reduce_wide(arithmetic, &sha512(&*self.nonce_prefix, message));
                let r = group::mul_base(arithmetic, &nonce).encode(arithmetic);
                let k = challenge(arithmetic, &r, &self.public_key, message);
                (r, k.mul_add(arithmetic, &self.scalar, &nonce))
            });

            let mut signature = [0; 64];
            signature[..32].copy_from_slice(&r);
            signature[32..].copy_from_slice(&s.to_bytes());
            signature
        })
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public_key", &self.public_key).finish_non_exhaustive()
    }
}

/// An Ed25519 public key. Decoding and verification take variable time, since all of their inputs
/// are public.
#[derive(Clone)]
pub struct VerifyingKey {
    bytes: [u8; 32],
    point: Point,
    backend: Backend,
}

impl VerifyingKey {
    /// Decodes an Ed25519 public key.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidKey`] unless the bytes are the canonical encoding of a point.
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, Error> {
        Self::with_backend(bytes, Backend::detect())
    }

    /// Decodes a public key as [`from_bytes`](Self::from_bytes) does, and makes the key verify
    /// signatures on `backend`.
    pub fn with_backend(bytes: &[u8; 32], backend: Backend) -> Result<Self, Error> {
        let point = dispatch!(backend, |arithmetic| Point::decode_vartime(arithmetic, bytes));
        Ok(Self { bytes: *bytes, point: point.ok_or(Error::InvalidKey)?, backend })
    }

    /// Returns the 32-byte encoding of the public key.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    /// Checks an Ed25519 signature on `message`. S must be below the group order, and R must match
    /// the recomputed point byte for byte, with no multiplication by the cofactor. The [module's
    /// documentation](self) has the full rules.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidSignature`] if the signature breaks one of those rules.
    pub fn verify(&self, message: &[u8], signature: &[u8; 64]) -> Result<(), Error> {
        self.verified_r_vartime(message, signature).map(drop)
    }

    /// Checks a signature as [`verify`](Self::verify) does, but also refuses a key or a point R of
    /// small order.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidSignature`] where `verify` would. Otherwise, returns
    /// [`Error::SmallOrder`] if the key or R has small order.
    pub fn verify_strict(&self, message: &[u8], signature: &[u8; 64]) -> Result<(), Error> {
        let r = self.verified_r_vartime(message, signature)?;
        let small_order = dispatch!(self.backend, |arithmetic| {
            [self.point, r].iter().any(|point| point.has_small_order_vartime(arithmetic))
        });
        if small_order { Err(Error::SmallOrder) } else { Ok(()) }
    }

    /// Decodes `key` and verifies one signature with it. This is faster than calling
    /// [`with_backend`](Self::with_backend) and then [`verify`](Self::verify), because the key and
    /// the signature's point R are decoded together.
    ///
    /// Only keyshare-provider should call this function, which is not part of the stable API.
    #[doc(hidden)]
    pub fn verify_once(
        key: &[u8; 32],
        message: &[u8],
        signature: &[u8; 64],
        backend: Backend,
    ) -> Result<(), Error> {
        let encodings = [key, &signature.as_chunks().0[0]];
        let [point, r] =
            dispatch!(backend, |arithmetic| Point::decode_each_vartime(arithmetic, encodings));
        let key = Self { bytes: *key, point: point.ok_or(Error::InvalidKey)?, backend };
        key.check_equation_vartime(message, signature, r).map(drop)
    }

    /// Verifies a signature, and returns its decoded point R so that the caller can check R's
    /// order.
    fn verified_r_vartime(&self, message: &[u8], signature: &[u8; 64]) -> Result<Point, Error> {
        let r = dispatch!(self.backend, |arithmetic| Point::decode_vartime(
            arithmetic,
            &signature.as_chunks().0[0]
        ));
        self.check_equation_vartime(message, signature, r)
    }

    /// Checks that S is below L and that \[S\]B - \[k\]A = R, and returns R.
    ///
    /// `r` is the first half of the signature as a point, or `None` if that half does not decode.
    /// Only canonical encodings decode, so comparing points is the same as comparing R's bytes.
    fn check_equation_vartime(
        &self,
        message: &[u8],
        signature: &[u8; 64],
        r: Option<Point>,
    ) -> Result<Point, Error> {
        count!(VERIFICATIONS);
        let (halves, _) = signature.as_chunks();
        let s = Scalar::from_canonical_vartime(&halves[1]).ok_or(Error::InvalidSignature)?;
        dispatch!(self.backend, |arithmetic| {
            let k = challenge(arithmetic, &halves[0], &self.bytes, message);
            r.filter(|r| group::equation_holds_vartime(arithmetic, &s, &k, &self.point, r))
                .ok_or(Error::InvalidSignature)
        })
    }
}

/// Two keys are equal if their encodings are equal, whichever backends they run on.
impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for VerifyingKey {}

impl Hash for VerifyingKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VerifyingKey").field(&self.bytes).finish()
    }
}

/// The reason why an Ed25519 key or signature was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The key is not the canonical encoding of a curve point.
    InvalidKey,
    /// The signature does not match the key and the message.
    InvalidSignature,
    /// The key or the signature's point R has small order. Only [`VerifyingKey::verify_strict`]
    /// returns this error.
    SmallOrder,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidKey => "the Ed25519 key is not the canonical encoding of a curve point",
            Self::InvalidSignature => "the Ed25519 signature does not match the key and message",
            Self::SmallOrder => "the Ed25519 key or signature holds a point of small order",
        })
    }
}

impl core::error::Error for Error {}

/// Returns the challenge k = SHA-512(R, A, message) mod L.
fn challenge(
    arithmetic: impl Arithmetic,
    r: &[u8; 32],
    public_key: &[u8; 32],
    message: &[u8],
) -> Scalar {
    Scalar::reduce_wide(arithmetic, &sha512([*r, *public_key].as_flattened(), message))
}
