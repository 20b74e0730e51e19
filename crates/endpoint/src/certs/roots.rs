//! Loads the certificate authorities that a client or a server trusts, and builds verifiers from
//! them.

use std::path::Path;
use std::sync::Arc;

use miette::{IntoDiagnostic, Report, Result, ensure};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;

use super::formats::{Bundle, named, not_x509, reports};
use super::limits::MAX_CERTIFICATE_BYTES;
use super::stand_in::SignaturesOnly;
use super::{Issued, Role, Verifier, sized};

/// The certificate authorities that a client or a server trusts.
pub struct Roots {
    trust: Trust,
    warnings: Vec<String>,
}

enum Trust {
    /// Chains are verified against ordinary CAs. `store` keeps only names and keys, so the whole
    /// certificates are kept too, in case a peer presents one of them as its leaf.
    Store { store: Arc<RootCertStore>, certificates: Arc<[CertificateDer<'static>]> },
    /// The peer sends a copy of a real chain that the lab generated with new keys. Only the
    /// signatures are checked, and they must lead to `root`.
    StandIn { root: CertificateDer<'static>, has_sized_scheme: bool },
}

impl Roots {
    /// Trusts the certificates in a file as issuers for peers in the role `peer`. A certificate
    /// that OpenSSL's trust settings exclude for that role is left out, with a warning.
    pub fn from_file(path: &Path, peer: Role) -> Result<Self> {
        let roots = Bundle::read(path, |bundle| Self::from_bundle(bundle, Some(peer)))?;
        Ok(Self { warnings: named(path, roots.warnings), ..roots })
    }

    /// Trusts every certificate in the PEM `text`.
    pub fn from_pem(text: &str) -> Result<Self> {
        Self::from_bundle(Bundle::parse(text.as_bytes())?, None)
    }

    /// Trusts the CA of a chain that Keyshare issued. That may be an ordinary chain, or a copy of a
    /// user's chain with new keys, of which only the signatures are checked.
    pub fn of(issued: &Issued) -> Result<Self> {
        if !issued.stand_in {
            return Self::from_pem(&issued.ca);
        }
        let root = Bundle::parse(issued.ca.as_bytes())?.certificates.remove(0);
        let chain = Bundle::parse(issued.chain.as_bytes())?.certificates;
        let has_sized_scheme = chain.iter().any(sized::is_used_by);
        Ok(Self { trust: Trust::StandIn { root, has_sized_scheme }, warnings: Vec::new() })
    }

    fn from_bundle(mut bundle: Bundle, peer: Option<Role>) -> Result<Self> {
        sized::refuse(&bundle.certificates)?;
        let (mut store, mut distrusted) = (RootCertStore::empty(), Vec::new());
        let mut certificates = Vec::new();
        for (index, certificate) in bundle.certificates.into_iter().enumerate() {
            if peer.is_some_and(|peer| bundle.distrusted.contains(&(index, peer))) {
                distrusted.push((index + 1).to_string());
            } else {
                ensure!(
                    certificate.len() <= MAX_CERTIFICATE_BYTES,
                    help = "issue it again with fewer names or extensions",
                    "certificate {} has {} bytes, over our limit of 64 KiB",
                    index + 1,
                    certificate.len()
                );
                store.add(certificate.clone()).map_err(|_| not_x509(index + 1))?;
                certificates.push(certificate);
            }
        }
        let mark = "marked as not trusted for this use";
        ensure!(
            !store.is_empty(),
            help = "to trust one anyway, pass it through `openssl x509`, which drops the mark",
            "each of its certificates is a TRUSTED CERTIFICATE that is {mark}"
        );
        if !distrusted.is_empty() {
            bundle.warnings.push(format!(
                "these certificates are {mark}, and are left out: {}",
                distrusted.join(", ")
            ));
        }
        let trust = Trust::Store { store: store.into(), certificates: certificates.into() };
        Ok(Self { trust, warnings: bundle.warnings })
    }

    /// Returns a warning for each part of the CA file that was not used.
    pub fn warnings(&self) -> Vec<Report> {
        reports(&self.warnings).collect()
    }

    pub(crate) fn server_verifier(
        &self,
        provider: Arc<CryptoProvider>,
    ) -> Result<Arc<dyn ServerCertVerifier>> {
        Ok(match &self.trust {
            Trust::Store { store, certificates } => {
                let builder =
                    WebPkiServerVerifier::builder_with_provider(store.clone(), provider.clone());
                Verifier::new(builder.build().into_diagnostic()?, certificates.clone(), &provider)
            }
            Trust::StandIn { root, has_sized_scheme } => {
                Arc::new(SignaturesOnly::new(root.clone(), *has_sized_scheme, &provider)?)
            }
        })
    }

    /// Builds the verifier of client certificates. `required` says whether a client must send one.
    /// If these roots belong to an imitation chain that the lab generated, a certificate is always
    /// required, because the lab's client always sends it.
    pub(crate) fn client_verifier(
        &self,
        provider: Arc<CryptoProvider>,
        required: bool,
    ) -> Result<Arc<dyn ClientCertVerifier>> {
        match &self.trust {
            Trust::Store { store, certificates } => {
                let builder =
                    WebPkiClientVerifier::builder_with_provider(store.clone(), provider.clone());
                let builder = if required { builder } else { builder.allow_unauthenticated() };
                Ok(Verifier::new(
                    builder.build().into_diagnostic()?,
                    certificates.clone(),
                    &provider,
                ))
            }
            Trust::StandIn { root, has_sized_scheme } => {
                Ok(Arc::new(SignaturesOnly::new(root.clone(), *has_sized_scheme, &provider)?))
            }
        }
    }
}
