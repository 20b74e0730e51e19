//! Extracts the certificates from a file in any common format: PEM, DER, PKCS#7 or bare base64.

use std::path::Path;

use base64::Engine;
use keyshare_basics::{decode, read_bytes};
use miette::{Context, Report, Result, bail, ensure, miette};
use rustls::pki_types::CertificateDer;
use zeroize::Zeroizing;

use super::pem::{self, BASE64, DAMAGED};
use super::{Role, der, pkcs7};

/// The labels of the PEM blocks that hold a certificate or a PKCS#7 bundle of certificates.
const CERTIFICATE_LABELS: [&str; 6] =
    ["CERTIFICATE", "X509 CERTIFICATE", "X.509 CERTIFICATE", "PKCS7", "PKCS #7 SIGNED DATA", "CMS"];
/// OpenSSL's PEM label for a certificate that is followed by its trusted and rejected purposes.
const TRUSTED_LABEL: &str = "TRUSTED CERTIFICATE";
const JAVA_KEY_STORE: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];

/// The parsed contents of a certificate file.
#[derive(Default)]
pub(super) struct Bundle {
    /// The certificates in the order of the file. The list is never empty after parsing.
    pub(super) certificates: Vec<CertificateDer<'static>>,
    pub(super) has_private_key: bool,
    /// A warning for each part of the file that is neither a certificate, a key nor a comment.
    pub(super) warnings: Vec<String>,
    /// The restrictions in OpenSSL's `TRUSTED CERTIFICATE` blocks. An entry `(index, role)` means
    /// that `certificates[index]` must not be trusted as a CA for peers in that role (server or
    /// client).
    pub(super) distrusted: Vec<(usize, Role)>,
}

impl Bundle {
    /// Reads and parses a certificate file, and passes the result to `interpret`. Every error is
    /// prefixed with the file's path.
    pub(super) fn read<T>(path: &Path, interpret: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        Self::parse(&read_bytes(path)?)
            .and_then(interpret)
            .wrap_err_with(|| path.display().to_string())
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        // A Kubernetes Secret, and the `x5c` of a JSON Web Key, hold a file in bare base64.
        let mut compact = decode(bytes);
        compact.retain(|c| !c.is_whitespace());
        let mut unwrapped = Zeroizing::new(Vec::with_capacity(compact.len()));
        let is_base64 = BASE64.decode_vec(compact.as_bytes(), &mut unwrapped).is_ok();

        let mut bundle = Self::default();
        match if is_base64 { &unwrapped[..] } else { bytes } {
            // A DER SEQUENCE of over 127 bytes always begins with these bytes, and UTF-8 text never
            // does.
            binary @ [der::SEQUENCE, 0x80..=0x84, ..] => bundle.add_der(binary)?,
            store if store.starts_with(&JAVA_KEY_STORE) => bail!(
                help = "convert it with `keytool -list -rfc -keystore FILE > chain.pem`",
                "it is a Java key store, and not a file of certificates"
            ),
            text => bundle.add_pem(&decode(text))?,
        }
        let instead = match bundle.has_private_key {
            true => "it holds a private key instead",
            false => "it is not a DER certificate or PKCS#7 either",
        };
        ensure!(
            !bundle.certificates.is_empty(),
            help = "give a file of certificates in PEM (BEGIN CERTIFICATE), DER or PKCS#7",
            "no PEM certificate found, and {instead}"
        );
        Ok(bundle)
    }

    fn add_pem(&mut self, text: &str) -> Result<()> {
        if pem::has_data_outside_blocks(text) {
            self.warnings.push(
                "it has binary data or base64 outside its PEM blocks, which is not used; a certificate \
                 there needs a PEM block of its own".into(),
            );
        }
        for block in pem::sections(text)? {
            match block.label.as_str() {
                TRUSTED_LABEL => self.add_trusted(&block.content()?)?,
                label if CERTIFICATE_LABELS.contains(&label) => self.add_der(&block.content()?)?,
                label if label.ends_with("PRIVATE KEY") => self.has_private_key = true,
                // `openssl ecparam -genkey` writes this block as a part of the key.
                "EC PARAMETERS" => {}
                label => self.warnings.push(format!(
                    "PEM block {} is labelled {label:?}, which is no certificate, so it is not used",
                    block.number
                )),
            }
        }
        Ok(())
    }

    /// Adds each certificate or PKCS#7 bundle in `bytes`. The two are told apart by content and not
    /// by PEM label, because Microsoft's CA labels PKCS#7 as a certificate.
    fn add_der(&mut self, mut bytes: &[u8]) -> Result<()> {
        loop {
            let (value, rest) = der::first(bytes)
                .filter(|(value, _)| value[0] == der::SEQUENCE)
                .ok_or_else(|| self.damaged())?;
            match der::children(value).unwrap_or_default()[..] {
                [[der::INTEGER, 1, 3], ..] => bail!(
                    help = "take its certificates out with `openssl pkcs12 -in FILE -nokeys -out chain.pem`, \
                        and add -legacy if it is an old file",
                    "it is a PKCS#12 file, which is encrypted and holds a private key"
                ),
                [kind, ..] if pkcs7::is_signed_data(kind) => {
                    let found = pkcs7::certificates(value).ok_or_else(|| self.damaged())?;
                    self.certificates.extend(found);
                }
                _ => self.certificates.push(value.to_vec().into()),
            }
            // A download or an editor may have added a line end.
            bytes = rest.trim_ascii_start();
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }

    fn add_trusted(&mut self, bytes: &[u8]) -> Result<()> {
        let (certificate, settings) = match der::split(bytes).unwrap_or_default()[..] {
            [certificate] => (certificate, Vec::new()),
            [certificate, settings] => {
                (certificate, der::children(settings).ok_or_else(|| self.damaged())?)
            }
            _ => return Err(self.damaged()),
        };
        let list = |tag| der::children(settings.iter().find(|field| field[0] == tag)?);
        let (trusted, rejected) = (list(der::SEQUENCE), list(der::context(0)));
        for (role, purpose) in [(Role::Server, 1), (Role::Client, 2)] {
            // The OIDs are the extended key usage for this role, and anyExtendedKeyUsage.
            let usages = [&[1, 3, 6, 1, 5, 5, 7, 3, purpose][..], &[2, 5, 29, 37, 0]];
            let usages = usages.map(der::object_identifier);
            let covers = |list: &Vec<&[u8]>| usages.iter().any(|usage| list.contains(&&usage[..]));
            if rejected.as_ref().is_some_and(covers) || !trusted.as_ref().is_none_or(covers) {
                self.distrusted.push((self.certificates.len(), role));
            }
        }
        self.certificates.push(certificate.to_vec().into());
        Ok(())
    }

    fn damaged(&self) -> Report {
        let number = self.certificates.len() + 1;
        miette!(help = DAMAGED, "certificate {number} is not valid X.509 or PKCS#7")
    }
}

/// Returns the error for a malformed certificate. `number` counts from 1.
pub(super) fn not_x509(number: usize) -> Report {
    miette!(help = DAMAGED, "certificate {number} is not a valid X.509 certificate")
}

/// Prefixes each of a [`Bundle`]'s warnings with the path of the file that was read.
pub(super) fn named(path: &Path, warnings: Vec<String>) -> Vec<String> {
    warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect()
}

/// Turns the warnings of a [`Bundle`] into reports that offer a fix.
pub(super) fn reports(warnings: &[String]) -> impl Iterator<Item = Report> {
    let help = "remove that from the file, or check that this is the file you meant";
    warnings.iter().map(move |warning| miette!(help = help, "{warning}"))
}
