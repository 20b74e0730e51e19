//! A [rustls] crypto provider with X25519MLKEM768, X25519 and Ed25519 on Keyshare's kernels.
//!
//! HKDF is its own too. Everything else comes from rustls's aws-lc-rs provider, which it
//! replaces in one line:
//!
//! ```
//! keyshare_provider::default_provider().install_default().expect("no other provider yet");
//! ```
//!
//! [`hybrid_only_provider`] refuses classical peers instead of falling back. None of Keyshare's
//! own parts is FIPS-validated.
//!
//! # Features
//!
//! `pqcrypto`, on by default, takes ML-KEM-768 from pqcrypto-mlkem on x86-64 Linux. That crate is
//! unmaintained. With `default-features = false` aws-lc-rs supplies it, with no change on the wire.
//!
//! TLS 1.2 is there if your `rustls` dependency has its `tls12` feature.

#![forbid(unsafe_code)]

mod hkdf;
mod hybrid;
mod mlkem;
mod sign;
mod stack;
mod suites;
mod verify;
mod x25519;

use std::sync::LazyLock;

use keyshare_kernels::Backend;
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{Error, NamedGroup, PeerMisbehaved};

/// The provider, with [`DEFAULT_KX_GROUPS`] and the cipher suites of aws-lc-rs.
pub fn default_provider() -> CryptoProvider {
    provider_with_backend(Backend::detect())
}

/// A provider that completes no handshake without a hybrid key exchange.
///
/// Its groups are X25519MLKEM768, SecP256r1MLKEM768 and SecP384r1MLKEM1024, and it has only the
/// cipher suites of TLS 1.3. A peer with only classical groups, ML-KEM alone or TLS 1.2 is refused,
/// and a client sends no classical share. Certificates may still be classical.
///
/// A rustls 0.23.49 client also sends a SecP384r1MLKEM1024 share, which adds 1,669 bytes to its
/// ClientHello. If no server of yours needs that group, remove it from `kx_groups`.
///
/// ```
/// let provider = keyshare_provider::hybrid_only_provider();
/// let builder = rustls::ClientConfig::builder_with_provider(provider.into())
///     .with_safe_default_protocol_versions()?;
/// # Ok::<(), rustls::Error>(())
/// ```
pub fn hybrid_only_provider() -> CryptoProvider {
    use kx_group::{SECP256R1MLKEM768, SECP384R1MLKEM1024, X25519MLKEM768};
    let mut provider = default_provider();
    provider.kx_groups = vec![X25519MLKEM768, SECP256R1MLKEM768, SECP384R1MLKEM1024];
    // With these suites gone, rustls neither offers TLS 1.2 nor accepts it.
    provider.cipher_suites.retain(|suite| suite.tls13().is_some());
    provider
}

/// Like [`default_provider`], with X25519 and Ed25519 on one of [`Backend::available`].
///
/// The statics of [`kx_group`] stay on the fastest backend, so to offer fewer groups, remove them
/// from this provider's own list.
pub fn provider_with_backend(backend: Backend) -> CryptoProvider {
    static PROVIDERS: LazyLock<Vec<(Backend, CryptoProvider)>> =
        LazyLock::new(|| Backend::available().map(|each| (each, assemble(each))).collect());
    let found = PROVIDERS.iter().find(|(each, _)| *each == backend);
    found.expect("only an available backend can be made").1.clone()
}

fn assemble(backend: Backend) -> CryptoProvider {
    let on_backend = |&group: &&'static dyn SupportedKxGroup| match group.name() {
        NamedGroup::X25519MLKEM768 => for_ever(hybrid::X25519MlKem768(Some(backend))) as _,
        NamedGroup::X25519 => for_ever(x25519::X25519(Some(backend))) as _,
        _ => group,
    };
    CryptoProvider {
        cipher_suites: suites::DEFAULT.clone(),
        kx_groups: DEFAULT_KX_GROUPS.iter().map(on_backend).collect(),
        signature_verification_algorithms: verify::algorithms(backend),
        key_provider: for_ever(sign::Keys(backend)),
        ..aws_lc_rs::default_provider()
    }
}

/// rustls takes a provider's parts as `&'static`. Each is made once in a process.
fn for_ever<T>(part: T) -> &'static T {
    Box::leak(Box::new(part))
}

/// The key exchange groups, under the names that rustls gives them.
pub mod kx_group {
    use rustls::crypto::SupportedKxGroup;
    pub use rustls::crypto::aws_lc_rs::kx_group::{
        MLKEM1024, SECP256R1, SECP256R1MLKEM768, SECP384R1, SECP384R1MLKEM1024,
    };

    /// The hybrid of ML-KEM-768 and our X25519, for TLS 1.3 only.
    pub static X25519MLKEM768: &dyn SupportedKxGroup = &crate::hybrid::X25519MlKem768(None);

    /// Our X25519.
    pub static X25519: &dyn SupportedKxGroup = &crate::x25519::X25519(None);

    /// The ML-KEM-768 of [`X25519MLKEM768`] alone, for TLS 1.3 only.
    pub static MLKEM768: &dyn SupportedKxGroup = &crate::mlkem::MlKem768;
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

/// The name of the kernel backend that [`default_provider`] uses on this CPU.
pub fn backend_name() -> &'static str {
    Backend::detect().name()
}

/// rustls answers this with an `illegal_parameter` alert.
const INVALID_KEY_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);
