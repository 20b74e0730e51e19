//! Extracts the names, algorithms, sizes and expiry date of a certificate, for reports.

use serde::Serialize;
use time::OffsetDateTime;
use x509_parser::asn1_rs::FromDer;
use x509_parser::extensions::{ParsedExtension, X509Extension};
use x509_parser::oid_registry::{OID_CT_LIST_SCT, Oid};
use x509_parser::parse_x509_certificate;
use x509_parser::public_key::PublicKey;
use x509_parser::x509::SubjectPublicKeyInfo;

use super::{Algorithm, sized};

const NAMES: &[(&str, &str)] = &[
    ("1.3.101.112", "ed25519"),
    ("1.3.101.113", "ed448"),
    ("2.16.840.1.101.3.4.3.17", "ml-dsa-44"),
    ("2.16.840.1.101.3.4.3.18", "ml-dsa-65"),
    ("2.16.840.1.101.3.4.3.19", "ml-dsa-87"),
    ("1.2.840.10045.3.1.7", "ecdsa-p256"),
    ("1.3.132.0.34", "ecdsa-p384"),
    ("1.3.132.0.35", "ecdsa-p521"),
    ("1.2.840.10045.4.1", "ecdsa-sha1"),
    ("1.2.840.10045.4.3.2", "ecdsa-sha256"),
    ("1.2.840.10045.4.3.3", "ecdsa-sha384"),
    ("1.2.840.10045.4.3.4", "ecdsa-sha512"),
    ("1.2.840.113549.1.1.4", "rsa-md5"),
    ("1.2.840.113549.1.1.5", "rsa-sha1"),
    ("1.2.840.113549.1.1.10", "rsa-pss"),
    ("1.2.840.113549.1.1.11", "rsa-sha256"),
    ("1.2.840.113549.1.1.12", "rsa-sha384"),
    ("1.2.840.113549.1.1.13", "rsa-sha512"),
];

/// A summary of one X.509 certificate. The subject and issuer are untrusted text, so escape them
/// before printing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CertificateFacts {
    /// The distinguished name of the certificate's subject.
    pub subject: String,
    /// The distinguished name of the CA that signed the certificate.
    pub issuer: String,
    /// The algorithm of the certificate's public key, such as `ecdsa-p256` or `rsa-2048`. An
    /// unknown algorithm is given as a dotted OID.
    pub key_algorithm: String,
    /// The algorithm of the issuer's signature, such as `rsa-sha256`. An unknown algorithm is given
    /// as a dotted OID.
    pub signature_algorithm: String,
    /// The size of the whole certificate in DER encoding, in bytes.
    pub bytes: usize,
    /// The size of the certificate's public key, in bytes.
    pub key_bytes: usize,
    /// The size of the issuer's signature on the certificate, in bytes.
    pub signature_bytes: usize,
    /// The time at which the certificate expires, in RFC 3339 form.
    pub not_after: String,
    /// The number of signed certificate timestamps (SCTs) that the certificate embeds. Only
    /// certificates from public CAs have SCTs.
    pub scts: usize,
    /// The size of the embedded list of signed certificate timestamps, in bytes.
    #[serde(skip)]
    pub(crate) sct_bytes: usize,
    /// Whether the certificate is marked as a CA and has no subjectAltName, so that it cannot be a
    /// server's leaf.
    #[serde(skip)]
    pub is_authority: bool,
    #[serde(skip)]
    public_key: Vec<u8>,
    /// Whether the subject and authority key identifiers differ, which shows that the certificate
    /// was not signed with the key that it certifies.
    #[serde(skip)]
    has_other_signer: bool,
}

