//! Signature algorithms, and new keys for them.

use std::str::FromStr;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use miette::{IntoDiagnostic, Report, Result};
use rcgen::{KeyPair, PublicKeyData, RsaKeySize, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::pki_types::{AlgorithmIdentifier, PrivatePkcs8KeyDer, alg_id};
use rustls::sign::Signer;
use zeroize::Zeroizing;

use crate::options::by_name;

/// The algorithm of a key, and of the signatures that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Algorithm(&'static str, &'static SignatureAlgorithm, AlgorithmIdentifier);

/// Algorithms for some of a chain's keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels {
    /// The server's own.
    pub leaf: Option<Algorithm>,
    /// All between the other two.
    pub intermediate: Option<Algorithm>,
    /// The one that clients trust.
    pub root: Option<Algorithm>,
}

impl Algorithm {
    pub(super) const ECDSA_P256: Self =
        Self("ecdsa-p256", &rcgen::PKCS_ECDSA_P256_SHA256, alg_id::ECDSA_SHA256);
    const ALL: [Self; 10] = [
        Self("ed25519", &rcgen::PKCS_ED25519, alg_id::ED25519),
        Self::ECDSA_P256,
        Self("ecdsa-p384", &rcgen::PKCS_ECDSA_P384_SHA384, alg_id::ECDSA_SHA384),
        Self("ecdsa-p521", &rcgen::PKCS_ECDSA_P521_SHA512, alg_id::ECDSA_SHA512),
        Self("rsa-2048", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256),
        Self("rsa-3072", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256),
        Self("rsa-4096", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256),
        Self("ml-dsa-44", &rcgen::PKCS_ML_DSA_44, alg_id::ML_DSA_44),
        Self("ml-dsa-65", &rcgen::PKCS_ML_DSA_65, alg_id::ML_DSA_65),
        Self("ml-dsa-87", &rcgen::PKCS_ML_DSA_87, alg_id::ML_DSA_87),
    ];

    pub(super) fn signature_identifier(self) -> AlgorithmIdentifier {
        self.2
    }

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
            let pair = match algorithm.0 {
                "rsa-3072" => KeyPair::generate_rsa_for(algorithm.1, RsaKeySize::_3072),
                "rsa-4096" => KeyPair::generate_rsa_for(algorithm.1, RsaKeySize::_4096),
                _ => KeyPair::generate_for(algorithm.1),
            };
            return Ok(Self { pair: Zeroizing::new(pair.into_diagnostic()?), ed25519: None });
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
