//! Decrypts the datagrams of one QUIC connection in a capture, and classifies what each datagram
//! carries.

use std::collections::HashMap;

use keyshare_endpoint::TrafficCipher;
use zeroize::Zeroizing;

use super::keys::Opener;
use super::wire::{self, Frame, Sealed, Space};
use crate::timeline::Content;

/// The position of the client random in a ClientHello, after the message's type, length and
/// version.
const CLIENT_RANDOM: std::ops::Range<usize> = 6..38;

/// A summary of the decrypted QUIC packets in one UDP datagram.
pub(super) struct Contents {
    /// The kind of the first handshake or HTTP data in the datagram.
    pub(super) content: Content,
    /// The number of bytes of TLS messages, HTTP requests and HTTP responses in the datagram.
    pub(super) bytes: u32,
    /// Whether any of the datagram's TLS or HTTP data had been sent before.
    pub(super) is_retransmission: bool,
    /// The packet number space and the packet number of each QUIC packet in the datagram.
    pub(super) numbers: Vec<(Space, u64)>,
    /// The packet number space and the packet number of the latest packet that the datagram
    /// acknowledges.
    pub(super) acknowledges: Option<(Space, u64)>,
    /// Whether the datagram validates the client's address when the server receives it, which lifts
    /// the amplification limit.
    pub(super) proves_address: bool,
}

/// The state needed to decrypt one QUIC connection. The first Initial packet passed to `read`
/// determines which connection is followed.
pub(super) struct Connection<'a> {
    key_log: &'a str,
    /// The algorithms of the connection's cipher suite. If the suite is unknown, only Initial
    /// packets can be decrypted.
    cipher: Option<TrafficCipher>,
    retried: bool,
    /// The first connection ID that each side chose for itself, with the client's at index 0.
    ids: [Option<Vec<u8>>; 2],
    client_random: Option<String>,
    /// The decryption keys, indexed by whether the client is the sender and by the packet number
    /// space.
    openers: HashMap<(bool, Space), Opener>,
    /// The highest offset sent so far in each stream, indexed by whether the client is the sender,
    /// the packet number space and the stream ID (`None` for CRYPTO frames).
    sent_up_to: HashMap<(bool, Space, Option<u64>), u64>,
}

impl<'a> Connection<'a> {
    pub(super) fn new(key_log: &'a str, cipher_suite: &str, retried: bool) -> Self {
        Self {
            key_log,
            cipher: TrafficCipher::named(cipher_suite),
            retried,
            ids: [None, None],
            client_random: None,
            openers: HashMap::new(),
            sent_up_to: HashMap::new(),
        }
    }

    /// Decrypts and summarises one datagram, or returns `None` if it belongs to another connection.
    /// Datagrams must be passed in the order in which they were sent.
    pub(super) fn read(&mut self, datagram: &[u8], from_client: bool) -> Option<Contents> {
        let mut contents = Contents {
            content: Content::Acknowledgement,
            bytes: 0,
            is_retransmission: false,
            numbers: Vec::new(),
            acknowledges: None,
            proves_address: false,
        };
        let id_bytes = self.ids[usize::from(from_client)].as_ref().map_or(0, Vec::len);
        for packet in wire::packets(datagram, id_bytes) {
            let Some(space) = packet.space else {
                self.follow_retry(&packet)?;
                return Some(Contents { content: Content::Retry, ..contents });
            };
            let Some((number, plaintext)) = self.open(&packet, space, from_client) else {
                continue;
            };
            contents.numbers.push((space, number));
            contents.proves_address |=
                from_client && (packet.has_token || space == Space::Handshake);
            for frame in wire::frames(&plaintext) {
                self.note(frame, space, from_client, &mut contents);
            }
        }
        (!contents.numbers.is_empty()).then_some(contents)
    }

    /// Handles a Retry packet, after which both sides derive new Initial keys and the client sends
    /// its ClientHello again from the start.
    fn follow_retry(&mut self, retry: &Sealed<'_>) -> Option<()> {
        self.ids[0].as_ref().filter(|own| *own == retry.destination)?;
        self.sent_up_to.clear();
        self.derive_initial_keys(retry.source)
    }

    fn derive_initial_keys(&mut self, destination: &[u8]) -> Option<()> {
        for of_client in [true, false] {
            self.openers
                .insert((of_client, Space::Initial), Opener::initial(destination, of_client)?);
        }
        Some(())
    }

    fn open(
        &mut self,
        packet: &Sealed<'_>,
        space: Space,
        from_client: bool,
    ) -> Option<(u64, Vec<u8>)> {
        if from_client && space == Space::Initial {
            // The client takes up whichever Retry reaches it first, and under loss there are
            // several.
            let is_own = self.ids[0].as_ref().is_none_or(|own| own == packet.source);
            let mut fresh = Opener::initial(packet.destination, true).filter(|_| is_own)?;
            if fresh.open(packet.bytes, packet.number_offset).is_some() {
                self.derive_initial_keys(packet.destination)?;
            }
        } else if !self.openers.contains_key(&(from_client, space)) {
            let opener = Opener::new(self.cipher?, self.logged_secret(space, from_client)?)?;
            self.openers.insert((from_client, space), opener);
        }
        let opener = self.openers.get_mut(&(from_client, space))?;
        let opened = opener.open(packet.bytes, packet.number_offset)?;
        self.ids[usize::from(!from_client)].get_or_insert_with(|| packet.source.to_vec());
        Some(opened)
    }

    fn logged_secret(&self, space: Space, of_client: bool) -> Option<Zeroizing<Vec<u8>>> {
        let side = if of_client { "CLIENT" } else { "SERVER" };
        let kind =
            if space == Space::Data { "TRAFFIC_SECRET_0" } else { "HANDSHAKE_TRAFFIC_SECRET" };
        let start = format!("{side}_{kind} {} ", self.client_random.as_ref()?);
        let secret = self.key_log.lines().find_map(|line| line.strip_prefix(&start))?;
        hex::decode(secret).ok().map(Zeroizing::new)
    }

    fn note(&mut self, frame: Frame<'_>, space: Space, from_client: bool, contents: &mut Contents) {
        let (stream, offset, bytes) = match frame {
            Frame::Data { stream, offset, bytes } => (stream, offset, bytes),
            Frame::Acknowledgement(largest) => {
                contents.acknowledges = contents.acknowledges.max(Some((space, largest)));
                return;
            }
            Frame::Other => return,
        };
        let content = match (space, stream) {
            (Space::Initial, _) if from_client => Content::ClientHello,
            (Space::Initial, _) if self.retried && offset == 0 => Content::HelloRetryRequest,
            (Space::Initial, _) => Content::ServerHello,
            (Space::Handshake, _) => Content::Authentication,
            // Requests use the streams whose IDs are multiples of four. The other streams carry
            // HTTP/3's control data.
            (Space::Data, Some(number)) if number % 4 == 0 => Content::Application,
            (Space::Data, _) => return,
        };
        if content == Content::ClientHello && offset == 0 {
            self.client_random = bytes.get(CLIENT_RANDOM).map(hex::encode);
        }
        if contents.content == Content::Acknowledgement {
            contents.content = content;
        }
        let reached = self.sent_up_to.entry((from_client, space, stream)).or_default();
        contents.bytes += bytes.len() as u32;
        contents.is_retransmission |= offset < *reached;
        *reached = (*reached).max(offset + bytes.len() as u64);
    }
}
