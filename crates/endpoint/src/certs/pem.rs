//! Finding certificates and keys in PEM text.

use std::path::Path;

use miette::{Context, Result, bail, miette};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use zeroize::Zeroizing;

use crate::read_text;

const BEGIN: &str = "-----BEGIN ";
pub(super) const DAMAGED: &str = "the file is damaged; copy or export it again";

pub(super) fn parse_file<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    parse(&read_text(path)?).wrap_err_with(|| path.display().to_string())
}

pub(super) fn certificates(text: &str) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<CertificateDer<'static>> = blocks(text)?;
    for (number, certificate) in (1..).zip(&chain) {
        ParsedCertificate::try_from(certificate).map_err(|_| not_x509(number))?;
    }
    if chain.is_empty() { Err(no_certificate()) } else { Ok(chain) }
}

pub(super) fn no_certificate() -> miette::Report {
    miette!(
        help =
            "give a file with a BEGIN CERTIFICATE block; `openssl x509 -inform der` converts DER",
        "no PEM certificate found"
    )
}

pub(super) fn not_x509(number: usize) -> miette::Report {
    miette!(help = DAMAGED, "certificate {number} is not a valid X.509 version 3 certificate")
}

pub(super) fn private_key(text: &str) -> Result<Zeroizing<PrivateKeyDer<'static>>> {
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
pub(super) fn blocks<T: PemObject>(text: &str) -> Result<Vec<T>> {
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

pub(super) fn encode(certificates: &[CertificateDer<'_>]) -> String {
    let block = |der: &CertificateDer<'_>| ::pem::Pem::new("CERTIFICATE", der.to_vec());
    let style = ::pem::EncodeConfig::new().set_line_ending(::pem::LineEnding::LF);
    certificates.iter().map(|der| ::pem::encode_config(&block(der), style)).collect()
}
