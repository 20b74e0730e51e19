//! Implements size-only signature schemes, whose keys and signatures are random bytes of a chosen
//! length. Anyone can forge such a signature, so only the lab accepts these schemes.

use std::sync::Arc;

use miette::{IntoDiagnostic, Result, bail};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use x509_parser::asn1_rs::FromDer;
use x509_parser::parse_x509_certificate;
use x509_parser::x509::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use super::pem::encode_block;
use super::stand_in::noise;
use super::{Algorithm, der};

/// The TLS SignatureScheme code that all size-only schemes share. The code is from the private-use
/// range (RFC 8446, section 4.2.3).
pub(super) const SCHEME: SignatureScheme = SignatureScheme::Unknown(0xfe53);
/// The OID prefix of the size-only schemes, under the enterprise number that RFC 5612 reserves for
/// examples. One more arc encodes the signature length, so a verifier learns it from the public
/// key.
const PARENT_OID: [u64; 8] = [1, 3, 6, 1, 4, 1, 32473, 2];
/// The number that is added to the signature length to form the last arc of a scheme's OID, so that
/// the arc always takes three bytes in DER.
const SIZE_OFFSET: usize = 100_000;

/// Returns the DER OID of the size-only scheme with signatures of this length. The same OID names
/// the scheme's keys and its signatures.
pub(super) fn identifier(signature_bytes: usize) -> Vec<u8> {
    der::object_identifier(&[&PARENT_OID[..], &[(SIZE_OFFSET + signature_bytes) as u64]].concat())
}

/// Returns the signature length that a dotted OID encodes, or `None` if the OID does not name a
/// size-only scheme.
pub(super) fn signature_bytes_named_by(oid: &str) -> Option<usize> {
    let (parent, last) = oid.rsplit_once('.')?;
    let is_ours = parent.split('.').map(str::parse).eq(PARENT_OID.map(Ok));
    let bytes = last.parse::<usize>().ok()?.checked_sub(SIZE_OFFSET)?;
    (is_ours && Algorithm::SIGNATURE_BYTES.contains(&bytes)).then_some(bytes)
}

/// Returns the signature length of a size-only scheme's public key, or `None` for a real key.
pub(super) fn signature_bytes_of(key: &SubjectPublicKeyInfo<'_>) -> Option<usize> {
    signature_bytes_in(&key.algorithm)
}

fn signature_bytes_in(identifier: &AlgorithmIdentifier<'_>) -> Option<usize> {
    signature_bytes_named_by(&identifier.algorithm.to_id_string())
}

/// Returns whether a certificate's key or signature belongs to a size-only scheme.
pub(super) fn is_used_by(certificate: &CertificateDer<'_>) -> bool {
    parse_x509_certificate(certificate).is_ok_and(|(_, parsed)| {
        let key = signature_bytes_of(parsed.public_key());
        key.or(signature_bytes_in(&parsed.signature_algorithm)).is_some()
    })
}

/// Fails if any certificate uses a size-only scheme, whose signatures anyone can forge. Every chain
/// and CA that a user configures from files goes through this check.
pub(super) fn refuse(certificates: &[CertificateDer<'_>]) -> Result<()> {
    if let Some(index) = certificates.iter().position(is_used_by) {
        bail!(
            help =
                "such schemes exist only in lab scenarios; make a real chain with `keyshare cert`",
            "certificate {} has padding in place of a key or a signature, and proves nothing",
            index + 1
        );
    }
    Ok(())
}

/// A key of a size-only scheme: random bytes as the public key, and no secret.
pub(super) struct SizedKey {
    public_key: Vec<u8>,
    signature_bytes: usize,
}

impl SizedKey {
    pub(super) fn generate(key_bytes: usize, signature_bytes: usize) -> Result<Self> {
        let mut public_key = vec![0; key_bytes];
        aws_lc_rs::rand::fill(&mut public_key).into_diagnostic()?;
        Ok(Self { public_key, signature_bytes })
    }

    pub(super) fn public_key(&self) -> &[u8] {
        &self.public_key
    }

    pub(super) fn subject_public_key_info(&self) -> Vec<u8> {
        der::wrap(der::SEQUENCE, &[self.algorithm(), der::bit_string(&self.public_key)].concat())
    }

    pub(super) fn signature(&self, message: &[u8]) -> Vec<u8> {
        noise(message, self.signature_bytes)
    }

    /// Encodes the key as a PKCS#8 PEM block that names the scheme and has an empty private key
    /// field.
    pub(super) fn to_pem(&self) -> String {
        let version = der::wrap(der::INTEGER, &[0]);
        let fields = [version, self.algorithm(), der::wrap(der::OCTET_STRING, &[])];
        encode_block("PRIVATE KEY", &der::wrap(der::SEQUENCE, &fields.concat()))
    }

    fn algorithm(&self) -> Vec<u8> {
        der::wrap(der::SEQUENCE, &identifier(self.signature_bytes))
    }
}

/// Returns a handshake signer for a key that [`SizedKey::to_pem`] encoded, or `None` for any other
/// key.
pub(super) fn signer(key: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    let fields = der::children(key.secret_der())?;
    let (_, identifier) = AlgorithmIdentifier::from_der(fields.get(1)?).ok()?;
    Some(Arc::new(HandshakeSigner { signature_bytes: signature_bytes_in(&identifier)? }))
}

#[derive(Clone, Copy, Debug)]
struct HandshakeSigner {
    signature_bytes: usize,
}

impl SigningKey for HandshakeSigner {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&SCHEME).then(|| Box::new(*self) as _)
    }

    /// Returns a code from the private-use range, which starts at 224. Only TLS 1.2 uses this code.
    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::Unknown(224)
    }
}

impl Signer for HandshakeSigner {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(noise(message, self.signature_bytes))
    }

    fn scheme(&self) -> SignatureScheme {
        SCHEME
    }
}
