//! Lists the datagrams of a QUIC connection, with their times and contents, from captured Ethernet
//! frames. QUIC encrypts nearly everything, so the client's key log is needed.

mod connection;
mod keys;
mod waits;
mod wire;

use std::collections::HashMap;

use etherparse::{SlicedPacket, TransportSlice};
use keyshare_basics::milliseconds;
use keyshare_netsim::{End, Frame};

use super::recording::{Context, sender};
use super::{MAX_PACKETS, Packet, Wait};
use connection::{Connection, Contents};

struct Datagram {
    packet: Packet,
    /// The size of the UDP payload, which is what the amplification limit counts.
    size: u64,
    contents: Contents,
}

/// Returns all the datagrams of the first QUIC connection in `frames`, and the periods in which a
/// sender waited for its congestion window or the amplification limit. Only the first `MAX_PACKETS`
/// datagrams are searched for such periods.
pub(super) fn read(
    frames: &[Frame],
    key_log: &str,
    context: Context<'_>,
) -> (Vec<Packet>, Vec<Wait>) {
    let mut connection = Connection::new(key_log, &context.handshake.cipher_suite, context.retried);
    let mut datagrams: Vec<Datagram> = Vec::new();
    // A datagram is identified by its bytes, which are unique because QUIC never reuses a packet
    // number.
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
                datagrams[index].packet.arrived_ms = Some(time_ms + context.capture_delay_ms);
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
    let waits = waits::find(&datagrams[..datagrams.len().min(MAX_PACKETS)], context.exempt_packets);
    (datagrams.into_iter().map(|datagram| datagram.packet).collect(), waits)
}
