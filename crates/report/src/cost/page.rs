//! The page: what to do first, then the figures, then why.

use keyshare_cost::{Answer, Cost, Remedy, SCENARIO_FILE};
use keyshare_endpoint::thousands;
use keyshare_lab::Summary;
use maud::{Markup, html};

use super::{advice, tables};
use crate::warnings::warnings;
use crate::words;
use crate::{page::document, timeline};

/// `summary` is the lab's, if it ran, and `lab_page` the address of its report.
pub fn page(answer: &Answer, summary: Option<&Summary>, lab_page: &str) -> String {
    let title = "What post-quantum TLS will cost this service";
    let body = html! {
        h1 { (title) }
        p { (advice::setting(answer)) }
        ul.conclusion { @for sentence in advice::verdict(answer) { li { (sentence) } } }
        @for warning in summary.into_iter().flat_map(|summary| warnings(summary, 50)) { p.warning { (warning) } }
        (explanation(answer))
        @for tables::Table { title, rows } in tables::all(answer) {
            h2 { (title) }
            div.scroll { table {
                thead { tr { @for heading in &rows[0] { th { (heading) } } } }
                tbody { @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } } }
            } }
        }
        (packets(answer))
        h2 { "Method" }
        p { (advice::method(answer)) }
        p {
            "Stand-ins have the names and extensions of your certificates, and new keys. Your own server and its \
             clients will send some tens of bytes more or less. To go further, change a copy of " code { (SCENARIO_FILE) } "."
            @if summary.is_some() { " " a href=(lab_page) { "The lab's report" } " has percentiles and intervals." }
        }
    };
    document(title, body)
}

fn explanation(answer: &Answer) -> Markup {
    let today = &answer.options[0];
    let window = today.server_flight_bytes.saturating_add_signed(today.room_bytes);
    let worked = |remedy| {
        answer
            .options
            .iter()
            .flat_map(|step| &step.remedies)
            .any(|tried| tried.remedy == remedy && tried.worked)
    };
    html! {
        h2 { "Why size matters" }
        p {
            "On a new connection, a server may send only " (today.initcwnd) " packets, or " (thousands(window))
            " bytes, before it must wait for the client to confirm them. That number of packets is called "
            b { "initcwnd" } ". Post-quantum certificates are large. If they do not fit, the server waits one round \
            trip to the client, which here is " (words::time(answer.network.rtt_ms)) ", before it sends the rest."
        }
        @if answer.options.iter().any(|step| step.extra_round_trips > 0) {
            h2 { "How to change it" }
            ul {
                @if let Some(command) = advice::window_command(answer) {
                    li { p {
                        b { "Raise initcwnd." } " On the Linux machine that ends TLS, run as root:"
                    } pre { code { (command) } } p {
                        "It lasts until a restart, and IPv6 needs the same with " code { "ip -6" } ". Behind a load \
                        balancer or a CDN, ask its operator. A larger first burst can cause loss on very slow links."
                    } }
                }
                @for (remedy, what, how) in HOW { @if worked(remedy) { li { p { b { (what) } " " (how) } } } }
            }
        }
    }
}

const HOW: [(Remedy, &str, &str); 4] = [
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

/// Of each step, and of the first costly one with a larger window.
fn packets(answer: &Answer) -> Markup {
    let mut tried = answer.options.iter().flat_map(|step| &step.remedies);
    let window = tried.find(|tried| tried.remedy == Remedy::Initcwnd);
    let named = |cost: &Cost| match cost.initcwnd == answer.network.initcwnd {
        true => cost.name.clone(),
        false => format!("{} with initcwnd {}", cost.name, cost.initcwnd),
    };
    let shown = answer.options.iter().chain(window.map(|tried| &tried.cost));
    let timelines =
        Vec::from_iter(shown.filter_map(|cost| Some((named(cost), cost.timeline.as_ref()?))));
    html! {
        @if !timelines.is_empty() {
            h2 { "Packets" }
            (timeline::guide())
            (timeline::stack(timelines.into_iter(), answer.network.rtt_ms))
        }
    }
}
