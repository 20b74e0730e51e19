//! Loading an identity, or the roots to trust.

use std::path::Path;

use miette::{Context, Report, Result, miette};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, RootCertStore};
use zeroize::Zeroizing;

use super::pem::{
    DAMAGED, blocks, certificates, no_certificate, not_x509, parse_file, private_key,
};
use super::{Issued, check};
use crate::Provider;

/// A chain and its private key.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: Zeroizing<PrivateKeyDer<'static>>,
    /// A stand-in copies whatever its original had, which rustls may be unable to parse.
    stand_in: bool,
}

impl Identity {
    /// Reads a chain, leaf first, and its key. They may be in one file. It refuses what no peer
    /// would accept; see [`Self::warnings`] for the rest.
    pub fn from_files(chain: &Path, key: &Path) -> Result<Self> {
        let identity = Self {
            chain: read_certificates(chain)?,
            key: parse_file(key, private_key)?,
            stand_in: false,
        };
        // The key comes first, since it tells whether the first certificate is the leaf.
        identity
            .certified_by(&Provider::default().defaults())
            .wrap_err_with(|| format!("{} with {}", chain.display(), key.display()))?;
        check::leaf_is_current(&identity.chain).wrap_err_with(|| chain.display().to_string())?;
        Ok(identity)
    }

    /// The identity of a new chain. Its dates go unchecked: it may be meant for another clock.
    pub fn of(issued: &Issued) -> Result<Self> {
        let chain =
            if issued.stand_in { blocks(&issued.chain) } else { certificates(&issued.chain) };
        Ok(Self { chain: chain?, key: private_key(&issued.key)?, stand_in: issued.stand_in })
    }

    /// Flaws of the chain that only some peers mind, each with its fix.
    pub fn warnings(&self) -> Vec<Report> {
        check::warnings(&self.chain)
    }

    pub(crate) fn certified_by(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let certify = |chain: &[CertificateDer<'static>]| {
            let (chain, key) = (chain.to_vec(), self.key.clone_key());
            match self.stand_in {
                true => Ok(CertifiedKey::new(chain, provider.key_provider.load_private_key(key)?)),
                false => CertifiedKey::from_der(chain, key, provider),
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
                help = "use a sound Ed25519, ECDSA, RSA (2048 bits or more) or ML-DSA key",
                "the key cannot be used: {cause}"
            ),
            other => miette!(help = DAMAGED, "the certificate cannot be used: {other}"),
        })
    }
}

/// The certificates of a PEM file, in its order. There is at least one.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    parse_file(path, certificates)
}

/// The certificate authorities that a client trusts.
pub struct Roots(pub(crate) RootCertStore);

impl Roots {
    /// Reads every certificate in a file.
    pub fn from_file(path: &Path) -> Result<Self> {
        parse_file(path, Self::from_pem)
    }

    /// Reads every certificate in a text.
    pub fn from_pem(text: &str) -> Result<Self> {
        let mut store = RootCertStore::empty();
        for (number, certificate) in (1..).zip(blocks::<CertificateDer<'_>>(text)?) {
            store.add(certificate).map_err(|_| not_x509(number))?;
        }
        if store.is_empty() { Err(no_certificate()) } else { Ok(Self(store)) }
    }
}
