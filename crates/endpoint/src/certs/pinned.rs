//! Checks a pinned certificate: a peer's leaf that is itself in the user's file of trusted CAs.
//!
//! A pinned certificate needs no issuer, and may be marked as a CA, as certificates from `openssl
//! req -x509` are. As in curl, its dates, purpose and name are still checked.

use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error};
use x509_parser::certificate::X509Certificate;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;
use x509_parser::x509::X509Version;

use super::Role;
use super::stand_in::has_merkle_proof;

pub(super) struct Pinned<'a> {
    der: &'a CertificateDer<'a>,
    parsed: X509Certificate<'a>,
}

impl<'a> Pinned<'a> {
    /// Parses `leaf` as a pinned certificate, or returns `None` unless `trusted` has an exact copy.
    pub(super) fn among(
        trusted: &[CertificateDer<'_>],
        leaf: &'a CertificateDer<'a>,
    ) -> Option<Self> {
        let der = trusted.contains(leaf).then_some(leaf)?;
        let (_, parsed) = parse_x509_certificate(der).ok()?;
        // The lab writes a Merkle Tree Certificate as its own CA file, but its proof is random
        // bytes.
        (!has_merkle_proof(&parsed)).then_some(Self { der, parsed })
    }

    pub(super) fn public_key(&self) -> SubjectPublicKeyInfoDer<'a> {
        self.parsed.tbs_certificate.subject_pki.raw.into()
    }

    /// Checks the certificate's extensions, validity dates and extended key usage, but not its
    /// name.
    pub(super) fn check(&self, role: Role, time: UnixTime) -> Result<(), Error> {
        // Parsing refuses unknown critical extensions. X.509 version 1 has no extensions at all.
        if self.parsed.version() != X509Version::V1 {
            ParsedCertificate::try_from(self.der)?;
        }
        let validity = self.parsed.validity();
        let [not_before, not_after] = [validity.not_before, validity.not_after].map(unix_time);
        if time < not_before {
            return Err(CertificateError::NotValidYetContext { time, not_before }.into());
        }
        if time > not_after {
            return Err(CertificateError::ExpiredContext { time, not_after }.into());
        }
        let purposes = self.parsed.extended_key_usage().or(Err(CertificateError::BadEncoding))?;
        let is_allowed = purposes.is_none_or(|purposes| match role {
            Role::Server => purposes.value.server_auth,
            Role::Client => purposes.value.client_auth,
        });
        if is_allowed { Ok(()) } else { Err(CertificateError::InvalidPurpose.into()) }
    }

    /// Checks that the certificate is valid for the `expected` name. The common name is used only
    /// if the certificate has no subjectAltName extension.
    pub(super) fn check_name(&self, expected: &ServerName<'_>) -> Result<(), Error> {
        if self.parsed.subject_alternative_name() != Ok(None) {
            return verify_server_name(&ParsedCertificate::try_from(self.der)?, expected);
        }
        let common_name = self.parsed.subject().iter_common_name().last();
        let common_name = common_name.and_then(|name| name.as_str().ok());
        if common_name.is_some_and(|name| name.eq_ignore_ascii_case(&expected.to_str())) {
            return Ok(());
        }
        // `explain` expects names in the form in which webpki lists them.
        let presented = Vec::from_iter(common_name.map(|name| format!("DnsName(\"{name}\")")));
        let expected = expected.to_owned();
        Err(CertificateError::NotValidForNameContext { expected, presented }.into())
    }
}

fn unix_time(time: ASN1Time) -> UnixTime {
    let seconds = u64::try_from(time.timestamp()).unwrap_or(0);
    UnixTime::since_unix_epoch(std::time::Duration::from_secs(seconds))
}
