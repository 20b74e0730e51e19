//! Checks the validity dates, order, X.509 form and size of a chain that was loaded from a file.
//!
//! Only a fault in the leaf is an error. A fault in another certificate is a warning, because a
//! peer builds its own certification path, and may have a newer copy of an issuer or trust it
//! directly.

use miette::{Report, Result, miette};
use rustls::CertificateError;
use rustls::pki_types::CertificateDer;
use rustls::server::ParsedCertificate;
use x509_parser::certificate::X509Certificate;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;
use x509_parser::x509::X509Version;

use super::{MAX_CHAIN_BYTES, SHORTEN, chain_bytes, date};

/// The help text for a certificate whose X.509 version is older than 3.
pub(crate) const ISSUE_VERSION_3: &str =
    "issue it again with a subjectAltName; `openssl x509 -req` needs -extfile for that";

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
    let (unusual, oversized) = (unusual_forms(chain), oversize(chain));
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
    dates.chain(disorder(&chain)).chain(unusual).chain(oversized).collect()
}

/// Returns a warning for each certificate that rustls refuses although OpenSSL may accept it.
fn unusual_forms<'a>(chain: &'a [CertificateDer<'_>]) -> impl Iterator<Item = Report> + 'a {
    (1..).zip(chain).filter_map(|(number, der)| {
        // At this point `BadEncoding` can only mean a certificate that is too large, which
        // `oversize` reports.
        let objection = ParsedCertificate::try_from(der).err()?;
        if objection == CertificateError::BadEncoding.into() {
            return None;
        }
        let (_, certificate) = parse_x509_certificate(der).ok()?;
        // Old roots are X.509 version 1, which is harmless because peers use their own copy of a
        // root.
        if number > 1 && certificate.subject() == certificate.issuer() {
            return None;
        }
        let (form, help) = match certificate.version() {
            X509Version::V3 => (
                "has an extension that is repeated, malformed, or critical and unknown".into(),
                "have its CA issue it again without that extension",
            ),
            X509Version(field) => {
                (format!("is X.509 version {}", u64::from(field) + 1), ISSUE_VERSION_3)
            }
        };
        Some(miette!(help = help, "certificate {number} {form}, which many peers refuse"))
    })
}

fn oversize(chain: &[CertificateDer<'_>]) -> Option<Report> {
    let bytes = chain_bytes(chain);
    (bytes > MAX_CHAIN_BYTES).then(|| {
        miette!(
            help = SHORTEN,
            "the chain has {bytes} bytes, and peers built on rustls refuse one of about 64 KiB"
        )
    })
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

/// Returns a warning for the first certificate whose issuer is in the chain but does not come next.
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
