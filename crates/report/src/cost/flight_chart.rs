//! Draws the server's handshake flight as a stacked bar, for today's configuration and for each
//! post-quantum option such as ML-DSA-44 certificates. A line marks the size of the initial window.

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Cost, Fit, Overflow};
use keyshare_endpoint::FlightParts;
use maud::{Markup, html};

/// How many characters the longest bar takes in a terminal.
const COLUMNS: u64 = 44;

/// One component of the server's flight, such as its key share, which is one segment of a stacked
/// bar.
struct Component {
    /// The CSS class that colours this segment of the bar on the page.
    class: &'static str,
    /// The character that draws this segment of the bar in a terminal.
    symbol: char,
    meaning: &'static str,
    bytes: fn(&FlightParts) -> u64,
}

const COMPONENTS: [Component; 7] = [
    Component { class: "key-share", symbol: '=', meaning: "key share", bytes: |of| of.key_share },
    Component { class: "framing", symbol: '.', meaning: "names and framing", bytes: |of| of.other },
    Component { class: "keys", symbol: 'k', meaning: "public keys", bytes: |of| of.public_keys },
    Component {
        class: "signatures",
        symbol: '#',
        meaning: "CA signatures or proof",
        bytes: |of| of.certificate_signatures,
    },
    Component { class: "scts", symbol: 't', meaning: "SCTs", bytes: |of| of.scts },
    Component { class: "ocsp", symbol: 'o', meaning: "OCSP", bytes: |of| of.ocsp_response },
    Component {
        class: "proof-of-key",
        symbol: 'h',
        meaning: "handshake signature",
        bytes: |of| of.handshake_signature,
    },
];

impl Component {
    fn of(&self, step: &Cost) -> u64 {
        step.server_flight_parts.as_ref().map_or(0, self.bytes)
    }
}

pub(super) fn title(answer: &Answer) -> String {
    let window = thousands(answer.window_bytes);
    match answer.protocol.is_quic() {
        true => format!(
            "What the server sends, against the {window} bytes that QUIC lets it send at first"
        ),
        false => format!("What the server sends, against its initial window of {window} bytes"),
    }
}

/// Returns the parts of the server's flight, such as the key share or the SCTs, that the legend
/// lists: those that appear in at least one of the chart's bars.
fn parts(answer: &Answer) -> impl Iterator<Item = &'static Component> {
    COMPONENTS.iter().filter(|part| answer.options.iter().any(|step| part.of(step) > 0))
}

/// Returns the number of bytes at the chart's right edge: the largest flight or the initial window,
/// whichever is larger.
fn longest(answer: &Answer) -> u64 {
    answer.options.iter().map(|step| step.server_flight_bytes).fold(answer.window_bytes, u64::max)
}

fn outcome(answer: &Answer, step: &Cost) -> String {
    let outcome = match step.overflow() {
        Some(Overflow::Server | Overflow::Both) => {
            format!("{} over", thousands(step.room_bytes.unsigned_abs()))
        }
        Some(Overflow::Client) => "the client's flight is over".into(),
        Some(Overflow::OnlyInCapture) => "waited when measured".into(),
        None if step.fit == Fit::Fits => "fits".into(),
        None if step.room_bytes >= answer.segment_bytes as i64 => {
            "the client's flight is close".into()
        }
        None => "close".into(),
    };
    // Over QUIC, today's smaller ClientHello gives the server a lower limit than the line shows.
    match step.allowed_bytes.abs_diff(answer.window_bytes) < answer.segment_bytes {
        true => outcome,
        false => format!("{outcome} (its limit is {})", thousands(step.allowed_bytes)),
    }
}

pub(super) fn text(answer: &Answer) -> String {
    // The window is a whole number of columns, so a bar crosses the line only if it overflows.
    let edge = (COLUMNS * answer.window_bytes / longest(answer)).max(1);
    let columns = |bytes: u64| (bytes * edge).div_ceil(answer.window_bytes) as usize;
    let (edge, width) = (edge as usize, columns(longest(answer)));
    let name_width = answer.options.iter().map(|step| step.name.len()).max().unwrap_or_default();
    let row = |step: &Cost| {
        let (mut bar, mut bytes) = (String::new(), 0);
        for part in &COMPONENTS {
            bytes += part.of(step);
            bar.extend(std::iter::repeat_n(part.symbol, columns(bytes) - bar.len()));
        }
        let mut bar = format!("{bar:width$}");
        bar.insert(edge, '|');
        let size = thousands(step.server_flight_bytes);
        format!(" {:name_width$}  {bar} {size:>6}  {}", step.name, outcome(answer, step))
    };
    let legend =
        Vec::from_iter(parts(answer).map(|part| format!("{} {}", part.symbol, part.meaning)));
    let legend = legend.chunks(4).map(|entries| format!(" {}", entries.join("   ")));
    let lines =
        [format!("{} (|)", title(answer))].into_iter().chain(answer.options.iter().map(row));
    Vec::from_iter(lines.chain(legend)).join("\n")
}

pub(super) fn markup(answer: &Answer) -> Markup {
    let share = |bytes: u64| format!("{:.2}%", 100.0 * bytes as f64 / longest(answer) as f64);
    html! {
        figure.flights style={ "--window:" (share(answer.window_bytes)) } {
            figcaption { (title(answer)) }
            div.flight.scale { span.bar { span.edge { @if answer.protocol.is_quic() { "limit" } @else { "window" } } } }
            @for step in &answer.options {
                div.flight {
                    span.name { (step.name) }
                    span.bar {
                        @for part in COMPONENTS.iter().filter(|part| part.of(step) > 0) {
                            i class=(part.class) style={ "width:" (share(part.of(step))) }
                                title={ (part.meaning) ": " (thousands(part.of(step))) " bytes" } {}
                        }
                    }
                    span.size {
                        (thousands(step.server_flight_bytes)) " \u{b7} "
                        @if step.fit == Fit::Fits { (outcome(answer, step)) } @else { strong { (outcome(answer, step)) } }
                    }
                }
            }
            p.legend { @for part in parts(answer) { span { i class=(part.class) {} (part.meaning) } " " } }
        }
    }
}
