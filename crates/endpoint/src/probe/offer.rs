//! What one TLS 1.3 handshake offers, and what comes of it.

use std::sync::Arc;

use miette::Result;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;

use super::diagnosis::Setback;
use super::flight::Flight;
use super::witness::Witness;
use crate::client::configuration;
use crate::{Group, HandshakeKind, Negotiated, TlsOptions};

const RSA_PSS_RSAE: [u16; 3] = [0x0804, 0x0805, 0x0806];
const RSA_PSS_PSS: [u16; 3] = [0x0809, 0x080a, 0x080b];

#[derive(Clone)]
pub(super) struct Offer {
    pub(super) name: ServerName<'static>,
    pub(super) groups: Vec<Group>,
    pub(super) schemes: Vec<u16>,
    pub(super) alpn: Vec<String>,
}

/// What one handshake showed.
#[derive(Default)]
pub(super) struct Attempt {
    pub(super) flight: Flight,
    /// This tells whether the server proved that it holds the leaf's key, if it came to that.
    pub(super) proof: Option<Result<(), rustls::Error>>,
    /// Whether the server sent an alert when it was given no client certificate.
    pub(super) needs_certificate: bool,
    /// Why the handshake did not finish.
    pub(super) setback: Option<Setback>,
}

/// Every signature scheme that has a number, with those that browsers take first.
pub(super) fn every_scheme() -> Vec<u16> {
    let (ecdsa, eddsa, brainpool) = ([0x0403, 0x0503, 0x0603], [0x0807, 0x0808], 0x081a..=0x081c);
    // These are ML-DSA, its composites and SLH-DSA, and then SM2 and GOST.
    let (post_quantum, national) = (0x0904..=0x091c, 0x0708..=0x070f);
    // PKCS #1 and SHA-1 sign no TLS 1.3 handshake, but a server may hold its chain against them.
    let for_chains = [0x0401, 0x0501, 0x0601, 0x0201, 0x0203];
    let common = ecdsa.into_iter().chain(RSA_PSS_RSAE).chain(eddsa).chain(RSA_PSS_PSS);
    common.chain(post_quantum).chain(brainpool).chain(national).chain(for_chains).collect()
}

impl Offer {
    pub(super) fn with_only(&self, group: Group) -> Self {
        Self { groups: vec![group], ..self.clone() }
    }

    /// Withdraws every scheme of the key that signed with `used`, and tells whether there was any.
    pub(super) fn withdraw_key_of(&mut self, used: u16) -> bool {
        let family = [RSA_PSS_RSAE, RSA_PSS_PSS].into_iter().find(|family| family.contains(&used));
        let before = self.schemes.len();
        self.schemes.retain(|scheme| !family.unwrap_or([used; 3]).contains(scheme));
        self.schemes.len() < before
    }

    pub(super) fn configuration(&self) -> Result<(Arc<ClientConfig>, Arc<Witness>)> {
        let provider = TlsOptions::default().crypto(&self.groups);
        let witness =
            Arc::new(Witness::new(provider.signature_verification_algorithms, &self.schemes));
        let mut config = configuration(provider, witness.clone())?;
        config.key_log = witness.clone();
        config.alpn_protocols = self.alpn.iter().map(|name| name.as_bytes().into()).collect();
        // A server that names a protocol which was not offered has still done the key exchange.
        config.check_selected_alpn = false;
        Ok((config.into(), witness))
    }
}

impl Attempt {
    /// What the key exchange settled on. It is `None` until a record has decrypted, which only a
    /// server that holds the same secret can bring about.
    pub(super) fn negotiated(&self) -> Option<Negotiated> {
        let hello = self.flight.hello.filter(|_| self.flight.is_decrypted)?;
        let kind = self.flight.retry.map_or(HandshakeKind::Full, |_| HandshakeKind::HelloRetry);
        Some(Negotiated::new(Group::of(hello.group?.into()), Some(hello.cipher_suite.into()), kind))
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.negotiated().is_some()
    }
}

impl From<Setback> for Attempt {
    fn from(setback: Setback) -> Self {
        Self { setback: Some(setback), ..Self::default() }
    }
}
