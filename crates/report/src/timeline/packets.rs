//! Draws one connection, packet by packet.

use keyshare_lab::timeline::{Content, Packet, Timeline};
use maud::{Markup, html};

use super::scale::{LEFT, RIGHT, Scale, WIDTH, tenths};
use super::{messages, waits};

const HEIGHT: f64 = 176.0;
/// The y coordinate of the server's line in the picture.
pub(super) const TOP: f64 = 40.0;
/// The y coordinate of the client's line in the picture.
pub(super) const BOTTOM: f64 = 122.0;

/// The part of a connection whose flights and waits are labelled in a picture.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Handshake,
    Transfer,
    Both,
}

impl Stage {
    pub(super) fn labels(self, is_of_handshake: bool) -> bool {
        self == Self::Both || (self == Self::Handshake) == is_of_handshake
    }
}

pub(super) fn end_ms(timeline: &Timeline) -> f64 {
    let arrivals = timeline.packets.iter().map(|one| one.arrived_ms.unwrap_or(one.sent_ms));
    match timeline.is_cut_short {
        true => arrivals.fold(0.0, f64::max),
        false => timeline.ttlb_ms,
    }
}

/// Returns the time at which an enlarged picture of the handshake ends. That is just over half a
/// round trip after the handshake's end, or after its last wait to send if that is later, so the
/// picture shows the client's last flight arriving.
pub(super) fn handshake_end_ms(timeline: &Timeline, rtt_ms: f64) -> f64 {
    let waits = timeline.waits.iter().filter(|wait| wait.in_handshake);
    waits.map(|wait| wait.until_ms).fold(timeline.handshake.handshake_ms, f64::max) + 0.6 * rtt_ms
}

pub(super) fn draw(timeline: &Timeline, scale: Scale, rtt_ms: f64, stage: Stage) -> Markup {
    let is_shown = |packet: &&Packet| {
        packet.sent_ms <= scale.end_ms().min(timeline.ttlb_ms + rtt_ms / 10.0)
            && (packet.bytes > 0 || packet.arrived_ms.unwrap_or(packet.sent_ms) <= timeline.ttlb_ms)
    };
    let (bands, wait_labels) = waits::draw(&timeline.waits, scale, rtt_ms, stage);
    html! {
        svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label="The packets of one connection" {
            (scale.grid(TOP, BOTTOM, HEIGHT - 4.0))
            (bands)
            @for (y, name) in [(TOP, "server"), (BOTTOM, "client")] {
                line.end x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                text x="0" y=(y + 4.0) { (name) }
            }
            @for packet in timeline.packets.iter().filter(is_shown) { (packet_line(packet, scale, rtt_ms)) }
            (wait_labels)
            @for from_client in [true, false] { (messages::labels(timeline, from_client, scale, stage)) }
        }
    }
}

fn packet_line(packet: &Packet, scale: Scale, rtt_ms: f64) -> Markup {
    let (from, to) = if packet.from_client { (BOTTOM, TOP) } else { (TOP, BOTTOM) };
    let (end_ms, end_y) = packet
        .arrived_ms
        .map_or((packet.sent_ms + rtt_ms / 4.0, (from + to) / 2.0), |time| (time, to));
    // A packet that is still on its way at the end of the axis stops there, at the same slope.
    let is_whole = end_ms <= scale.end_ms();
    let share =
        if is_whole { 1.0 } else { (scale.end_ms() - packet.sent_ms) / (end_ms - packet.sent_ms) };
    let (x, y) = (scale.x(end_ms), tenths(from + share * (end_y - from)));
    let class = match packet.content {
        _ if packet.is_retransmission => "again",
        Content::Connect | Content::Retry => "connect",
        Content::Acknowledgement => "other",
        Content::ClientHello | Content::HelloRetryRequest | Content::ServerHello => "hello",
        Content::Authentication => "authentication",
        Content::Application => "application",
    };
    html! {
        line class=(class) x1=(scale.x(packet.sent_ms)) y1=(from) x2=(x) y2=(y) {}
        @if packet.arrived_ms.is_none() && is_whole { text.lost x=(x) y=(y + 5.0) { "\u{d7}" } }
    }
}
