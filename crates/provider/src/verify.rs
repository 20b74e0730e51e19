//! Verifies the signatures in handshakes and certificates. Ed25519 runs on Keyshare's kernels, and
//! every other algorithm on aws-lc-rs.

use std::sync::LazyLock;

use keyshare_kernels::Backend;
use keyshare_kernels::ed25519::VerifyingKey;
use rustls::SignatureScheme;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

pub(crate) type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// The verification algorithms of the default provider. They are listed on first use, because
/// rustls gives access to the algorithms of aws-lc-rs only at run time.
pub(crate) static DEFAULT_ALGORITHMS: LazyLock<Algorithms> =
    LazyLock::new(|| Algorithms::with_ed25519(&[&Ed25519(None)]));

/// Owns the two lists that a `WebPkiSupportedAlgorithms` borrows.
pub(crate) struct Algorithms {
    all: Vec<Algorithm>,
    mapping: Vec<(SignatureScheme, &'static [Algorithm])>,
}

impl Algorithms {
    /// Lists the algorithms of aws-lc-rs in their usual order, with Ed25519 replaced by `ed25519`.
    pub(crate) fn with_ed25519(ed25519: &'static [Algorithm; 1]) -> Self {
        let baseline = aws_lc_rs::default_provider().signature_verification_algorithms;
        let all = baseline.all.iter().map(|&algorithm| {
            if algorithm.signature_alg_id() == alg_id::ED25519 { ed25519[0] } else { algorithm }
        });
        let mapping = baseline.mapping.iter().map(|&(scheme, algorithms)| match scheme {
            SignatureScheme::ED25519 => (scheme, &ed25519[..]),
            _ => (scheme, algorithms),
        });
        Self { all: all.collect(), mapping: mapping.collect() }
    }

    pub(crate) fn for_rustls(&'static self) -> WebPkiSupportedAlgorithms {
        WebPkiSupportedAlgorithms { all: &self.all, mapping: &self.mapping }
    }
}

/// Verifies Ed25519 signatures on the given backend, or on the fastest backend if that is `None`.
#[derive(Debug)]
pub(crate) struct Ed25519(pub(crate) Option<Backend>);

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
        let backend = self.0.unwrap_or_else(Backend::detect);
        VerifyingKey::verify_once(public_key, message, signature, backend)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ED25519
    }
}
