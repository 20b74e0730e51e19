//! Renders the HTML page of `keyshare cost`: the recommendations with a chart of flight sizes, how
//! to act on them, the tables, and the change to make first.

use keyshare_basics::thousands;
use keyshare_cost::{Answer, Cost, Measured, Part, Remedy, SHORTER_CHAIN_FILE};
use keyshare_lab::REPORT_FILE;
use maud::{Markup, html};

use super::{audience, first_change, flight_chart, method, phrases, tables, verdict};
use crate::document::document;
use crate::timeline;

/// Renders the result of `keyshare cost` as one self-contained HTML page.
pub fn page(answer: &Answer, measured: &Measured) -> String {
    let title = "What post-quantum TLS will cost this service";
    let first = first_change(answer);
    let body = html! {
        h1 { (title) }
        div.lead {
            ul.verdict { @for paragraph in verdict::recommendation(answer) { (recommendation(&paragraph)) } }
            (flight_chart::markup(answer))
        }
        ul.verdict { @for paragraph in verdict::details(answer) { li { (paragraph) } } }
        @for warning in method::warnings(answer, measured) { p.warning { (warning) } }
        (explanation(answer))
        @for tables::Table { title, guide, rows } in tables::all(answer) {
            h2 { (title) }
            @if let Some(guide) = guide { p { (guide) } }
            div.scroll { table.costs {
                thead { tr { @for heading in &rows[0] { th { (heading) } } } }
                tbody { @for row in &rows[1..] { tr { @for cell in row { td { (table_cell(cell)) } } } } }
            } }
        }
        (packets(answer))
        h2 { "Method" }
        p { (method::setting(answer)) }
        @for paragraph in method::method(answer) { p { (paragraph) } }
        p {
            "Stand-ins have the names and extensions of your certificates, and new keys. To go further, \
             change a copy of " code { (Part::FIRST.file()) } "."
            @if !answer.predicted {
                " " a href={ (Part::FIRST.folder()) "/" (REPORT_FILE) } { "The lab's report" }
                " has percentiles and intervals"
                @match answer.audience.as_deref() {
                    Some([first, _, ..]) => { " for " (audience::name(first)) " alone, and the other networks' are beside it." }
                    _ => ".",
                }
            }
        }
        section.first-change {
            h2 { "The one change to make first" }
            p { b { (first.action) } " " (first.reason) }
        }
    };
    document(title, body)
}

/// Renders a table cell, with any confidence interval below its value so that the p95 column stays
/// visible on a phone.
fn table_cell(text: &str) -> Markup {
    html! {
        @match text.split_once(tables::BEFORE_INTERVAL) {
            Some((figure, interval)) => { (figure) small { (interval) } }
            None => (text),
        }
    }
}

/// Renders a paragraph of the advice from `keyshare cost` as a list item. Its first sentence is its
/// main point, and is set in bold.
fn recommendation(paragraph: &str) -> Markup {
    let (point, rest) =
        paragraph.split_at(paragraph.find(". ").map_or(paragraph.len(), |end| end + 1));
    // A browser would break the line inside a flag, after its hyphens.
    let flag = "--scts classical";
    let mut around_flag = rest.split(flag);
    html! {
        li { b { (point) } (around_flag.next().unwrap_or_default()) @for text in around_flag { code { (flag) } (text) } }
    }
}

