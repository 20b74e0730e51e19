//! Builds the rustls configuration and certificate verifier from which every TLS client starts.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, miette};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;

use crate::{ALPN_HTTP_1_1, Roots, explain};

/// Returns a server certificate verifier that trusts `roots`, or the system's roots if `roots` is
/// `None`.
pub(crate) fn verifier(
    provider: Arc<CryptoProvider>,
    roots: Option<Roots>,
) -> Result<Arc<dyn ServerCertVerifier>> {
    if let Some(roots) = roots {
        return roots.server_verifier(provider);
    }
    let system = rustls_platform_verifier::Verifier::new(provider.clone()).map_err(|error| {
        let cause = explain::refusal(&error);
        miette!(
            help = "name a CA to trust with --ca FILE",
            "cannot load the system's roots: {cause}"
        )
    })?;
    Ok(crate::certs::Verifier::new(Arc::new(system), Arc::default(), &provider))
}

/// Returns the basic rustls client configuration: TLS 1.3 only, ALPN for HTTP/1.1, and neither
/// resumption nor certificate compression.
pub(crate) fn configuration(
    provider: Arc<CryptoProvider>,
    verifier: Arc<dyn ServerCertVerifier>,
) -> Result<ClientConfig> {
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .into_diagnostic()?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    config.alpn_protocols = vec![ALPN_HTTP_1_1.to_vec()];
    config.resumption = Resumption::disabled();
    (config.cert_compressors, config.cert_decompressors) = Default::default();
    Ok(config)
}
