//! Loading certificates and keys from PEM.

use std::path::Path;

use miette::{Context, Result, bail, miette};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{Error, RootCertStore};
use zeroize::Zeroizing;

use super::Issued;
use crate::read_text;

const BEGIN: &str = "-----BEGIN ";
const DAMAGED: &str = "the file is damaged; copy or export it again";

/// A server's chain and private key.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: Zeroizing<PrivateKeyDer<'static>>,
}

impl Identity {
    /// Reads a chain, leaf first, and its key. They may be in one file.
    pub fn from_files(chain: &Path, key: &Path) -> Result<Self> {
        Ok(Self { chain: parse_file(chain, certificates)?, key: parse_file(key, private_key)? })
    }

    /// The identity of a new chain.
    pub fn of(issued: &Issued) -> Result<Self> {
        Ok(Self { chain: certificates(&issued.chain)?, key: private_key(&issued.key)? })
    }

    pub(crate) fn certified_by(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        CertifiedKey::from_der(self.chain.clone(), self.key.clone_key(), provider).map_err(
            |error| match error {
                Error::InconsistentKeys(_) => miette!(
                    help =
                        "use the key that belongs to the leaf, and put the leaf first in the chain",
                    "the key does not match the first certificate of the chain"
                ),
                Error::General(cause) => miette!(
                    help = "use a sound Ed25519, ECDSA, RSA (2048 bits or more) or ML-DSA key",
                    "the key cannot be used: {cause}"
                ),
                other => miette!(help = DAMAGED, "the certificate cannot be used: {other}"),
            },
        )
    }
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

fn parse_file<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    parse(&read_text(path)?).wrap_err_with(|| path.display().to_string())
}

fn certificates(text: &str) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<CertificateDer<'static>> = blocks(text)?;
    for (number, certificate) in (1..).zip(&chain) {
        ParsedCertificate::try_from(certificate).map_err(|_| not_x509(number))?;
    }
    if chain.is_empty() { Err(no_certificate()) } else { Ok(chain) }
}

fn no_certificate() -> miette::Report {
    miette!(
        help =
            "give a file with a BEGIN CERTIFICATE block; `openssl x509 -inform der` converts DER",
        "no PEM certificate found"
    )
}

fn not_x509(number: usize) -> miette::Report {
    miette!(help = DAMAGED, "certificate {number} is not a valid X.509 version 3 certificate")
}

fn private_key(text: &str) -> Result<Zeroizing<PrivateKeyDer<'static>>> {
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        bail!(
            help = "decrypt it with `openssl pkey -in FILE -out key.pem`",
            "the key is encrypted"
        );
    }
    let mut keys: Vec<_> = blocks(text)?.into_iter().map(Zeroizing::new).collect();
    match keys.pop() {
        Some(key) if keys.is_empty() => Ok(key),
        Some(_) => {
            bail!(help = "keep only the leaf's key in it", "there is more than one private key")
        }
        None => bail!(
            help = "give a file with a BEGIN PRIVATE KEY block; `openssl pkey -inform der` converts DER",
            "no PEM private key found"
        ),
    }
}

/// Every block of type `T`. The PEM reader passes silently over a block that does not begin its
/// line, as after an indent or in files joined by `cat`, so it gets them one at a time.
fn blocks<T: PemObject>(text: &str) -> Result<Vec<T>> {
    let mut found = Vec::new();
    for (number, rest) in text.split(BEGIN).enumerate().skip(1) {
        let mut block = Zeroizing::new(String::with_capacity(BEGIN.len() + rest.len() + 1));
        block.push_str(BEGIN);
        block.extend(rest.split_terminator(['\n', '\r']).flat_map(|line| [line.trim(), "\n"]));
        match T::from_pem_slice(block.as_bytes()) {
            Ok(object) => found.push(object),
            Err(pem::Error::NoItemsFound) => {}
            Err(pem::Error::MissingSectionEnd { .. }) => {
                bail!(help = DAMAGED, "PEM block {number} has no END line")
            }
            // The reader's own message can quote the file, which may be a key.
            Err(_) => {
                bail!(help = DAMAGED, "PEM block {number} has a bad BEGIN line or bad base64")
            }
        }
    }
    Ok(found)
}
