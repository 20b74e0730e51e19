//! Parses the handshake messages that a server sends, in any version of TLS.
//!
//! The probe needs its own parser because rustls aborts on some messages, such as a chain of over
//! 64 KiB, and reports nothing about a handshake that did not finish.

use rustls::pki_types::CertificateDer;
use rustls::{HandshakeType, ProtocolVersion};

/// The most handshake bytes that the probe reads from a server, which bounds the probe's memory.
/// Real clients accept far less.
pub(super) const MAX_FLIGHT_BYTES: usize = 1 << 20;

/// The first eight bytes of the fixed random value that marks a ServerHello as a HelloRetryRequest
/// (RFC 8446, section 4.1.3).
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];
/// The bytes with which a server that supports TLS 1.3 ends its random value when it negotiates TLS
/// 1.2 (RFC 8446, section 4.1.3).
const DOWNGRADE_MARK: &[u8] = b"DOWNGRD\x01";
const NAMED_CURVE: usize = 3;

/// The IANA numbers of the TLS extensions that the probe writes or reads.
pub(super) mod extension {
    pub(crate) const SERVER_NAME: u16 = 0;
    pub(crate) const STATUS_REQUEST: u16 = 5;
    pub(crate) const SUPPORTED_GROUPS: u16 = 10;
    pub(crate) const POINT_FORMATS: u16 = 11;
    pub(crate) const SIGNATURE_ALGORITHMS: u16 = 13;
    pub(crate) const ALPN: u16 = 16;
    pub(crate) const PADDING: u16 = 21;
    pub(crate) const EXTENDED_MASTER_SECRET: u16 = 23;
    pub(crate) const SUPPORTED_VERSIONS: u16 = 43;
    pub(crate) const KEY_SHARE: u16 = 51;
}

/// The parsed contents of the handshake messages that a server has sent so far.
#[derive(Default)]
pub(super) struct Flight {
    /// The buffered bytes of a handshake message that is still incomplete.
    pending: Vec<u8>,
    pub(super) retry: Option<ServerHello>,
    pub(super) hello: Option<ServerHello>,
    /// Whether the server sent anything that decrypted under the handshake keys, which proves that
    /// the key exchange succeeded.
    pub(super) is_decrypted: bool,
    pub(super) alpn: Option<String>,
    pub(super) asks_for_certificate: bool,
    pub(super) chain: Vec<CertificateDer<'static>>,
    pub(super) ocsp_response: Vec<u8>,
    /// The signature scheme in the server's CertificateVerify message, which only TLS 1.3 servers
    /// send.
    pub(super) scheme: Option<u16>,
    /// The named curve in the server's ServerKeyExchange message, for ECDHE in TLS 1.2 or older.
    pub(super) curve: Option<u16>,
    /// Whether the server's flight is complete, which Finished or ServerHelloDone signals.
    pub(super) is_whole: bool,
}

#[derive(Clone, Copy)]
pub(super) struct ServerHello {
    pub(super) version: ProtocolVersion,
    pub(super) cipher_suite: u16,
    pub(super) group: Option<u16>,
    pub(super) is_downgrade: bool,
}

impl Flight {
    pub(super) fn is_tls_1_3(&self) -> bool {
        self.hello.is_some_and(|hello| hello.version == ProtocolVersion::TLSv1_3)
    }

    /// Parses handshake bytes that arrived unencrypted. In TLS 1.3, unencrypted messages after the
    /// ServerHello are ignored.
    pub(super) fn add_plain(&mut self, bytes: &[u8]) {
        self.add(bytes, false);
    }

    pub(super) fn add_decrypted(&mut self, bytes: &[u8]) {
        self.is_decrypted = true;
        self.add(bytes, true);
    }

