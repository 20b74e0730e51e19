//! Edits the key, signature and SCTs of a certificate, and keeps every other byte unchanged.

use rustls::pki_types::CertificateDer;

use super::sct;
use crate::certs::{Algorithm, der};

/// The position of the signature algorithm among a TBSCertificate's fields, counted from the serial
/// number (RFC 5280, section 4.1). `PUBLIC_KEY` is counted in the same way.
const SIGNATURE_ALGORITHM: usize = 1;
const PUBLIC_KEY: usize = 5;
const EXTENSIONS_TAG: u8 = der::context(3);

pub(in crate::certs) struct Draft {
    /// The DER of each field of the TBSCertificate, the part of a certificate that is signed.
    fields: Vec<Vec<u8>>,
    /// The index of the serial number in `fields`: 1 if the certificate has a version field, or
    /// else 0.
    serial: usize,
}

impl Draft {
    pub(in crate::certs) fn parse(certificate: &[u8]) -> Option<Self> {
        let fields = der::children(der::children(certificate)?.first()?)?;
        let serial = usize::from(fields.first()?[0] == der::context(0));
        let fields = Vec::from_iter(fields.into_iter().map(<[u8]>::to_vec));
        (fields.len() > serial + PUBLIC_KEY).then_some(Self { fields, serial })
    }

    pub(in crate::certs) fn set_key(&mut self, subject_public_key_info: Vec<u8>) {
        self.fields[self.serial + PUBLIC_KEY] = subject_public_key_info;
    }

    /// Replaces the certificate's signature algorithm. `identifier` is the DER content of an
    /// AlgorithmIdentifier, without the enclosing SEQUENCE.
    pub(in crate::certs) fn set_signature_algorithm(&mut self, identifier: &[u8]) {
        self.fields[self.serial + SIGNATURE_ALGORITHM] = der::wrap(der::SEQUENCE, identifier);
    }

    /// Replaces the signature in each embedded SCT with random bytes of `algorithm`'s signature
    /// length. Returns `None` if the SCTs are damaged or would overflow the list's length field.
    pub(super) fn migrate_scts(&mut self, algorithm: Algorithm) -> Option<()> {
        self.edit_extensions(|extensions| {
            for extension in extensions.iter_mut().filter(|extension| sct::is_list(extension)) {
                *extension = sct::migrate(extension, algorithm)?;
            }
            Some(())
        })
    }

    pub(super) fn remove_scts(&mut self) -> Option<()> {
        self.edit_extensions(|extensions| {
            extensions.retain(|extension| !sct::is_list(extension));
            Some(())
        })
    }

    fn edit_extensions(
        &mut self,
        change: impl FnOnce(&mut Vec<Vec<u8>>) -> Option<()>,
    ) -> Option<()> {
        if let Some(field) = self.fields.iter_mut().find(|field| field[0] == EXTENSIONS_TAG) {
            *field = der::edit(field, &[0], change)?;
        }
        Some(())
    }

    pub(in crate::certs) fn signed_part(&self) -> Vec<u8> {
        der::wrap(der::SEQUENCE, &self.fields.concat())
    }

    pub(in crate::certs) fn with_signature(&self, signature: &[u8]) -> CertificateDer<'static> {
        let identifier = self.fields[self.serial + SIGNATURE_ALGORITHM].clone();
        let parts = [self.signed_part(), identifier, der::bit_string(signature)];
        der::wrap(der::SEQUENCE, &parts.concat()).into()
    }
}
