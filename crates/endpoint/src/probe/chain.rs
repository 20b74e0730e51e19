//! Verifies the certificate chain that a probed server sent, by the same rules as `keyshare get`.

use std::sync::{Arc, Mutex, OnceLock};

use miette::miette;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{ServerName, UnixTime};
use rustls::{CertificateError, Error};

use super::offer::Attempt;
use super::{ChainFindings, Problem};
use crate::certs::chain_bytes;
use crate::client::verifier;
use crate::{CertificateFacts, Group, Roots, Shape, TlsOptions, explain, locked};

/// Verifies the chains that a probe finds. The trusted roots are loaded for the first chain, and
/// are reused for all later chains.
pub(super) struct ChainVerifier {
    roots: Mutex<Option<Roots>>,
    verifier: OnceLock<Result<Arc<dyn ServerCertVerifier>, Problem>>,
}

impl ChainVerifier {
    pub(super) fn new(roots: Option<Roots>) -> Self {
        Self { roots: roots.into(), verifier: OnceLock::new() }
    }

    /// Verifies the chain that the server sent in `attempt`, for the host `name`. Returns `None` if
    /// the server sent no certificate.
    pub(super) fn verify(&self, attempt: &Attempt, name: &ServerName<'_>) -> Option<ChainFindings> {
        let (chain, ocsp_response) = (&attempt.flight.chain, &attempt.flight.ocsp_response);
        let (leaf, rest) = chain.split_first()?;
        let verifier = self.verifier.get_or_init(|| {
            let provider = TlsOptions::default().crypto(Group::CLIENT_DEFAULT);
            verifier(provider, locked(&self.roots).take()).map_err(|error| (&error).into())
        });
        let verified = verifier.clone().and_then(|verifier| {
            let verified =
                verifier.verify_server_cert(leaf, rest, name, ocsp_response, UnixTime::now());
            verified.map_err(|error| (&explain::refusal(&error)).into())
        });
        let problem = verified.err().or_else(|| signature_problem(attempt));
        let shape =
            Shape::new(chain.clone()).map(|shape| shape.with_ocsp_response(ocsp_response.clone()));
        Some(ChainFindings {
            bytes: chain_bytes(chain) as usize,
            trusted: problem.is_none(),
            problem,
            certificates: chain.iter().map(|der| CertificateFacts::of(der)).collect(),
            shape: shape.map_err(|error| (&error).into()),
        })
    }
}

/// Returns a problem if a TLS 1.3 server did not prove that it holds the leaf's private key. Anyone
/// can send a chain, so a chain is trusted only with a valid CertificateVerify signature.
fn signature_problem(attempt: &Attempt) -> Option<Problem> {
    let error = match &attempt.signature_check {
        _ if !attempt.flight.is_tls_1_3() => return None,
        Some(Ok(())) => return None,
        Some(Err(Error::InvalidCertificate(CertificateError::BadSignature))) => miette!(
            help = "check that the server has the private key of this very certificate, and that an RSA key has 2,048 bits or more",
            "the server's signature does not verify against the key of its certificate"
        ),
        Some(Err(_)) => miette!(
            help = "check it with a client that has this algorithm; browsers take ECDSA and RSA",
            "the server signs with an algorithm that Keyshare cannot check"
        ),
        None => miette!(
            help = "find out why the handshake does not finish",
            "the handshake ended before the server's signature could be checked"
        ),
    };
    Some((&error).into())
}
