//! X25519 key agreement (RFC 7748).
//!
//! Use [`EphemeralSecret`] for a key that serves one exchange, and [`StaticSecret`] for a key that
//! is stored or reused. Both refuse a peer's key that would make the shared secret zero.

use core::fmt;
use core::hint::black_box;

use rand_core::CryptoRng;
use subtle::Choice;
use zeroize::Zeroizing;

use crate::backend::{Arithmetic, Backend, dispatch};
use crate::declassify::declassify;
use crate::group::Fraction;
use crate::guard::{STACK_BYTES, guarded};
use crate::scalar::{Scalar, clamp};
use crate::{count, group, limbs, random};

/// An X25519 private key for a single key agreement, which consumes the key. The key is wiped when
/// dropped.
#[repr(C)]
pub struct EphemeralSecret {
    /// The private key before clamping. Computing the public key or a shared secret clamps the key
    /// anew, so that the correctness proof of each computation covers the clamping.
    random: Zeroizing<[u8; 32]>,
    backend: Backend,
}

impl EphemeralSecret {
    /// Makes a secret from 32 bytes of a cryptographic random source.
    pub fn from_bytes(random: &[u8; 32]) -> Self {
        Self::with_backend(random, Backend::detect())
    }

    /// Generates a secret from 32 bytes of `rng`, and wipes its temporary copy of those bytes.
    pub fn from_rng<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        random::with_seed::<STACK_BYTES, _, _>(rng, Self::from_bytes)
    }

    /// Makes a private key from 32 random bytes. `backend` chooses the code that does the key's
    /// arithmetic, such as portable Rust or AVX2 assembly.
    pub fn with_backend(random: &[u8; 32], backend: Backend) -> Self {
        Self { random: Zeroizing::new(*random), backend }
    }

    /// Computes the public key to send to the peer, in constant time.
    #[inline(never)]
    pub fn public_key(&self) -> PublicKey {
        count!(KEY_GENERATIONS);
        guarded::<STACK_BYTES, _>(|| {
            dispatch!(self.backend, |arithmetic| PublicKey(
                self.base_multiple(arithmetic).encode(arithmetic)
            ))
        })
    }

    /// Computes the secret that this key shares with `peer`. The timing reveals only whether the
    /// result is all zero.
    ///
    /// # Errors
    ///
    /// Returns [`LowOrderPoint`] if `peer` has low order, which makes the result zero for every
    /// key.
    #[inline(never)]
    pub fn agree(self, peer: &PublicKey) -> Result<SharedSecret, LowOrderPoint> {
        count!(AGREEMENTS);
        guarded::<STACK_BYTES, _>(|| {
            SharedSecret::checked(dispatch!(self.backend, |arithmetic| {
                group::ladder(arithmetic, &clamp(*self.random), &peer.0).encode(arithmetic)
            }))
        })
    }

    /// Computes both our public key and the shared secret, for the side that already has its peer's
    /// key. This is faster than calling [`public_key`](Self::public_key) and then
    /// [`agree`](Self::agree), because the two results share one field inversion.
    ///
    /// # Errors
    ///
    /// Returns [`LowOrderPoint`] if `peer` has low order, which makes the result zero for every
    /// key.
    #[inline(never)]
    pub fn respond(self, peer: &PublicKey) -> Result<(PublicKey, SharedSecret), LowOrderPoint> {
        count!(KEY_GENERATIONS);
        count!(AGREEMENTS);
        guarded::<STACK_BYTES, _>(|| {
            let [public, shared] = dispatch!(self.backend, |arithmetic| {
                let public = self.base_multiple(arithmetic);
                Fraction::encode_both(
                    arithmetic,
                    [&public, &group::ladder(arithmetic, &clamp(*self.random), &peer.0)],
                )
            });
            Ok((PublicKey(public), SharedSecret::checked(shared)?))
        })
    }

    /// Returns the u-coordinate of the public key, as a fraction that is yet to be divided.
    ///
    /// The base point is multiplied on the Edwards curve, where a precomputed table makes that
    /// about three times as fast as the ladder. A clamped scalar is never a multiple of the group
    /// order L, so the product is not the identity and the denominator is not zero.
    fn base_multiple(&self, arithmetic: impl Arithmetic) -> Fraction {
        group::mul_base(arithmetic, &Scalar::reduce(arithmetic, &clamp(*self.random)))
            .to_montgomery(arithmetic)
    }
}

