//! Draws a waterfall chart of the requests in a page load or a series of requests.

use keyshare_basics::thousands;
use keyshare_lab::timeline::{RequestSpan, Timeline};
use maud::{Markup, html};

use super::legend;
use super::scale::{LINE_HEIGHT, Scale, WIDTH, tenths};
use crate::words;

const MAX_REQUESTS: usize = 150;

/// The three phases of a request, each as the CSS class that gives its colour and its text in the
/// legend.
const PHASES: [(&str, &str); 3] = [
    ("authentication", "waiting for its connection"),
    ("other", "waiting for the first byte"),
    ("application", "receiving"),
];

pub(super) fn end_ms(timeline: &Timeline) -> f64 {
    timeline.requests.iter().map(|request| request.last_byte_ms).fold(0.0, f64::max)
}

pub(super) fn draw(requests: &[RequestSpan], scale: Scale) -> Markup {
    let shown = &requests[..requests.len().min(MAX_REQUESTS)];
    let bottom = LINE_HEIGHT * shown.len() as f64 + 2.0;
    let has_origins = requests.iter().any(|request| request.origin > 0);
    html! {
        p {
            @if shown.len() < requests.len() {
                "The first " (shown.len()) " of its " (thousands(requests.len() as u64)) " requests:"
            } @else {
                "Its requests:"
            }
        }
        div.scroll {
            svg viewBox=(format!("0 0 {WIDTH} {}", bottom + 18.0)) role="img" aria-label="The requests of one sample" {
                (scale.grid(0.0, bottom, bottom + 14.0))
                @for (index, request) in shown.iter().enumerate() { (row(index, request, scale, has_origins)) }
            }
        }
        (legend(&PHASES))
    }
}

fn row(index: usize, request: &RequestSpan, scale: Scale, has_origins: bool) -> Markup {
    let RequestSpan { wanted_ms, connected_ms, first_byte_ms, last_byte_ms, .. } = *request;
    let edges = [wanted_ms, connected_ms, first_byte_ms, last_byte_ms].map(|time| scale.x(time));
    let (top, origin) = (LINE_HEIGHT * index as f64 + 2.0, request.origin.saturating_add(1));
    html! {
        g {
            title {
                "Request " (index + 1) " to origin " (origin) ": " (words::size(request.response_bytes))
                ", from " (words::time(wanted_ms)) " to " (words::time(last_byte_ms))
            }
            text x="0" y=(top + 9.0) font-size="10" { @if has_origins { "origin " (origin) } @else { (index + 1) } }
            @for ((class, _), ends) in PHASES.iter().zip(edges.windows(2)) {
                // A small body comes with its headers, and would otherwise not show at all.
                @let least = if *class == "application" { 2.0 } else { 0.0 };
                rect class=(class) x=(ends[0]) y=(top) width=(tenths((ends[1] - ends[0]).max(least))) height="10" {}
            }
        }
    }
}
