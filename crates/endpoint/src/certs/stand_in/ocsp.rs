//! Resizes a stapled OCSP response (RFC 6960, section 4.2.1) for a CA that has changed its
//! signature algorithm.

use super::draft::Draft;
use super::padding::{noise, public_key};
use crate::certs::{Algorithm, der};

/// The child indexes that lead from an `OCSPResponse`, through `responseBytes` and its OCTET
/// STRING, to the `BasicOCSPResponse`.
const BASIC_RESPONSE: [usize; 4] = [1, 0, 1, 0];

/// Replaces an OCSP response's signature with random bytes of `algorithm`'s signature length. If
/// the response carries a delegated responder's certificate, that certificate's key and signature
/// are replaced too. Returns `None` for an unsigned response, such as `tryLater`.
pub(super) fn migrate(response: &[u8], algorithm: Algorithm) -> Option<Vec<u8>> {
    let signature = |seed: &[u8]| noise(seed, algorithm.signature_bytes());
    let migrate_responder = |certificate: &mut Vec<u8>| {
        let mut draft = Draft::parse(certificate)?;
        draft.set_key(public_key(certificate, algorithm).ok()?);
        draft.set_signature_algorithm(&algorithm.signature_identifier());
        *certificate = draft.with_signature(&signature(&draft.signed_part())).to_vec();
        Some(())
    };
    der::edit(response, &BASIC_RESPONSE, |fields| {
        let [_, identifier, value, certificates @ ..] = &mut fields[..] else { return None };
        *identifier = der::wrap(der::SEQUENCE, &algorithm.signature_identifier());
        *value = der::bit_string(&signature(value));
        for list in certificates {
            *list = der::edit(list, &[0], |all| all.iter_mut().try_for_each(migrate_responder))?;
        }
        Some(())
    })
}
