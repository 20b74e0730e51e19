//! From captured frames to the segments of one TCP connection.

use std::collections::HashMap;
use std::ops::Range;

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_netsim::{End, Frame};

use super::{Content, Packet};
use crate::timeline::recording::sender;

pub(super) struct Segment<'a> {
    pub(super) packet: Packet,
    /// Its place in its sender's stream.
    pub(super) range: Range<u64>,
    /// How much of the other stream it acknowledges.
    pub(super) acknowledges: u64,
    pub(super) payload: &'a [u8],
}

/// Those of the connection that begins first. A frame is `unseen_ms` old when its sender shows it.
pub(super) fn read(frames: &[Frame], unseen_ms: f64) -> Vec<Segment<'_>> {
    let mut segments: Vec<Segment<'_>> = Vec::new();
    // By the side that sends, the client first.
    let (mut first_numbers, mut highest) = ([None; 2], [None; 2]);
    let (mut start, mut in_flight) = (None, HashMap::<_, usize>::new());
    for frame in frames {
        let Ok(SlicedPacket { net: Some(ip), transport: Some(TransportSlice::Tcp(tcp)), .. }) =
            SlicedPacket::from_ethernet(&frame.bytes)
        else {
            continue;
        };
        // IPv6 does not number its packets, so there the checksum alone tells two copies apart.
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
                segments[index].packet.arrived_ms = Some(time_ms + unseen_ms);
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
