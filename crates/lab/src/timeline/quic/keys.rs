//! Removes QUIC's header protection and decrypts its packets (RFC 9001, sections 5 and 6).

use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey, quic};
use aws_lc_rs::hkdf::{self, KeyType, Prk, Salt};
use zeroize::Zeroizing;

/// The salt from which QUIC version 1 derives the keys of Initial packets.
const INITIAL_SALT: [u8; 20] = [
    0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17, 0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad,
    0xcc, 0xbb, 0x7f, 0x0a,
];
const LONGEST_PACKET_NUMBER: usize = 4;

type Secret = Zeroizing<Vec<u8>>;

#[derive(Clone, Copy)]
pub(super) struct Suite {
    hkdf: hkdf::Algorithm,
    aead: &'static aead::Algorithm,
    header_protection: &'static quic::Algorithm,
}

impl Suite {
    const INITIAL: Self = Self {
        hkdf: hkdf::HKDF_SHA256,
        aead: &aead::AES_128_GCM,
        header_protection: &quic::AES_128,
    };

    pub(super) fn named(name: &str) -> Self {
        match name {
            "TLS_AES_256_GCM_SHA384" => Self {
                hkdf: hkdf::HKDF_SHA384,
                aead: &aead::AES_256_GCM,
                header_protection: &quic::AES_256,
            },
            "TLS_CHACHA20_POLY1305_SHA256" => Self {
                hkdf: hkdf::HKDF_SHA256,
                aead: &aead::CHACHA20_POLY1305,
                header_protection: &quic::CHACHA20,
            },
            _ => Self::INITIAL,
        }
    }

    fn expand(self, secret: &[u8], label: &str, length: usize) -> Option<Secret> {
        expand_label(&Prk::new_less_safe(self.hkdf, secret), label, length)
    }
}

/// Computes HKDF-Expand-Label with an empty context (RFC 8446, section 7.1).
fn expand_label(secret: &Prk, label: &str, length: usize) -> Option<Secret> {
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

/// Decrypts the packets that one side sends in one packet number space.
pub(super) struct Opener {
    suite: Suite,
    header_key: quic::HeaderProtectionKey,
    /// The traffic secret of each key phase so far, followed by the secret of the next key update,
    /// which no packet has used yet.
    secrets: Vec<Secret>,
    next_number: u64,
}

impl Opener {
    /// Derives one side's keys for Initial packets from the destination connection ID of the
    /// client's Initial packet.
    pub(super) fn initial(destination: &[u8], of_client: bool) -> Option<Self> {
        let shared = Salt::new(hkdf::HKDF_SHA256, &INITIAL_SALT).extract(destination);
        let label = if of_client { "client in" } else { "server in" };
        Self::new(Suite::INITIAL, expand_label(&shared, label, 32)?)
    }

    pub(super) fn new(suite: Suite, secret: Secret) -> Option<Self> {
        let key = suite.expand(&secret, "quic hp", suite.header_protection.key_len())?;
        let header_key = quic::HeaderProtectionKey::new(suite.header_protection, &key).ok()?;
        let updated = suite.expand(&secret, "quic ku", secret.len())?;
        Some(Self { suite, header_key, secrets: vec![secret, updated], next_number: 0 })
    }

    /// Decrypts a packet whose packet number field begins at `offset`. Returns the packet number
    /// and the plaintext frames, or `None` if these keys do not decrypt the packet.
    pub(super) fn open(&mut self, packet: &[u8], offset: usize) -> Option<(u64, Vec<u8>)> {
        let sample = packet
            .get(offset + LONGEST_PACKET_NUMBER..)?
            .get(..self.suite.header_protection.sample_len())?;
        let mask = self.header_key.new_mask(sample).ok()?;
        let is_long = packet[0] & 0x80 != 0;
        let first = packet[0] ^ (mask[0] & if is_long { 0x0f } else { 0x1f });
        let (header, sealed) = packet.split_at(offset + 1 + usize::from(first & 3));
        let mut header = header.to_vec();
        header[0] = first;
        header[offset..].iter_mut().zip(&mask[1..]).for_each(|(byte, mask)| *byte ^= mask);
        let number = self.expand_packet_number(&header[offset..]);

        let (generation, frames) = (0..self.secrets.len()).rev().find_map(|generation| {
            Some((generation, self.decrypt(&self.secrets[generation], number, &header, sealed)?))
        })?;
        if generation + 1 == self.secrets.len() {
            let latest = &self.secrets[generation];
            self.secrets.push(self.suite.expand(latest, "quic ku", latest.len())?);
        }
        self.next_number = self.next_number.max(number + 1);
        Some((number, frames))
    }

    /// Expands a truncated packet number to the full number that is nearest to the next expected
    /// number (RFC 9000, appendix A.3).
    fn expand_packet_number(&self, last_bytes: &[u8]) -> u64 {
        let span = 1 << (8 * last_bytes.len());
        let end = last_bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let least = self.next_number.saturating_sub(span / 2 - 1);
        least + end.wrapping_sub(least) % span
    }

    fn decrypt(&self, secret: &[u8], number: u64, header: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let key = self.suite.expand(secret, "quic key", self.suite.aead.key_len())?;
        let key = LessSafeKey::new(UnboundKey::new(self.suite.aead, &key).ok()?);
        let mut nonce = self.suite.expand(secret, "quic iv", aead::NONCE_LEN)?;
        nonce.iter_mut().rev().zip(number.to_le_bytes()).for_each(|(byte, own)| *byte ^= own);
        let nonce = Nonce::try_assume_unique_for_key(&nonce).ok()?;
        Some(key.open_in_place(nonce, Aad::from(header), &mut sealed.to_vec()).ok()?.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The secret and the packet in this test come from RFC 9001, appendix A.5.
    #[test]
    fn packet_of_the_rfc_opens_and_a_changed_one_does_not() {
        let secret = "9ac312a7f877468ebe69422748ad00a15443f18203a07d6060f688f30f21632b";
        let suite = Suite::named("TLS_CHACHA20_POLY1305_SHA256");
        let mut opener = Opener::new(suite, hex::decode(secret).unwrap().into()).unwrap();
        opener.next_number = 654_360_000;
        let mut packet = hex::decode("4cfe4189655e5cd55c41f69080575d7999c25a5bfb").unwrap();
        assert_eq!(opener.open(&packet, 1), Some((654_360_564, vec![1])));
        packet[4] ^= 1;
        assert_eq!(opener.open(&packet, 1), None);
    }
}
