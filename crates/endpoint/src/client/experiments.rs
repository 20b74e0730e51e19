//! What only the lab asks of a client.

use std::sync::Arc;
use std::time::Duration;

use miette::{IntoDiagnostic, Result};
use rustls::client::{KeyShareSelection, KeyShareSelector, Resumption};
use rustls::crypto::SupportedKxGroup;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Client;
use super::stand_in::SignaturesOnly;
use crate::{Group, Issued, Provider, Roots, TlsOptions};

impl Client {
    /// Trusts the issuer of `server`, and wants `group`. With `retry`, its first ClientHello has a
    /// share for another group only, so that the server must ask again.
    pub fn for_lab(
        provider: Provider,
        group: Group,
        retry: bool,
        server: &Issued,
        patience: Duration,
    ) -> Result<Self> {
        let decoy = if group == Group::X25519 { Group::P256 } else { Group::X25519 };
        let groups = retry.then_some(decoy).into_iter().chain([group]).collect();
        let options = TlsOptions { provider, groups: Some(groups) };
        let mut client = match server.stand_in {
            false => Self::new(&options, Some(Roots::from_pem(&server.ca)?), patience)?,
            true => Self::verifying(&options, patience, |provider| {
                let root =
                    CertificateDer::from_pem_slice(server.ca.as_bytes()).into_diagnostic()?;
                let algorithms = provider.signature_verification_algorithms;
                Ok(Arc::new(SignaturesOnly { root, algorithms }))
            })?,
        };
        if retry {
            Arc::make_mut(&mut client.config).kx_selector = &FirstOnly;
        }
        Ok(client)
    }

    /// Keeps the server's tickets, and resumes with one if it has any.
    pub fn with_resumption(mut self) -> Self {
        Arc::make_mut(&mut self.config).resumption = Resumption::default();
        self
    }

    /// Offers to take certificates compressed with Brotli (RFC 8879), and compresses its own.
    pub fn with_compression(mut self) -> Self {
        let config = Arc::make_mut(&mut self.config);
        config.cert_compressors = vec![rustls::compress::BROTLI_COMPRESSOR];
        config.cert_decompressors = vec![rustls::compress::BROTLI_DECOMPRESSOR];
        self
    }
}

#[derive(Debug)]
struct FirstOnly;

impl KeyShareSelector for FirstOnly {
    fn select_key_shares(
        &self,
        _: Option<usize>,
        _: &[&'static dyn SupportedKxGroup],
    ) -> KeyShareSelection {
        KeyShareSelection::new().with(0)
    }
}
