//! Generates a certificate chain for tests, and rustls configurations that serve it and trust it.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SignatureAlgorithm,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};

pub(crate) struct Chain {
    pub(crate) roots: Arc<RootCertStore>,
    /// The certificates that a server sends: the leaf, and then the intermediate.
    pub(crate) certificates: Vec<CertificateDer<'static>>,
    pub(crate) key: PrivateKeyDer<'static>,
}

impl Chain {
    /// Generates a root, an intermediate and a leaf for `localhost`, all with keys of `algorithm`.
    pub(crate) fn new(algorithm: &'static SignatureAlgorithm) -> Self {
        let new_key = || KeyPair::generate_for(algorithm).unwrap();
        let authority = |name: &str| {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let root = CertifiedIssuer::self_signed(authority("root"), new_key()).unwrap();
        let issuer = CertifiedIssuer::signed_by(authority("issuer"), new_key(), &root).unwrap();
        let key = new_key();
        let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(root.der().clone()).unwrap();
        Self {
            roots: roots.into(),
            certificates: vec![leaf.signed_by(&key, &issuer).unwrap().into(), issuer.der().clone()],
            key: key.serialize_der().try_into().unwrap(),
        }
    }

    pub(crate) fn client(
        &self,
        provider: CryptoProvider,
        versions: &[&'static SupportedProtocolVersion],
    ) -> ClientConfig {
        ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(versions)
            .unwrap()
            .with_root_certificates(self.roots.clone())
            .with_no_client_auth()
    }

    pub(crate) fn server(&self, provider: CryptoProvider) -> ServerConfig {
        ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(self.certificates.clone(), self.key.clone_key())
            .unwrap()
    }
}
