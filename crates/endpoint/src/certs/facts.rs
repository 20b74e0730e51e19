//! What a certificate says, for people to read.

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

/// One certificate. The names are its maker's own text: escape them before printing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CertificateFacts {
    /// Whose it is.
    pub subject: String,
    /// Who signed it.
    pub issuer: String,
    /// Such as `ecdsa-p256` or `rsa-2048`; an OID if it is unknown.
    pub key_algorithm: String,
    /// Such as `rsa-sha256`; an OID if it is unknown.
    pub signature_algorithm: String,
    /// In DER.
    pub bytes: usize,
    /// The public key's part of that.
    pub key_bytes: usize,
    /// The signature's part of that.
    pub signature_bytes: usize,
    /// When it expires, in RFC 3339 form.
    pub not_after: String,
    /// How many signed certificate timestamps it embeds. Only public certificates have any.
    pub scts: usize,
    /// The size of the list of those timestamps.
    #[serde(skip)]
    pub(crate) sct_bytes: usize,
    /// Whether it is a CA's and names no host, so that it cannot be a server's own.
    #[serde(skip)]
    pub is_authority: bool,
    #[serde(skip)]
    public_key: Vec<u8>,
    /// Whether its key identifiers show that another key than its own signed it.
    #[serde(skip)]
    has_other_signer: bool,
}

impl CertificateFacts {
    /// `None` if it is not X.509.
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

    /// A CA that changes its key signs the new one under the same name, and that is no root.
    pub(super) fn looks_self_signed(&self) -> bool {
        self.subject == self.issuer && !self.has_other_signer
    }

    /// Whether its subject issued `other` to someone else.
    pub(super) fn is_above(&self, other: &Self) -> bool {
        other.issuer == self.subject && other.subject != self.subject
    }

    /// Whether the two have the same subject and the same key, whoever signed them.
    pub(super) fn has_holder_of(&self, other: &Self) -> bool {
        self.subject == other.subject && self.public_key == other.public_key
    }

    /// The kind of key that made its signature, which the signature's length tells.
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

    /// The longest signature that its own key can make, if the algorithm is known.
    pub(crate) fn largest_signature_bytes(&self) -> Option<usize> {
        /// An RSA key is its modulus, an exponent, and their framing.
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

/// Names the algorithm in the content of an AlgorithmIdentifier, as `signature_algorithm` does.
pub(crate) fn signature_name(identifier: &[u8]) -> Option<String> {
    Some(name(&Oid::from_der(identifier).ok()?.1))
}

fn name(oid: &Oid<'_>) -> String {
    let id = oid.to_id_string();
    NAMES.iter().find(|(known, _)| *known == id).map_or(id, |(_, name)| (*name).into())
}

/// A Unix time in RFC 3339 form.
pub(crate) fn date(seconds: i64) -> String {
    let Ok(time) = OffsetDateTime::from_unix_timestamp(seconds) else {
        return format!("Unix time {seconds}");
    };
    format!("{}T{:02}:{:02}:{:02}Z", time.date(), time.hour(), time.minute(), time.second())
}
