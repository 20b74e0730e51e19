//! The packets of a connection on a time line: the server above, and the client below.

use keyshare_lab::timeline::{Content, Packet, Timeline, Wait};
use keyshare_lab::{MAX_TIMELINES, Summary};
use maud::{Markup, html};

use crate::words;

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 176.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 24.0;
/// The lines of the server and of the client.
const TOP: f64 = 40.0;
const BOTTOM: f64 = 122.0;
const LINE_HEIGHT: f64 = 14.0;
const CHARACTER_WIDTH: f64 = 6.6;
/// A shorter wait is only the pace of the acknowledgements.
const SHORTEST_WAIT_IN_RTTS: f64 = 0.25;

/// One for each cell that has one, by comparison.
pub(crate) fn section(summary: &Summary) -> Markup {
    let scenario = &summary.run.scenario;
    let drawn = summary
        .comparisons
        .iter()
        .filter(|comparison| comparison.cells.iter().any(|cell| cell.timeline.is_some()));
    let (drawn, paths) = (Vec::from_iter(drawn), words::paths(summary));
    html! {
        @if !drawn.is_empty() {
            h2 { "Packets" }
            (guide())
            @if summary.comparisons.len() * scenario.tls.len() > MAX_TIMELINES {
                p { "Only the first " (MAX_TIMELINES) " cells are drawn." }
            }
            @for (number, comparison) in drawn.into_iter().enumerate() {
                @let network = &scenario.networks[comparison.network];
                @let cells = scenario.tls.iter().zip(&comparison.cells);
                details open[number == 0] {
                    summary { (paths[comparison.network]) ", " (words::response(comparison.transfer.response_bytes)) }
                    (stack(cells.filter_map(|(variant, cell)| Some((variant.name.clone(), cell.timeline.as_ref()?))), network.rtt_ms))
                }
            }
        }
    }
}

pub(crate) fn guide() -> Markup {
    html! {
        p {
            "Each picture is the median connection, taken again with its packets captured. A slanted \
             line is a packet on its way, and time runs to the right."
        }
        p.legend {
            @for (class, meaning) in [
                ("hello", "key exchange"),
                ("authentication", "certificates and signatures"),
                ("application", "request and response"),
                ("other", "TCP's own"),
                ("again", "sent again; \u{d7} marks a loss"),
                ("wait", "waiting for the congestion window"),
            ] { span { i class=(class) {} (meaning) } " " }
        }
    }
}

/// Named time lines, on one scale.
pub(crate) fn stack<'a>(
    timelines: impl Iterator<Item = (String, &'a Timeline)>,
    rtt_ms: f64,
) -> Markup {
    let timelines = Vec::from_iter(timelines);
    let end = |timeline: &Timeline| match timeline.packets.last() {
        Some(last) if timeline.is_cut_short => last.sent_ms,
        _ => timeline.ttlb_ms,
    };
    let longest = timelines.iter().map(|(_, timeline)| end(timeline)).fold(0.001, f64::max);
    html! {
        @for (name, timeline) in timelines {
            figure.timeline {
                figcaption {
                    b { (name) } ": handshake " (words::time(timeline.handshake.handshake_ms)) ", last byte " (words::time(timeline.ttlb_ms))
                    @if timeline.is_cut_short { " (the first " (timeline.packets.len()) " packets)" }
                }
                div.scroll { (draw(timeline, Scale(longest), rtt_ms)) }
            }
        }
    }
}

/// The time at the right edge.
#[derive(Clone, Copy)]
struct Scale(f64);

impl Scale {
    fn x(self, milliseconds: f64) -> f64 {
        ((LEFT + (RIGHT - LEFT) * milliseconds / self.0) * 10.0).round() / 10.0
    }

