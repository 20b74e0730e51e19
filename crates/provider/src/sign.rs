//! Loading private keys. Ed25519 keys sign on our kernels; aws-lc-rs takes all others.

use std::sync::Arc;

use keyshare_kernels::{Backend, ed25519};
use pkcs8::der::Decode;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::{ObjectIdentifier, PrivateKeyInfoRef};
use rustls::crypto::{KeyProvider, aws_lc_rs};
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer, alg_id};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use zeroize::Zeroizing;

use crate::stack::{CURVE, wiped_after};

/// RFC 8410, section 3.
const ED25519_OID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");

#[derive(Debug)]
pub(crate) struct Keys(pub(crate) Backend);

impl KeyProvider for Keys {
    fn load_private_key(&self, der: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        let der = Zeroizing::new(der);
        match PrivateKeyInfoRef::from_der(der.secret_der()) {
            Ok(info) if info.algorithm.oid == ED25519_OID => {
                Ok(Arc::new(wiped_after::<CURVE, _>(|| Ed25519::load(&info, self.0))?))
            }
            _ => aws_lc_rs::sign::any_supported_type(&der),
        }
    }
}

#[derive(Clone, Debug)]
struct Ed25519(Arc<ed25519::SigningKey>);

impl Ed25519 {
    /// Takes PKCS#8 version 1, or version 2, which also holds the public key.
    fn load(info: &PrivateKeyInfoRef<'_>, backend: Backend) -> Result<Self, Error> {
        let seed = <&OctetStringRef>::from_der(info.private_key.as_bytes())
            .ok()
            .filter(|_| info.algorithm.parameters.is_none())
            .and_then(|seed| seed.as_bytes().try_into().ok())
            .ok_or_else(|| Error::General("the Ed25519 key does not hold a 32-byte seed".into()))?;
        let key = ed25519::SigningKey::with_backend(seed, backend);

        if info.public_key.is_some_and(|stated| stated.as_bytes() != Some(key.public_key())) {
            let cause = "the public half of the Ed25519 key does not match its private half";
            return Err(Error::General(cause.into()));
        }
        Ok(Self(Arc::new(key)))
    }
}

impl SigningKey for Ed25519 {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    /// Without this, rustls skips its check that the key belongs to the certificate.
    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(public_key_to_spki(&alg_id::ED25519, self.0.public_key()))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ED25519
    }
}

impl Signer for Ed25519 {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.0.sign(message).to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ED25519
    }
}
