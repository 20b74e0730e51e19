//! Signature schemes that exist only as sizes. Their keys and signatures are random bytes, which
//! anyone can make, so only the lab accepts them.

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

/// All such schemes share this code from the range for private use (RFC 8446, section 4.2.3).
pub(super) const SCHEME: SignatureScheme = SignatureScheme::Unknown(0xfe53);
/// This is under the enterprise number that RFC 5612 sets aside for examples. One more arc gives
/// the size of the signatures, so that a key alone tells a verifier what to expect.
const PARENT_OID: [u64; 8] = [1, 3, 6, 1, 4, 1, 32473, 2];
/// The last arc is this plus the size, so that it takes three bytes for every size.
const SIZE_OFFSET: usize = 100_000;

/// The DER of the OID that names both the keys and the signatures of a scheme.
pub(super) fn identifier(signature_bytes: usize) -> Vec<u8> {
    der::object_identifier(&[&PARENT_OID[..], &[(SIZE_OFFSET + signature_bytes) as u64]].concat())
}

/// The size of a scheme's signatures, if this OID in dotted form names such a scheme.
pub(super) fn signature_bytes_named_by(oid: &str) -> Option<usize> {
    let (parent, last) = oid.rsplit_once('.')?;
    let is_ours = parent.split('.').map(str::parse).eq(PARENT_OID.map(Ok));
    let bytes = last.parse::<usize>().ok()?.checked_sub(SIZE_OFFSET)?;
    (is_ours && Algorithm::SIGNATURE_BYTES.contains(&bytes)).then_some(bytes)
}

/// The size of a key's signatures, if it belongs to such a scheme.
pub(super) fn signature_bytes_of(key: &SubjectPublicKeyInfo<'_>) -> Option<usize> {
    signature_bytes_in(&key.algorithm)
}

fn signature_bytes_in(identifier: &AlgorithmIdentifier<'_>) -> Option<usize> {
    signature_bytes_named_by(&identifier.algorithm.to_id_string())
}

/// Whether the key or the signature of a certificate belongs to such a scheme.
pub(super) fn is_used_by(certificate: &CertificateDer<'_>) -> bool {
    parse_x509_certificate(certificate).is_ok_and(|(_, parsed)| {
        let key = signature_bytes_of(parsed.public_key());
        key.or(signature_bytes_in(&parsed.signature_algorithm)).is_some()
    })
}

/// Keeps such certificates out of everything that a user's files configure.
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

/// The key of a certificate's holder.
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

    /// A PKCS#8 document that names the scheme, and is empty where the secret would be.
    pub(super) fn to_pem(&self) -> String {
        let version = der::wrap(der::INTEGER, &[0]);
        let fields = [version, self.algorithm(), der::wrap(der::OCTET_STRING, &[])];
        encode_block("PRIVATE KEY", &der::wrap(der::SEQUENCE, &fields.concat()))
    }

    fn algorithm(&self) -> Vec<u8> {
        der::wrap(der::SEQUENCE, &identifier(self.signature_bytes))
    }
}

/// What signs handshakes for a key from [`SizedKey::to_pem`]. Any other key gives `None`.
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

    /// Only TLS 1.2 uses this, where the numbers from 224 up are for private use.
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
