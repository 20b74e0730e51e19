//! The size limits that rustls and webpki put on certificate chains and handshake messages.

use miette::{Result, ensure};
use rustls::pki_types::CertificateDer;

use super::Algorithm;

/// The largest certificate chain that Keyshare issues or measures, in DER bytes. rustls refuses a
/// handshake message from about 64 KiB up.
pub const MAX_CHAIN_BYTES: u64 = 60_000;
/// The most bytes that a chain and the handshake signature may have together. rustls keeps messages
/// that share records in one buffer of 65,535 bytes, which must also hold the small handshake
/// messages and the record overhead.
const MAX_CHAIN_AND_SIGNATURE_BYTES: u64 = 65_000;

/// The size of the largest single certificate that webpki parses. webpki reports a larger
/// certificate as badly encoded.
pub(super) const MAX_CERTIFICATE_BYTES: usize = 65_535;

/// The help text for a certificate chain that is too large.
pub(crate) const SHORTEN: &str =
    "shorten the chain: leave out roots and spare certificates, or split a long list of names";

/// Returns the total size of a chain's certificates in DER bytes.
pub(crate) fn chain_bytes(chain: &[CertificateDer<'_>]) -> u64 {
    chain.iter().map(|der| der.len() as u64).sum()
}

/// Fails if a rustls peer would refuse a chain of `chain_bytes`, including any OCSP response,
/// followed by a handshake signature of the `leaf` algorithm. `remedy` is the error's help text.
pub(super) fn check_flight(chain_bytes: u64, leaf: Algorithm, remedy: &str) -> Result<()> {
    ensure!(
        chain_bytes <= MAX_CHAIN_BYTES,
        help = remedy,
        "the chain would have {chain_bytes} bytes, over the limit of 60KB"
    );
    let signature_bytes = leaf.signature_bytes() as u64;
    ensure!(
        chain_bytes + signature_bytes <= MAX_CHAIN_AND_SIGNATURE_BYTES,
        help = remedy,
        "the chain of {chain_bytes} bytes and the handshake signature of {signature_bytes} are \
         together over the 65KB that rustls takes in one flight"
    );
    Ok(())
}
