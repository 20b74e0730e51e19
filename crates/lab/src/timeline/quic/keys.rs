//! Removes QUIC's header protection and decrypts its packets (RFC 9001, sections 5 and 6).

use aws_lc_rs::aead::quic;
use aws_lc_rs::hkdf::{self, Salt};
use keyshare_endpoint::{TrafficCipher, expand_label};
use zeroize::Zeroizing;

/// The salt from which QUIC version 1 derives the keys of Initial packets.
const INITIAL_SALT: [u8; 20] = [
    0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17, 0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad,
    0xcc, 0xbb, 0x7f, 0x0a,
];
const LONGEST_PACKET_NUMBER: usize = 4;

type Secret = Zeroizing<Vec<u8>>;

/// Decrypts the packets that one side sends in one packet number space.
pub(super) struct Opener {
    cipher: TrafficCipher,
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
        Self::new(TrafficCipher::AES_128_GCM, expand_label(&shared, label, 32)?)
    }

    pub(super) fn new(cipher: TrafficCipher, secret: Secret) -> Option<Self> {
        let key = cipher.expand(&secret, "quic hp", cipher.header_protection.key_len())?;
        let header_key = quic::HeaderProtectionKey::new(cipher.header_protection, &key).ok()?;
        let updated = cipher.expand(&secret, "quic ku", secret.len())?;
        Some(Self { cipher, header_key, secrets: vec![secret, updated], next_number: 0 })
    }

    /// Decrypts a packet whose packet number field begins at `offset`. Returns the packet number
    /// and the plaintext frames, or `None` if these keys do not decrypt the packet.
    pub(super) fn open(&mut self, packet: &[u8], offset: usize) -> Option<(u64, Vec<u8>)> {
        let sample = packet
            .get(offset + LONGEST_PACKET_NUMBER..)?
            .get(..self.cipher.header_protection.sample_len())?;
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
            self.secrets.push(self.cipher.expand(latest, "quic ku", latest.len())?);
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
        Some(self.cipher.open("quic ", secret, number, header, &mut sealed.to_vec())?.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The secret and the packet in this test come from RFC 9001, appendix A.5.
    #[test]
    fn packet_of_the_rfc_opens_and_a_changed_one_does_not() {
        let secret = "9ac312a7f877468ebe69422748ad00a15443f18203a07d6060f688f30f21632b";
        let cipher = TrafficCipher::named("TLS_CHACHA20_POLY1305_SHA256").unwrap();
        let mut opener = Opener::new(cipher, hex::decode(secret).unwrap().into()).unwrap();
        opener.next_number = 654_360_000;
        let mut packet = hex::decode("4cfe4189655e5cd55c41f69080575d7999c25a5bfb").unwrap();
        assert_eq!(opener.open(&packet, 1), Some((654_360_564, vec![1])));
        packet[4] ^= 1;
        assert_eq!(opener.open(&packet, 1), None);
    }

    #[test]
    fn unknown_suite_has_no_keys() {
        let has_keys = |name: &str| {
            TrafficCipher::named(name)
                .and_then(|cipher| Opener::new(cipher, vec![0_u8; 32].into()))
                .is_some()
        };
        assert!(has_keys("TLS_AES_128_GCM_SHA256"));
        assert!(!has_keys("TLS_AES_128_CCM_SHA256"));
    }
}
