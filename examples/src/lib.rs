//! Makes a test certificate and rustls configurations for the examples in `src/bin`. Nothing here
//! is specific to Keyshare: the configurations use whichever provider has been installed.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// Includes pages of the manual, so that their Rust code blocks run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/kernels.md")]
#[doc = include_str!("../../docs/provider.md")]
struct Manual;

/// A `Result` that can hold any error, since the examples simply exit when something fails.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Returns a server configuration with a new certificate, and a client configuration that trusts
/// it.
pub fn configs() -> Result<(ServerConfig, ClientConfig)> {
    let (certificate, key) = certificate()?;
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone())?;
    let client = ClientConfig::builder_with_provider(installed()?)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok((server_config(certificate, key)?, client))
}

/// Generates a self-signed Ed25519 certificate for `localhost` and 127.0.0.1, and its key.
pub fn certificate() -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>)> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519)?;
    let names = ["localhost", "127.0.0.1"].map(String::from);
    let certificate = rcgen::CertificateParams::new(names)?.self_signed(&key)?;
    Ok((certificate.into(), key.serialize_der().try_into()?))
}

/// Returns a server configuration that presents `certificate` and uses the installed provider.
pub fn server_config(
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
) -> Result<ServerConfig> {
    let builder =
        ServerConfig::builder_with_provider(installed()?).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_single_cert(vec![certificate], key)?)
}

fn installed() -> Result<Arc<CryptoProvider>> {
    Ok(CryptoProvider::get_default().ok_or("no provider; call install_default first")?.clone())
}
