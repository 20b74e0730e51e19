//! Calculates the size of a handshake between the lab's client and server, without running it.
//!
//! The message layouts follow RFC 8446, section 4, with TLS_AES_256_GCM_SHA384. Tests compare the
//! results with real handshakes.

use miette::{Result, miette};
use rustls::compress::{BROTLI_COMPRESSOR, CompressionLevel};
use rustls::pki_types::CertificateDer;
use serde::Serialize;

use crate::certs::ROOT_NAME;
use crate::{CertificateFacts, Group, Protocol, Provider};

const MESSAGE_HEADER: usize = 4;
const EXTENSION_HEADER: usize = 4;
const RECORD_PAYLOAD: usize = 1 << 14;
/// The bytes that encryption adds to each TLS record: a header, a content type and an AEAD tag.
const RECORD_OVERHEAD: usize = 5 + 1 + 16;
const CHANGE_CIPHER_SPEC: usize = 6;
/// The size of a ServerHello in bytes, not counting the key share.
const SERVER_HELLO: usize = 58;
/// The size of a ServerHello over TCP, not counting the key share. Unlike over QUIC, the message
/// has a record header and echoes the client's 32-byte session ID.
const SERVER_HELLO_OVER_TCP: usize = SERVER_HELLO + 5 + 32;
/// The size of the EncryptedExtensions message in bytes, not counting the ALPN protocol name.
const ENCRYPTED_EXTENSIONS: usize = MESSAGE_HEADER + 2 + EXTENSION_HEADER + 3;
/// The size of the QUIC transport parameters extension that the lab's server sends. Other servers
/// differ by some tens of bytes.
const QUIC_TRANSPORT_PARAMETERS: usize = EXTENSION_HEADER + 112;
const FINISHED: usize = MESSAGE_HEADER + 48;
/// The size of the client's pre_shared_key extension, which holds a 32-byte ticket, the ticket's
/// age and a 48-byte binder.
const PRE_SHARED_KEY_OFFER: usize = EXTENSION_HEADER + (2 + 2 + 32 + 4) + (2 + 1 + 48);
const PRE_SHARED_KEY_CHOICE: usize = EXTENSION_HEADER + 2;

/// The certificates and OCSP response that one side sends in a handshake, and the length of its
/// handshake signature. Only the sizes are realistic; the certificates' signatures are not valid.
#[derive(Clone, Debug)]
pub struct Credentials {
    certificates: Vec<CertificateDer<'static>>,
    facts: Vec<CertificateFacts>,
    ocsp_response: Vec<u8>,
    handshake_signature_bytes: usize,
}

/// The parameters of a TLS handshake that determine the handshake's size.
#[derive(Clone, Copy)]
pub struct HandshakePlan<'a> {
    /// The version of HTTP, which decides whether TLS runs in records over TCP or without records
    /// over QUIC.
    pub protocol: Protocol,
    /// The key exchange group, which decides the size of the key shares.
    pub group: Group,
    /// The size in bytes to which the ClientHello is padded, not counting any session ticket.
    pub client_hello_bytes: u64,
    /// The certificate chain that the server sends.
    pub server: &'a Credentials,
    /// The certificate chain that the client sends, or `None` if the server asks for no
    /// certificate.
    pub client: Option<&'a Credentials>,
    /// Whether both sides compress their certificates with Brotli.
    pub compression: bool,
    /// Whether the client resumes a session, so that no certificates are sent.
    pub resumption: bool,
}

/// The bytes of TLS in each of a handshake's three flights. A flight is the messages that one side
/// sends without waiting for the peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flights {
    /// The size of the client's first flight, the ClientHello, in bytes.
    pub client_hello: u64,
    /// The size of the server's flight, from the ServerHello through Finished, in bytes.
    pub server: u64,
    /// The size of the client's last flight, with any client certificates and Finished, in bytes.
    pub client_finished: u64,
}

