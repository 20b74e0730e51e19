//! Labels each TCP segment with the TLS message that it carries, using only the unencrypted headers
//! of the TLS records.

use std::ops::Range;

use super::Content;
use super::segments::Segment;
use crate::record::HandshakeRecord;

const RECORD_HEADER_BYTES: usize = 5;
const CHANGE_CIPHER_SPEC: u8 = 20;
const HANDSHAKE: u8 = 22;

pub(super) fn label(segments: &mut [Segment<'_>], handshake: &HandshakeRecord, retried: bool) {
    for from_client in [true, false] {
        let own = |segment: &Segment<'_>| {
            segment.packet.from_client == from_client && !segment.range.is_empty()
        };
        let end = if from_client {
            handshake.handshake_bytes_sent
        } else {
            handshake.handshake_bytes_received
        };
        // Only the handshake's part of the stream is reassembled. Bytes that were never captured
        // stay zero.
        let mut stream = vec![0; end as usize];
        for segment in segments.iter().filter(|segment| own(segment)) {
            let place = stream.iter_mut().skip(segment.range.start as usize);
            place.zip(segment.payload).for_each(|(byte, seen)| *byte = *seen);
        }
        let hello = |number| match (from_client, number) {
            (true, _) => Content::ClientHello,
            (false, 0) if retried => Content::HelloRetryRequest,
            (false, _) => Content::ServerHello,
        };
        let mut records = records(&stream, hello);
        records.push((end..u64::MAX, Content::Application));

        for segment in segments.iter_mut().filter(|segment| own(segment)) {
            let Range { start, end } = segment.range;
            let shared = |(range, _): &&(Range<u64>, Content)| {
                end.min(range.end).saturating_sub(start.max(range.start))
            };
            // A classical ServerHello is a small part of its packet, and would otherwise go
            // unnamed.
            let is_hello = |record: &&(Range<u64>, Content)| {
                record.1 == Content::ServerHello && shared(record) > 0
            };
            let main = records.iter().find(is_hello).or_else(|| records.iter().max_by_key(shared));
            segment.packet.content = main.map_or(Content::Application, |record| record.1);
        }
    }
}

fn records(stream: &[u8], hello: impl Fn(usize) -> Content) -> Vec<(Range<u64>, Content)> {
    let (mut records, mut start) = (Vec::new(), 0);
    while let Some(&[kind, _, _, high, low]) = stream.get(start..start + RECORD_HEADER_BYTES) {
        let end = match kind {
            0 => stream.len(),
            _ => start + RECORD_HEADER_BYTES + usize::from(u16::from_be_bytes([high, low])),
        };
        let content = match kind {
            HANDSHAKE => hello(records.len()),
            CHANGE_CIPHER_SPEC => Content::Acknowledgement,
            _ => Content::Authentication,
        };
        records.push((start as u64..end as u64, content));
        start = end;
    }
    records
}
