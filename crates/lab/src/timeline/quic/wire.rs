//! Parses the wire format of QUIC's packets and frames (RFC 9000, sections 17 and 19).

/// A QUIC packet number space. Each space has separate keys and separate packet numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Space {
    Initial,
    Handshake,
    Data,
}

/// One QUIC packet of a datagram, which is still encrypted.
pub(super) struct Sealed<'a> {
    /// The packet number space, or `None` for a Retry packet, which has no packet number.
    pub(super) space: Option<Space>,
    /// The destination connection ID.
    pub(super) destination: &'a [u8],
    /// The source connection ID, which is empty if the packet has a short header.
    pub(super) source: &'a [u8],
    pub(super) has_token: bool,
    pub(super) bytes: &'a [u8],
    /// The offset of the packet number field in `bytes`.
    pub(super) number_offset: usize,
}

/// A QUIC frame, parsed only as far as is needed to chart a connection's packets.
#[derive(Debug, PartialEq)]
pub(super) enum Frame<'a> {
    /// The largest packet number that an ACK frame acknowledges.
    Acknowledgement(u64),
    /// The data of a STREAM frame, or of a CRYPTO frame if `stream` is `None`.
    Data {
        stream: Option<u64>,
        offset: u64,
        bytes: &'a [u8],
    },
    Other,
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Reads a variable-length integer, whose first two bits say whether it takes 1, 2, 4 or 8
    /// bytes.
    fn varint(&mut self) -> Option<u64> {
        let first = self.byte()?;
        let rest = self.take((1 << (first >> 6)) - 1)?;
        Some(rest.iter().fold(u64::from(first & 0x3f), |high, &low| high << 8 | u64::from(low)))
    }

    fn skip_varints(&mut self, count: u64) -> Option<()> {
        (0..count).try_for_each(|_| self.varint().map(drop))
    }

    fn counted_bytes(&mut self) -> Option<&'a [u8]> {
        let count = self.varint()?;
        self.take(count)
    }

    fn connection_id(&mut self) -> Option<&'a [u8]> {
        let count = self.byte()?;
        self.take(count.into())
    }
}

/// Splits a datagram into its coalesced QUIC packets. `id_bytes` is the length of the destination
/// connection ID, which a short header does not state.
pub(super) fn packets(mut datagram: &[u8], id_bytes: usize) -> impl Iterator<Item = Sealed<'_>> {
    std::iter::from_fn(move || {
        let packet = first_packet(datagram, id_bytes)?;
        datagram = &datagram[packet.bytes.len()..];
        Some(packet)
    })
}

fn first_packet(datagram: &[u8], id_bytes: usize) -> Option<Sealed<'_>> {
    const VERSION_BYTES: u64 = 4;
    let mut reader = Reader(datagram);
    let first = reader.byte()?;
    let mut packet = Sealed {
        space: Some(Space::Data),
        destination: &[],
        source: &[],
        has_token: false,
        bytes: datagram,
        number_offset: 1 + id_bytes,
    };
    if first & 0x80 == 0 {
        return Some(Sealed { destination: reader.take(id_bytes as u64)?, ..packet });
    }
    reader.take(VERSION_BYTES)?;
    (packet.destination, packet.source) = (reader.connection_id()?, reader.connection_id()?);
    match first >> 4 & 3 {
        0 => {
            (packet.space, packet.has_token) =
                (Some(Space::Initial), !reader.counted_bytes()?.is_empty())
        }
        2 => packet.space = Some(Space::Handshake),
        3 => return Some(Sealed { space: None, ..packet }),
        // The lab sends no early data.
        _ => return None,
    }
    let protected = reader.counted_bytes()?;
    let length = datagram.len() - reader.0.len();
    Some(Sealed { bytes: &datagram[..length], number_offset: length - protected.len(), ..packet })
}

/// Returns the ACK, CRYPTO and STREAM frames of a decrypted packet. Parsing stops at the first
/// frame that is unknown or closes the connection.
pub(super) fn frames(plaintext: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    let mut reader = Reader(plaintext);
    std::iter::from_fn(move || frame(&mut reader)).filter(|frame| *frame != Frame::Other)
}

fn frame<'a>(reader: &mut Reader<'a>) -> Option<Frame<'a>> {
    match reader.varint()? {
        kind @ (0x02 | 0x03) => return acknowledgement(reader, kind == 0x03),
        0x06 => {
            let (offset, bytes) = (reader.varint()?, reader.counted_bytes()?);
            return Some(Frame::Data { stream: None, offset, bytes });
        }
        kind @ 0x08..=0x0f => {
            let (has_offset, has_length) = (kind & 4 != 0, kind & 2 != 0);
            let stream = Some(reader.varint()?);
            let offset = if has_offset { reader.varint()? } else { 0 };
            let bytes =
                if has_length { reader.counted_bytes()? } else { std::mem::take(&mut reader.0) };
            return Some(Frame::Data { stream, offset, bytes });
        }
        // These are PADDING, PING, HANDSHAKE_DONE and IMMEDIATE_ACK.
        0x00 | 0x01 | 0x1e | 0x1f => {}
        // These frames control flow, reset a stream or retire a connection ID, and hold only
        // integers.
        0x10 | 0x12..=0x14 | 0x16 | 0x17 | 0x19 => reader.skip_varints(1)?,
        0x05 | 0x11 | 0x15 => reader.skip_varints(2)?,
        0x04 => reader.skip_varints(3)?,
        // This is ACK_FREQUENCY, of an extension that quinn has.
        0xaf => reader.skip_varints(4)?,
        // This is NEW_TOKEN.
        0x07 => reader.counted_bytes().map(drop)?,
        // This is NEW_CONNECTION_ID, which ends in a token of 16 bytes.
        0x18 => {
            reader.skip_varints(2)?;
            reader.connection_id()?;
            reader.take(16)?;
        }
        // These are PATH_CHALLENGE and PATH_RESPONSE.
        0x1a | 0x1b => reader.take(8).map(drop)?,
        _ => return None,
    }
    Some(Frame::Other)
}

/// Parses the body of an ACK frame, and skips its ranges. The first range is a length, and each
/// further range is a gap and a length.
fn acknowledgement<'a>(reader: &mut Reader<'a>, has_ecn_counts: bool) -> Option<Frame<'a>> {
    let (largest, _delay, more_ranges) = (reader.varint()?, reader.varint()?, reader.varint()?);
    reader.skip_varints(1 + 2 * more_ranges)?;
    reader.skip_varints(if has_ecn_counts { 3 } else { 0 })?;
    Some(Frame::Acknowledgement(largest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_found_among_those_that_are_skipped() {
        let plaintext = [
            &[0x00, 0x01, 0x02, 10, 0, 1, 2, 1, 3][..],
            &[0x07, 2, 0xaa, 0xbb, 0x06, 0x44, 0x00, 1, 7],
            &[0x0c, 4, 9, 5, 6],
        ];
        let expected = [
            Frame::Acknowledgement(10),
            Frame::Data { stream: None, offset: 1024, bytes: &[7] },
            Frame::Data { stream: Some(4), offset: 9, bytes: &[5, 6] },
        ];
        let plaintext = plaintext.concat();
        assert_eq!(Vec::from_iter(frames(&plaintext)), expected);
        assert_eq!(frames(&plaintext[..17]).count(), 1, "a frame that is cut short is none");
    }
}
