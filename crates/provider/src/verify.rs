//! Verifying the signatures of handshakes and certificates.

use std::sync::LazyLock;

use keyshare_kernels::ed25519::VerifyingKey;
use rustls::SignatureScheme;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// The algorithms of aws-lc-rs in its order, with our Ed25519 in place of its own.
pub(crate) fn algorithms() -> WebPkiSupportedAlgorithms {
    static BASELINE: LazyLock<WebPkiSupportedAlgorithms> =
        LazyLock::new(|| aws_lc_rs::default_provider().signature_verification_algorithms);
    static ALL: LazyLock<Vec<Algorithm>> = LazyLock::new(|| {
        let ours_if_ed25519 = |&algorithm: &Algorithm| -> Algorithm {
            if algorithm.signature_alg_id() == alg_id::ED25519 { &Ed25519 } else { algorithm }
        };
        BASELINE.all.iter().map(ours_if_ed25519).collect()
    });
    static MAPPING: LazyLock<Vec<(SignatureScheme, &[Algorithm])>> = LazyLock::new(|| {
        let ours_if_ed25519 = |&(scheme, algorithms)| match scheme {
            SignatureScheme::ED25519 => (scheme, &[&Ed25519 as Algorithm][..]),
            _ => (scheme, algorithms),
        };
        BASELINE.mapping.iter().map(ours_if_ed25519).collect()
    });
    WebPkiSupportedAlgorithms { all: &ALL, mapping: &MAPPING }
}

#[derive(Debug)]
struct Ed25519;

impl SignatureVerificationAlgorithm for Ed25519 {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let (Ok(public_key), Ok(signature)) = (public_key.try_into(), signature.try_into()) else {
            return Err(InvalidSignature);
        };
        VerifyingKey::from_bytes(public_key)
            .and_then(|key| key.verify(message, signature))
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }
}
