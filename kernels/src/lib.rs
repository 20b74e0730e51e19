//! X25519 (RFC 7748), Ed25519 (RFC 8032) and ML-KEM-768 (FIPS 203), with no allocation and no
//! standard library.
//!
//! ```
//! use keyshare_kernels::{ed25519, x25519};
//!
//! // Real keys come from `from_rng`, or from bytes of a cryptographic random source.
//! let alice = x25519::EphemeralSecret::from_bytes(&[1; 32]);
//! let bob = x25519::EphemeralSecret::from_bytes(&[2; 32]);
//! let (to_bob, to_alice) = (alice.public_key(), bob.public_key());
//! assert_eq!(alice.agree(&to_alice)?.as_bytes(), bob.agree(&to_bob)?.as_bytes());
//!
//! let key = ed25519::SigningKey::from_seed(&[3; 32]);
//! let signature = key.sign(b"hello");
//! ed25519::VerifyingKey::from_bytes(key.public_key())?.verify(b"hello", &signature)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The curve code has three layers. The private modules `field` and `scalar` do modular arithmetic,
//! `group` builds the curve on them, and [`x25519`] and [`ed25519`] build the protocols on `group`.
//! Likewise, [`mlkem768`] is built on the private module `lattice`. All code that depends on the
//! CPU sits behind [`Backend`].
//!
//! A function whose timing depends on its input has `vartime` in its name, and is given only public
//! data. `SOUNDNESS.md` in the repository says what is proved.

// The proofs find each operation on secrets by its symbol in a linked binary, and build its
// arguments byte by byte. So those operations are `#[inline(never)]`, and their keys `#[repr(C)]`.
#![cfg_attr(not(test), no_std)]

pub mod ed25519;
pub mod mlkem768;
pub mod x25519;

#[cfg(feature = "internal-counters")]
#[doc(hidden)]
pub mod counters;

#[doc(hidden)]
pub mod shapes;

mod backend;
mod declassify;
mod field;
mod group;
mod guard;
mod lattice;
mod limbs;
mod random;
mod scalar;
mod sha512;
mod signature_traits;
#[rustfmt::skip]
#[path = "generated/constants.rs"]
mod constants;
#[cfg(test)]
mod tests;

pub use backend::{Backend, UnavailableBackend};
// The guard is exported only for keyshare-provider, and is not part of the stable API.
#[doc(hidden)]
pub use guard::guarded;
/// The version of `rand_core` whose `CryptoRng` trait the `from_rng` constructors take.
pub use rand_core;

/// Increments the named counter in `counters`. Without the feature `internal-counters`, which only
/// this workspace's tests enable, the macro does nothing.
macro_rules! count {
    ($operation:ident) => {
        #[cfg(feature = "internal-counters")]
        crate::counters::$operation.fetch_add(1, core::sync::atomic::Ordering::Relaxed);
    };
}
use count;
