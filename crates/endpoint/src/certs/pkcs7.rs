//! Takes the certificates out of a PKCS#7 bundle (RFC 5652, section 5.1).

use rustls::pki_types::CertificateDer;

use super::{CertificateFacts, der};

const SIGNED_DATA: &[u64] = &[1, 2, 840, 113549, 1, 7, 2];
/// The largest number of certificates that is sorted leaf first. A PKCS#7 bundle with more
/// certificates is a root store, in which order does not matter.
const MOST_TO_ORDER: usize = 64;

pub(super) fn is_signed_data(content_type: &[u8]) -> bool {
    content_type == der::object_identifier(SIGNED_DATA)
}

/// Returns the certificates of a PKCS#7 bundle, each before its issuer, or `None` if the bundle is
/// damaged.
pub(super) fn certificates(bundle: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let content = *der::children(bundle)?.get(1)?;
    let fields = der::children(der::children(content)?.first()?)?;
    let set = fields.into_iter().find(|field| field[0] == der::context(0));
    let found = set.map_or(Some(Vec::new()), der::children)?;
    let mut found = Vec::from_iter(found.into_iter().map(|value| value.to_vec().into()));
    if found.len() <= MOST_TO_ORDER {
        found = leaf_first(found);
    }
    Some(found)
}

/// Sorts certificates so that each comes before its issuer. PKCS#7 holds an unordered set, which
/// some CAs write with the root first and others sort by encoding.
fn leaf_first(certificates: Vec<CertificateDer<'static>>) -> Vec<CertificateDer<'static>> {
    let mut left =
        Vec::from_iter(certificates.into_iter().map(|der| (CertificateFacts::of(&der), der)));
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let known = || left.iter().filter_map(|(facts, _)| facts.as_ref());
        let is_issuer = |own: &CertificateFacts| known().any(|other| own.is_above(other));
        let next = left.iter().position(|(facts, _)| !facts.as_ref().is_some_and(is_issuer));
        ordered.push(left.remove(next.unwrap_or(0)).1);
    }
    ordered
}
