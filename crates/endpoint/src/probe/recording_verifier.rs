//! A rustls certificate verifier for the probe, which accepts every server and records what it
//! sees.

use std::fmt;
use std::sync::OnceLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, KeyLog, SignatureScheme};
use x509_parser::parse_x509_certificate;
use zeroize::Zeroizing;

/// A certificate verifier that accepts any chain and any signature, and records the signature check
/// and the handshake secret. The server is not authenticated, so no data may be sent on a
/// connection that uses this verifier.
pub(super) struct RecordingVerifier {
    algorithms: WebPkiSupportedAlgorithms,
    schemes: Vec<SignatureScheme>,
    /// The result of verifying the server's CertificateVerify signature, once that message has
    /// arrived.
    pub(super) signature_check: OnceLock<Result<(), Error>>,
    server_secret: OnceLock<Zeroizing<Vec<u8>>>,
}

impl RecordingVerifier {
    /// Makes a verifier that offers all the signature `schemes`, including schemes that
    /// `algorithms` cannot verify.
    pub(super) fn new(algorithms: WebPkiSupportedAlgorithms, schemes: &[u16]) -> Self {
        let schemes = schemes.iter().map(|&code| code.into()).collect();
        Self {
            algorithms,
            schemes,
            signature_check: OnceLock::new(),
            server_secret: OnceLock::new(),
        }
    }

    /// Returns the server's handshake traffic secret, or `None` before the key exchange has
    /// finished.
    pub(super) fn server_secret(&self) -> Option<&[u8]> {
        self.server_secret.get().map(|secret| &secret[..])
    }
}

impl ServerCertVerifier for RecordingVerifier {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("only TLS 1.3 was offered".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // The raw key is used because webpki cannot parse an X.509 version 1 certificate.
        let check = || {
            let (_, leaf) = parse_x509_certificate(leaf).or(Err(CertificateError::BadEncoding))?;
            let key = leaf.public_key().raw.into();
            verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
                .map(drop)
        };
        self.signature_check.get_or_init(check);
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}

impl KeyLog for RecordingVerifier {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        if self.will_log(label) {
            self.server_secret.get_or_init(|| secret.to_vec().into());
        }
    }

    fn will_log(&self, label: &str) -> bool {
        label == "SERVER_HANDSHAKE_TRAFFIC_SECRET"
    }
}

impl fmt::Debug for RecordingVerifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RecordingVerifier").finish_non_exhaustive()
    }
}