fn explanation(answer: &Answer) -> Markup {
    let worked = |remedy| phrases::working_remedies(answer).any(|tried| tried.remedy == remedy);
    let can_shorten = answer.notes.iter().any(|note| note.unneeded().is_some());
    html! {
        h2 { "Why size matters" }
        @if answer.protocol.is_quic() { p {
            "Anyone can forge the sender of a UDP datagram. So until a QUIC server has heard back from a \
            client, it may send only three times what it has received, which here is " (thousands(answer.window_bytes))
            " bytes of TLS. That is called the " b { "amplification limit" } ". Post-quantum certificates are \
            large. If they do not fit, the server waits one round trip to the client before it sends the rest."
        } } @else { p {
            "On a new connection, a server may send only " (answer.window_bytes / answer.segment_bytes)
            " packets, or " (thousands(answer.window_bytes)) " bytes, before it must wait for the client \
            to confirm them. That number of packets is called " b { "initcwnd" } ". Post-quantum \
            certificates are large. If they do not fit, the server waits one round trip to the client \
            before it sends the rest."
        } }
        @if can_shorten || phrases::working_remedies(answer).next().is_some() {
            h2 { "How to change it" }
            ul {
                @if can_shorten {
                    li { p {
                        b { "Send the shorter chain." } " It is in " code { (SHORTER_CHAIN_FILE) } ", beside \
                        this page. If it drops a cross-signed certificate, check first that your oldest \
                        clients trust the newer root."
                    } }
                }
                @if let Some(command) = phrases::window_command(answer) {
                    li { p {
                        b { "Raise initcwnd." } " On the Linux machine that ends TLS, run as root:"
                    } pre { code { (command) } } p {
                        "It lasts until a restart, and IPv4 and IPv6 each have a route of their own. Behind \
                        a load balancer or a CDN, ask its operator. A larger first burst can cause loss on \
                        very slow links."
                    } }
                }
                @for (remedy, what, how) in HOW { @if worked(remedy) { li { p { b { (what) } " " (how) } } } }
            }
        }
    }
}

const HOW: [(Remedy, &str, &str); 7] = [
    (
        Remedy::PaddedHello,
        "Pad the client's first flight.",
        "Each further datagram from the client lets the server send three. That suits only clients that you control.",
    ),
    (
        Remedy::AddressToken,
        "Give out address tokens.",
        "Have your QUIC server send NEW_TOKEN frames, with the same key on all servers. A client's first visit still pays, and so does one from a new address.",
    ),
    (
        Remedy::AddressTokenAndInitcwnd,
        "Raise QUIC's initial window, and give out address tokens.",
        "The window is a setting of your QUIC library, and not of the route. It helps only a client that brings a token from an earlier visit.",
    ),
    (
        Remedy::SmallerLevel,
        "Use a smaller level.",
        "Ask your CA for it, unless a rule that binds you demands the larger one.",
    ),
    (
        Remedy::NoIntermediate,
        "Leave out the intermediate.",
        "Serve the first certificate alone, and install its issuer on every client. That suits only clients that you control.",
    ),
    (
        Remedy::Compression,
        "Compress certificates.",
        "Turn on RFC 8879 in your server. Clients that lack it get the full size.",
    ),
    (
        Remedy::Resumption,
        "Resume sessions.",
        "Keep session tickets on, with the same keys on all servers. A client's first visit still pays.",
    ),
];

/// Renders a timeline of the packets for today's configuration and for each post-quantum option,
/// such as ML-DSA-44 certificates. The first of them for which a larger initial window was tried is
/// drawn a second time, with that window.
fn packets(answer: &Answer) -> Markup {
    let mut tried = answer.options.iter().flat_map(|step| &step.remedies);
    let window = tried
        .find(|tried| matches!(tried.remedy, Remedy::Initcwnd | Remedy::AddressTokenAndInitcwnd));
    let named = |cost: &Cost| match cost.initcwnd == answer.network.initcwnd {
        true => cost.name.clone(),
        false => format!("{} with initcwnd {}", cost.name, cost.initcwnd),
    };
    let shown = answer.options.iter().chain(window.map(|tried| &tried.cost));
    let timelines =
        Vec::from_iter(shown.filter_map(|cost| Some((named(cost), cost.timeline.as_ref()?))));
    let largest = answer.audience.iter().flatten().find(|one| one.network == answer.network);
    html! {
        @if !timelines.is_empty() {
            h2 { "Packets" }
            @if let Some(largest) = largest {
                p { "These are the connections of a new client on " (audience::name(largest)) ", your largest network." }
            }
            (timeline::guide())
            (timeline::stack(timelines.into_iter(), answer.network.rtt_ms))
        }
    }
}
