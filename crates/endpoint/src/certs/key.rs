//! Generates the key pairs of new certificates, and signs certificates with them.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::Ed25519KeyPair;
use miette::{IntoDiagnostic, Result};
use rcgen::{KeyPair, PublicKeyData, RsaKeySize, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::Signer;
use zeroize::Zeroizing;

use super::algorithm::{Algorithm, Kind};
use super::shape::Holder;
use super::sized::SizedKey;
use crate::locked;

/// A cache of the disposable keys in stand-in chains (generated copies of a real chain). Each key
/// is generated once and then reused, because generating an RSA key can take seconds.
#[derive(Default)]
pub struct Keys(Mutex<HashMap<(Holder, String), Arc<Key>>>);

impl Keys {
    pub(super) fn get(&self, holder: Holder, algorithm: Algorithm) -> Result<Arc<Key>> {
        let mut made = locked(&self.0);
        Ok(match made.entry((holder, algorithm.to_string())) {
            Entry::Occupied(found) => found.get().clone(),
            Entry::Vacant(place) => place.insert(Key::generate(algorithm)?.into()).clone(),
        })
    }
}

/// A newly generated key pair that can sign certificates. Ed25519 signatures use Keyshare's
/// kernels.
pub(super) struct Key {
    pub(super) algorithm: Algorithm,
    material: Material,
}

enum Material {
    Real { pair: Box<Zeroizing<KeyPair>>, ed25519: Option<Box<dyn Signer>> },
    Sized(SizedKey),
}

impl Key {
    pub(super) fn generate(algorithm: Algorithm) -> Result<Self> {
        let material = match algorithm.kind() {
            Kind::Sized { key_bytes } => {
                Material::Sized(SizedKey::generate(key_bytes, algorithm.signature_bytes())?)
            }
            Kind::Real { scheme, .. } if scheme == &rcgen::PKCS_ED25519 => Material::ed25519()?,
            Kind::Real { scheme, .. } => {
                let pair = match algorithm.name() {
                    "rsa-3072" => KeyPair::generate_rsa_for(scheme, RsaKeySize::_3072),
                    "rsa-4096" => KeyPair::generate_rsa_for(scheme, RsaKeySize::_4096),
                    _ => KeyPair::generate_for(scheme),
                };
                Material::Real {
                    pair: Zeroizing::new(pair.into_diagnostic()?).into(),
                    ed25519: None,
                }
            }
        };
        Ok(Self { algorithm, material })
    }

    pub(super) fn to_pem(&self) -> Zeroizing<String> {
        Zeroizing::new(match &self.material {
            Material::Real { pair, .. } => pair.serialize_pem(),
            Material::Sized(key) => key.to_pem(),
        })
    }
}

impl Material {
    fn ed25519() -> Result<Self> {
        // rcgen would write PKCS#8 version 2, which OpenSSL 3.0 refuses.
        let document = Ed25519KeyPair::generate_pkcs8v1(&SystemRandom::new()).into_diagnostic()?;
        let der = PrivatePkcs8KeyDer::from(document.as_ref());
        let pair =
            KeyPair::from_pkcs8_der_and_sign_algo(&der, &rcgen::PKCS_ED25519).into_diagnostic()?;
        let keys = keyshare_provider::default_provider().key_provider;
        let key = keys.load_private_key(der.clone_key().into()).into_diagnostic()?;
        Ok(Self::Real {
            pair: Zeroizing::new(pair).into(),
            ed25519: key.choose_scheme(&[SignatureScheme::ED25519]),
        })
    }
}

impl PublicKeyData for Key {
    fn subject_public_key_info(&self) -> Vec<u8> {
        match &self.material {
            Material::Real { pair, .. } => pair.subject_public_key_info(),
            Material::Sized(key) => key.subject_public_key_info(),
        }
    }

    fn der_bytes(&self) -> &[u8] {
        match &self.material {
            Material::Real { pair, .. } => pair.der_bytes(),
            Material::Sized(key) => key.public_key(),
        }
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        match &self.material {
            Material::Real { pair, .. } => pair.algorithm(),
            // rcgen can name only its own algorithms, so `Subject::signed_by` replaces this value.
            Material::Sized(_) => &rcgen::PKCS_ED25519,
        }
    }
}

impl rcgen::SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        match &self.material {
            Material::Real { ed25519: Some(signer), .. } => {
                signer.sign(message).map_err(|_| rcgen::Error::RemoteKeyError)
            }
            Material::Real { pair, .. } => pair.sign(message),
            Material::Sized(key) => Ok(key.signature(message)),
        }
    }
}
