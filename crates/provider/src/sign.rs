//! Loads private keys for signing, through the same functions that rustls's providers have.
//!
//! Ed25519 keys sign on Keyshare's kernels, and all other keys sign on aws-lc-rs.

use std::sync::Arc;

use ::aws_lc_rs::encoding::{AsBigEndian, Curve25519SeedBin};
use ::aws_lc_rs::signature::Ed25519KeyPair;
use keyshare_kernels::{Backend, ed25519, guarded};
use pkcs8::der::Decode;
use pkcs8::der::asn1::OctetStringRef;
use pkcs8::{ObjectIdentifier, PrivateKeyInfoRef};
pub use rustls::crypto::aws_lc_rs::sign::any_ecdsa_type;
use rustls::crypto::{KeyProvider, aws_lc_rs};
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer, SubjectPublicKeyInfoDer, alg_id};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use zeroize::Zeroizing;

use crate::stack::CURVE;

/// The object identifier that marks a PKCS#8 key as Ed25519 (RFC 8410, section 3).
const ED25519_OID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");

/// Loads an RSA, ECDSA, Ed25519 or ML-DSA private key.
///
/// An Ed25519 key signs on the fastest backend of Keyshare's kernels. Other keys sign on aws-lc-rs.
///
/// # Errors
///
/// Fails if `der` is not a valid key of any of those types.
pub fn any_supported_type(der: &PrivateKeyDer<'_>) -> LoadedKey {
    load(der.secret_der(), Backend::detect(), || aws_lc_rs::sign::any_supported_type(der))
}

/// Loads an Ed25519 private key, which signs on the fastest backend of Keyshare's kernels.
///
/// # Errors
///
/// Fails if `der` is not a valid Ed25519 key in PKCS#8 version 1 or 2.
pub fn any_eddsa_type(der: &PrivatePkcs8KeyDer<'_>) -> LoadedKey {
    load(der.secret_pkcs8_der(), Backend::detect(), || aws_lc_rs::sign::any_eddsa_type(der))
}

type LoadedKey = Result<Arc<dyn SigningKey>, Error>;

/// Loads private keys for a provider. Ed25519 keys sign on the given backend, or on the fastest
/// backend if that is `None`.
#[derive(Debug)]
pub(crate) struct KeyLoader(pub(crate) Option<Backend>);

impl KeyProvider for KeyLoader {
    fn load_private_key(&self, der: PrivateKeyDer<'static>) -> LoadedKey {
        let (der, backend) = (Zeroizing::new(der), self.0.unwrap_or_else(Backend::detect));
        load(der.secret_der(), backend, || aws_lc_rs::sign::any_supported_type(&der))
    }
}

/// Loads `der` as an Ed25519 key, or calls `fallback` if that fails. The stack is wiped afterwards.
fn load(der: &[u8], backend: Backend, fallback: impl FnOnce() -> LoadedKey) -> LoadedKey {
    guarded::<CURVE, _>(|| match Ed25519::load(der, backend) {
        Some(key) => Ok(Arc::new(key) as _),
        None => fallback()
            .map_err(|error| ed25519_flaw(der).map_or(error, |flaw| Error::General(flaw.into()))),
    })
}

/// Explains why an Ed25519 key was refused, which the error from aws-lc-rs does not. Returns `None`
/// if `der` is not a PKCS#8 file for Ed25519.
fn ed25519_flaw(der: &[u8]) -> Option<&'static str> {
    let info =
        PrivateKeyInfoRef::from_der(der).ok().filter(|it| it.algorithm.oid == ED25519_OID)?;
    let seed = <&OctetStringRef>::from_der(info.private_key.as_bytes()).ok();
    let Some(seed) = seed.and_then(|seed| seed.as_bytes().try_into().ok()) else {
        return Some("the Ed25519 key does not hold a 32-byte seed");
    };
    let key = ed25519::SigningKey::from_seed(seed);
    if info.public_key.is_some_and(|stated| stated.as_bytes() != Some(key.public_key())) {
        return Some("the public half of the Ed25519 key does not match its private half");
    }
    Some("the Ed25519 key has a field that RFC 8410 does not allow")
}

#[derive(Clone, Debug)]
struct Ed25519(Arc<ed25519::SigningKey>);

impl Ed25519 {
    /// Parses a PKCS#8 key with the parser of aws-lc-rs, so that Keyshare accepts the same unusual
    /// files as rustls's aws-lc-rs provider. That parser refuses a version 2 file whose public key
    /// does not match its seed.
    fn load(der: &[u8], backend: Backend) -> Option<Self> {
        let pair = Ed25519KeyPair::from_pkcs8(der).ok()?;
        let seed: Curve25519SeedBin<'_> = pair.seed().ok()?.as_be_bytes().ok()?;
        let key = ed25519::SigningKey::with_backend(seed.as_ref().try_into().ok()?, backend);
        Some(Self(Arc::new(key)))
    }
}

impl SigningKey for Ed25519 {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    /// Returns the public key, which rustls needs to check that the key matches the certificate.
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
