//! Certificates for `localhost` with chosen names and dates.

use std::ops::Range;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};

pub(crate) const CURRENT: Range<i32> = 2000..2999;
pub(crate) const PAST: Range<i32> = 2000..2001;
pub(crate) const FUTURE: Range<i32> = 2998..2999;

pub(crate) type Made = CertifiedIssuer<'static, KeyPair>;

pub(crate) fn authority(name: &str, years: Range<i32>, issuer: Option<&Made>) -> Made {
    make(name, years, issuer, IsCa::Ca(BasicConstraints::Unconstrained))
}

/// Fit for a server or a client.
pub(crate) fn leaf(name: &str, years: Range<i32>, issuer: &Made) -> Made {
    make(name, years, Some(issuer), IsCa::NoCa)
}

fn make(name: &str, years: Range<i32>, issuer: Option<&Made>, is_ca: IsCa) -> Made {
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

pub(crate) fn chain(certificates: &[&Made]) -> String {
    certificates.iter().map(|certificate| certificate.pem()).collect()
}

pub(crate) fn key(certificate: &Made) -> String {
    certificate.key().serialize_pem()
}
