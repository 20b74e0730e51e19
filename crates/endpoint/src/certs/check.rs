//! The dates and the order of a chain.
//!
//! Only the leaf can doom a chain. A peer builds its own path from the rest, in any order, and
//! may hold a newer copy of an issuer or trust it outright.

use miette::{Report, Result, miette};
use rustls::pki_types::CertificateDer;
use x509_parser::certificate::X509Certificate;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;

use super::date;

pub(super) fn leaf_is_current(chain: &[CertificateDer<'_>]) -> Result<()> {
    let leaf = chain.first().and_then(|der| parse_x509_certificate(der).ok());
    match leaf.and_then(|(_, leaf)| out_of_date(&leaf)) {
        Some(problem) => Err(miette!(
            help = "use a certificate that is valid now, or correct this machine's clock",
            "the leaf certificate {problem}"
        )),
        None => Ok(()),
    }
}

pub(super) fn warnings(chain: &[CertificateDer<'_>]) -> Vec<Report> {
    let parsed = chain.iter().map(|der| parse_x509_certificate(der).map(|(_, parsed)| parsed));
    let Ok(chain) = parsed.collect::<Result<Vec<_>, _>>() else { return Vec::new() };
    let dates = (1..).zip(&chain).skip(1).filter_map(|(number, certificate)| {
        let problem = out_of_date(certificate)?;
        Some(miette!(
            help =
                "replace or remove it; a peer with no other path to a root will refuse the chain",
            "certificate {number} of the chain {problem}"
        ))
    });
    dates.chain(disorder(&chain)).collect()
}

fn out_of_date(certificate: &X509Certificate<'_>) -> Option<String> {
    let validity = certificate.validity();
    let [from, now, until] =
        [validity.not_before, ASN1Time::now(), validity.not_after].map(|time| time.timestamp());
    let subject = certificate.subject();
    if now > until {
        Some(format!("({subject}) expired on {}", date(until)))
    } else {
        (now < from).then(|| format!("({subject}) is not valid yet, until {}", date(from)))
    }
}

/// The first certificate whose issuer is in the chain, but not next.
fn disorder(chain: &[X509Certificate<'_>]) -> Option<Report> {
    chain.iter().enumerate().find_map(|(index, certificate)| {
        let issued_it =
            |other: &X509Certificate<'_>| other.subject().as_raw() == certificate.issuer().as_raw();
        if issued_it(certificate) || chain.get(index + 1).is_some_and(issued_it) {
            return None;
        }
        let issuer = chain.iter().position(issued_it)?;
        Some(miette!(
            help = "put each certificate's issuer right after it; some older peers insist",
            "the chain is out of order: certificate {} was issued by certificate {}",
            index + 1,
            issuer + 1
        ))
    })
}
