//! Signature algorithms, and new keys for them.

use std::str::FromStr;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use miette::{IntoDiagnostic, Report, Result};
use rcgen::{KeyPair, PublicKeyData, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::Signer;
use zeroize::Zeroizing;

use crate::options::by_name;

/// The algorithm of every key in a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Algorithm(&'static str, &'static SignatureAlgorithm);

impl Algorithm {
    pub(super) const ECDSA_P256: Self = Self("ecdsa-p256", &rcgen::PKCS_ECDSA_P256_SHA256);
    const ALL: [Self; 6] = [
        Self("ed25519", &rcgen::PKCS_ED25519),
        Self::ECDSA_P256,
        Self("rsa-2048", &rcgen::PKCS_RSA_SHA256),
        Self("ml-dsa-44", &rcgen::PKCS_ML_DSA_44),
        Self("ml-dsa-65", &rcgen::PKCS_ML_DSA_65),
        Self("ml-dsa-87", &rcgen::PKCS_ML_DSA_87),
    ];

    /// Its name on the command line and in scenarios.
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl Default for Algorithm {
    fn default() -> Self {
        Self::ALL[0]
    }
}

impl FromStr for Algorithm {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        by_name("algorithm", text, &Self::ALL, Self::name)
    }
}

/// A new key that can sign certificates: on our kernels if it is Ed25519.
pub(super) struct Key {
    pair: Zeroizing<KeyPair>,
    ed25519: Option<Box<dyn Signer>>,
}

impl Key {
    pub(super) fn generate(algorithm: Algorithm) -> Result<Self> {
        if algorithm.1 != &rcgen::PKCS_ED25519 {
            let pair = KeyPair::generate_for(algorithm.1).into_diagnostic()?;
            return Ok(Self { pair: Zeroizing::new(pair), ed25519: None });
        }
        // rcgen would write PKCS#8 version 2, which OpenSSL 3.0 refuses.
        let document = Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).into_diagnostic()?;
        let der = PrivatePkcs8KeyDer::from(document.as_ref());
        let pair = KeyPair::from_pkcs8_der_and_sign_algo(&der, algorithm.1).into_diagnostic()?;
        let keys = keyshare_provider::default_provider().key_provider;
        let key = keys.load_private_key(der.clone_key().into()).into_diagnostic()?;
        Ok(Self {
            pair: Zeroizing::new(pair),
            ed25519: key.choose_scheme(&[SignatureScheme::ED25519]),
        })
    }

    pub(super) fn to_pem(&self) -> Zeroizing<String> {
        Zeroizing::new(self.pair.serialize_pem())
    }
}

impl PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        self.pair.der_bytes()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        self.pair.algorithm()
    }
}

impl rcgen::SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        match &self.ed25519 {
            Some(signer) => signer.sign(message).map_err(|_| rcgen::Error::RemoteKeyError),
            None => self.pair.sign(message),
        }
    }
}