    fn ticks(self) -> impl Iterator<Item = f64> {
        let power = 10f64.powf((self.0 / 10.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|step| self.0 / step <= 10.0);
        let step = step.unwrap_or(10.0 * power);
        (0..=10).map(move |number| f64::from(number) * step).take_while(move |&time| time <= self.0)
    }
}

fn draw(timeline: &Timeline, scale: Scale, rtt_ms: f64) -> Markup {
    let shown = |packet: &&Packet| {
        packet.sent_ms <= timeline.ttlb_ms + rtt_ms / 10.0
            && (packet.bytes > 0 || packet.arrived_ms.unwrap_or(packet.sent_ms) <= timeline.ttlb_ms)
    };
    let packets = Vec::from_iter(timeline.packets.iter().filter(shown));
    let is_long = |wait: &&Wait| wait.until_ms - wait.from_ms > SHORTEST_WAIT_IN_RTTS * rtt_ms;
    html! {
        svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label="The packets of one connection" {
            @for time in scale.ticks() {
                line.grid x1=(scale.x(time)) x2=(scale.x(time)) y1=(TOP) y2=(BOTTOM) {}
                text.tick x=(scale.x(time)) y=(HEIGHT - 4.0) { (words::round(time)) " ms" }
            }
            @for wait in timeline.waits.iter().filter(is_long) { (band(wait, scale)) }
            @for (y, name) in [(TOP, "server"), (BOTTOM, "client")] {
                line.end x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                text x="0" y=(y + 4.0) { (name) }
            }
            @for packet in &packets { (flight_path(packet, scale, rtt_ms)) }
            @for from_client in [true, false] { (labels(&packets, from_client, scale)) }
        }
    }
}

fn band(wait: &Wait, scale: Scale) -> Markup {
    let (left, width) = (scale.x(wait.from_ms), scale.x(wait.until_ms) - scale.x(wait.from_ms));
    let y = if wait.of_client { BOTTOM - 18.0 } else { TOP };
    let text = if wait.in_handshake { "extra round trip" } else { "window full" };
    html! {
        rect.wait x=(left) y=(y) width=(format!("{width:.1}")) height="18" {
            title { "Waited " (words::time(wait.until_ms - wait.from_ms)) " for the congestion window" }
        }
        @if width > CHARACTER_WIDTH * text.len() as f64 {
            text.tick x=(format!("{:.1}", left + width * 0.55)) y=(y + 13.0) { (text) }
        }
    }
}

fn flight_path(packet: &Packet, scale: Scale, rtt_ms: f64) -> Markup {
    let (from, to) = if packet.from_client { (BOTTOM, TOP) } else { (TOP, BOTTOM) };
    let (end_ms, y) = packet
        .arrived_ms
        .map_or((packet.sent_ms + rtt_ms / 4.0, (from + to) / 2.0), |time| (time, to));
    let class = match packet.content {
        _ if packet.is_retransmission => "again",
        Content::Connect | Content::Retry => "connect",
        Content::Acknowledgement => "other",
        Content::ClientHello | Content::HelloRetryRequest | Content::ServerHello => "hello",
        Content::Authentication => "authentication",
        Content::Application => "application",
    };
    html! {
        line class=(class) x1=(scale.x(packet.sent_ms)) y1=(from) x2=(scale.x(end_ms)) y2=(y) {}
        @if packet.arrived_ms.is_none() { text.lost x=(scale.x(end_ms)) y=(y + 5.0) { "\u{d7}" } }
    }
}

/// Names each message where its first packet leaves, on whichever of two rows has room.
fn labels(packets: &[&Packet], from_client: bool, scale: Scale) -> Markup {
    let own = packets.iter().filter(|packet| {
        packet.from_client == from_client
            && !packet.is_retransmission
            && packet.content != Content::Acknowledgement
    });
    let (own, mut used_up_to) = (Vec::from_iter(own), [0.0f64; 2]);
    let is_part = |one: &&&Packet, next: &&&Packet| {
        // The two ClientHellos of a retry have the server's answer between them.
        let answered = |other: &&Packet| {
            other.content == Content::HelloRetryRequest
                && (one.sent_ms..next.sent_ms).contains(&other.sent_ms)
        };
        one.content == next.content && !packets.iter().any(answered)
    };
    let placed = own.chunk_by(is_part).map(|message| {
        let count =
            if message.len() > 1 { format!(" ({} packets)", message.len()) } else { String::new() };
        let text = format!(
            "{}{count}",
            name(message[0], message.iter().map(|packet| u64::from(packet.bytes)).sum())
        );
        let width = CHARACTER_WIDTH * text.len() as f64;
        let x = scale.x(message[0].sent_ms).min(WIDTH - width);
        let row = usize::from(used_up_to[0] > x && used_up_to[1] < used_up_to[0]);
        let x = x.max(used_up_to[row]);
        used_up_to[row] = x + width + 6.0;
        let offset = LINE_HEIGHT * row as f64;
        (text, x, if from_client { BOTTOM + 16.0 + offset } else { TOP - 7.0 - offset })
    });
    html! { @for (text, x, y) in placed { text x=(format!("{x:.1}")) y=(y) { (text) } } }
}

fn name(first: &Packet, bytes: u64) -> &'static str {
    /// Far above a Finished message, and below any certificate with its signature.
    const CERTIFICATE_BYTES: u64 = 350;
    match (first.content, first.from_client) {
        (Content::Connect, true) => "SYN",
        (Content::Connect, false) => "SYN-ACK",
        (Content::Retry, _) => "Retry",
        (Content::Acknowledgement, _) => "ACK",
        (Content::ClientHello, _) => "ClientHello",
        (Content::HelloRetryRequest, _) => "HelloRetryRequest",
        (Content::ServerHello, _) => "ServerHello",
        (Content::Authentication, _) if bytes > CERTIFICATE_BYTES => {
            "Certificate, signature, Finished"
        }
        (Content::Authentication, _) => "Finished",
        (Content::Application, true) => "Request",
        (Content::Application, false) => "Response",
    }
}
