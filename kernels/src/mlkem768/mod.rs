//! ML-KEM-768 key encapsulation (FIPS 203), optimized for keys that are used once, as in TLS.
//!
//! A decapsulation key keeps its expanded matrix. The hash of its public key is put off until
//! decapsulation, where it shares Keccak permutations with another hash. An encapsulation key
//! expands its matrix only when it is used. So both kinds of key are cheap to make. They can be
//! reused, but each use repeats work that a long-lived key could have cached.
//!
//! ```
//! use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey};
//!
//! // Real code calls `from_rng` and `encapsulate_with_rng`, or passes random bytes.
//! let client = DecapsulationKey::from_seed(&[1; 64]);
//! let server = EncapsulationKey::from_bytes(client.encapsulation_key())?;
//! let (ciphertext, secret) = server.encapsulate(&[2; 32]);
//! assert_eq!(client.decapsulate(&ciphertext).as_bytes(), secret.as_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod kem;
mod pke;

use core::fmt;
use core::hash::{Hash, Hasher};

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::backend::{Arithmetic, Backend, Kind, dispatch};
use crate::guard::guarded;
use crate::lattice::{Canonical, Factor, Matrix};
use crate::random;

/// How many bytes of stack `guarded` wipes after key generation or decapsulation. The proofs show
/// that this is enough in the release build.
const STACK_BYTES: usize = 16 * 1024;
/// How many bytes of stack `guarded` wipes after encapsulation. Encapsulation needs more stack than
/// key generation or decapsulation, because it expands the public matrix A on the stack.
const STACK_BYTES_WITH_MATRIX: usize = 22 * 1024;

/// An ML-KEM-768 private key together with its public key, which take under 11 KiB in all. The
/// private key is wiped when dropped.
#[repr(C)]
pub struct DecapsulationKey {
    /// The secret vector s, in the NTT domain.
    secret: [Factor; 3],
    /// The seed z, from which implicit rejection derives the secret for an invalid ciphertext.
    rejection_seed: [u8; 32],
    /// The public matrix A, which is kept because decapsulation encrypts again.
    matrix: Matrix,
    public: EncapsulationKey,
}

impl DecapsulationKey {
    /// Derives a key from 64 bytes of a cryptographic random source, which are the seeds d and z of
    /// FIPS 203 in that order.
    pub fn from_seed(seed: &[u8; 64]) -> Self {
        Self::with_backend(seed, Backend::detect())
    }

    /// Generates a key from a 64-byte seed that is drawn from `rng` and then wiped.
    ///
    /// A `DecapsulationKey` does not keep its seed, so this key cannot be stored. For a key that
    /// must outlive the process, draw the seed yourself and call [`from_seed`](Self::from_seed).
    pub fn from_rng<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        random::with_seed::<STACK_BYTES, _, _>(rng, Self::from_seed)
    }

    /// Derives a key from a 64-byte random seed. `backend` chooses the code that does the key's
    /// arithmetic, such as portable Rust or AVX2 assembly.
    pub fn with_backend(seed: &[u8; 64], backend: Backend) -> Self {
        // Returning the key by value leaves a copy on the stack, which this outer guard wipes.
        guarded::<STACK_BYTES, _>(|| {
            let mut key = Self::BLANK;
            key.replace(seed, backend);
            key
        })
    }

    /// An all-zero placeholder, which becomes a usable key when [`replace`](Self::replace) is
    /// called on it. Only keyshare-provider should use this constant, which is not part of the
    /// stable API.
    #[doc(hidden)]
    pub const BLANK: Self = Self {
        secret: [Factor::ZERO; 3],
        rejection_seed: [0; 32],
        matrix: [[Canonical::ZERO; 3]; 3],
        public: EncapsulationKey {
            vector: [Canonical::ZERO; 3],
            bytes: [0; _],
            backend: Backend(Kind::Portable),
        },
    };

    /// Derives a new key from `seed` directly into `self`. Returning the key by value instead could
    /// leave a copy of the secret in memory. Only keyshare-provider should call this method, which
    /// is not part of the stable API.
    #[doc(hidden)]
    #[inline(never)]
    pub fn replace(&mut self, seed: &[u8; 64], backend: Backend) {
        self.public.backend = backend;
        guarded::<STACK_BYTES, _>(|| {
            dispatch!(backend, |arithmetic| kem::generate(arithmetic.lattice(), self, seed));
        });
    }

    /// Returns the encoded public key, to send to the peer.
    pub fn encapsulation_key(&self) -> &[u8; 1184] {
        &self.public.bytes
    }

    /// Returns the shared secret that `ciphertext` carries.
    ///
    /// Decapsulation never fails. A ciphertext that was not made for this key gives a pseudorandom
    /// secret that nobody else can compute, and takes the same time (implicit rejection).
    #[inline(never)]
    pub fn decapsulate(&self, ciphertext: &[u8; 1088]) -> SharedSecret {
        guarded::<STACK_BYTES, _>(|| {
            dispatch!(self.public.backend, |arithmetic| {
                SharedSecret(Zeroizing::new(kem::decapsulate(
                    arithmetic.lattice(),
                    self,
                    ciphertext,
                )))
            })
        })
    }
}

