//! A [rustls] crypto provider with X25519MLKEM768, X25519 and Ed25519 on Keyshare's kernels.
//!
//! Everything else comes from rustls's aws-lc-rs provider, which it replaces in one line:
//!
//! ```
//! keyshare_provider::default_provider().install_default().expect("no other provider yet");
//! ```

#![forbid(unsafe_code)]

mod hybrid;
mod mlkem;
mod sign;
mod stack;
mod verify;
mod x25519;

use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{Error, PeerMisbehaved};

/// The provider, with [`DEFAULT_KX_GROUPS`] and the cipher suites of aws-lc-rs.
pub fn default_provider() -> CryptoProvider {
    CryptoProvider {
        kx_groups: DEFAULT_KX_GROUPS.to_vec(),
        signature_verification_algorithms: verify::algorithms(),
        key_provider: &sign::Keys,
        ..aws_lc_rs::default_provider()
    }
}

/// The key exchange groups, under the names that rustls gives them.
pub mod kx_group {
    use rustls::crypto::SupportedKxGroup;
    pub use rustls::crypto::aws_lc_rs::kx_group::{
        MLKEM768, MLKEM1024, SECP256R1, SECP256R1MLKEM768, SECP384R1, SECP384R1MLKEM1024,
    };

    /// The hybrid of ML-KEM-768 and our X25519, for TLS 1.3 only.
    pub static X25519MLKEM768: &dyn SupportedKxGroup = &crate::hybrid::X25519MlKem768;

    /// Our X25519.
    pub static X25519: &dyn SupportedKxGroup = &crate::x25519::X25519;
}

/// The groups of [`default_provider`], most preferred first.
pub static DEFAULT_KX_GROUPS: &[&dyn SupportedKxGroup] =
    &[kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];

/// Every group of [`kx_group`].
pub static ALL_KX_GROUPS: &[&dyn SupportedKxGroup] = &[
    kx_group::X25519MLKEM768,
    kx_group::SECP256R1MLKEM768,
    kx_group::SECP384R1MLKEM1024,
    kx_group::X25519,
    kx_group::SECP256R1,
    kx_group::SECP384R1,
    kx_group::MLKEM768,
    kx_group::MLKEM1024,
];

/// The name of the kernel backend that the provider uses on this CPU.
pub fn backend_name() -> &'static str {
    keyshare_kernels::Backend::detect().name()
}

/// rustls answers this with an `illegal_parameter` alert.
const INVALID_KEY_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);
