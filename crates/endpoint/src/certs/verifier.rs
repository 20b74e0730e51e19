//! Adds two things to rustls's verifiers: trust in a pinned certificate, and more exact errors.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

use super::Role;
use super::flaw::Flaw;
use super::pinned::Pinned;

#[derive(Debug)]
pub(crate) struct Verifier<Inner: ?Sized> {
    /// This judges every chain whose leaf is not one of `trusted`.
    inner: Arc<Inner>,
    trusted: Arc<[CertificateDer<'static>]>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl<Inner: ?Sized> Verifier<Inner> {
    pub(crate) fn new(
        inner: Arc<Inner>,
        trusted: Arc<[CertificateDer<'static>]>,
        provider: &CryptoProvider,
    ) -> Arc<Self> {
        Arc::new(Self { inner, trusted, algorithms: provider.signature_verification_algorithms })
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.inner.verify_tls12_signature(message, leaf, signature)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            // webpki cannot take the key out of a certificate of version 1.
            match Pinned::among(&self.trusted, leaf).map(|pinned| pinned.public_key()) {
                Some(key) => {
                    verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
                }
                None => self.inner.verify_tls13_signature(message, leaf, signature),
            }
            .map_err(|error| Flaw::behind(error, leaf, &[]))
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.inner.supported_verify_schemes()
        }
    };
}

impl<Inner: ServerCertVerifier + ?Sized> ServerCertVerifier for Verifier<Inner> {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(pinned) = Pinned::among(&self.trusted, leaf) else {
            let verdict = self.inner.verify_server_cert(leaf, others, name, ocsp_response, now);
            return verdict.map_err(|error| Flaw::behind(error, leaf, others));
        };
        pinned.check(Role::Server, now)?;
        pinned.check_name(name).map(|()| ServerCertVerified::assertion())
    }

    handshake_signatures!();
}

impl<Inner: ClientCertVerifier + ?Sized> ClientCertVerifier for Verifier<Inner> {
    fn client_auth_mandatory(&self) -> bool {
        self.inner.client_auth_mandatory()
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.inner.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        // A `Flaw` would change the alert, which is all that tells the client of an unknown CA.
        match Pinned::among(&self.trusted, leaf) {
            Some(pinned) => {
                pinned.check(Role::Client, now).map(|()| ClientCertVerified::assertion())
            }
            None => self.inner.verify_client_cert(leaf, others, now),
        }
    }

    handshake_signatures!();
}
