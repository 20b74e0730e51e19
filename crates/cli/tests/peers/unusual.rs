//! Builds unusual certificates and keys that rcgen cannot generate directly.

use base64::Engine;
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, PublicKeyData,
    SignatureAlgorithm, SigningKey,
};
use x509_parser::asn1_rs::{Any, FromDer};

use super::certificates::CertAndKey;
use super::public_pki::{der_value, identifier};

const SEQUENCE: u8 = 0x30;
const RSA_EXPONENT: u32 = 65_537;

/// Returns the parameters of a leaf certificate for `localhost`.
pub(crate) fn for_localhost() -> CertificateParams {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, "localhost");
    params
}

/// Makes a self-signed leaf certificate that is marked as a CA, as `openssl req -x509` does.
/// `change` can adjust the parameters before signing.
pub(crate) fn self_signed(change: impl FnOnce(&mut CertificateParams)) -> CertAndKey {
    let mut params = for_localhost();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    change(&mut params);
    let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    CertifiedIssuer::self_signed(params, key).unwrap()
}

/// Reissues `certificate` as X.509 version 1, with no version field or extensions, and returns PEM.
pub(crate) fn version_1(certificate: &CertAndKey, issuer: &CertAndKey) -> String {
    let fields = signed_fields(certificate);
    signed_again(&fields[1..7], &fields[2], issuer)
}

/// Reissues `certificate` with a signature algorithm that claims ECDSA with SHA-1, and returns PEM.
pub(crate) fn labelled_as_sha_1(certificate: &CertAndKey, issuer: &CertAndKey) -> String {
    let mut fields = signed_fields(certificate);
    fields[2] = der_value(SEQUENCE, &[&identifier(&[1, 2, 840, 10045, 4, 1])]);
    signed_again(&fields, &fields[2], issuer)
}

/// Returns the DER fields of a certificate's `TBSCertificate`: version, serial number, signature
/// algorithm, issuer, validity, subject, public key and extensions.
fn signed_fields(certificate: &CertAndKey) -> Vec<Vec<u8>> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate.der()).unwrap();
    let mut rest = Any::from_der(parsed.tbs_certificate.as_ref()).unwrap().1.data;
    let mut fields = Vec::new();
    while let Ok((after, _)) = Any::from_der(rest) {
        fields.push(rest[..rest.len() - after.len()].to_vec());
        rest = after;
    }
    fields
}

fn signed_again(fields: &[Vec<u8>], algorithm: &[u8], issuer: &CertAndKey) -> String {
    let signed = der_value(SEQUENCE, &[&fields.concat()]);
    let signature = der_value(0x03, &[&[0], &issuer.key().sign(&signed).unwrap()]);
    pem("CERTIFICATE", &der_value(SEQUENCE, &[&signed, algorithm, &signature]))
}

/// Builds an RSA-8192 key from two fixed primes, because generating such a key can take minutes.
/// The key is insecure: anyone can factor it.
pub(crate) fn rsa_8192() -> KeyPair {
    let power = |exponent: usize| UBig::ONE << exponent;
    let (p, q) = (power(4096) - 2549u32, power(4096) - power(4090) - 5119u32);
    let inverse = |number: &UBig, modulus: UBig| {
        ConstDivisor::new(modulus).reduce(number.clone()).inv().unwrap().residue()
    };
    let (e, p_less_1, q_less_1) = (UBig::from(RSA_EXPONENT), &p - 1u32, &q - 1u32);
    let d = inverse(&e, &p_less_1 * &q_less_1);
    let (d_p, d_q, q_inverse) = (&d % p_less_1, &d % q_less_1, inverse(&q, p.clone()));
    let key = integers(&[UBig::ZERO, &p * &q, e, d, p, q, d_p, d_q, q_inverse]);
    let algorithm = der_value(SEQUENCE, &[&identifier(&[1, 2, 840, 113549, 1, 1, 1]), &[5, 0]]);
    let pkcs8 =
        der_value(SEQUENCE, &[&der_value(0x02, &[&[0]]), &algorithm, &der_value(0x04, &[&key])]);
    KeyPair::try_from(pkcs8).unwrap()
}

/// A made-up RSA public key of a chosen size, for which there is no private key.
pub(crate) struct RsaPublicKey(Vec<u8>);

impl RsaPublicKey {
    pub(crate) fn of_bits(bits: usize) -> Self {
        Self(integers(&[(UBig::ONE << bits) - 1u32, RSA_EXPONENT.into()]))
    }
}

impl PublicKeyData for RsaPublicKey {
    fn der_bytes(&self) -> &[u8] {
        &self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_RSA_SHA256
    }
}

fn integers(numbers: &[UBig]) -> Vec<u8> {
    // A leading zero keeps a number with its top bit set from being read as negative.
    let encoded = numbers.iter().flat_map(|number| {
        let bytes = number.to_be_bytes();
        let needs_zero = bytes.first().is_none_or(|top| top & 0x80 != 0);
        der_value(0x02, &[&[0][..usize::from(needs_zero)], &bytes])
    });
    der_value(SEQUENCE, &[&Vec::from_iter(encoded)])
}

fn pem(label: &str, der: &[u8]) -> String {
    let text = base64::engine::general_purpose::STANDARD.encode(der);
    format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")
}
