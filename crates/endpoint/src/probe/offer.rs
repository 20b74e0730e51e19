//! The parameters that the probe offers in one TLS 1.3 handshake, and the result of that handshake.

use std::sync::Arc;

use miette::Result;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;

use super::diagnosis::HandshakeFailure;
use super::flight::Flight;
use super::recording_verifier::RecordingVerifier;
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

/// Everything that the probe observed in one handshake with a server.
#[derive(Default)]
pub(super) struct Attempt {
    pub(super) flight: Flight,
    /// The result of verifying the server's CertificateVerify signature, or `None` if the handshake
    /// ended before that message.
    pub(super) signature_check: Option<Result<(), rustls::Error>>,
    /// Whether the server sent an alert when it was given no client certificate.
    pub(super) needs_certificate: bool,
    /// Why the handshake did not finish, or `None` if it finished.
    pub(super) failure: Option<HandshakeFailure>,
}

/// Returns the codes of all the signature schemes that the probe offers, most common first.
pub(super) fn every_scheme() -> Vec<u16> {
    let (ecdsa, eddsa, brainpool) = ([0x0403, 0x0503, 0x0603], [0x0807, 0x0808], 0x081a..=0x081c);
    // The first range is ML-DSA, its composites and SLH-DSA. The second is SM2 and GOST.
    let (post_quantum, national) = (0x0904..=0x091c, 0x0708..=0x070f);
    // PKCS #1 and SHA-1 cannot sign a TLS 1.3 handshake, but a server may refuse to send a chain
    // whose signature schemes were not offered.
    let for_chains = [0x0401, 0x0501, 0x0601, 0x0201, 0x0203];
    let common = ecdsa.into_iter().chain(RSA_PSS_RSAE).chain(eddsa).chain(RSA_PSS_PSS);
    common.chain(post_quantum).chain(brainpool).chain(national).chain(for_chains).collect()
}

impl Offer {
    pub(super) fn with_only(&self, group: Group) -> Self {
        Self { groups: vec![group], ..self.clone() }
    }

    /// Removes from the offer every signature scheme that uses the same kind of key as the scheme
    /// `used`. Returns whether any scheme was removed.
    pub(super) fn withdraw_key_of(&mut self, used: u16) -> bool {
        let family = [RSA_PSS_RSAE, RSA_PSS_PSS].into_iter().find(|family| family.contains(&used));
        let before = self.schemes.len();
        self.schemes.retain(|scheme| !family.unwrap_or([used; 3]).contains(scheme));
        self.schemes.len() < before
    }

    pub(super) fn configuration(&self) -> Result<(Arc<ClientConfig>, Arc<RecordingVerifier>)> {
        let provider = TlsOptions::default().crypto(&self.groups);
        let recorder = Arc::new(RecordingVerifier::new(
            provider.signature_verification_algorithms,
            &self.schemes,
        ));
        let mut config = configuration(provider, recorder.clone())?;
        config.key_log = recorder.clone();
        config.alpn_protocols = self.alpn.iter().map(|name| name.as_bytes().into()).collect();
        // A server that selects a protocol that was not offered has still completed the key
        // exchange.
        config.check_selected_alpn = false;
        Ok((config.into(), recorder))
    }
}

impl Attempt {
    /// Returns the negotiated group and cipher suite, or `None` if no record from the server
    /// decrypted. Only a record that decrypts proves that the server derived the same secret.
    pub(super) fn negotiated(&self) -> Option<Negotiated> {
        let hello = self.flight.hello.filter(|_| self.flight.is_decrypted)?;
        let kind = self.flight.retry.map_or(HandshakeKind::Full, |_| HandshakeKind::HelloRetry);
        Some(Negotiated::new(Group::of(hello.group?.into()), Some(hello.cipher_suite.into()), kind))
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.negotiated().is_some()
    }
}

impl From<HandshakeFailure> for Attempt {
    fn from(failure: HandshakeFailure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}
