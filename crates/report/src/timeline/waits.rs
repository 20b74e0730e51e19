//! Shades the periods in a timeline during which one side was not allowed to send, and labels each
//! with the limit that stopped it.

use keyshare_lab::timeline::{Limit, Wait};
use maud::{Markup, html};

use super::packets::{BOTTOM, Stage, TOP};
use super::scale::{LINE_HEIGHT, Scale, WIDTH, tenths, text_width};
use crate::words;

/// The length, in round-trip times, above which a sender's wait for permission to send counts as
/// long. A shorter wait is only the usual spacing of acknowledgements, so a packet diagram shows it
/// only during the handshake.
const SHORTEST_IN_RTTS: f64 = 0.25;

/// Renders the waits as shaded bands and as labels. The two are returned separately, because the
/// bands are drawn under the packets and the labels over them.
pub(super) fn draw(waits: &[Wait], scale: Scale, rtt_ms: f64, stage: Stage) -> (Markup, Markup) {
    let is_long = |wait: &Wait| wait.until_ms - wait.from_ms > SHORTEST_IN_RTTS * rtt_ms;
    let shown = waits
        .iter()
        .filter(|wait| wait.from_ms < scale.end_ms() && (wait.in_handshake || is_long(wait)));
    let mut used_up_to = [0.0_f64; 2];
    let labels = shown.clone().filter(|wait| stage.labels(wait.in_handshake)).filter_map(|wait| {
        let lines = match (wait.in_handshake, is_long(wait)) {
            (true, true) => vec!["extra round trip", cause(wait)],
            (true, false) => vec!["short wait", cause(wait)],
            (false, _) if wait.limit == Limit::Amplification => vec![cause(wait)],
            (false, _) => vec!["window full"],
        };
        let width = lines.iter().map(|line| text_width(line)).fold(0.0, f64::max);
        let (left, right) = (scale.x(wait.from_ms), scale.x(wait.until_ms));
        // A wait in the handshake is what the reader is looking for, so it is labelled even if the
        // label is wider than its band.
        if !wait.in_handshake && width > right - left {
            return None;
        }
        let used = &mut used_up_to[usize::from(wait.of_client)];
        let start = ((left + right - width) / 2.0).max(*used).min(WIDTH - width);
        *used = start + width;
        Some((lines, tenths(start + width / 2.0), band_top(wait) + 13.0))
    });
    let labels = html! {
        @for (lines, x, y) in labels {
            @for (row, line) in (0..).zip(lines) {
                text.tick.halo x=(x) y=(y + LINE_HEIGHT * f64::from(row)) { (line) }
            }
        }
    };
    (html! { @for wait in shown { (band(wait, scale)) } }, labels)
}

fn band(wait: &Wait, scale: Scale) -> Markup {
    let (left, right) = (scale.x(wait.from_ms), scale.x(wait.until_ms));
    let class = if wait.limit == Limit::Amplification { "amplification" } else { "wait" };
    html! {
        rect class=(class) x=(left) y=(band_top(wait)) width=(tenths((right - left).max(1.0))) height=(band_height(wait)) {
            title { "Waited " (words::time(wait.until_ms - wait.from_ms)) " for the " (cause(wait)) }
        }
    }
}

fn band_height(wait: &Wait) -> f64 {
    if wait.in_handshake { 18.0 + LINE_HEIGHT } else { 18.0 }
}

fn band_top(wait: &Wait) -> f64 {
    if wait.of_client { BOTTOM - band_height(wait) } else { TOP }
}

fn cause(wait: &Wait) -> &'static str {
    match wait.limit {
        Limit::CongestionWindow => "congestion window",
        Limit::Amplification => "amplification limit",
    }
}
