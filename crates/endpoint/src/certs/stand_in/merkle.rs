//! Merkle Tree Certificates (draft-ietf-plants-merkle-tree-certs), by their size alone.
//!
//! Such a certificate is an X.509 leaf with an `MTCProof` in place of its signature. Ours has the
//! draft's layout around random bytes, so there is no tree to check it against.

use rustls::pki_types::CertificateDer;
use x509_parser::certificate::X509Certificate;

use super::draft::Draft;
use super::padding::{noise, with_length};
use crate::certs::{Algorithm, der};

/// The draft's identifier for experiments, which stands for `id-alg-mtcProof`.
const PROOF_ALGORITHM: &[u64] = &[1, 3, 6, 1, 4, 1, 44363, 47, 0];
const HASH_BYTES: usize = 32;
/// The first and the last index of the subtree have 48 bits each.
const SUBTREE_BYTES: usize = 12;
const COSIGNER_ID_BYTES: u8 = 4;

/// The two forms in which a server holds one Merkle Tree Certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MerkleForm {
    /// The proof leads to a subtree that an up-to-date client already trusts.
    Landmark,
    /// The proof leads to a subtree that the CA and a cosigner have signed, for any other client.
    Standalone,
}

impl MerkleForm {
    /// Both forms, the smaller first.
    pub const ALL: [Self; 2] = [Self::Landmark, Self::Standalone];

    /// Its name in scenarios.
    pub fn name(self) -> &'static str {
        match self {
            Self::Landmark => "mtc-landmark",
            Self::Standalone => "mtc-standalone",
        }
    }

    /// The counts are the draft's estimates for a large public CA.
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

    /// The certificate needs no SCTs, because its proof already shows that it was logged.
    pub(in crate::certs) fn certify(self, mut leaf: Draft) -> Option<CertificateDer<'static>> {
        leaf.remove_scts()?;
        leaf.set_signature_algorithm(&der::object_identifier(PROOF_ALGORITHM));
        Some(leaf.with_signature(&self.proof()?))
    }
}

/// Whether the certificate has a proof in place of its signature.
pub(in crate::certs) fn has_merkle_proof(certificate: &X509Certificate<'_>) -> bool {
    let arcs = certificate.signature_algorithm.algorithm.iter();
    arcs.is_some_and(|arcs| arcs.eq(PROOF_ALGORITHM.iter().copied()))
}
