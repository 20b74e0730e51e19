//! Labels the flights in a packet timeline with their messages and their numbers of packets.

use keyshare_lab::timeline::{Content, Timeline};
use maud::{Markup, html};

use super::packets::{BOTTOM, Stage, TOP};
use super::scale::{LINE_HEIGHT, Scale, WIDTH, tenths, text_width};

/// The size above which the client's last flight is assumed to include a certificate. It is far
/// above a Finished message, and below any certificate with its signature.
const CERTIFICATE_BYTES: u64 = 350;

/// The packets in which one side sent one flight, or its application data. Retransmissions are not
/// counted.
struct Flight {
    content: Content,
    /// For a ClientHello, how many Retry packets and HelloRetryRequests came before it. This is 0
    /// for all other flights.
    attempt: usize,
    first_sent_ms: f64,
    packets: usize,
    bytes: u64,
}

/// Renders a label for each of one side's flights, at the time when its first packet leaves. Labels
/// use two rows, so that they do not overlap.
pub(super) fn labels(timeline: &Timeline, from_client: bool, scale: Scale, stage: Stage) -> Markup {
    let mut used_up_to = [0.0_f64; 2];
    let flights = flights(timeline, from_client).into_iter().filter(|flight| {
        stage.labels(flight.content != Content::Application)
            && flight.first_sent_ms <= scale.end_ms()
    });
    let placed = flights.map(|flight| {
        let text = label(timeline, &flight, from_client);
        let width = text_width(&text);
        let x = scale.x(flight.first_sent_ms).min(WIDTH - width);
        let row = usize::from(used_up_to[0] > x && used_up_to[1] < used_up_to[0]);
        let x = x.max(used_up_to[row]);
        used_up_to[row] = x + width + 6.0;
        let offset = LINE_HEIGHT * row as f64;
        (text, tenths(x), if from_client { BOTTOM + 16.0 + offset } else { TOP - 7.0 - offset })
    });
    html! { @for (text, x, y) in placed { text x=(x) y=(y) { (text) } } }
}

/// Groups one side's packets into flights by their content. QUIC interleaves flights, so the
/// packets of one flight need not be consecutive.
fn flights(timeline: &Timeline, from_client: bool) -> Vec<Flight> {
    let (mut flights, mut retries) = (Vec::<Flight>::new(), 0);
    for packet in timeline.packets.iter().filter(|packet| !packet.is_retransmission) {
        retries +=
            usize::from(matches!(packet.content, Content::Retry | Content::HelloRetryRequest));
        let (content, attempt) = match packet.content {
            _ if packet.from_client != from_client => continue,
            Content::Acknowledgement => continue,
            Content::ClientHello => (Content::ClientHello, retries),
            // The ServerHello and the server's certificates count as one flight, because they share
            // a packet and a congestion window.
            Content::Authentication if !from_client => (Content::ServerHello, 0),
            other => (other, 0),
        };
        let (first_sent_ms, bytes) = (packet.sent_ms, u64::from(packet.bytes));
        match flights.iter_mut().find(|one| (one.content, one.attempt) == (content, attempt)) {
            Some(flight) => {
                (flight.packets, flight.bytes) = (flight.packets + 1, flight.bytes + bytes)
            }
            None => flights.push(Flight { content, attempt, first_sent_ms, packets: 1, bytes }),
        }
    }
    flights
}

fn label(timeline: &Timeline, flight: &Flight, from_client: bool) -> String {
    let is_resumed = timeline.handshake.is_resumed();
    let has_several = timeline.requests.len() > 1;
    let name = match (flight.content, from_client) {
        (Content::Connect, true) => "SYN",
        (Content::Connect, false) => "SYN-ACK",
        (Content::Retry, _) => "Retry",
        (Content::Acknowledgement, _) => "ACK",
        (Content::ClientHello, _) => "ClientHello",
        (Content::HelloRetryRequest, _) => "HelloRetryRequest",
        (Content::ServerHello, _) if is_resumed => "ServerHello, Finished",
        (Content::ServerHello, _) => "ServerHello, certificate, signature, Finished",
        (Content::Authentication, _) if flight.bytes > CERTIFICATE_BYTES => {
            "Certificate, signature, Finished"
        }
        (Content::Authentication, _) => "Finished",
        (Content::Application, true) if has_several => "Requests",
        (Content::Application, true) => "Request",
        (Content::Application, false) if has_several => "Responses",
        (Content::Application, false) => "Response",
    };
    let is_partial = timeline.is_cut_short && flight.content == Content::Application;
    match flight.packets {
        1 => name.into(),
        count if is_partial => format!("{name} ({count} packets so far)"),
        count => format!("{name} ({count} packets)"),
    }
}
