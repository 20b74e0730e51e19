//! Extracts the segments of one TCP connection from captured frames, and matches each segment's
//! departure with its arrival.

use std::collections::HashMap;
use std::ops::Range;

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_netsim::{End, Frame};

use super::{Content, Packet};
use crate::timeline::recording::sender;

pub(super) struct Segment<'a> {
    pub(super) packet: Packet,
    /// The byte offsets that the segment's payload covers in its sender's stream.
    pub(super) range: Range<u64>,
    /// How many bytes of the peer's stream the segment acknowledges.
    pub(super) acknowledges: u64,
    pub(super) payload: &'a [u8],
}

/// Returns the segments of the first TCP connection in `frames`. `capture_delay_ms` is how long
/// after sending a frame the capture at its sender sees it.
pub(super) fn read(frames: &[Frame], capture_delay_ms: f64) -> Vec<Segment<'_>> {
    let mut segments: Vec<Segment<'_>> = Vec::new();
    // Both arrays are indexed by the sending side, with the client at index 0.
    let (mut first_numbers, mut highest) = ([None; 2], [None; 2]);
    let (mut start, mut in_flight) = (None, HashMap::<_, usize>::new());
    for frame in frames {
        let Ok(SlicedPacket { net: Some(ip), transport: Some(TransportSlice::Tcp(tcp)), .. }) =
            SlicedPacket::from_ethernet(&frame.bytes)
        else {
            continue;
        };
        // IPv6 has no identification field, so there only the checksum tells a retransmission from
        // its original.
        let Some((from_client, packet_number)) = sender(&ip) else { continue };
        let (side, port) =
            if from_client { (0, tcp.source_port()) } else { (1, tcp.destination_port()) };
        if tcp.syn() && (from_client || start.is_some()) {
            start.get_or_insert((frame.time, port));
            first_numbers[side].get_or_insert(tcp.sequence_number().wrapping_add(1));
        }
        let Some((start, _)) = start.filter(|&(_, own)| own == port && !tcp.rst()) else {
            continue;
        };
        let time_ms = keyshare_basics::milliseconds(frame.time - start);

        let identity = (side, tcp.sequence_number(), tcp.checksum(), packet_number);
        if from_client != (frame.end == End::Client) {
            if let Some(index) = in_flight.remove(&identity) {
                segments[index].packet.arrived_ms = Some(time_ms + capture_delay_ms);
            }
            continue;
        }
        let offset = |side: usize, number: u32| {
            first_numbers[side].map_or(0, |first| u64::from(number.wrapping_sub(first)))
        };
        let begin = if tcp.syn() { 0 } else { offset(side, tcp.sequence_number()) };
        let range = begin..begin + tcp.payload().len() as u64;
        let is_retransmission =
            (tcp.syn() || !range.is_empty()) && highest[side] >= Some(range.end);
        highest[side] = highest[side].max(Some(range.end));
        in_flight.insert(identity, segments.len());
        let packet = Packet {
            from_client,
            sent_ms: time_ms,
            arrived_ms: None,
            bytes: tcp.payload().len() as u32,
            content: if tcp.syn() { Content::Connect } else { Content::Acknowledgement },
            is_retransmission,
        };
        let acknowledges =
            if tcp.ack() { offset(1 - side, tcp.acknowledgment_number()) } else { 0 };
        segments.push(Segment { packet, range, acknowledges, payload: tcp.payload() });
    }
    segments
}
