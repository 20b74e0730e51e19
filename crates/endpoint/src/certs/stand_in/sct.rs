//! Resizes the signed certificate timestamps (SCTs) that a public certificate embeds (RFC 6962,
//! section 3.3).

use x509_parser::asn1_rs::FromDer;
use x509_parser::extensions::{ParsedExtension, X509Extension};

use super::padding::{noise, with_length};
use crate::certs::{Algorithm, der};

const LIST_EXTENSION: &[u64] = &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2];

pub(super) fn is_list(extension: &[u8]) -> bool {
    let fields = der::children(extension).unwrap_or_default();
    fields.first().is_some_and(|&kind| kind == der::object_identifier(LIST_EXTENSION))
}

/// Returns a copy of an SCT list extension in which each log's signature is replaced by random
/// bytes of `algorithm`'s signature length.
pub(super) fn migrate(extension: &[u8], algorithm: Algorithm) -> Option<Vec<u8>> {
    let (_, parsed) = X509Extension::from_der(extension).ok()?;
    let ParsedExtension::SCT(timestamps) = parsed.parsed_extension() else { return None };
    let mut list = Vec::new();
    for timestamp in timestamps {
        let fields = [
            &[timestamp.version.0][..],
            timestamp.id.key_id,
            &timestamp.timestamp.to_be_bytes(),
            &with_length(timestamp.extensions.0)?,
            &[timestamp.signature.hash_alg_id, timestamp.signature.sign_alg_id],
            &with_length(&noise(timestamp.signature.data, algorithm.signature_bytes()))?,
        ];
        list.extend(with_length(&fields.concat())?);
    }
    let value = der::wrap(der::OCTET_STRING, &with_length(&list)?);
    der::edit(extension, &[], |fields| {
        *fields.last_mut()? = der::wrap(der::OCTET_STRING, &value);
        Some(())
    })
}
