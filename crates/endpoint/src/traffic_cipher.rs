//! Derives keys from a TLS 1.3 traffic secret, and decrypts TLS records and QUIC packets with them.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey, quic};
use aws_lc_rs::hkdf::{self, KeyType, Prk};
use rustls::CipherSuite;
use zeroize::Zeroizing;

use crate::negotiated::iana_name;

/// The algorithms with which one TLS 1.3 cipher suite protects traffic.
#[derive(Clone, Copy)]
pub struct TrafficCipher {
    hkdf: hkdf::Algorithm,
    aead: &'static aead::Algorithm,
    /// The algorithm that protects the headers of QUIC packets.
    pub header_protection: &'static quic::Algorithm,
}

const SUITES: [(CipherSuite, TrafficCipher); 3] = [
    (CipherSuite::TLS13_AES_128_GCM_SHA256, TrafficCipher::AES_128_GCM),
    (CipherSuite::TLS13_AES_256_GCM_SHA384, TrafficCipher::AES_256_GCM),
    (CipherSuite::TLS13_CHACHA20_POLY1305_SHA256, TrafficCipher::CHACHA20_POLY1305),
];

impl TrafficCipher {
    /// The algorithms of `TLS_AES_128_GCM_SHA256`, which also protect QUIC's Initial packets.
    pub const AES_128_GCM: Self = Self {
        hkdf: hkdf::HKDF_SHA256,
        aead: &aead::AES_128_GCM,
        header_protection: &quic::AES_128,
    };
    const AES_256_GCM: Self = Self {
        hkdf: hkdf::HKDF_SHA384,
        aead: &aead::AES_256_GCM,
        header_protection: &quic::AES_256,
    };
    const CHACHA20_POLY1305: Self = Self {
        hkdf: hkdf::HKDF_SHA256,
        aead: &aead::CHACHA20_POLY1305,
        header_protection: &quic::CHACHA20,
    };

    pub(crate) fn of(suite: CipherSuite) -> Option<Self> {
        SUITES.into_iter().find_map(|(own, cipher)| (own == suite).then_some(cipher))
    }

    /// Returns the algorithms of the cipher suite with this IANA name, or `None` if it is unknown.
    pub fn named(name: &str) -> Option<Self> {
        SUITES.into_iter().find_map(|(own, cipher)| (iana_name(own)? == name).then_some(cipher))
    }

    /// Derives `length` bytes from a traffic secret, with [`expand_label`] and this suite's hash.
    pub fn expand(self, secret: &[u8], label: &str, length: usize) -> Option<Zeroizing<Vec<u8>>> {
        expand_label(&Prk::new_less_safe(self.hkdf, secret), label, length)
    }

    /// Decrypts the record or packet with this sequence `number` in place (RFC 8446, sections 5.2,
    /// 5.3 and 7.3), or returns `None` if authentication fails. `label_prefix` begins the labels of
    /// the key and the IV: it is empty for TLS records, and `"quic "` for QUIC packets.
    pub fn open<'a>(
        self,
        label_prefix: &str,
        secret: &[u8],
        number: u64,
        header: &[u8],
        sealed: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let key = self.expand(secret, &format!("{label_prefix}key"), self.aead.key_len())?;
        let mut nonce = self.expand(secret, &format!("{label_prefix}iv"), NONCE_LEN)?;
        for (byte, count) in nonce.iter_mut().rev().zip(number.to_le_bytes()) {
            *byte ^= count;
        }
        let key = LessSafeKey::new(UnboundKey::new(self.aead, &key).ok()?);
        let nonce = Nonce::try_assume_unique_for_key(&nonce).ok()?;
        Some(key.open_in_place(nonce, Aad::from(header), sealed).ok()?)
    }
}

/// Computes HKDF-Expand-Label with an empty context (RFC 8446, section 7.1).
pub fn expand_label(secret: &Prk, label: &str, length: usize) -> Option<Zeroizing<Vec<u8>>> {
    struct Length(usize);
    impl KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let label = format!("tls13 {label}");
    let info: [&[u8]; 3] = [&[0, length as u8, label.len() as u8], label.as_bytes(), &[0]];
    let mut output = Zeroizing::new(vec![0; length]);
    secret.expand(&info, Length(length)).ok()?.fill(&mut output).ok()?;
    Some(output)
}