impl Drop for DecapsulationKey {
    fn drop(&mut self) {
        // `Zeroize` would write one coefficient at a time, which takes 30 times as long.
        (self.secret, self.rejection_seed) = ([Factor::ZERO; 3], [0; 32]);
        zeroize::optimization_barrier(self);
    }
}

impl fmt::Debug for DecapsulationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DecapsulationKey").finish_non_exhaustive()
    }
}

/// An ML-KEM-768 public key, which has passed the modulus check of FIPS 203, section 7.2.
#[derive(Clone)]
#[repr(C)]
pub struct EncapsulationKey {
    /// The public vector t = A s + e, in the NTT domain.
    vector: [Canonical; 3],
    bytes: [u8; 1184],
    backend: Backend,
}

impl EncapsulationKey {
    /// Decodes and checks the public key that a peer sent.
    ///
    /// # Errors
    ///
    /// Returns [`InvalidKey`] if a coefficient is not below q = 3329 (FIPS 203, section 7.2).
    pub fn from_bytes(bytes: &[u8; 1184]) -> Result<Self, InvalidKey> {
        Self::with_backend(bytes, Backend::detect())
    }

    /// Decodes a public key as [`from_bytes`](Self::from_bytes) does, and makes the key encapsulate
    /// on `backend`.
    pub fn with_backend(bytes: &[u8; 1184], backend: Backend) -> Result<Self, InvalidKey> {
        let mut key = Self { vector: [Canonical::ZERO; 3], bytes: *bytes, backend };
        let is_valid = dispatch!(backend, |arithmetic| pke::decode_key_vartime(
            arithmetic.lattice(),
            &mut key
        ));
        if is_valid { Ok(key) } else { Err(InvalidKey) }
    }

    /// Returns the encoded key, which FIPS 203 calls ek.
    pub fn as_bytes(&self) -> &[u8; 1184] {
        &self.bytes
    }

    /// Returns a ciphertext to send and the secret that the ciphertext carries.
    ///
    /// `random` must be 32 fresh bytes of a cryptographic random source. Those bytes are as secret
    /// as the shared secret, and must never be used again.
    #[inline(never)]
    pub fn encapsulate(&self, random: &[u8; 32]) -> ([u8; 1088], SharedSecret) {
        guarded::<STACK_BYTES_WITH_MATRIX, _>(|| {
            let mut ciphertext = [0; _];
            let secret = dispatch!(self.backend, |arithmetic| {
                kem::encapsulate(arithmetic.lattice(), self, random, &mut ciphertext)
            });
            (ciphertext, SharedSecret(Zeroizing::new(secret)))
        })
    }

    /// Returns a ciphertext to send and the secret that the ciphertext carries. The 32 random bytes
    /// that encapsulation needs are drawn from `rng` and then wiped.
    pub fn encapsulate_with_rng<R: CryptoRng + ?Sized>(
        &self,
        rng: &mut R,
    ) -> ([u8; 1088], SharedSecret) {
        random::with_seed::<STACK_BYTES, _, _>(rng, |random| self.encapsulate(random))
    }

    /// Returns the seed ρ of the public matrix, which is the last 32 bytes of the encoded key.
    fn matrix_seed(&self) -> &[u8; 32] {
        self.bytes.last_chunk().expect("a key is longer than its seed")
    }
}

/// Two keys are equal if their encodings are equal, whichever backends they run on.
impl PartialEq for EncapsulationKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for EncapsulationKey {}

impl Hash for EncapsulationKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl fmt::Debug for EncapsulationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EncapsulationKey").finish_non_exhaustive()
    }
}

/// The secret that encapsulation and decapsulation both produce. The secret is wiped when dropped.
pub struct SharedSecret(Zeroizing<[u8; 32]>);

impl SharedSecret {
    /// Returns the shared secret's bytes, for use in a key derivation function.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for SharedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSecret").finish_non_exhaustive()
    }
}

/// The error for an encapsulation key that has a coefficient of q = 3329 or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidKey;

impl fmt::Display for InvalidKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the ML-KEM-768 encapsulation key has a coefficient that is not below 3329")
    }
}

impl core::error::Error for InvalidKey {}
