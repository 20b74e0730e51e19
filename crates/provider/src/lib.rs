//! A [rustls] crypto provider with X25519MLKEM768, X25519 and Ed25519 on Keyshare's kernels.
//!
//! The provider also has its own HKDF. Everything else comes from rustls's aws-lc-rs provider,
//! which this crate replaces in one line:
//!
//! ```
//! keyshare_provider::default_provider().install_default().expect("no other provider yet");
//! ```
//!
//! The crate exports the same names as `rustls::crypto::aws_lc_rs`, such as [`cipher_suite`],
//! [`kx_group`] and [`sign`], so a program that picks suites or loads keys only changes its
//! imports.
//!
//! [`hybrid_only_provider`] refuses classical peers instead of falling back. None of Keyshare's
//! own parts is FIPS-validated.
//!
//! # Features
//!
//! ML-KEM-768 comes from one of three libraries, which behave alike on the wire. [`MlKem`] says
//! which of them is the default, and [`provider_with`] chooses another.
//!
//! - `mlkem`, on by default, builds in Keyshare's ML-KEM.
//! - `pqcrypto` builds in pqcrypto-mlkem on x86-64 Linux. That crate is unmaintained.
//! - The ML-KEM of aws-lc-rs is always built in, and is used when both features are off.
//!
//! The provider supports TLS 1.2 if your `rustls` dependency has its `tls12` feature.

#![forbid(unsafe_code)]

pub mod cipher_suite;
pub mod sign;

mod custom;
mod hkdf;
mod hybrid;
mod mlkem;
mod random;
mod stack;
mod verify;
mod x25519;

pub use keyshare_kernels::Backend;
pub use rustls::crypto::aws_lc_rs::{Ticketer, hpke};
use rustls::crypto::{CryptoProvider, SupportedKxGroup, aws_lc_rs};
use rustls::{Error, PeerMisbehaved, SupportedCipherSuite};

use custom::CustomProvider;
pub use mlkem::{MlKem, MlKemUnavailable};

/// Returns Keyshare's provider, with [`DEFAULT_CIPHER_SUITES`] and [`DEFAULT_KX_GROUPS`].
///
/// The provider runs on the fastest backend for this CPU.
pub fn default_provider() -> CryptoProvider {
    CryptoProvider {
        cipher_suites: DEFAULT_CIPHER_SUITES.to_vec(),
        kx_groups: DEFAULT_KX_GROUPS.to_vec(),
        signature_verification_algorithms: verify::DEFAULT_ALGORITHMS.for_rustls(),
        key_provider: &sign::KeyLoader(None),
        ..aws_lc_rs::default_provider()
    }
}

/// Returns a provider that completes a handshake only with a hybrid key exchange.
///
/// The provider has the groups X25519MLKEM768, SecP256r1MLKEM768 and SecP384r1MLKEM1024, and only
/// the TLS 1.3 suites. A peer with only classical groups, ML-KEM alone or TLS 1.2 is refused,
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
    // Without TLS 1.2 cipher suites, rustls neither offers TLS 1.2 nor accepts it.
    provider.cipher_suites.retain(|suite| suite.tls13().is_some());
    provider
}

/// Returns a provider like [`default_provider`] whose kernels run on the given backend.
///
/// ML-KEM comes from the library that [`MlKem::default_for`] picks for that backend. The statics in
/// [`kx_group`] and the functions in [`sign`] always use the fastest backend. To stay on the given
/// backend, filter the provider's `kx_groups` and load keys through its `key_provider`.
pub fn provider_with_backend(backend: Backend) -> CryptoProvider {
    provider_with(backend, MlKem::default_for(backend)).expect("a default library is available")
}

/// Returns a provider that runs on the given backend and takes ML-KEM-768 from the given library.
///
/// The first call for each backend and library allocates a few small parts that are never freed,
/// because rustls requires them to be `'static`. Later calls reuse those parts.
///
/// ```
/// use keyshare_provider::{Backend, MlKem, provider_with};
///
/// let provider = provider_with(Backend::detect(), MlKem::AwsLc)?;
/// # Ok::<(), keyshare_provider::MlKemUnavailable>(())
/// ```
///
/// # Errors
///
/// Fails if the library is not one of [`MlKem::available`].
pub fn provider_with(backend: Backend, ml_kem: MlKem) -> Result<CryptoProvider, MlKemUnavailable> {
    Ok(CustomProvider::get(backend, ml_kem)?.provider.clone())
}

/// Returns the groups of [`ALL_KX_GROUPS`], running on the given backend and ML-KEM-768 library.
///
/// The choice applies to X25519MLKEM768, X25519 and MLKEM768. The other groups come entirely from
/// aws-lc-rs.
///
/// # Errors
///
/// Fails if the library is not one of [`MlKem::available`].
pub fn all_kx_groups_with(
    backend: Backend,
    ml_kem: MlKem,
) -> Result<&'static [&'static dyn SupportedKxGroup], MlKemUnavailable> {
    Ok(&CustomProvider::get(backend, ml_kem)?.all_kx_groups)
}

/// The cipher suites of [`default_provider`], most preferred first.
///
/// The list has the same suites in the same order as rustls's aws-lc-rs provider. It includes the
/// TLS 1.2 suites only if rustls has its `tls12` feature.
pub static DEFAULT_CIPHER_SUITES: &[SupportedCipherSuite] = {
    const LEN: usize = aws_lc_rs::DEFAULT_CIPHER_SUITES.len();
    &cipher_suite::replace_tls13::<LEN>(aws_lc_rs::DEFAULT_CIPHER_SUITES)
};

/// Every cipher suite in the [`cipher_suite`] module, most preferred first.
pub static ALL_CIPHER_SUITES: &[SupportedCipherSuite] = {
    const LEN: usize = aws_lc_rs::ALL_CIPHER_SUITES.len();
    &cipher_suite::replace_tls13::<LEN>(aws_lc_rs::ALL_CIPHER_SUITES)
};

/// The key exchange groups, under the names that rustls gives them.
pub mod kx_group {
    use rustls::crypto::SupportedKxGroup;
    pub use rustls::crypto::aws_lc_rs::kx_group::{
        MLKEM1024, SECP256R1, SECP256R1MLKEM768, SECP384R1, SECP384R1MLKEM1024,
    };

    /// The hybrid key exchange of ML-KEM-768 and Keyshare's X25519. It works only in TLS 1.3.
    pub static X25519MLKEM768: &dyn SupportedKxGroup =
        &crate::hybrid::X25519MlKem768 { backend: None, library: None };

    /// The classical X25519 key exchange, on the fastest backend of Keyshare's kernels.
    pub static X25519: &dyn SupportedKxGroup = &crate::x25519::X25519(None);

    /// The key exchange that uses ML-KEM-768 with no classical half. It works only in TLS 1.3.
    pub static MLKEM768: &dyn SupportedKxGroup = &crate::mlkem::MlKem768(None);
}

/// The key exchange groups of [`default_provider`], most preferred first.
pub static DEFAULT_KX_GROUPS: &[&dyn SupportedKxGroup] =
    &[kx_group::X25519MLKEM768, kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];

/// Every key exchange group in the [`kx_group`] module, with the hybrid groups first.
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

/// Returns the name of the kernel backend that [`default_provider`] uses on this CPU.
pub fn backend_name() -> &'static str {
    Backend::detect().name()
}

/// The error for a peer's malformed key share. rustls sends an `illegal_parameter` alert for it.
const INVALID_KEY_SHARE: Error = Error::PeerMisbehaved(PeerMisbehaved::InvalidKeyShare);
