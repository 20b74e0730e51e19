//! Imitates what a public CA delivers: chains with SCTs and cross-signed roots, OCSP responses and
//! PKCS#7 bundles.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType, IsCa, KeyPair,
};
use yasna::models::ObjectIdentifier;

use super::certificates::CertAndKey;

pub(crate) const SCT_SIGNATURE_BYTES: usize = 71;
pub(crate) const OCSP_SIGNATURE_BYTES: usize = 256;

/// A leaf with SCTs under an intermediate and a root. An older root has cross-signed that root.
pub(crate) struct PublicPki {
    pub(crate) leaf: CertAndKey,
    pub(crate) intermediate: CertAndKey,
    pub(crate) root: CertAndKey,
    pub(crate) cross_signed_root: CertAndKey,
    pub(crate) old_root: CertAndKey,
}

impl PublicPki {
    pub(crate) fn new(scts: u8) -> Self {
        let key = || KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
        let named = |name: &str, is_ca| {
            let hosts = Vec::from_iter((0..20).map(|number| format!("host-{number}.shop.example")));
            let mut params = CertificateParams::new(hosts).unwrap();
            params.distinguished_name.push(DnType::CommonName, name);
            params.is_ca = is_ca;
            params
        };
        let authority = |name| named(name, IsCa::Ca(BasicConstraints::Unconstrained));
        let old_root = CertifiedIssuer::self_signed(authority("Old root"), key()).unwrap();
        let root = CertifiedIssuer::self_signed(authority("Root"), key()).unwrap();
        let same_key = KeyPair::from_pem(&root.key().serialize_pem()).unwrap();
        let cross_signed_root =
            CertifiedIssuer::signed_by(authority("Root"), same_key, &old_root).unwrap();
        let intermediate = CertifiedIssuer::signed_by(authority("Issuer"), key(), &root).unwrap();
        let mut params = named("Shop", IsCa::NoCa);
        params.custom_extensions.extend((scts > 0).then(|| sct_list(scts)));
        let leaf = CertifiedIssuer::signed_by(params, key(), &intermediate).unwrap();
        Self { leaf, intermediate, root, cross_signed_root, old_root }
    }
}

/// Builds a certificate extension with `count` dummy SCTs, as in RFC 6962, section 3.3.
fn sct_list(count: u8) -> CustomExtension {
    let vector = |bytes: &[u8]| [&(bytes.len() as u16).to_be_bytes(), bytes].concat();
    let sct = |log| {
        let signature = vector(&[log; SCT_SIGNATURE_BYTES]);
        vector(&[&[0][..], &[log; 32], &[0; 8], &vector(&[]), &[4, 3], &signature].concat())
    };
    let list = vector(&Vec::from_iter((0..count).flat_map(sct)));
    CustomExtension::from_oid_content(
        &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2],
        der_value(0x04, &[&list]),
    )
}

/// Builds an OCSP response (RFC 6960, section 4.2.1) whose signed data and signature are filler.
pub(crate) fn ocsp_response(responder: Option<&CertAndKey>) -> Vec<u8> {
    let signed = der_value(0x30, &[&der_value(0x04, &[&[1; 160]])]);
    let algorithm = der_value(0x30, &[&identifier(&[1, 2, 840, 113549, 1, 1, 11]), &[5, 0]]);
    let signature = der_value(0x03, &[&[0], &[2; OCSP_SIGNATURE_BYTES]]);
    let certificates =
        responder.map_or(Vec::new(), |own| der_value(0xa0, &[&der_value(0x30, &[own.der()])]));
    let basic = der_value(0x30, &[&signed, &algorithm, &signature, &certificates]);
    let bytes = der_value(
        0x30,
        &[&identifier(&[1, 3, 6, 1, 5, 5, 7, 48, 1, 1]), &der_value(0x04, &[&basic])],
    );
    der_value(0x30, &[&der_value(0x0a, &[&[0]]), &der_value(0xa0, &[&bytes])])
}

/// Builds a PKCS#7 bundle of certificates (RFC 5652, section 5.1). With `is_indefinite`, the outer
/// values have indefinite lengths, as Java writes them.
pub(crate) fn pkcs7(certificates: &[&[u8]], is_indefinite: bool) -> Vec<u8> {
    let outer = |tag, parts: &[&[u8]]| match is_indefinite {
        true => [&[tag, 0x80], &parts.concat()[..], &[0, 0]].concat(),
        false => der_value(tag, parts),
    };
    let (version, none) = (der_value(0x02, &[&[1]]), der_value(0x31, &[]));
    let content = der_value(0x30, &[&identifier(&[1, 2, 840, 113549, 1, 7, 1])]);
    let signed = outer(0x30, &[&version, &none, &content, &outer(0xa0, certificates), &none]);
    outer(0x30, &[&identifier(&[1, 2, 840, 113549, 1, 7, 2]), &outer(0xa0, &[&signed])])
}

/// Encodes one DER value with the given `tag`, whose contents are the concatenated `parts`.
pub(crate) fn der_value(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let mut encoded = yasna::construct_der(|writer| writer.write_bytes(&parts.concat()));
    encoded[0] = tag;
    encoded
}

pub(crate) fn identifier(arcs: &[u64]) -> Vec<u8> {
    yasna::construct_der(|writer| writer.write_oid(&ObjectIdentifier::from_slice(arcs)))
}
