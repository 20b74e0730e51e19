//! Loads and checks the certificate chain and private key that a server or a client presents.

use std::path::Path;
use std::sync::Arc;

use keyshare_basics::read_text;
use miette::{Context, Report, Result, miette};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SigningKey};
use rustls::{CertificateError, Error, InconsistentKeys};
use x509_parser::parse_x509_certificate;
use zeroize::Zeroizing;

use super::formats::{Bundle, named, not_x509, reports};
use super::limits::MAX_CERTIFICATE_BYTES;
use super::pem::private_key;
use super::{Issued, check, sized};
use crate::Provider;

/// The certificate chain and private key with which a server or a client authenticates itself.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: Zeroizing<PrivateKeyDer<'static>>,
    /// Whether the lab generated the chain, as a copy of a real chain with new keys. Such a copy is
    /// not checked against its private key, because rustls may be unable to parse the copied
    /// fields.
    stand_in: bool,
    ocsp_response: Vec<u8>,
    file_warnings: Vec<String>,
}

impl Identity {
    /// Reads a certificate chain, leaf first, and the leaf's private key. Both paths may name the
    /// same file. Faults that every peer would refuse are errors, and [`Self::warnings`] lists
    /// lesser faults.
    pub fn from_files(chain: &Path, key: &Path) -> Result<Self> {
        let bundle = Bundle::read(chain, |bundle| {
            sized::refuse(&bundle.certificates)?;
            refuse_damaged(bundle)
        })?;
        let identity = Self {
            chain: bundle.certificates,
            key: private_key(&read_text(key)?).wrap_err_with(|| key.display().to_string())?,
            stand_in: false,
            ocsp_response: Vec::new(),
            file_warnings: named(chain, bundle.warnings),
        };
        // The key is checked before the dates, because it tells whether the first certificate is
        // the leaf.
        identity
            .certified_by(&Provider::default().defaults())
            .wrap_err_with(|| format!("{} with {}", chain.display(), key.display()))?;
        check::leaf_is_current(&identity.chain).wrap_err_with(|| chain.display().to_string())?;
        Ok(identity)
    }

    /// Makes an identity from a newly issued chain. The validity dates are not checked, because the
    /// chain may be meant for a machine with another clock.
    pub fn of(issued: &Issued) -> Result<Self> {
        Ok(Self {
            chain: Bundle::parse(issued.chain.as_bytes())?.certificates,
            key: private_key(&issued.key)?,
            stand_in: issued.stand_in,
            ocsp_response: issued.ocsp_response.clone(),
            file_warnings: Vec::new(),
        })
    }

    /// Returns a warning for each unused block of the chain's file, and for each flaw in the chain
    /// that only some peers refuse.
    pub fn warnings(&self) -> Vec<Report> {
        reports(&self.file_warnings).chain(check::warnings(&self.chain)).collect()
    }

    pub(crate) fn certified_by(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let certify = |chain: &[CertificateDer<'static>]| {
            let (chain, key) = (chain.to_vec(), self.key.clone_key());
            match self.stand_in {
                true => {
                    let signer = match sized::signer(&key) {
                        Some(signer) => signer,
                        None => provider.key_provider.load_private_key(key)?,
                    };
                    let ocsp =
                        Some(self.ocsp_response.clone()).filter(|response| !response.is_empty());
                    Ok(CertifiedKey { ocsp, ..CertifiedKey::new(chain, signer) })
                }
                false => matched(chain, provider.key_provider.load_private_key(key)?),
            }
        };
        certify(&self.chain).map_err(|error| match error {
            Error::InconsistentKeys(_) => {
                match self.chain.chunks(1).position(|alone| certify(alone).is_ok()) {
                    Some(index) => miette!(
                        help = "put the leaf first, and after each certificate its issuer",
                        "the chain is in the wrong order: the key belongs to certificate {}, not to the first",
                        index + 1
                    ),
                    None => miette!(
                        help = "use the key that belongs to the leaf, and check that the chain has the leaf",
                        "the key does not match the first certificate of the chain, or any other"
                    ),
                }
            }
            Error::General(cause) => miette!(
                help = "use a sound Ed25519, ECDSA, RSA (2048 to 8192 bits) or ML-DSA key",
                "the key cannot be used: {cause}"
            ),
            _ => not_x509(1),
        })
    }
}

/// Pairs a chain with a signing key, after checking that the key matches the leaf. rustls's check
/// is not used, because it works only on certificates that rustls would accept from a peer.
fn matched(
    chain: Vec<CertificateDer<'static>>,
    key: Arc<dyn SigningKey>,
) -> Result<CertifiedKey, Error> {
    let leaf = chain.first().and_then(|der| parse_x509_certificate(der).ok());
    let (_, leaf) = leaf.ok_or(CertificateError::BadEncoding)?;
    if key.public_key().is_some_and(|own| *own != *leaf.public_key().raw) {
        return Err(InconsistentKeys::KeyMismatch.into());
    }
    Ok(CertifiedKey::new(chain, key))
}

/// Fails if any certificate in the bundle is malformed. A well-formed certificate that only some
/// peers refuse, such as an X.509 version 1 certificate, passes here and gets a warning later.
fn refuse_damaged(bundle: Bundle) -> Result<Bundle> {
    for (number, der) in (1..).zip(&bundle.certificates) {
        let is_sound = match ParsedCertificate::try_from(der) {
            Ok(_) => true,
            Err(Error::InvalidCertificate(CertificateError::BadEncoding))
                if der.len() <= MAX_CERTIFICATE_BYTES =>
            {
                false
            }
            Err(_) => parse_x509_certificate(der).is_ok_and(|(rest, _)| rest.is_empty()),
        };
        if !is_sound {
            return Err(not_x509(number));
        }
    }
    Ok(bundle)
}
