//! Stands where a client would judge the server, and only takes note.

use std::fmt;
use std::sync::OnceLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, KeyLog, SignatureScheme};
use x509_parser::parse_x509_certificate;
use zeroize::Zeroizing;

/// Lets any chain and any signature pass, so nothing may be sent over a connection that it has
/// watched.
pub(super) struct Witness {
    algorithms: WebPkiSupportedAlgorithms,
    schemes: Vec<SignatureScheme>,
    /// This tells whether the server proved that it holds the leaf's key.
    pub(super) proof: OnceLock<Result<(), Error>>,
    server_secret: OnceLock<Zeroizing<Vec<u8>>>,
}

impl Witness {
    /// It offers `schemes`, whether or not `algorithms` can check them.
    pub(super) fn new(algorithms: WebPkiSupportedAlgorithms, schemes: &[u16]) -> Self {
        let schemes = schemes.iter().map(|&code| code.into()).collect();
        Self { algorithms, schemes, proof: OnceLock::new(), server_secret: OnceLock::new() }
    }

    /// The keys of the server's handshake records come from this, once the key exchange is done.
    pub(super) fn server_secret(&self) -> Option<&[u8]> {
        self.server_secret.get().map(|secret| &secret[..])
    }
}

impl ServerCertVerifier for Witness {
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
        // webpki cannot take the key out of a certificate of version 1.
        let check = || {
            let (_, leaf) = parse_x509_certificate(leaf).or(Err(CertificateError::BadEncoding))?;
            let key = leaf.public_key().raw.into();
            verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
                .map(drop)
        };
        self.proof.get_or_init(check);
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}

impl KeyLog for Witness {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        if self.will_log(label) {
            self.server_secret.get_or_init(|| secret.to_vec().into());
        }
    }

    fn will_log(&self, label: &str) -> bool {
        label == "SERVER_HANDSHAKE_TRAFFIC_SECRET"
    }
}

impl fmt::Debug for Witness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Witness").finish_non_exhaustive()
    }
}