impl fmt::Debug for EphemeralSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EphemeralSecret").finish_non_exhaustive()
    }
}

/// An X25519 private key that can be stored, and used for many key agreements. The key is wiped
/// when dropped. Prefer [`EphemeralSecret`] where a protocol allows it, for forward secrecy.
///
/// ```
/// use keyshare_kernels::x25519::{EphemeralSecret, StaticSecret};
///
/// // Real keys come from `from_rng`, or from bytes of a cryptographic random source.
/// let server = StaticSecret::from_bytes(&[1; 32]);
/// for bytes in [[2; 32], [3; 32]] {
///     let (share, secret) = EphemeralSecret::from_bytes(&bytes).respond(&server.public_key())?;
///     assert_eq!(server.agree(&share)?.as_bytes(), secret.as_bytes());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
// The proofs cover the methods of `EphemeralSecret`, so this type leaves all arithmetic to them.
// It copies the key only inside the guard.
pub struct StaticSecret(EphemeralSecret);

impl StaticSecret {
    /// Makes a secret from 32 bytes of a cryptographic random source, or restores a stored secret.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self::with_backend(bytes, Backend::detect())
    }

    /// Generates a secret from 32 bytes of `rng`, and wipes its temporary copy of those bytes.
    pub fn from_rng<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        random::with_seed::<STACK_BYTES, _, _>(rng, Self::from_bytes)
    }

    /// Makes a private key from 32 random bytes. `backend` chooses the code that does the key's
    /// arithmetic, such as portable Rust or AVX2 assembly.
    pub fn with_backend(bytes: &[u8; 32], backend: Backend) -> Self {
        guarded::<STACK_BYTES, _>(|| Self(EphemeralSecret::with_backend(bytes, backend)))
    }

    /// Borrows the 32 bytes that the secret was made from. The bytes are not clamped.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0.random
    }

    /// Copies the 32 bytes that the secret was made from, into a value that is wiped when dropped.
    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        guarded::<STACK_BYTES, _>(|| Zeroizing::new(*self.as_bytes()))
    }

    /// Computes the public key to send to peers, in constant time. The result is not cached.
    pub fn public_key(&self) -> PublicKey {
        self.0.public_key()
    }

    /// Computes the secret that this key shares with `peer`. The timing reveals only whether the
    /// result is all zero.
    ///
    /// # Errors
    ///
    /// Returns [`LowOrderPoint`] if `peer` has low order, which makes the result zero for every
    /// key.
    pub fn agree(&self, peer: &PublicKey) -> Result<SharedSecret, LowOrderPoint> {
        guarded::<STACK_BYTES, _>(|| {
            EphemeralSecret::with_backend(self.as_bytes(), self.0.backend).agree(peer)
        })
    }
}

impl fmt::Debug for StaticSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StaticSecret").finish_non_exhaustive()
    }
}

/// An X25519 public key, which is the u-coordinate of a point.
///
/// As RFC 7748 requires, any 32 bytes are a valid key: the top bit is ignored, and a value of p or
/// more is reduced. Keys are compared and hashed by their bytes, so two encodings of the same point
/// are not equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Wraps the 32 bytes that a peer sent as its public key.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(*bytes)
    }

    /// Returns the encoded public key, to send to the peer.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// The result of an X25519 key agreement. The secret is never all zero, and is wiped when dropped.
pub struct SharedSecret(Zeroizing<[u8; 32]>);

impl SharedSecret {
    /// Returns the shared secret's bytes, which should go through a key derivation function.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Wraps the output of X25519, or refuses it if it is all zero (RFC 7748, section 6.1).
    #[inline]
    fn checked(bytes: [u8; 32]) -> Result<Self, LowOrderPoint> {
        // The proofs follow this chain of ORs, so `black_box` keeps the compiler from rewriting it.
        let any_bit = limbs::from_bytes(&bytes).iter().fold(0, |bits, limb| black_box(bits | limb));
        if declassify(Choice::from(u8::from(any_bit == 0))) {
            Err(LowOrderPoint)
        } else {
            Ok(Self(Zeroizing::new(bytes)))
        }
    }
}

impl fmt::Debug for SharedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSecret").finish_non_exhaustive()
    }
}

/// The error of a key agreement with a peer whose public key is a point of low order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LowOrderPoint;

impl fmt::Display for LowOrderPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the peer's X25519 key has low order, so the shared secret would be zero")
    }
}

impl core::error::Error for LowOrderPoint {}
