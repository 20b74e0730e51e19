//! Generates test certificates for `localhost`, with chosen common names and years of validity.

use std::ops::Range;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};

pub(crate) const CURRENT: Range<i32> = 2000..2999;
pub(crate) const PAST: Range<i32> = 2000..2001;
pub(crate) const FUTURE: Range<i32> = 2998..2999;

pub(crate) type CertAndKey = CertifiedIssuer<'static, KeyPair>;

pub(crate) fn authority(name: &str, years: Range<i32>, issuer: Option<&CertAndKey>) -> CertAndKey {
    make(name, years, issuer, IsCa::Ca(BasicConstraints::Unconstrained))
}

/// Makes a leaf certificate that either a server or a client can use.
pub(crate) fn leaf(name: &str, years: Range<i32>, issuer: &CertAndKey) -> CertAndKey {
    make(name, years, Some(issuer), IsCa::NoCa)
}

fn make(name: &str, years: Range<i32>, issuer: Option<&CertAndKey>, is_ca: IsCa) -> CertAndKey {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = date_time_ymd(years.start, 1, 2);
    params.not_after = date_time_ymd(years.end, 3, 4);
    params.is_ca = is_ca;
    let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    match issuer {
        Some(issuer) => CertifiedIssuer::signed_by(params, key, issuer).unwrap(),
        None => CertifiedIssuer::self_signed(params, key).unwrap(),
    }
}

pub(crate) fn chain(certificates: &[&CertAndKey]) -> String {
    certificates.iter().map(|certificate| certificate.pem()).collect()
}

pub(crate) fn key(certificate: &CertAndKey) -> String {
    certificate.key().serialize_pem()
}
