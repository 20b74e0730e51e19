//! How much of a handshake rustls will take.

use miette::{Result, ensure};

use super::Algorithm;

/// rustls refuses a handshake message from about 64 KiB up.
pub const MAX_CHAIN_BYTES: u64 = 60_000;
/// rustls keeps messages that share records in one buffer of 65,535 bytes. The rest of it is left
/// for the small messages of the flight, and for the records' own bytes.
const MAX_CHAIN_AND_SIGNATURE_BYTES: u64 = 65_000;

/// webpki calls any longer certificate badly encoded.
pub(super) const MAX_CERTIFICATE_BYTES: usize = 65_535;

/// The advice for a chain that is too large.
pub(crate) const SHORTEN: &str =
    "shorten the chain: leave out roots and spare certificates, or split a long list of names";

/// Fails if a peer could not take a chain of this size, with any OCSP response, followed by the
/// handshake signature of its leaf. `remedy` is the help that the error gives.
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
