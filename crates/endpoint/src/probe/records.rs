//! Parses the TLS records that a server sends over TCP, and decrypts TLS 1.3 handshake records.

use rustls::{AlertDescription, ContentType};

use super::flight::{Flight, MAX_FLIGHT_BYTES, Reader};
use crate::TrafficCipher;

const HEADER_BYTES: usize = 5;
/// How many of a server's first bytes are kept, which is enough to recognize a protocol other than
/// TLS.
const OPENING_BYTES: usize = 80;

#[derive(Default)]
pub(super) struct Records {
    /// The buffered bytes of a TLS record that is still incomplete.
    pending: Vec<u8>,
    total_bytes: usize,
    decrypted_records: u64,
    pub(super) flight: Flight,
    /// The first bytes that the server sent, which identify the protocol if it is not TLS.
    pub(super) opening: Vec<u8>,
    pub(super) alert: Option<AlertDescription>,
    /// Whether the server sent something that is not a TLS record, a record that does not decrypt,
    /// or more than `MAX_FLIGHT_BYTES`.
    pub(super) is_broken: bool,
}

impl Records {
    /// Returns whether the probe can stop reading, because the server has finished its flight, sent
    /// an alert, or sent invalid data.
    pub(super) fn have_ended(&self) -> bool {
        self.flight.is_whole || self.alert.is_some() || self.is_broken
    }

    /// Parses more bytes from the server. `secret` is the server's handshake traffic secret, or
    /// `None` before the key exchange has produced that secret.
    pub(super) fn add(&mut self, bytes: &[u8], secret: Option<&[u8]>) {
        self.opening.extend(bytes.iter().take(OPENING_BYTES - self.opening.len()));
        self.total_bytes += bytes.len();
        self.is_broken |= self.total_bytes > MAX_FLIGHT_BYTES;
        self.pending.extend(bytes);
        while !self.have_ended() {
            let mut reader = Reader(&self.pending);
            let Some(kind) = reader.number(1).map(|kind| ContentType::from(kind as u8)) else {
                return;
            };
            self.is_broken = kind.as_str().is_none();
            let Some(body) = reader.code().and_then(|_version| reader.vector(2)) else { return };
            let mut record = Vec::from_iter(self.pending.drain(..HEADER_BYTES + body.0.len()));
            self.is_broken |= self.read(kind, &mut record, secret).is_none();
        }
    }

    fn read(&mut self, kind: ContentType, record: &mut [u8], secret: Option<&[u8]>) -> Option<()> {
        let (header, body) = record.split_at_mut(HEADER_BYTES);
        match kind {
            ContentType::Handshake => self.flight.add_plain(body),
            ContentType::Alert => self.read_alert(body)?,
            ContentType::ApplicationData => {
                let cipher = TrafficCipher::of(self.flight.hello?.cipher_suite.into())?;
                let padded = cipher.open("", secret?, self.decrypted_records, header, body)?;
                self.decrypted_records += 1;
                let end = padded.iter().rposition(|&byte| byte != 0)?;
                let is_alert = ContentType::from(padded[end]) == ContentType::Alert;
                self.flight.add_decrypted(if is_alert { &[] } else { &padded[..end] });
                if is_alert {
                    self.read_alert(&padded[..end])?;
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Records an alert from the server. An unrecognized_name warning is ignored, because a server
    /// with TLS 1.2 or older may send that warning and continue the handshake.
    fn read_alert(&mut self, body: &[u8]) -> Option<()> {
        const WARNING: u8 = 1;
        let &[level, description] = body.first_chunk()?;
        let alert = AlertDescription::from(description);
        self.alert =
            Some(alert).filter(|_| (level, alert) != (WARNING, AlertDescription::UnrecognisedName));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt, SeedableRng};

    use super::*;

    /// Returns a record with a TLS 1.3 ServerHello for X25519MLKEM768, followed by a Certificate
    /// message that is wrongly unencrypted.
    fn forged_flight() -> Vec<u8> {
        let extensions = [0, 12, 0, 43, 0, 2, 3, 4, 0, 51, 0, 2, 0x11, 0xec];
        let hello = [&[2, 0, 0, 52, 3, 3][..], &[7; 32], &[0, 0x13, 1, 0], &extensions].concat();
        let certificate = [11, 0, 0, 10, 0, 0, 0, 6, 0, 0, 1, 9, 0, 0];
        [&[22, 3, 3, 0, 70][..], &hello, &certificate].concat()
    }

    #[test]
    fn nothing_counts_after_a_server_hello_unless_it_decrypts() {
        let mut records = Records::default();
        forged_flight().iter().for_each(|&byte| records.add(&[byte], Some(&[0; 32])));
        assert_eq!(records.flight.hello.unwrap().group, Some(0x11ec));
        assert!(!records.have_ended() && records.flight.chain.is_empty());
        records.add(&[&[23, 3, 3, 0, 40][..], &[1; 40]].concat(), Some(&[0; 32]));
        assert!(records.is_broken && !records.flight.is_decrypted);
    }

    #[test]
    fn damaged_flights_neither_panic_nor_decrypt() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let (mut bytes, mut records) = (forged_flight().repeat(2), Records::default());
            for _ in 0..random.random_range(1..6) {
                let place = random.random_range(..bytes.len());
                bytes[place] = (random.next_u32() % 60) as u8;
            }
            bytes
                .chunks(random.random_range(1..200))
                .for_each(|piece| records.add(piece, Some(&[0; 32])));
            assert!(!records.flight.is_decrypted);
        }
    }
}