/// A breakdown of the bytes in the server's handshake flight, by what the bytes are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FlightParts {
    /// The size of the server's key share, in bytes.
    pub key_share: u64,
    /// The bytes of the public keys in the server's certificates.
    pub public_keys: u64,
    /// The bytes of the signatures on the certificates, or of the proof in a Merkle Tree
    /// Certificate.
    pub certificate_signatures: u64,
    /// The bytes of the signed certificate timestamps (SCTs) that the certificates embed.
    pub scts: u64,
    /// The size of the stapled OCSP response, in bytes.
    pub ocsp_response: u64,
    /// The bytes of the signature in the server's CertificateVerify message.
    pub handshake_signature: u64,
    /// All remaining bytes of the server's flight, such as names, extensions and TLS framing.
    pub other: u64,
}

impl Credentials {
    pub(crate) fn new(
        certificates: Vec<CertificateDer<'static>>,
        ocsp_response: Vec<u8>,
    ) -> Result<Self> {
        let facts = Vec::from_iter(certificates.iter().filter_map(|der| CertificateFacts::of(der)));
        let leaf = facts.first().filter(|_| facts.len() == certificates.len());
        let leaf = leaf.ok_or_else(|| miette!("a stand-in certificate is not valid X.509"))?;
        let handshake_signature_bytes = leaf.largest_signature_bytes().ok_or_else(|| {
            miette!(
                help = "give a chain whose leaf has an RSA, ECDSA, EdDSA or ML-DSA key",
                "the size of a handshake signature is not known for the leaf's key: {}",
                leaf.key_algorithm
            )
        })?;
        Ok(Self { certificates, facts, ocsp_response, handshake_signature_bytes })
    }

    /// Removes every certificate except the leaf, to model a peer that has the intermediates
    /// already.
    pub fn without_intermediates(mut self) -> Self {
        self.certificates.truncate(1);
        self.facts.truncate(1);
        self
    }

    /// Returns the total size of the certificates in DER encoding, in bytes.
    pub fn chain_bytes(&self) -> u64 {
        self.sum(|certificate| certificate.bytes)
    }

    /// Returns the size of the DER certificates plus any stapled OCSP response, in bytes.
    pub fn stapled_chain_bytes(&self) -> u64 {
        self.chain_bytes() + self.ocsp_response.len() as u64
    }

    /// Returns the name of the algorithm of the leaf's key, such as `ecdsa-p256`.
    pub fn key_algorithm(&self) -> &str {
        &self.facts[0].key_algorithm
    }

    fn sum(&self, bytes: fn(&CertificateFacts) -> usize) -> u64 {
        self.facts.iter().map(bytes).sum::<usize>() as u64
    }

    /// Returns the combined size of the Certificate and CertificateVerify messages, in bytes.
    fn message_bytes(&self, compression: bool) -> usize {
        let mut body = self.certificate_message();
        let mut certificate = body.len();
        if compression {
            // A real server compresses once at a higher level, and may save some tens of bytes
            // more.
            body =
                BROTLI_COMPRESSOR.compress(body, CompressionLevel::Interactive).unwrap_or_default();
            certificate = if body.is_empty() { certificate } else { 2 + 3 + 3 + body.len() };
        }
        MESSAGE_HEADER + certificate + MESSAGE_HEADER + 2 + 2 + self.handshake_signature_bytes
    }

    fn certificate_message(&self) -> Vec<u8> {
        const STATUS_REQUEST: [u8; 2] = [0, 5];
        const OCSP: u8 = 1;
        let entry = |(index, certificate): (usize, &CertificateDer<'_>)| {
            let mut extensions = Vec::new();
            if index == 0 && !self.ocsp_response.is_empty() {
                let status = [vec![OCSP], vector(3, &self.ocsp_response)].concat();
                extensions = [STATUS_REQUEST.to_vec(), vector(2, &status)].concat();
            }
            [vector(3, certificate), vector(2, &extensions)].concat()
        };
        let entries = Vec::from_iter(self.certificates.iter().enumerate().flat_map(entry));
        [vector(1, &[]), vector(3, &entries)].concat()
    }
}

