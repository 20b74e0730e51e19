//! Signature algorithms, and new keys for them.

use std::collections::hash_map::{Entry, HashMap};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use keyshare_basics::by_name;
use miette::{IntoDiagnostic, Report, Result};
use rcgen::{KeyPair, PublicKeyData, RsaKeySize, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::pki_types::{AlgorithmIdentifier, PrivatePkcs8KeyDer, alg_id};
use rustls::sign::Signer;
use zeroize::Zeroizing;

use super::shape::Holder;

/// The algorithm of a key, and of the signatures that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Algorithm {
    name: &'static str,
    scheme: &'static SignatureAlgorithm,
    identifier: AlgorithmIdentifier,
    signature_bytes: usize,
}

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
        Self::new("ecdsa-p256", &rcgen::PKCS_ECDSA_P256_SHA256, alg_id::ECDSA_SHA256, 72);
    /// ML-DSA at its smallest level.
    pub const ML_DSA_44: Self =
        Self::new("ml-dsa-44", &rcgen::PKCS_ML_DSA_44, alg_id::ML_DSA_44, 2420);
    /// ML-DSA at its middle level.
    pub const ML_DSA_65: Self =
        Self::new("ml-dsa-65", &rcgen::PKCS_ML_DSA_65, alg_id::ML_DSA_65, 3309);
    /// ML-DSA at its largest level.
    pub const ML_DSA_87: Self =
        Self::new("ml-dsa-87", &rcgen::PKCS_ML_DSA_87, alg_id::ML_DSA_87, 4627);
    const ALL: [Self; 10] = [
        Self::new("ed25519", &rcgen::PKCS_ED25519, alg_id::ED25519, 64),
        Self::ECDSA_P256,
        Self::new("ecdsa-p384", &rcgen::PKCS_ECDSA_P384_SHA384, alg_id::ECDSA_SHA384, 104),
        Self::new("ecdsa-p521", &rcgen::PKCS_ECDSA_P521_SHA512, alg_id::ECDSA_SHA512, 139),
        Self::new("rsa-2048", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 256),
        Self::new("rsa-3072", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 384),
        Self::new("rsa-4096", &rcgen::PKCS_RSA_SHA256, alg_id::RSA_PKCS1_SHA256, 512),
        Self::ML_DSA_44,
        Self::ML_DSA_65,
        Self::ML_DSA_87,
    ];

    const fn new(
        name: &'static str,
        scheme: &'static SignatureAlgorithm,
        identifier: AlgorithmIdentifier,
        signature_bytes: usize,
    ) -> Self {
        Self { name, scheme, identifier, signature_bytes }
    }

    pub(super) fn signature_identifier(self) -> AlgorithmIdentifier {
        self.identifier
    }

    /// The size of its longest signature. Only ECDSA makes shorter ones too.
    pub(super) fn signature_bytes(self) -> usize {
        self.signature_bytes
    }

    pub(super) fn is_ecdsa(self) -> bool {
        self.name.starts_with("ecdsa")
    }

    /// Its name on the command line and in scenarios.
    pub fn name(self) -> &'static str {
        self.name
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

/// The throw-away keys of stand-ins. Each is made once and then shared by all the stand-ins that
/// need its like, since an RSA key can take seconds to find.
#[derive(Default)]
pub struct Keys(Mutex<HashMap<(Holder, &'static str), Arc<Key>>>);

impl Keys {
    pub(super) fn get(&self, holder: Holder, algorithm: Algorithm) -> Result<Arc<Key>> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match made.entry((holder, algorithm.name)) {
            Entry::Occupied(found) => found.get().clone(),
            Entry::Vacant(place) => place.insert(Key::generate(algorithm)?.into()).clone(),
        })
    }
}

/// A new key that can sign certificates: on our kernels if it is Ed25519.
pub(super) struct Key {
    pub(super) algorithm: Algorithm,
    pair: Zeroizing<KeyPair>,
    ed25519: Option<Box<dyn Signer>>,
}

impl Key {
    pub(super) fn generate(algorithm: Algorithm) -> Result<Self> {
        if algorithm.scheme != &rcgen::PKCS_ED25519 {
            let pair = match algorithm.name {
                "rsa-3072" => KeyPair::generate_rsa_for(algorithm.scheme, RsaKeySize::_3072),
                "rsa-4096" => KeyPair::generate_rsa_for(algorithm.scheme, RsaKeySize::_4096),
                _ => KeyPair::generate_for(algorithm.scheme),
            };
            return Ok(Self {
                algorithm,
                pair: Zeroizing::new(pair.into_diagnostic()?),
                ed25519: None,
            });
        }
        // rcgen would write PKCS#8 version 2, which OpenSSL 3.0 refuses.
        let document = Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).into_diagnostic()?;
        let der = PrivatePkcs8KeyDer::from(document.as_ref());
        let pair =
            KeyPair::from_pkcs8_der_and_sign_algo(&der, algorithm.scheme).into_diagnostic()?;
        let keys = keyshare_provider::default_provider().key_provider;
        let key = keys.load_private_key(der.clone_key().into()).into_diagnostic()?;
        Ok(Self {
            algorithm,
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
