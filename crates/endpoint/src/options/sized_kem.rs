//! Implements a size-only KEM, whose key shares are random bytes of a chosen length. Anyone who
//! sees the shares can compute the secret, so only the lab uses this KEM.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Mutex;

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

use crate::locked;

/// The TLS NamedGroup code that all size-only KEMs share. The code is from the private-use range
/// (RFC 8446, section 4.2.7).
pub(super) const CODE: NamedGroup = NamedGroup::Unknown(0xfe53);
const SECRET_BYTES: usize = 32;

/// Returns the size-only KEM whose shares have `[client, server]` bytes. rustls needs a `'static`
/// group, so one object is leaked for each distinct pair of sizes.
pub(super) fn with_shares(share_bytes: [usize; 2]) -> &'static dyn SupportedKxGroup {
    static LEAKED: Mutex<BTreeMap<[usize; 2], &SizedKem>> = Mutex::new(BTreeMap::new());
    let [client_bytes, server_bytes] = share_bytes;
    let leak = || &*Box::leak(Box::new(SizedKem { client_bytes, server_bytes }));
    *locked(&LEAKED).entry(share_bytes).or_insert_with(leak)
}

#[derive(Debug)]
struct SizedKem {
    client_bytes: usize,
    server_bytes: usize,
}

impl SupportedKxGroup for SizedKem {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let client_share = random_share(self.client_bytes)?;
        Ok(Box::new(Offer { client_share, server_bytes: self.server_bytes }))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        check_length(client_share, self.client_bytes)?;
        let server_share = random_share(self.server_bytes)?;
        let secret = secret(client_share, &server_share);
        Ok(CompletedKeyExchange { group: CODE, pub_key: server_share, secret })
    }

    fn name(&self) -> NamedGroup {
        CODE
    }
}

/// The client's state in a size-only key exchange, while the client waits for the server's share.
struct Offer {
    client_share: Vec<u8>,
    server_bytes: usize,
}

impl ActiveKeyExchange for Offer {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        check_length(server_share, self.server_bytes)?;
        Ok(secret(&self.client_share, server_share))
    }

    fn pub_key(&self) -> &[u8] {
        &self.client_share
    }

    fn group(&self) -> NamedGroup {
        CODE
    }
}

fn random_share(bytes: usize) -> Result<Vec<u8>, Error> {
    let mut share = vec![0; bytes];
    aws_lc_rs::rand::fill(&mut share).map_err(|_| Error::FailedToGetRandomBytes)?;
    Ok(share)
}

fn check_length(share: &[u8], expected: usize) -> Result<(), Error> {
    if share.len() == expected { Ok(()) } else { Err(PeerMisbehaved::InvalidKeyShare.into()) }
}

/// Derives the shared secret by XORing the first bytes of the two key shares. The first bytes are
/// enough, because the transcript hash covers both shares in full.
fn secret(client_share: &[u8], server_share: &[u8]) -> SharedSecret {
    let pairs = client_share.iter().cycle().zip(server_share.iter().cycle());
    Vec::from_iter(pairs.take(SECRET_BYTES).map(|(client, server)| client ^ server)).into()
}
