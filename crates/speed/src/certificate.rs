//! Generates the certificate and private key that the server uses in a timed handshake.

use std::sync::OnceLock;

use rcgen::{CertificateParams, KeyPair, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Fallible;

pub(crate) const SERVER_NAME: &str = "localhost";

/// The algorithm of the server's key, which also signs its certificate.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Algorithm {
    Ed25519,
    EcdsaP256,
    Rsa2048,
    MlDsa44,
}

pub(crate) struct Identity {
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) key: PrivateKeyDer<'static>,
}

impl Algorithm {
    /// Returns the TLS signature scheme that a provider must support to use this algorithm.
    pub(crate) fn scheme(self) -> SignatureScheme {
        match self {
            Self::Ed25519 => SignatureScheme::ED25519,
            Self::EcdsaP256 => SignatureScheme::ECDSA_NISTP256_SHA256,
            Self::Rsa2048 => SignatureScheme::RSA_PSS_SHA256,
            Self::MlDsa44 => SignatureScheme::ML_DSA_44,
        }
    }

    /// Returns a self-signed certificate and its key, generated once per algorithm. Sharing them
    /// means that every provider verifies the same signature, and that slow RSA key generation runs
    /// once.
    pub(crate) fn identity(self) -> Fallible<&'static Identity> {
        static CACHE: [OnceLock<Identity>; 4] = [const { OnceLock::new() }; _];
        let slot = &CACHE[self as usize];
        if let Some(identity) = slot.get() {
            return Ok(identity);
        }
        let key = KeyPair::generate_for(self.for_rcgen())?;
        let certificate = CertificateParams::new([SERVER_NAME.to_owned()])?.self_signed(&key)?;
        let key = key.serialize_der().try_into()?;
        Ok(slot.get_or_init(|| Identity { certificate: certificate.into(), key }))
    }

    fn for_rcgen(self) -> &'static SignatureAlgorithm {
        match self {
            Self::Ed25519 => &rcgen::PKCS_ED25519,
            Self::EcdsaP256 => &rcgen::PKCS_ECDSA_P256_SHA256,
            // rcgen makes an RSA key of 2,048 bits unless it is told another size.
            Self::Rsa2048 => &rcgen::PKCS_RSA_SHA256,
            Self::MlDsa44 => &rcgen::PKCS_ML_DSA_44,
        }
    }
}
