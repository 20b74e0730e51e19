//! Wraps rustls's certificate verifiers, to accept a leaf that is itself in the user's CA file (a
//! pinned certificate) and to give more precise errors.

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
    /// The verifier for every chain whose leaf is not itself among the `trusted` certificates.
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

/// Defines the handshake signature methods that rustls's client and server verifier traits share.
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
            // The raw key is used because webpki cannot parse an X.509 version 1 certificate.
            match Pinned::among(&self.trusted, leaf).map(|pinned| pinned.public_key()) {
                Some(key) => {
                    verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
                }
                None => self.inner.verify_tls13_signature(message, leaf, signature),
            }
            .map_err(|error| Flaw::refine(error, leaf, &[]))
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
            return verdict.map_err(|error| Flaw::refine(error, leaf, others));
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
        // The error is not refined into a `Flaw`, because that would replace the alert that tells
        // the client that its CA is unknown.
        match Pinned::among(&self.trusted, leaf) {
            Some(pinned) => {
                pinned.check(Role::Client, now).map(|()| ClientCertVerified::assertion())
            }
            None => self.inner.verify_client_cert(leaf, others, now),
        }
    }

    handshake_signatures!();
}