impl CertificateFacts {
    /// Parses a DER certificate, or returns `None` if `der` is not valid X.509.
    pub(crate) fn of(der: &[u8]) -> Option<Self> {
        let (_, certificate) = parse_x509_certificate(der).ok()?;
        let sct_list = certificate.extensions().iter().find(|one| one.oid == OID_CT_LIST_SCT);
        let (mut own_key, mut signers_key, mut names_hosts) = (None, None, false);
        for extension in certificate.extensions() {
            match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(key) => own_key = Some(key),
                ParsedExtension::AuthorityKeyIdentifier(key) => {
                    signers_key = key.key_identifier.as_ref()
                }
                ParsedExtension::SubjectAlternativeName(_) => names_hosts = true,
                _ => {}
            }
        }
        Some(Self {
            subject: certificate.subject().to_string(),
            issuer: certificate.issuer().to_string(),
            key_algorithm: key_algorithm(certificate.public_key()),
            signature_algorithm: name(&certificate.signature_algorithm.algorithm),
            bytes: der.len(),
            key_bytes: certificate.public_key().subject_public_key.data.len(),
            signature_bytes: certificate.signature_value.data.len(),
            not_after: date(certificate.validity().not_after.timestamp()),
            scts: match sct_list.map(X509Extension::parsed_extension) {
                Some(ParsedExtension::SCT(timestamps)) => timestamps.len(),
                _ => 0,
            },
            sct_bytes: sct_list.map_or(0, |extension| extension.value.len()),
            is_authority: certificate.is_ca() && !names_hosts,
            has_other_signer: own_key.zip(signers_key).is_some_and(|(own, signers)| own != signers),
            public_key: certificate.public_key().raw.to_vec(),
        })
    }

    /// Returns whether the certificate appears to be self-signed. Equal subject and issuer names
    /// are not enough, because a CA that changes its key signs the new key under the same name.
    pub(super) fn looks_self_signed(&self) -> bool {
        self.subject == self.issuer && !self.has_other_signer
    }

    /// Returns whether `other` names this certificate's subject as its issuer. The result is false
    /// if the two certificates have the same subject.
    pub(super) fn is_above(&self, other: &Self) -> bool {
        other.issuer == self.subject && other.subject != self.subject
    }

    /// Returns whether both certificates have the same subject and public key, whoever signed them.
    pub(super) fn has_holder_of(&self, other: &Self) -> bool {
        self.subject == other.subject && self.public_key == other.public_key
    }

    /// Infers the algorithm of the issuer's key, such as `rsa-2048`, from the signature's algorithm
    /// and length.
    pub(super) fn signer_algorithm(&self) -> String {
        let (name, bytes) = (&self.signature_algorithm, self.signature_bytes);
        match name.split('-').next() {
            Some("rsa") => format!("rsa-{}", 8 * bytes),
            Some("ecdsa") if bytes <= 72 => "ecdsa-p256".into(),
            Some("ecdsa") if bytes <= 104 => "ecdsa-p384".into(),
            Some("ecdsa") => "ecdsa-p521".into(),
            _ => name.clone(),
        }
    }

    /// Returns the length of the longest signature that the certified key can make, or `None` if
    /// the key's algorithm is unknown.
    pub(crate) fn largest_signature_bytes(&self) -> Option<usize> {
        /// The bytes that an encoded RSA public key spends on the exponent and the DER framing. The
        /// rest is the modulus, which is about as long as a signature.
        const RSA_KEY_OVERHEAD: usize = 12;
        match self.key_algorithm.parse::<Algorithm>() {
            Ok(algorithm) => Some(algorithm.signature_bytes()),
            Err(_) if self.key_algorithm == "ed448" => Some(114),
            Err(_) if self.key_algorithm.starts_with("rsa-") => {
                self.key_bytes.checked_sub(RSA_KEY_OVERHEAD)
            }
            Err(_) => sized::signature_bytes_named_by(&self.key_algorithm),
        }
    }
}

pub(super) fn key_algorithm(key: &SubjectPublicKeyInfo<'_>) -> String {
    if let Ok(PublicKey::RSA(rsa)) = key.parsed() {
        let zeros = rsa.modulus.iter().take_while(|&&byte| byte == 0).count();
        let spare = rsa.modulus.get(zeros).map_or(0, |top| top.leading_zeros() as usize);
        return format!("rsa-{}", (rsa.modulus.len() - zeros) * 8 - spare);
    }
    let curve = key.algorithm.parameters.as_ref().and_then(|curve| curve.as_oid().ok());
    name(curve.as_ref().unwrap_or(&key.algorithm.algorithm))
}

/// Returns the name of a signature algorithm, such as `rsa-sha256`, given the DER content of an
/// AlgorithmIdentifier.
pub(crate) fn signature_name(identifier: &[u8]) -> Option<String> {
    Some(name(&Oid::from_der(identifier).ok()?.1))
}

fn name(oid: &Oid<'_>) -> String {
    let id = oid.to_id_string();
    NAMES.iter().find(|(known, _)| *known == id).map_or(id, |(_, name)| (*name).into())
}

/// Formats a Unix time, in seconds, as an RFC 3339 date and time in UTC.
pub(crate) fn date(seconds: i64) -> String {
    let Ok(time) = OffsetDateTime::from_unix_timestamp(seconds) else {
        return format!("Unix time {seconds}");
    };
    format!("{}T{:02}:{:02}:{:02}Z", time.date(), time.hour(), time.minute(), time.second())
}