impl HandshakePlan<'_> {
    /// Calculates the size of each flight of the handshake. The sizes are exact, except that an
    /// ECDSA signature is counted at its maximum length, and the compressed size of certificates is
    /// an estimate.
    pub fn flights(&self) -> Flights {
        let (mut offer, mut choice, mut from_server, mut from_client) = (0, 0, 0, 0);
        if self.resumption {
            (offer, choice) = (PRE_SHARED_KEY_OFFER, PRE_SHARED_KEY_CHOICE);
        } else {
            from_server = self.server.message_bytes(self.compression);
            if let Some(client) = self.client {
                from_server += self.certificate_request_bytes();
                from_client = client.message_bytes(self.compression);
            }
        }
        from_server += ENCRYPTED_EXTENSIONS + self.protocol.alpn().len() + FINISHED;
        from_client += FINISHED;
        let (server, client) = if self.protocol.is_quic() {
            (SERVER_HELLO + QUIC_TRANSPORT_PARAMETERS + from_server, from_client)
        } else {
            (SERVER_HELLO_OVER_TCP + encrypted(from_server), encrypted(from_client))
        };
        Flights {
            client_hello: self.client_hello_bytes + offer as u64,
            server: (server + self.group.share_bytes()[1] + choice) as u64,
            client_finished: client as u64,
        }
    }

    /// Breaks a server's flight of `total` bytes down into key share, keys, signatures and so on.
    /// Returns `None` if the certificates are compressed, or if the parts add up to more than
    /// `total`.
    pub fn parts(&self, total: u64) -> Option<FlightParts> {
        let (key_share, server) = (self.group.share_bytes()[1] as u64, self.server);
        let mut parts = FlightParts { key_share, ..FlightParts::default() };
        if !self.resumption {
            parts.public_keys = server.sum(|certificate| certificate.key_bytes);
            parts.certificate_signatures = server.sum(|certificate| certificate.signature_bytes);
            parts.scts = server.sum(|certificate| certificate.sct_bytes);
            parts.ocsp_response = server.ocsp_response.len() as u64;
            parts.handshake_signature = server.handshake_signature_bytes as u64;
        }
        let certificates = parts.public_keys + parts.certificate_signatures + parts.scts;
        let named = key_share + certificates + parts.ocsp_response + parts.handshake_signature;
        Some(FlightParts { other: total.checked_sub(named)?, ..parts })
            .filter(|_| !self.compression)
    }

    /// Returns the size of the CertificateRequest message, which lists the server's signature
    /// schemes and the name of one root CA.
    fn certificate_request_bytes(&self) -> usize {
        const NAME_FRAMING: usize = 13;
        let algorithms = Provider::default().defaults().signature_verification_algorithms;
        let schemes = EXTENSION_HEADER + 2 + 2 * algorithms.supported_schemes().len();
        let authorities = EXTENSION_HEADER + 2 + 2 + NAME_FRAMING + ROOT_NAME.len();
        let compression = if self.compression { EXTENSION_HEADER + 3 } else { 0 };
        MESSAGE_HEADER + 1 + 2 + schemes + authorities + compression
    }
}

/// Returns the bytes that `messages` bytes of handshake messages take as encrypted TLS records,
/// including the ChangeCipherSpec that each side sends for middlebox compatibility.
fn encrypted(messages: usize) -> usize {
    CHANGE_CIPHER_SPEC + messages + RECORD_OVERHEAD * messages.div_ceil(RECORD_PAYLOAD)
}

/// Encodes `body` as a TLS vector, with a big-endian length prefix of `width` bytes.
pub(crate) fn vector(width: usize, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes()[4 - width..], body].concat()
}
