//! Draws the README's bar chart of the client's and the server's time for the hybrid key exchange.
//! All bars start at zero and share one scale.

use keyshare_bench::PLAIN_X25519;
use keyshare_speed::Times;
use maud::{Markup, html};

use crate::measurement::Measurement;

const WIDTH: usize = 600;
const MARGIN: usize = 12;
/// The x coordinates, in pixels, at which the client's bars and the server's bars start.
const PANELS: [usize; 2] = [196, 398];
/// The length of the longest bar, in pixels. It leaves room for a label before the next panel.
const LONGEST_BAR: f64 = 152.0;
const FIRST_ROW: usize = 82;
const ROW: usize = 24;

const TITLE: &str = "X25519MLKEM768 key exchange, in microseconds";

/// The chart's CSS, with light and dark themes. The chart paints its own background, so that it
/// stays readable on a page whose theme differs from the system's.
const STYLE: &str = "\
    text{font:13px sans-serif;fill:#222}.strong{font-weight:bold}.paper{fill:#fff}\
    .ours{fill:#0072b2}.peer{fill:#999}.plain{fill:none;stroke:#666}\
    @media (prefers-color-scheme:dark){text{fill:#e8e8e8}.paper{fill:#121212}\
    .ours{fill:#56b4e9}.peer{fill:#888}.plain{stroke:#aaa}}";

/// Returns the chart as SVG. `sides` holds the client's measurement and then the server's, which
/// must list the same libraries in the same order.
pub(crate) fn draw(sides: [&Measurement; 2], cpu: &str) -> String {
    let microseconds = |times: Times| times.low * 1e6;
    let mut rows = vec![("Keyshare", "ours", sides.map(|side| microseconds(side.ours)))];
    for (index, &(name, _)) in sides[0].peers.iter().enumerate() {
        let class = if name == PLAIN_X25519 { "plain" } else { "peer" };
        rows.push((name, class, sides.map(|side| microseconds(side.peers[index].1))));
    }
    // Rows are sorted by the client's time, but plain X25519 goes last because it does less work.
    rows.sort_by(|a, b| (a.1 == "plain").cmp(&(b.1 == "plain")).then(a.2[0].total_cmp(&b.2[0])));

    let scale = LONGEST_BAR / rows.iter().flat_map(|row| row.2).fold(0.0, f64::max);
    let height = FIRST_ROW + ROW * rows.len() + MARGIN / 2;
    let subtitle = format!("{cpu}, backend {}. Shorter is faster.", sides[0].backend.name());
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox={ "0 0 " (WIDTH) " " (height) } {
            title { (TITLE) ": " (subtitle) }
            style { (STYLE) }
            rect.paper width=(WIDTH) height=(height) rx="6" {}
            text.strong x=(MARGIN) y="24" { (TITLE) }
            text x=(MARGIN) y="43" { (subtitle) }
            @for (side, x) in ["Client", "Server"].into_iter().zip(PANELS) {
                text.strong x=(x) y=(FIRST_ROW - 8) { (side) }
            }
            @for (index, (name, class, times)) in rows.into_iter().enumerate() {
                (row(name, class, times, FIRST_ROW + ROW * index, scale))
            }
        }
    };
    svg.into_string() + "\n"
}

fn row(name: &str, class: &str, microseconds: [f64; 2], top: usize, scale: f64) -> Markup {
    let (baseline, is_ours) = (top + 13, class == "ours");
    html! {
        text.strong[is_ours] x=(MARGIN) y=(baseline) { (name) }
        @for (time, x) in microseconds.into_iter().zip(PANELS) {
            @let length = (time * scale).round() as usize;
            rect class=(class) x=(x) y=(top) width=(length) height="17" {}
            text.strong[is_ours] x=(x + length + 6) y=(baseline) { (format!("{time:.1}")) }
        }
    }
}
