//! Imitates the size of Merkle Tree Certificates (draft-ietf-plants-merkle-tree-certs).
//!
//! Such a certificate is an X.509 leaf with an `MTCProof` in place of the signature. The proofs
//! made here have the draft's layout but hold random bytes, so they cannot be verified.

use rustls::pki_types::CertificateDer;
use x509_parser::certificate::X509Certificate;

use super::draft::Draft;
use super::padding::{noise, with_length};
use crate::certs::{Algorithm, der};

/// The experimental OID that the Merkle Tree Certificates draft uses for `id-alg-mtcProof`.
const PROOF_ALGORITHM: &[u64] = &[1, 3, 6, 1, 4, 1, 44363, 47, 0];
const HASH_BYTES: usize = 32;
/// The bytes that identify a subtree in a proof: a start index and an end index of 48 bits each.
const SUBTREE_BYTES: usize = 12;
const COSIGNER_ID_BYTES: u8 = 4;

/// The two forms of a Merkle Tree Certificate, which differ in how much proof they carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MerkleForm {
    /// The inclusion proof leads to a subtree that an up-to-date client already trusts, so the
    /// certificate carries no signatures.
    Landmark,
    /// The inclusion proof leads to a subtree that the CA and a cosigner have signed. Any client
    /// can verify this form, but the certificate carries both signatures.
    Standalone,
}

impl MerkleForm {
    /// Both forms of Merkle Tree Certificate, with the smaller form first.
    pub const ALL: [Self; 2] = [Self::Landmark, Self::Standalone];

    /// Returns the name by which lab scenarios select this form of certificate.
    pub fn name(self) -> &'static str {
        match self {
            Self::Landmark => "mtc-landmark",
            Self::Standalone => "mtc-standalone",
        }
    }

    /// Builds an `MTCProof` of realistic size from random bytes. The numbers of hashes and
    /// cosigners are the draft's estimates for a large public CA.
    fn proof(self) -> Option<Vec<u8>> {
        let (hashes, cosigners) = match self {
            Self::Landmark => (23, 0),
            Self::Standalone => (12, 2),
        };
        let mut signatures = Vec::new();
        for cosigner in 0..cosigners {
            let signature = noise(&[cosigner], Algorithm::ML_DSA_44.signature_bytes());
            signatures.push(COSIGNER_ID_BYTES);
            signatures.extend([cosigner; COSIGNER_ID_BYTES as usize]);
            signatures.extend(with_length(&signature)?);
        }
        let (no_extensions, subtree) = (with_length(&[])?, noise(b"subtree", SUBTREE_BYTES));
        let inclusion_proof = with_length(&noise(b"hashes", hashes * HASH_BYTES))?;
        Some([no_extensions, subtree, inclusion_proof, with_length(&signatures)?].concat())
    }

    /// Turns `leaf` into a Merkle Tree Certificate, landmark or standalone as `self` says. The SCTs
    /// are removed, because the inclusion proof already shows that the certificate was logged.
    pub(in crate::certs) fn certify(self, mut leaf: Draft) -> Option<CertificateDer<'static>> {
        leaf.remove_scts()?;
        leaf.set_signature_algorithm(&der::object_identifier(PROOF_ALGORITHM));
        Some(leaf.with_signature(&self.proof()?))
    }
}

/// Returns whether the certificate has a Merkle tree proof in place of a signature.
pub(in crate::certs) fn has_merkle_proof(certificate: &X509Certificate<'_>) -> bool {
    let arcs = certificate.signature_algorithm.algorithm.iter();
    arcs.is_some_and(|arcs| arcs.eq(PROOF_ALGORITHM.iter().copied()))
}
