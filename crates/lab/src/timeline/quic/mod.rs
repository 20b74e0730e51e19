//! Reads a QUIC connection. Nearly all of it is encrypted, so this takes the client's key log.

mod connection;
mod keys;
mod waits;
mod wire;

use std::collections::HashMap;

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_basics::milliseconds;
use keyshare_netsim::{End, Frame};

use super::recording::{Setting, sender};
use super::{MAX_PACKETS, Packet, Wait};
use connection::{Connection, Contents};

struct Datagram {
    packet: Packet,
    /// The size of the UDP payload, which is what the amplification limit counts.
    size: u64,
    contents: Contents,
}

/// All the datagrams of the connection that begins first, and the waits among the first of them.
pub(super) fn read(
    frames: &[Frame],
    key_log: &str,
    setting: Setting<'_>,
) -> (Vec<Packet>, Vec<Wait>) {
    let mut connection = Connection::new(key_log, &setting.handshake.cipher_suite, setting.retried);
    let mut datagrams: Vec<Datagram> = Vec::new();
    // No two datagrams have the same bytes, since QUIC never uses a packet's number twice.
    let (mut start, mut in_flight) = (None, HashMap::<&[u8], usize>::new());
    for frame in frames {
        let Ok(SlicedPacket { net: Some(ip), transport: Some(TransportSlice::Udp(udp)), .. }) =
            SlicedPacket::from_ethernet(&frame.bytes)
        else {
            continue;
        };
        let Some((from_client, _)) = sender(&ip) else { continue };
        if from_client != (frame.end == End::Client) {
            if let Some((index, start)) = in_flight.remove(udp.payload()).zip(start) {
                let time_ms = milliseconds(frame.time.duration_since(start));
                datagrams[index].packet.arrived_ms = Some(time_ms + setting.unseen_ms);
            }
        } else if let Some(contents) = connection.read(udp.payload(), from_client) {
            let packet = Packet {
                from_client,
                sent_ms: milliseconds(frame.time - *start.get_or_insert(frame.time)),
                arrived_ms: None,
                bytes: contents.bytes,
                content: contents.content,
                is_retransmission: contents.is_retransmission,
            };
            in_flight.insert(udp.payload(), datagrams.len());
            datagrams.push(Datagram { packet, size: udp.payload().len() as u64, contents });
        }
    }
    let waits = waits::find(&datagrams[..datagrams.len().min(MAX_PACKETS)], setting.unhindered);
    (datagrams.into_iter().map(|datagram| datagram.packet).collect(), waits)
}
