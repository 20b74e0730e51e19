//! Certificates and keys that rcgen does not make by itself.

use base64::Engine;
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, PublicKeyData,
    SignatureAlgorithm, SigningKey,
};
use x509_parser::asn1_rs::{Any, FromDer};

use super::certificates::Made;
use super::public_pki::{identifier, value};

const SEQUENCE: u8 = 0x30;
const RSA_EXPONENT: u32 = 65_537;

/// Describes a leaf for `localhost`.
pub(crate) fn for_localhost() -> CertificateParams {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, "localhost");
    params
}

/// Makes what `openssl req -x509` does, a self-signed leaf that is marked as a CA.
pub(crate) fn self_signed(change: impl FnOnce(&mut CertificateParams)) -> Made {
    let mut params = for_localhost();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    change(&mut params);
    let key = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    CertifiedIssuer::self_signed(params, key).unwrap()
}

/// Gives the certificate in PEM without its version and its extensions.
pub(crate) fn version_1(certificate: &Made, issuer: &Made) -> String {
    let fields = signed_fields(certificate);
    signed_again(&fields[1..7], &fields[2], issuer)
}

/// Gives the certificate in PEM, with a claim that it was signed with ECDSA and SHA-1.
pub(crate) fn labelled_as_sha_1(certificate: &Made, issuer: &Made) -> String {
    let mut fields = signed_fields(certificate);
    fields[2] = value(SEQUENCE, &[&identifier(&[1, 2, 840, 10045, 4, 1])]);
    signed_again(&fields, &fields[2], issuer)
}

/// They are the version, serial number, algorithm, issuer, dates, subject, key and extensions.
fn signed_fields(certificate: &Made) -> Vec<Vec<u8>> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate.der()).unwrap();
    let mut rest = Any::from_der(parsed.tbs_certificate.as_ref()).unwrap().1.data;
    let mut fields = Vec::new();
    while let Ok((after, _)) = Any::from_der(rest) {
        fields.push(rest[..rest.len() - after.len()].to_vec());
        rest = after;
    }
    fields
}

fn signed_again(fields: &[Vec<u8>], algorithm: &[u8], issuer: &Made) -> String {
    let signed = value(SEQUENCE, &[&fields.concat()]);
    let signature = value(0x03, &[&[0], &issuer.key().sign(&signed).unwrap()]);
    pem("CERTIFICATE", &value(SEQUENCE, &[&signed, algorithm, &signature]))
}

/// Finding an RSA-8192 key can take minutes, so this one is built from two primes that are easy
/// to write down. Anyone can factor it.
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
    let algorithm = value(SEQUENCE, &[&identifier(&[1, 2, 840, 113549, 1, 1, 1]), &[5, 0]]);
    let pkcs8 = value(SEQUENCE, &[&value(0x02, &[&[0]]), &algorithm, &value(0x04, &[&key])]);
    KeyPair::try_from(pkcs8).unwrap()
}

/// An RSA public key that has no private half.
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
        value(0x02, &[&[0][..usize::from(needs_zero)], &bytes])
    });
    value(SEQUENCE, &[&Vec::from_iter(encoded)])
}

fn pem(label: &str, der: &[u8]) -> String {
    let text = base64::engine::general_purpose::STANDARD.encode(der);
    format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")
}
