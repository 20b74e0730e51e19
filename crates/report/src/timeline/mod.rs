//! Draws a connection's packets on a timeline, with the server above and the client below.

mod messages;
mod packets;
mod scale;
mod waits;
mod waterfall;

use keyshare_lab::timeline::{Limit, Timeline};
use keyshare_lab::{MAX_TIMELINES, Summary};
use maud::{Markup, html};

use crate::names::Names;
use crate::words;
use packets::Stage;
use scale::Scale;

/// A handshake that fills less than this fraction of the time axis has no room for its labels, so
/// it is also drawn enlarged in a second picture.
const MIN_HANDSHAKE_SHARE: f64 = 0.3;

/// Renders the Packets section of a lab report. For each emulated network and each download, upload
/// or page load, it draws the packets over time of each TLS configuration whose packets were
/// captured.
pub(crate) fn section(summary: &Summary, names: &Names<'_>) -> Markup {
    let scenario = &summary.run.scenario;
    let drawn = summary
        .comparisons
        .iter()
        .filter(|comparison| comparison.cells.iter().any(|cell| cell.timeline.is_some()));
    let drawn = Vec::from_iter(drawn.take(MAX_TIMELINES));
    html! {
        @if !drawn.is_empty() {
            h2 { "Packets" }
            (guide())
            @if let Some(note) = names.size_only_note { p.note { (note) } }
            @if summary.comparisons.len() * scenario.tls.len() > MAX_TIMELINES {
                p { "Only the first " (MAX_TIMELINES) " cells are drawn." }
            }
            @for (number, comparison) in drawn.into_iter().enumerate() {
                @let network = &scenario.networks[comparison.network];
                @let cells = names.variants.iter().zip(&comparison.cells);
                details open[number == 0] {
                    summary { (names.comparison(comparison)) }
                    (stack(cells.filter_map(|(name, cell)| Some((name.clone(), cell.timeline.as_ref()?))), network.rtt_ms))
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
        (legend(&[
            ("hello", "key exchange"),
            ("authentication", "certificates and signatures"),
            ("application", "request and response"),
            ("other", "the transport's own"),
            ("again", "sent again; \u{d7} marks a loss"),
            ("wait", "waiting for the congestion window"),
        ]))
    }
}

/// Renders a legend. Each entry is the CSS class that gives its colour, and the text that explains
/// it.
fn legend(entries: &[(&str, &str)]) -> Markup {
    html! { p.legend { @for (class, meaning) in entries { span { i class=(class) {} (meaning) } " " } } }
}

/// Renders several timelines, each with its name, one below the other on a common time scale.
pub(crate) fn stack<'a>(
    timelines: impl Iterator<Item = (String, &'a Timeline)>,
    rtt_ms: f64,
) -> Markup {
    let timelines = Vec::from_iter(timelines);
    let all = || timelines.iter().map(|(_, timeline)| *timeline);
    let whole = Scale::covering(all().map(packets::end_ms));
    let handshake =
        Scale::covering(all().map(|timeline| packets::handshake_end_ms(timeline, rtt_ms)));
    let is_enlarged = handshake.end_ms() < MIN_HANDSHAKE_SHARE * whole.end_ms();
    let requests = Scale::covering(all().map(waterfall::end_ms));
    html! {
        @if all().flat_map(|timeline| &timeline.waits).any(|wait| wait.limit == Limit::Amplification) {
            (legend(&[("amplification", "waiting at QUIC's amplification limit")]))
        }
        @for (name, timeline) in &timelines {
            figure.timeline {
                figcaption { b { (name) } ": " (caption(timeline)) }
                @if is_enlarged {
                    p { "The handshake, enlarged:" }
                    div.scroll { (packets::draw(timeline, handshake, rtt_ms, Stage::Handshake)) }
                    p { "The connection:" }
                    div.scroll { (packets::draw(timeline, whole, rtt_ms, Stage::Transfer)) }
                } @else {
                    div.scroll { (packets::draw(timeline, whole, rtt_ms, Stage::Both)) }
                }
                @if !timeline.requests.is_empty() { (waterfall::draw(&timeline.requests, requests)) }
                @if timeline.capture_is_cut_short {
                    p.warning { "Its pcap file is cut short, and ends before the connection does." }
                }
            }
        }
    }
}

fn caption(timeline: &Timeline) -> String {
    let [handshake, last_byte] =
        [timeline.handshake.handshake_ms, timeline.ttlb_ms].map(words::time);
    let remarks = [
        timeline.is_quic.then(|| "QUIC, from the first datagram".into()),
        timeline
            .requests
            .iter()
            .any(|one| one.origin > 0)
            .then(|| "the first origin's packets".into()),
        timeline.is_cut_short.then(|| format!("the first {} packets", timeline.packets.len())),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().flatten()).join("; ");
    let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
    format!("handshake {handshake}, last byte {last_byte}{remarks}")
}