    fn add(&mut self, bytes: &[u8], is_decrypted: bool) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend(bytes);
        let mut rest = &pending[..];
        while self.is_tls_1_3() == is_decrypted && !self.is_whole {
            let mut message = Reader(rest);
            let Some((kind, body)) = message.number(1).zip(message.vector(3)) else {
                let read = pending.len() - rest.len();
                pending.drain(..read);
                self.pending = pending;
                return;
            };
            // A malformed message is skipped here, because rustls reports the error.
            self.read(HandshakeType::from(kind as u8), body);
            rest = message.0;
        }
    }

    fn read(&mut self, kind: HandshakeType, mut body: Reader<'_>) -> Option<()> {
        match kind {
            HandshakeType::ServerHello if self.hello.is_none() => self.read_hello(body)?,
            HandshakeType::EncryptedExtensions => {
                let mut alpn = body.vector(2)?.extension(extension::ALPN)?;
                self.alpn = Some(String::from_utf8_lossy(alpn.vector(2)?.vector(1)?.0).into());
            }
            HandshakeType::CertificateRequest => self.asks_for_certificate = true,
            HandshakeType::Certificate if self.chain.is_empty() => self.read_chain(body)?,
            HandshakeType::CertificateStatus => self.ocsp_response = body.ocsp_response()?,
            HandshakeType::ServerKeyExchange if body.number(1)? == NAMED_CURVE => {
                self.curve = body.code()
            }
            HandshakeType::CertificateVerify => self.scheme = body.code(),
            HandshakeType::Finished | HandshakeType::ServerHelloDone => self.is_whole = true,
            _ => {}
        }
        Some(())
    }

    fn read_hello(&mut self, mut body: Reader<'_>) -> Option<()> {
        let (legacy_version, random, _session) = (body.code()?, body.bytes(32)?, body.vector(1)?);
        let (cipher_suite, _compression) = (body.code()?, body.number(1)?);
        let extensions = body.vector(2).unwrap_or(Reader(&[]));
        let code_in = |kind| extensions.extension(kind)?.code();
        let hello = Some(ServerHello {
            version: code_in(extension::SUPPORTED_VERSIONS).unwrap_or(legacy_version).into(),
            cipher_suite,
            group: code_in(extension::KEY_SHARE),
            is_downgrade: random.ends_with(DOWNGRADE_MARK),
        });
        *(if random.starts_with(&RETRY_RANDOM) { &mut self.retry } else { &mut self.hello }) =
            hello;
        Some(())
    }

    fn read_chain(&mut self, mut body: Reader<'_>) -> Option<()> {
        /// The most certificates that the probe keeps from one chain, to bound memory. No client
        /// builds a certification path from more.
        const MAX_CERTIFICATES: usize = 256;
        let is_tls_1_3 = self.is_tls_1_3();
        if is_tls_1_3 {
            let _context = body.vector(1)?;
        }
        let mut entries = body.vector(3)?;
        while self.chain.len() < MAX_CERTIFICATES {
            self.chain.push(entries.vector(3)?.0.to_vec().into());
            let extensions = if is_tls_1_3 { entries.vector(2)? } else { continue };
            if let Some(status) =
                extensions.extension(extension::STATUS_REQUEST).filter(|_| self.chain.len() == 1)
            {
                self.ocsp_response = status.ocsp_response()?;
            }
        }
        Some(())
    }
}

/// A cursor that reads TLS integers and length-prefixed vectors from the front of a byte slice.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub(super) fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.bytes(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    pub(super) fn code(&mut self) -> Option<u16> {
        self.number(2).map(|code| code as u16)
    }

    /// Reads a TLS vector: a big-endian length of `width` bytes, followed by that many bytes.
    pub(super) fn vector(&mut self, width: usize) -> Option<Self> {
        let length = self.number(width)?;
        self.bytes(length).map(Self)
    }

    fn extension(mut self, wanted: u16) -> Option<Self> {
        let mut all = std::iter::from_fn(|| self.code().zip(self.vector(2)));
        all.find_map(|(kind, body)| (kind == wanted).then_some(body))
    }

    fn ocsp_response(mut self) -> Option<Vec<u8>> {
        let _status_type = self.number(1)?;
        Some(self.vector(3)?.0.to_vec())
    }
}
