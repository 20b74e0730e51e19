//! Follows one QUIC connection through a capture, and says what each of its datagrams carries.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use zeroize::Zeroizing;

use super::keys::{Opener, Suite};
use super::wire::{self, Frame, Sealed, Space};
use crate::timeline::Content;

/// The random value comes after a ClientHello's type, length and version.
const CLIENT_RANDOM: std::ops::Range<usize> = 6..38;

/// What the packets of one datagram hold.
pub(super) struct Contents {
    /// The part of the handshake or the exchange that is the earliest in it.
    pub(super) content: Content,
    /// How many bytes of TLS, requests and responses it has.
    pub(super) bytes: u32,
    /// Whether any of those had been sent before.
    pub(super) is_retransmission: bool,
    /// The space and the number of each packet.
    pub(super) numbers: Vec<(Space, u64)>,
    /// The other side's packets that it acknowledges.
    pub(super) acknowledges: Vec<(Space, RangeInclusive<u64>)>,
    /// Whether its arrival proves to a server that the client's address is real.
    pub(super) proves_address: bool,
}

/// The connection is that of the first Initial packet that it is shown.
pub(super) struct Connection<'a> {
    key_log: &'a str,
    suite: Suite,
    retried: bool,
    /// The first connection ID that each side chose for itself, the client first.
    ids: [Option<Vec<u8>>; 2],
    client_random: Option<String>,
    /// The keys are by whether the client sends, and by the space.
    openers: HashMap<(bool, Space), Opener>,
    /// This says how far each side has got in each stream.
    sent_up_to: HashMap<(bool, Space, Option<u64>), u64>,
}

impl<'a> Connection<'a> {
    pub(super) fn new(key_log: &'a str, cipher_suite: &str, retried: bool) -> Self {
        Self {
            key_log,
            suite: Suite::named(cipher_suite),
            retried,
            ids: [None, None],
            client_random: None,
            openers: HashMap::new(),
            sent_up_to: HashMap::new(),
        }
    }

    /// Datagrams must come in the order in which they were sent. The result is `None` for one of
    /// another connection.
    pub(super) fn read(&mut self, datagram: &[u8], from_client: bool) -> Option<Contents> {
        let mut contents = Contents {
            content: Content::Acknowledgement,
            bytes: 0,
            is_retransmission: false,
            numbers: Vec::new(),
            acknowledges: Vec::new(),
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

    /// After a Retry, both sides take new Initial keys and the client starts its ClientHello afresh.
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
            // The client takes up whichever Retry reaches it first, and under loss there are several.
            let is_own = self.ids[0].as_ref().is_none_or(|own| own == packet.source);
            let mut fresh = Opener::initial(packet.destination, true).filter(|_| is_own)?;
            if fresh.open(packet.bytes, packet.number_offset).is_some() {
                self.derive_initial_keys(packet.destination)?;
            }
        } else if !self.openers.contains_key(&(from_client, space)) {
            let opener = Opener::new(self.suite, self.logged_secret(space, from_client)?)?;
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
            Frame::Acknowledgement(ranges) => {
                return contents
                    .acknowledges
                    .extend(ranges.into_iter().map(|range| (space, range)));
            }
            Frame::Other => return,
        };
        let content = match (space, stream) {
            (Space::Initial, _) if from_client => Content::ClientHello,
            (Space::Initial, _) if self.retried && offset == 0 => Content::HelloRetryRequest,
            (Space::Initial, _) => Content::ServerHello,
            (Space::Handshake, _) => Content::Authentication,
            // Requests have the streams whose numbers divide by four. HTTP/3 keeps the others for itself.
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
